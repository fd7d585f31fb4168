import { readFileSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { listenOnLoopback } from '../../../sandbox/control-plane/daemon.ts';

/** A TCP relay on loopback that puts a sandbox's API server a round trip away, and counts the bytes on the wire. */
export class DistantLink {
  /** To the API server, and from it. */
  bytes = { sent: 0, received: 0 };
  #port;

  static async start(sandbox, roundTripMs) {
    const link = new DistantLink();
    const sockets = new Set();
    const relay = (from, to, direction) => {
      const later = (action) => (roundTripMs > 0 ? setTimeout(() => action(), roundTripMs / 2) : action());
      sockets.add(from.setNoDelay().on('error', () => {}));
      from.on('data', (chunk) => ((link.bytes[direction] += chunk.length), later(() => to.write(chunk))));
      from.on('close', () => (sockets.delete(from), later(() => to.end())));
    };
    const server = createServer((near) => {
      const far = connect(new URL(sandbox.controlPlane.url).port, '127.0.0.1');
      relay(near, far, 'sent');
      relay(far, near, 'received');
    });
    link.#port = await listenOnLoopback(server);
    sandbox.onStop(() => (server.close(), sockets.forEach((socket) => socket.destroy())));
    return link;
  }

  /** A copy of a sandbox's kubeconfig that leads through the link. */
  kubeconfig(original) {
    const config = JSON.parse(readFileSync(original, 'utf8'));
    config.clusters[0].cluster.server = `https://127.0.0.1:${this.#port}`;
    writeFileSync(`${original}-${this.#port}`, JSON.stringify(config), { mode: 0o600 });
    return `${original}-${this.#port}`;
  }

  /** The bytes since the last call. */
  take() {
    const { bytes } = this;
    this.bytes = { sent: 0, received: 0 };
    return bytes;
  }
}
