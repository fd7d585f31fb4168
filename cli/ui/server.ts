import { randomBytes, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { LRUCache } from 'lru-cache';
import { inPackage } from '../../infra/project/package-root.ts';
import { SECOND } from '../../shared/util/duration.ts';
import { InputError, messageOf, OutboardError } from '../../shared/util/errors.ts';
import type { Source } from '../sources/source.ts';
import { API } from './api.ts';

const HOST = '127.0.0.1';
/** Several tabs share one read of the source. */
const FRESH_MS = 2 * SECOND;

const HEADERS = {
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'no-referrer',
  'cross-origin-resource-policy': 'same-origin',
  'cache-control': 'no-store',
};

const FILES = new Map([
  ['/main.js', 'text/javascript'],
  ['/main.css', 'text/css'],
  ['/icon.svg', 'image/svg+xml'],
]);

interface Answer {
  status: number;
  type: string;
  body: string | Buffer;
}

const json = (status: number, value: unknown): Answer => ({
  status,
  type: 'application/json',
  body: JSON.stringify(value),
});
const refusal = (status: number, error: string): Answer => json(status, { error });

/** Serves the console on loopback until it is closed, which also closes the source. */
export async function serveConsole(
  source: Source,
  port: number,
): Promise<{ address: string; close(): void }> {
  const token = randomBytes(24).toString('base64url');
  const answers = new LRUCache<string, Answer, () => Promise<unknown>>({
    max: 100,
    ttl: FRESH_MS,
    ignoreFetchAbort: true,
    fetchMethod: (_key, _stale, { context: read }) =>
      read().then(
        (value) => json(200, value),
        (error: unknown) => refusal(error instanceof InputError ? 400 : 502, messageOf(error)),
      ),
  });

  async function answer({ method, url = '/', headers }: IncomingMessage): Promise<Answer> {
    // A page elsewhere can point a name of its own at loopback, and would then be of the same origin.
    if (!/^(127\.0\.0\.1|localhost)(:\d+)?$/i.test(headers.host ?? ''))
      return refusal(403, `the console answers only as ${HOST} or localhost`);
    if (method !== 'GET' && method !== 'HEAD') return refusal(405, 'the console only reads');
    const { pathname, search, searchParams } = new URL(`http://${HOST}${url}`);
    if (!pathname.startsWith('/api/')) {
      const type = FILES.get(pathname);
      const body = await readFile(inPackage('dist', 'console', type ? pathname : 'index.html'));
      return { status: 200, type: type ?? 'text/html', body };
    }
    const [given, wanted] = [Buffer.from(headers.authorization ?? ''), Buffer.from(`Bearer ${token}`)];
    if (given.length !== wanted.length || !timingSafeEqual(given, wanted))
      return refusal(401, 'the token is missing or wrong; open the whole address that the command printed');
    const route = API.get(pathname.slice('/api/'.length));
    if (!route) return refusal(404, 'there is no such view');
    return answers.forceFetch(pathname + search, {
      context: async () => route(source, Object.fromEntries(searchParams)),
    });
  }

  const server = createServer((request, response) => {
    void answer(request)
      .catch((error: unknown) => refusal(500, messageOf(error)))
      .then(({ status, type, body }) =>
        response.writeHead(status, { ...HEADERS, 'content-type': `${type}; charset=utf-8` }).end(body),
      );
  });
  await once(server.listen(port, HOST), 'listening').catch((cause: unknown) => {
    source.close();
    throw new OutboardError(`${messageOf(cause)}; choose another --port`, { cause });
  });
  return {
    // A browser keeps the fragment to itself, so the token is in no request line.
    address: `http://${HOST}:${(server.address() as AddressInfo).port}/#token=${token}`,
    close() {
      server.close().closeAllConnections();
      source.close();
    },
  };
}
