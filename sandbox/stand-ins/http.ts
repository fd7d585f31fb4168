import { createServer, type IncomingHttpHeaders, type IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../shared/util/errors.ts';
import { parseJson } from '../../shared/util/json.ts';
import { listenOnLoopback } from '../control-plane/daemon.ts';

export interface StandInRequest {
  method: string;
  path: string;
  query: URLSearchParams;
  headers: IncomingHttpHeaders;
  body: unknown;
}

export interface StandInResponse {
  status: number;
  /** Text goes as it is, anything else as JSON. */
  body?: unknown;
  headers?: Record<string, string>;
}

export interface Fault {
  /** Tested against `METHOD /path`. */
  when: RegExp;
  /** `stall` never answers; `drop` closes the connection. */
  answer: StandInResponse | 'stall' | 'drop';
  /** The request takes effect first, as when only the reply is lost. */
  afterEffect?: boolean;
  /** For ever, when left out. */
  times?: number;
}

/** The HTTP side of a stand-in: a log of calls, a delay, and faults on request. */
export abstract class StandInServer {
  readonly calls: (StandInRequest & { response?: StandInResponse })[] = [];
  latencyMs = 0;
  port = 0;
  #faults: Fault[] = [];
  readonly #server = createServer((request, response) => {
    void this.#serve(request)
      .catch((error: unknown): StandInResponse => ({
        status: 500,
        body: `the stand-in failed: ${messageOf(error)}`,
      }))
      .then((answer) => {
        if (answer === 'drop') response.destroy();
        if (typeof answer === 'string') return;
        const { status, body, headers } = answer;
        const isText = typeof body === 'string';
        response.writeHead(status, {
          'content-type': isText ? 'text/plain' : 'application/json',
          ...headers,
        });
        response.end(isText ? body : JSON.stringify(body));
      });
  });

  protected abstract answer(request: StandInRequest): StandInResponse | Promise<StandInResponse>;

  get url(): string {
    return `http://127.0.0.1:${this.port}`;
  }

  async start(): Promise<this> {
    // Longer than any client keeps an idle connection, so that the client is the one to close it.
    this.#server.keepAliveTimeout = 120_000;
    this.port = await listenOnLoopback(this.#server);
    return this;
  }

  stop(): void {
    this.#server.close();
    this.#server.closeAllConnections();
  }

  fail(fault: Fault): void {
    this.#faults.push({ ...fault });
  }

  heal(): void {
    this.#faults = [];
  }

  async #serve(message: IncomingMessage): Promise<Fault['answer']> {
    const { pathname: path, searchParams: query } = new URL(message.url ?? '', this.url);
    const { method = '', headers } = message;
    const call: (typeof this.calls)[number] = {
      method,
      path,
      query,
      headers,
      body: parseJson(await text(message)),
    };
    this.calls.push(call);
    if (this.latencyMs > 0) await sleep(this.latencyMs);

    const fault = this.#faults.find(({ when, times = 1 }) => times > 0 && when.test(`${method} ${path}`));
    if (fault?.times !== undefined) fault.times--;
    if (fault && !fault.afterEffect) return fault.answer;
    call.response = await this.answer(call);
    return fault?.answer ?? call.response;
  }
}
