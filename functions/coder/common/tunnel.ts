import { once } from 'node:events';
import { Duplex } from 'node:stream';
import { WebSocket, type ClientOptions } from 'ws';
import { kinds, KubeError, objectPath, type Connection } from '../../../shared/index.ts';
import { OutboardError } from '../../../shared/util/errors.ts';
import { readAnswer } from '../../../shared/util/http.ts';

export interface PodPort {
  namespace: string;
  name: string;
  port: number;
}

const DATA = 0;

/** One connection to a pod's port through the API server, with as much of a socket's surface as `pg` and TLS use. */
export class Tunnel extends Duplex {
  readonly #socket: WebSocket;

  static async open(connection: Connection, pod: PodPort, signal: AbortSignal): Promise<Tunnel> {
    const { server, options } = await connection.endpoint();
    signal.throwIfAborted();
    const path = `${server.pathname.replace(/\/$/, '')}${objectPath(kinds.pods, pod)}/portforward?ports=${pod.port}`;
    const socket = new WebSocket(new URL(path, server), 'v4.channel.k8s.io', {
      ...(options as ClientOptions),
      perMessageDeflate: false,
    });
    const tunnel = new Tunnel(socket);
    socket.on('unexpected-response', (_request, response) => {
      readAnswer(response).then(
        ({ reply }) => tunnel.destroy(new KubeError(reply)),
        (error: Error) => tunnel.destroy(error),
      );
    });
    try {
      await once(tunnel, 'ready', { signal });
      return tunnel;
    } catch (error) {
      tunnel.destroy();
      throw error;
    }
  }

  private constructor(socket: WebSocket) {
    super({ allowHalfOpen: false });
    this.#socket = socket;
    const greeted = new Set<number | undefined>();
    // Callers learn of a failure from `errored`, or from their own listener.
    this.on('error', () => {});
    socket.on('open', () => this.emit('ready'));
    socket.on('error', (error) => this.destroy(error));
    socket.on('close', () => this.push(null));
    socket.on('message', (frame: Buffer) => {
      // A frame starts with its channel, and the first on each channel only names the port.
      const channel = frame[0];
      const payload = frame.subarray(greeted.has(channel) ? 1 : 3);
      greeted.add(channel);
      if (payload.length === 0) return;
      if (channel === DATA) this.push(payload);
      else this.destroy(new OutboardError(payload.toString()));
    });
  }

  connect(): void {
    process.nextTick(() => (this.errored ? this.emit('error', this.errored) : this.emit('connect')));
  }

  setNoDelay(): void {}

  override _read(): void {}

  override _write(chunk: Buffer, _encoding: string, written: (error?: Error) => void): void {
    this.#socket.send(Buffer.concat([Buffer.of(DATA), chunk]), written);
  }

  override _final(ended: () => void): void {
    this.#socket.close();
    ended();
  }

  override _destroy(error: Error | null, destroyed: (error: Error | null) => void): void {
    this.#socket.terminate();
    // A refused certificate destroys the tunnel first, and must be what is reported.
    setImmediate(destroyed, error);
  }
}
