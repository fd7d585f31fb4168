import type { IncomingMessage } from 'node:http';
import https from 'node:https';
import type { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { messageOf, OutboardError } from '../util/errors.ts';
import { openHttp, readAnswer, succeeded, type Reply } from '../util/http.ts';
import { KubeError, pathWithQuery, type KubeRequest } from './request.ts';

const RENEW_AFTER_MS = 60_000;
const REFUSAL_RENEW_GAP_MS = 250;
const REQUEST_TIMEOUT_MS = 30_000;

export class Unreachable extends OutboardError {}

/** What it takes to reach the API server, for protocols that the connection does not speak itself. */
export interface Endpoint {
  server: URL;
  options: Omit<https.RequestOptions, 'headers'> & { headers: Record<string, string> };
}

/** Asked again every minute, and with `refused` after a 401. */
export type KubeconfigSource = (why: { refused: boolean }) => KubeConfig | Promise<KubeConfig>;

/** JSON over kept-alive sockets. client-node's typed calls open a connection each and drop unknown fields. */
export class Connection {
  readonly #source: KubeconfigSource;
  #agent = new https.Agent({ keepAlive: true, timeout: 45_000 });
  #current: { endpoint: Promise<Endpoint>; since: number } | undefined;

  constructor(source: KubeconfigSource) {
    this.#source = source;
  }

  endpoint(): Promise<Endpoint> {
    const current = this.#current;
    return current && Date.now() - current.since < RENEW_AFTER_MS ? current.endpoint : this.#renew(false);
  }

  /** Any answer is a reply; only getting none throws. */
  async send(request: KubeRequest, signal = AbortSignal.timeout(REQUEST_TIMEOUT_MS)): Promise<Reply> {
    return (await readAnswer(await this.open(request, signal))).reply;
  }

  /** The body of a successful reply, else a `KubeError`. */
  async json<T>(request: KubeRequest, signal?: AbortSignal): Promise<T> {
    const reply = await this.send(request, signal);
    if (!succeeded(reply)) throw new KubeError(reply);
    return reply.body as T;
  }

  /** Resolves at the headers, for watches. */
  async open(request: KubeRequest, signal: AbortSignal): Promise<IncomingMessage> {
    const used = await this.endpoint();
    const response = await open(used, request, signal);
    if (response.statusCode !== 401) return response;

    // The token may have been rotated. A 401 from behind the service proxy leaves it the same.
    const recent = Date.now() - (this.#current?.since ?? 0) < REFUSAL_RENEW_GAP_MS;
    const renewed = await (recent ? this.endpoint() : this.#renew(true)).catch(() => used);
    if (identity(renewed) === identity(used)) return response;
    response.destroy();
    return open(renewed, request, signal);
  }

  close(): void {
    this.#agent.destroy();
  }

  #renew(refused: boolean): Promise<Endpoint> {
    const current = { endpoint: this.#resolve(refused), since: Date.now() };
    this.#current = current;
    current.endpoint.catch(() => {
      if (this.#current === current) this.#current = undefined;
    });
    return current.endpoint;
  }

  async #resolve(refused: boolean): Promise<Endpoint> {
    const config = await this.#source({ refused });
    const cluster = config.getCurrentCluster();
    const headers: Record<string, string> = {};
    const options: Endpoint['options'] = { headers };
    try {
      await config.applyToHTTPSOptions(options);
      const server = new URL(cluster?.server ?? '');
      // Our agent pools by certificate too, so renewed credentials get sockets of their own.
      if (!cluster?.proxyUrl && server.protocol === 'https:') options.agent = this.#agent;
      return { server, options };
    } catch (cause) {
      const problem = messageOf(cause).trim().split('\n')[0] ?? '';
      throw new OutboardError(`cannot use the kubeconfig: ${problem}; check that kubectl works with it`, {
        cause,
      });
    }
  }
}

const identity = ({ options }: Endpoint): string =>
  `${options.headers.Authorization ?? ''}${options.cert?.toString() ?? ''}`;

async function open(endpoint: Endpoint, request: KubeRequest, signal: AbortSignal): Promise<IncomingMessage> {
  const { server, options } = endpoint;
  const body = request.body === undefined ? undefined : JSON.stringify(request.body);
  const headers = {
    accept: 'application/json',
    'user-agent': 'outboard',
    ...(body === undefined ? {} : { 'content-type': 'application/json' }),
    ...request.headers,
    ...options.headers,
  };
  const path = server.pathname.replace(/\/$/, '') + pathWithQuery(request);
  try {
    return await openHttp(server, { ...options, method: request.method, path, headers, signal }, body);
  } catch (cause) {
    const problem = signal.aborted ? 'no answer in time' : messageOf(cause);
    const fix = /certificate/i.test(problem)
      ? 'renew the kubeconfig or its CA'
      : 'check that it is running and that the address is reachable from here';
    throw new Unreachable(`cannot reach the cluster at ${server.origin}: ${problem}; ${fix}`, { cause });
  }
}
