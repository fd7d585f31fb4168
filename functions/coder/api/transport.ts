import { once } from 'node:events';
import { connect } from 'node:tls';
import { kinds, objectPath, sendHttp, type Io, type KubeRequest, type Reply } from '../../../shared/index.ts';
import { messageOf } from '../../../shared/util/errors.ts';
import { openHttp, readAnswer, type Answer } from '../../../shared/util/http.ts';
import type { CoderAddress } from '../common/plane.ts';
import type { PodPort } from '../common/tunnel.ts';

/** A Coder at a host that the installer allows, which is dialled directly. */
export interface DirectAddress {
  origin: string;
}

/** What Coder's certificate must satisfy. */
export interface Trust {
  serverName: string;
  /** PEM. The system's authorities are used if it is unset. */
  authorities?: string[];
}

/** The API server's proxy checks no certificate, so a call that must be verified goes by port-forward. */
export type Destination = DirectAddress | CoderAddress | { pod: PodPort; trust: Trust };

/** The status of a reply that we make up when the certificate is refused. Its body says why. */
export const UNVERIFIED = 495;

/** The scheme and the host, as they were written: Coder compares hosts as text, so `:443` counts. */
const ORIGIN = /^https?:\/\/[\w.:[\]-]+(?=$|[/?#])/;

/** Sends one request and follows no redirect. The body of a redirect is the origin that it leads to. */
export async function deliver(io: Io, to: Destination, request: KubeRequest): Promise<Reply> {
  const { reply, headers } = await send(io, to, request);
  const redirected = reply.status >= 300 && reply.status < 400;
  return redirected ? { ...reply, body: ORIGIN.exec(headers.location ?? '')?.[0] ?? '' } : reply;
}

async function send(io: Io, to: Destination, request: KubeRequest): Promise<Answer> {
  if ('service' in to) {
    const { namespace, service, port, scheme = 'http' } = to;
    const proxy = objectPath(kinds.services, { namespace, name: `${scheme}:${service}:${port}` });
    return readAnswer(
      await io.connection.open({ ...request, path: `${proxy}/proxy${request.path}` }, io.signal),
    );
  }
  const body = request.body === undefined ? undefined : JSON.stringify(request.body);
  const headers = { ...request.headers, ...(body && { 'content-type': 'application/json' }) };
  const options = { method: request.method, headers, signal: io.signal };
  if ('origin' in to) return sendHttp(new URL(request.path, to.origin), { ...options, body });

  // The WebSocket library is loaded on first use, because few passes need it.
  const { Tunnel } = await import('../common/tunnel.ts');
  const tunnel = await Tunnel.open(io.connection, to.pod, io.signal);
  const { serverName, authorities } = to.trust;
  const socket = connect({
    socket: tunnel,
    servername: serverName,
    ca: authorities,
    // As in Go, any certificate of the bundle is trusted, also one that is not a root.
    allowPartialTrustChain: true,
    rejectUnauthorized: true,
  });
  socket.on('error', () => {});
  try {
    await once(socket, 'secureConnect', { signal: io.signal });
    const url = new URL(request.path, `https://${serverName}`);
    const response = await openHttp(url, { ...options, createConnection: () => socket }, body);
    return await readAnswer(response);
  } catch (error) {
    if (!socket.authorizationError) throw error;
    return { reply: { status: UNVERIFIED, body: messageOf(error) }, headers: {} };
  } finally {
    socket.destroy();
    tunnel.destroy();
  }
}
