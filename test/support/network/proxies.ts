import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { connect, createServer } from 'node:net';
import { listenOnLoopback } from '../../../sandbox/control-plane/daemon.ts';

/**
 * A stand-in forward proxy: `http`, `https` or `socks5`. It leads every name to loopback, and only to the given ports.
 * `seen` lists what it was asked for, and with which `USER:PASSWORD`.
 */
export async function startProxy(scheme, { ports, login, tls }) {
  const seen = [];
  const sockets = new Set();
  const admits = (target, given) => {
    seen.push({ scheme, target, login: given });
    return (given === undefined || given === login) && ports.includes(portOf(target));
  };
  const portOf = (target) => Number(target.split(':').at(-1));
  const join = (socket, target, reply) => {
    const upstream = connect(portOf(target), '127.0.0.1', () => {
      socket.write(reply);
      socket.pipe(upstream).pipe(socket);
    });
    upstream.on('error', () => socket.destroy());
    socket.on('close', () => upstream.destroy());
  };
  const loginOf = ({ headers }) =>
    headers['proxy-authorization'] && atob(headers['proxy-authorization'].slice(6));

  async function socks(socket) {
    const next = async () => (await once(socket, 'data'))[0];
    let given;
    if ((await next()).subarray(2).includes(2)) {
      socket.write(Buffer.of(5, 2));
      const bytes = await next();
      given = `${bytes.subarray(2, 2 + bytes[1])}:${bytes.subarray(3 + bytes[1])}`;
      if (given !== login) return socket.end(Buffer.of(1, 1));
      socket.write(Buffer.of(1, 0));
    } else socket.write(Buffer.of(5, 0));
    const bytes = await next();
    const host = bytes[3] === 3 ? bytes.subarray(5, -2).toString() : bytes.subarray(4, -2).join('.');
    const target = `${host}:${bytes.readUInt16BE(bytes.length - 2)}`;
    if (admits(target, given)) join(socket, target, Buffer.of(5, 0, 0, 1, 0, 0, 0, 0, 0, 0));
    else socket.destroy();
  }

  function forward(request, response) {
    const { host, port, pathname, search } = new URL(request.url);
    if (!admits(host, loginOf(request))) return response.writeHead(407).end();
    const { method, headers } = request;
    const options = { host: '127.0.0.1', port, path: pathname + search, method, headers };
    request.pipe(
      http.request(options, (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers))),
    );
  }

  const server =
    scheme === 'socks5'
      ? createServer((socket) => void socks(socket).catch(() => {}))
      : (scheme === 'https' ? https.createServer(tls, forward) : http.createServer(forward)).on(
          'connect',
          (request, socket) => {
            socket.on('error', () => {});
            if (admits(request.url, loginOf(request))) join(socket, request.url, 'HTTP/1.1 200 OK\r\n\r\n');
            else socket.end('HTTP/1.1 407 Proxy Authentication Required\r\n\r\n');
          },
        );
  server.on('connection', (socket) => sockets.add(socket.on('error', () => {})));
  const port = await listenOnLoopback(server);
  return {
    seen,
    url: (userInfo) => `${scheme}://${userInfo ? `${userInfo}@` : ''}127.0.0.1:${port}`,
    stop() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
