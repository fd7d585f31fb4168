import http from 'node:http';
import https from 'node:https';
import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { OutboardError } from './errors.ts';
import { proxyFromEnvironment, proxyHeaders } from './proxy.ts';

/** From the first lookup to the end of the TLS handshake. It is short, so that a dead address holds up little. */
export const CONNECT_TIMEOUT_MS = 3000;
const TICK_MS = 250;

export class ConnectTimeout extends OutboardError {}

export interface Route {
  secure: boolean;
  proxy?: URL;
  connectTimeoutMs: number;
  /** How long a socket that is not in use stays open. */
  idleMs: number;
  /** Replaces the CAs that Node has built in. */
  ca?: string[];
}

type Connected = (error: Error | null, socket?: Duplex) => void;
type ConnectOptions = https.RequestOptions & { socket?: Socket };

/** Node calls these methods of an agent, and its types leave them out. */
interface AgentHooks {
  createConnection(options: ConnectOptions, connected?: Connected): Socket | undefined;
  addRequest(request: http.ClientRequest, options: ConnectOptions): void;
}

/** An agent that keeps its sockets alive, goes through the proxy if there is one, and gives up on a dead address. */
function createAgent({ secure, proxy, connectTimeoutMs, idleMs, ca }: Route): http.Agent {
  // Node's default gives each address of a name 250 ms, which is too little across an ocean.
  const settings = {
    keepAlive: true,
    timeout: idleMs,
    autoSelectFamilyAttemptTimeout: 1000,
    ...(ca && { ca }),
  };
  const agent = new (secure ? https : http).Agent(settings);
  const hooks = agent as unknown as AgentHooks;
  const connect = hooks.createConnection.bind(agent);
  // Many proxies allow CONNECT only to port 443, so plain HTTP is sent to them as it is.
  const forwards = !secure && proxy?.protocol.startsWith('http');

  const established = (socket: Socket | undefined, deadline: Deadline): Socket | undefined => {
    deadline.signal.addEventListener('abort', () => socket?.destroy(deadline.signal.reason as Error));
    return socket?.once(secure ? 'secureConnect' : 'connect', deadline.clear).once('close', deadline.clear);
  };
  const through = async (proxy: URL, options: ConnectOptions, deadline: Deadline) => {
    const { connectToProxy, openTunnel } = await import('./proxy-tunnel.ts');
    const socket = await connectToProxy(proxy, options, deadline.signal);
    if (!forwards) await openTunnel(socket, proxy, { host: options.host ?? '', port: Number(options.port) });
    if (secure) return established(connect({ ...options, socket }), deadline);
    deadline.clear();
    return socket;
  };

  hooks.createConnection = (options, connected) => {
    const deadline = startDeadline(connectTimeoutMs);
    if (!proxy) {
      try {
        return established(connect(options), deadline);
      } catch (error) {
        deadline.clear();
        throw error;
      }
    }
    through(proxy, options, deadline).then(
      (socket) => connected?.(null, socket),
      (error: Error) => {
        deadline.clear();
        connected?.(deadline.signal.aborted ? (deadline.signal.reason as Error) : error);
      },
    );
    return undefined;
  };
  if (proxy && forwards) {
    const add = hooks.addRequest.bind(agent);
    hooks.addRequest = (request, options) => {
      request.path = `http://${String(request.getHeader('host'))}${request.path}`;
      for (const [name, value] of Object.entries(proxyHeaders(proxy))) request.setHeader(name, value);
      add(request, options);
    };
  }
  return agent;
}

type Deadline = ReturnType<typeof startDeadline>;

/** Counts ticks and not time, so that a process that was busy or frozen does not blame the network. */
function startDeadline(ms: number) {
  const controller = new AbortController();
  let leftMs = ms;
  const clear = (): void => clearInterval(timer);
  const timer = setInterval(() => {
    if ((leftMs -= TICK_MS) > 0) return;
    clear();
    controller.abort(new ConnectTimeout(`no connection within ${ms / 1000} s`));
  }, TICK_MS);
  return { signal: controller.signal, clear };
}

/** One agent for each route in use. */
export class Agents {
  readonly #agents = new Map<string, http.Agent>();

  for(route: Route): http.Agent {
    const key = [route.secure, route.proxy?.href, route.connectTimeoutMs, !!route.ca].join(' ');
    const agent = this.#agents.get(key) ?? createAgent(route);
    this.#agents.set(key, agent);
    return agent;
  }

  close(): void {
    for (const agent of this.#agents.values()) agent.destroy();
  }
}

const outside = new Agents();

/** For an address outside the cluster. It follows `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`. */
export const agentFor = (url: URL, connectTimeoutMs = CONNECT_TIMEOUT_MS): http.Agent =>
  outside.for({
    secure: url.protocol === 'https:',
    proxy: proxyFromEnvironment(url),
    connectTimeoutMs,
    idleMs: 5000,
  });

/** For a library that takes one agent for all its https addresses. */
export function agentByHost(connectTimeoutMs: number): https.Agent {
  const agent = new https.Agent({ keepAlive: true });
  (agent as unknown as AgentHooks).addRequest = (request, options) => {
    const url = new URL(`https://${String(request.getHeader('host'))}`);
    (agentFor(url, connectTimeoutMs) as unknown as AgentHooks).addRequest(request, options);
  };
  return agent;
}
