import { once } from 'node:events';
import { request, type IncomingMessage } from 'node:http';
import { connect, isIP, isIPv6, type Socket } from 'node:net';
import { unescape } from 'node:querystring';
import tls from 'node:tls';
import { OutboardError } from './errors.ts';
import { addressOf, proxyHeaders } from './proxy.ts';

interface Target {
  host: string;
  port: number;
}

export type ProxyTrust = Pick<tls.ConnectionOptions, 'ca' | 'rejectUnauthorized'>;

/** A connection to the proxy itself. As in kubectl, the target's CA may vouch for an https proxy too. */
export async function connectToProxy(proxy: URL, trust: ProxyTrust, signal: AbortSignal): Promise<Socket> {
  const address = addressOf(proxy);
  const secure = proxy.protocol === 'https:';
  const socket = secure
    ? tls.connect({
        ...address,
        servername: isIP(address.host) ? undefined : address.host,
        ca: trust.ca && [...tls.rootCertificates, ...[trust.ca].flat()],
        rejectUnauthorized: trust.rejectUnauthorized,
      })
    : connect(address);
  signal.addEventListener('abort', () => socket.destroy(signal.reason as Error));
  // Between two steps nothing else listens. The next step then finds the socket closed.
  socket.on('error', () => {}).setNoDelay();
  signal.throwIfAborted();
  await once(socket, secure ? 'secureConnect' : 'connect');
  return socket;
}

/** Asks the proxy for a connection to the target. The proxy resolves the name. */
export async function openTunnel(socket: Socket, proxy: URL, target: Target): Promise<void> {
  try {
    await (proxy.protocol.startsWith('socks') ? bySocks : byConnect)(socket, proxy, target);
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

async function byConnect(socket: Socket, proxy: URL, { host, port }: Target): Promise<void> {
  const path = `${isIPv6(host) ? `[${host}]` : host}:${port}`;
  const headers = { host: path, connection: 'keep-alive', ...proxyHeaders(proxy) };
  const asking = request({ method: 'CONNECT', path, headers, createConnection: () => socket }).end();
  const [{ statusCode = 0 }] = (await once(asking, 'connect')) as [IncomingMessage];
  if (statusCode === 407) throw new OutboardError('the proxy wants another user name or password (407)');
  if (statusCode >= 300) throw new OutboardError(`the proxy answered ${statusCode}`);
}

async function bySocks(socket: Socket, proxy: URL, destination: Target): Promise<void> {
  const { SocksClient } = (await import('socks')).default;
  await SocksClient.createConnection({
    command: 'connect',
    existing_socket: socket,
    destination,
    proxy: {
      ...addressOf(proxy),
      type: 5,
      userId: unescape(proxy.username),
      password: unescape(proxy.password),
    },
  }).catch((error: Error) => {
    // The library's error holds the password among its fields, so it is not kept as the cause.
    throw new OutboardError(error.message);
  });
}
