import { once } from 'node:events';
import { createServer, type Server } from 'node:http';

export interface Health {
  /** A standby has no watches, and counts as ready. */
  ready(): boolean;
  /** In Prometheus's text format. */
  metrics(): string;
}

/** Serves `/healthz`, `/readyz` and `/metrics`. */
export async function serveHealth(address: { host?: string; port: number }, health: Health): Promise<Server> {
  const pages: Record<string, () => [number, string]> = {
    '/healthz': () => [200, 'ok\n'],
    '/readyz': () => (health.ready() ? [200, 'ok\n'] : [503, 'a watch is not live\n']),
    '/metrics': () => [200, health.metrics()],
  };
  const server = createServer((request, response) => {
    const [status, text] = pages[`/${request.url?.slice(1).split('?')[0]}`]?.() ?? [404, 'not found\n'];
    response.writeHead(status, { 'content-type': 'text/plain; version=0.0.4; charset=utf-8' }).end(text);
  });
  await once(server.listen(address), 'listening');
  return server;
}
