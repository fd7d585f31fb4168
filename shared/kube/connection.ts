import type { IncomingMessage } from 'node:http';
import { unlessAborted } from '../util/abort.ts';
import { Agents, CONNECT_TIMEOUT_MS } from '../util/agent.ts';
import { messageOf, OutboardError } from '../util/errors.ts';
import { openHttp, readAnswer, succeeded, type Reply } from '../util/http.ts';
import { endpointOf, type Endpoint } from './endpoint.ts';
import type { Access } from './kubeconfig-schema.ts';
import { KubeError, pathWithQuery, type KubeRequest } from './request.ts';

export type { Endpoint };

const RENEW_AFTER_MS = 60_000;
const REFUSAL_RENEW_GAP_MS = 250;
const REQUEST_TIMEOUT_MS = 30_000;
const NOTICEABLE_SIGN_IN_MS = 1000;

export class Unreachable extends OutboardError {}

/** Asked again every minute, and with `refused` after a 401. */
export type KubeconfigSource = (why: { refused: boolean }) => Access | Promise<Access>;

export interface ConnectionOptions {
  connectTimeoutMs?: number;
  /** The first sign-in may need a person, so its time does not count against the reads that wait for it. */
  waitsForSignIn?: boolean;
}

/** JSON over kept-alive sockets. client-node's typed calls open a connection each and drop unknown fields. */
export class Connection {
  readonly #source: KubeconfigSource;
  readonly #connectTimeoutMs: number;
  /** An agent pools by certificate too, so renewed credentials get sockets of their own. */
  readonly #agents = new Agents();
  #closed = new AbortController();
  #awaitsSignIn: boolean;
  #current: { endpoint: Promise<Endpoint>; since: number; until: number } | undefined;

  constructor(source: KubeconfigSource, options: ConnectionOptions = {}) {
    this.#source = source;
    this.#connectTimeoutMs = options.connectTimeoutMs ?? CONNECT_TIMEOUT_MS;
    this.#awaitsSignIn = options.waitsForSignIn ?? false;
  }

  endpoint(): Promise<Endpoint> {
    const current = this.#current;
    return current && Date.now() < current.until ? current.endpoint : this.#renew(false);
  }

  /** Any answer is a reply; only getting none throws. */
  async send(request: KubeRequest, signal?: AbortSignal): Promise<Reply> {
    const waited = this.#awaitsSignIn && request.method === 'GET' && (await this.#signIn());
    const deadline = signal && !waited ? signal : AbortSignal.timeout(REQUEST_TIMEOUT_MS);
    return (await readAnswer(await this.open(request, deadline))).reply;
  }

  /** The body of a successful reply, else a `KubeError`. */
  async json<T>(request: KubeRequest, signal?: AbortSignal): Promise<T> {
    const reply = await this.send(request, signal);
    if (!succeeded(reply)) throw new KubeError(reply);
    return reply.body as T;
  }

  /** Resolves at the headers, for watches. The signal also ends the wait for credentials. */
  async open(request: KubeRequest, signal: AbortSignal): Promise<IncomingMessage> {
    const used = await unlessAborted(this.endpoint(), signal).catch((error: unknown) => {
      if (error !== signal.reason) throw error;
      throw new Unreachable('no credentials for the cluster in time; check where the kubeconfig gets them');
    });
    const response = await open(used, request, signal);
    if (response.statusCode !== 401) return response;

    // The token may have been rotated. A 401 from behind the service proxy leaves it the same.
    const recent = Date.now() - (this.#current?.since ?? 0) < REFUSAL_RENEW_GAP_MS;
    const renewed = await unlessAborted(recent ? this.endpoint() : this.#renew(true), signal).catch(
      () => used,
    );
    if (identity(renewed) === identity(used)) return response;
    response.destroy();
    return open(renewed, request, signal);
  }

  /** Ends the sockets, and a credential plugin that is still running. */
  close(): void {
    this.#agents.close();
    this.#closed.abort();
    this.#closed = new AbortController();
  }

  /** Whether it took long enough to use up a caller's deadline. */
  async #signIn(): Promise<boolean> {
    const startedAt = performance.now();
    await this.endpoint();
    return performance.now() - startedAt > NOTICEABLE_SIGN_IN_MS;
  }

  #renew(refused: boolean): Promise<Endpoint> {
    const since = Date.now();
    const current = { endpoint: this.#resolve(refused), since, until: since + RENEW_AFTER_MS };
    this.#current = current;
    current.endpoint.then(
      ({ expiresAt = Infinity }) => {
        current.until = Math.min(current.until, expiresAt);
        this.#awaitsSignIn = false;
      },
      () => {
        if (this.#current === current) this.#current = undefined;
      },
    );
    return current.endpoint;
  }

  async #resolve(refused: boolean): Promise<Endpoint> {
    const { signal } = this.#closed;
    const access = await this.#source({ refused });
    try {
      const route = { agents: this.#agents, connectTimeoutMs: this.#connectTimeoutMs };
      return await endpointOf(access, { ...route, refused, signal });
    } catch (cause) {
      const problem = messageOf(cause).trim().split('\n')[0] ?? '';
      throw new OutboardError(`cannot use the kubeconfig: ${problem}; check that kubectl works with it`, {
        cause,
      });
    }
  }
}

const identity = ({ options }: Endpoint): string =>
  `${String(options.headers.Authorization)}${options.cert?.toString() ?? ''}`;

async function open(endpoint: Endpoint, request: KubeRequest, signal: AbortSignal): Promise<IncomingMessage> {
  const { server, options, proxy } = endpoint;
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
    const opening = openHttp(server, { ...options, method: request.method, path, headers, signal }, body);
    // Node reports an abort only once the request has a socket, and a proxy may be slow to give one.
    return await (proxy ? unlessAborted(opening, signal) : opening);
  } catch (cause) {
    const problem = signal.aborted ? 'no answer in time' : messageOf(cause);
    const fix = /certificate/i.test(problem)
      ? 'renew the kubeconfig or its CA'
      : proxy
        ? 'check the proxy, or leave it out by NO_PROXY or proxy-url'
        : 'check that it is running and that the address is reachable from here';
    const route = `${server.origin}${proxy ? ` through the proxy ${proxy}` : ''}`;
    throw new Unreachable(`cannot reach the cluster at ${route}: ${problem}; ${fix}`, { cause });
  }
}
