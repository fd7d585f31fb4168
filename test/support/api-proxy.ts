import { readFileSync, writeFileSync } from 'node:fs';
import https from 'node:https';
import { join } from 'node:path';
import { listenOnLoopback } from '../../sandbox/control-plane/daemon.ts';

/** A loopback proxy in front of a sandbox's API server, for the faults that a real one will not show on request. */
export class ApiProxy {
  /** `{ method, url, headers, isWatch, at }` for each request. */
  requests = [];
  /** Sees each request first. It may alter its `url`, or answer it and return true. */
  intercept = () => false;
  sockets = new Set();
  #watches = new Set();
  #sandbox;
  #agent;
  #server;

  static async start(sandbox) {
    const proxy = new ApiProxy();
    await proxy.#listen(sandbox);
    sandbox.onStop(() => proxy.stop());
    return proxy;
  }

  async #listen(sandbox) {
    const [cert, key] = ['crt', 'key'].map((ending) =>
      readFileSync(join(sandbox.folder, `apiserver.${ending}`)),
    );
    this.#sandbox = sandbox;
    this.#agent = new https.Agent({ keepAlive: true, ca: cert });
    this.#server = https.createServer({ cert, key }, (request, response) => this.#serve(request, response));
    this.#server.keepAliveTimeout = 120_000;
    this.#server.on('connection', (socket) =>
      this.sockets.add(socket.on('close', () => this.sockets.delete(socket))),
    );
    this.port = await listenOnLoopback(this.#server);
  }

  /** A copy of a sandbox's kubeconfig that leads here, with other credentials if they are given. */
  kubeconfig(original = this.#sandbox.kubeconfig, user) {
    const config = JSON.parse(readFileSync(original, 'utf8'));
    config.clusters[0].cluster.server = `https://127.0.0.1:${this.port}`;
    config.users[0].user = user ?? config.users[0].user;
    const path = `${original}-${this.port}`;
    writeFileSync(path, JSON.stringify(config), { mode: 0o600 });
    return path;
  }

  watchesOf(plural) {
    return [...this.#watches].filter(({ url }) => url.pathname.endsWith(`/${plural}`));
  }

  /** Takes the open watches of a resource from the API server. Returns their responses, open and silent. */
  takeWatches(plural) {
    const taken = this.watchesOf(plural);
    for (const watch of taken) {
      this.#watches.delete(watch);
      watch.reply
        .unpipe()
        .removeAllListeners('error')
        .on('error', () => {})
        .destroy();
    }
    return taken.map(({ response }) => response);
  }

  stop() {
    this.#server.close().closeAllConnections();
    this.#agent.destroy();
  }

  #serve(request, response) {
    const { method, headers } = request;
    const url = new URL(this.#sandbox.controlPlane.url + request.url);
    const seen = { method, url, headers, isWatch: url.searchParams.has('watch'), at: Date.now() };
    this.requests.push(seen);
    if (this.intercept(seen, response)) return;

    let answered = false;
    const upstream = https.request(url, { method, headers, agent: this.#agent }, (reply) => {
      answered = true;
      const watch = { url, reply, response };
      if (seen.isWatch) this.#watches.add(watch);
      response.on('close', () => this.#watches.delete(watch));
      response.writeHead(reply.statusCode, reply.headers).flushHeaders();
      reply.on('error', () => response.destroy()).pipe(response);
    });
    upstream.on('error', () => answered || response.destroy());
    response.on('close', () => response.writableFinished || upstream.destroy());
    request.pipe(upstream);
  }
}

export const kubeStatus = (code, message) => ({
  kind: 'Status',
  apiVersion: 'v1',
  status: 'Failure',
  code,
  message,
});

/** Answers an intercepted request as the API server would refuse it. */
export function refuse(response, code, headers = {}) {
  response.writeHead(code, headers).end(JSON.stringify(kubeStatus(code, `the proxy answered ${code}`)));
  return true;
}
