import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import type { Duplex } from 'node:stream';

/** The loopback port that answers for an address in the cluster, if this route knows it. */
export type Route = (ip: string, port: number) => number | undefined | Promise<number | undefined>;

/** Stands in for the pod network: the API server asks it for each pod or node, and it pipes to loopback. */
export class StandInNetwork {
  readonly #routes: Route[] = [];
  readonly #sockets = new Set<Duplex>();
  readonly #server = createServer().on('connect', (request, socket, head) => {
    this.#tunnel(request.url ?? '', socket, head).catch(() => socket.destroy());
  });

  async listen(socketPath: string): Promise<void> {
    await once(this.#server.listen(socketPath), 'listening');
  }

  route(route: Route): void {
    this.#routes.unshift(route);
  }

  /** The loopback port behind an address. */
  async resolve(ip: string, port: number): Promise<number | undefined> {
    for (const route of this.#routes) {
      const found = await route(ip, port);
      if (found !== undefined) return found;
    }
    return undefined;
  }

  stop(): void {
    this.#server.close();
    for (const socket of this.#sockets) socket.destroy();
  }

  async #tunnel(address: string, socket: Duplex, head: Buffer): Promise<void> {
    this.#sockets.add(socket.on('error', () => {}).on('close', () => this.#sockets.delete(socket)));
    const [ip = '', port] = address.split(':');
    const target = await this.resolve(ip, Number(port));
    if (target === undefined) return void socket.end('HTTP/1.1 503 No route\r\n\r\n');
    const upstream = connect({ port: target, host: '127.0.0.1', noDelay: true });
    socket.on('close', () => upstream.destroy());
    await once(upstream, 'connect');
    upstream.on('error', () => {}).on('close', () => socket.end());
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    upstream.write(head);
    socket.pipe(upstream).pipe(socket);
  }
}
