import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { connect } from 'node:net';
import { join } from 'node:path';
import { WebSocketServer, type WebSocket } from 'ws';
import { messageOf } from '../shared/errors.ts';
import { pods } from '../shared/kube/kinds.ts';
import { listenOnLoopback } from './daemon.ts';
import type { Sandbox } from './sandbox.ts';

const PROTOCOL = 'v4.channel.k8s.io';
const [DATA, ERRORS] = [0, 1];

/** The stand-in kubelet's port-forward: it takes the API server's WebSocket and pipes it to the pod's stand-in. */
export class StandInPortForward {
  /** Every tunnel so far, by `namespace/pod`. */
  readonly tunnels: { pod: string; open: boolean }[] = [];
  readonly #sandbox: Sandbox;

  private constructor(sandbox: Sandbox) {
    this.#sandbox = sandbox;
  }

  static async start(sandbox: Sandbox): Promise<StandInPortForward> {
    const forward = new StandInPortForward(sandbox);
    // The API server checks no kubelet's certificate unless told to, so its own will do.
    const [cert, key] = ['crt', 'key'].map((end) => readFileSync(join(sandbox.folder, `apiserver.${end}`)));
    const server = createServer({ cert, key });
    const sockets = new WebSocketServer({
      server,
      handleProtocols: (offered) => offered.has(PROTOCOL) && PROTOCOL,
    });
    sockets.on(
      'connection',
      (socket, request) => void forward.#serve(socket, new URL(request.url ?? '', 'https://kubelet')),
    );
    const listening = await listenOnLoopback(server);
    sandbox.network.route((ip, port) => (ip === '127.0.0.1' && port === 10_250 ? listening : undefined));
    sandbox.onStop(() => {
      for (const socket of sockets.clients) socket.terminate();
      server.close();
    });
    return forward;
  }

  async #serve(socket: WebSocket, url: URL): Promise<void> {
    const [, , namespace, name = ''] = url.pathname.split('/');
    const port = Number(url.searchParams.get('port'));
    const tunnel = { pod: `${namespace}/${name}`, open: true };
    this.tunnels.push(tunnel);
    const send = (channel: number, bytes: Buffer): void =>
      socket.send(Buffer.concat([Buffer.of(channel), bytes]));
    const fail = (error: unknown): void => {
      send(ERRORS, Buffer.from(`error forwarding port ${port} to pod ${name}: ${messageOf(error)}`));
      socket.close();
    };
    socket.on('error', () => {}).on('close', () => (tunnel.open = false));
    socket.pause();
    for (const channel of [DATA, ERRORS]) send(channel, Buffer.of(port & 0xff, port >> 8));

    try {
      const pod = await this.#sandbox.admin.get(pods, name, namespace);
      const target = await this.#sandbox.network.resolve(pod?.status?.podIP ?? '', port);
      if (target === undefined || !tunnel.open) return fail('connection refused');
      const upstream = connect({ host: '127.0.0.1', port: target, noDelay: true });
      upstream
        .on('data', (bytes) => send(DATA, bytes))
        .on('error', fail)
        .on('close', () => socket.close());
      socket.on('message', (frame: Buffer) => frame[0] === DATA && upstream.write(frame.subarray(1)));
      socket.on('close', () => upstream.destroy());
    } catch (error) {
      fail(error);
    } finally {
      socket.resume();
    }
  }
}
