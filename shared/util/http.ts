import http from 'node:http';
import https from 'node:https';
import { gunzipSync } from 'node:zlib';
import { agentFor } from './agent.ts';
import { OutboardError } from './errors.ts';
import { parseJson } from './json.ts';

/** Any HTTP answer, as data. `body` is parsed JSON, else the text. */
export interface Reply {
  status: number;
  body: unknown;
  retryAfterMs?: number;
}

export interface Answer {
  reply: Reply;
  headers: http.IncomingHttpHeaders;
}

const MAX_BODY_BYTES = 256 * 1024 * 1024;

/** Sends a request and resolves at its headers. `path` goes out as given; redirects are not followed. */
export function openHttp(
  origin: URL,
  options: https.RequestOptions,
  body?: string,
): Promise<http.IncomingMessage> {
  return new Promise((resolve, reject) => {
    const request = (origin.protocol === 'http:' ? http : https).request(origin, options, resolve);
    request.on('error', (error: NodeJS.ErrnoException) => {
      // A kept-alive socket may have been closed while the function was frozen. Only a read is safe to repeat.
      const stale = request.reusedSocket && error.code === 'ECONNRESET' && request.method === 'GET';
      if (stale) resolve(openHttp(origin, options, body));
      else reject(error);
    });
    if (body !== undefined) request.setHeader('content-length', Buffer.byteLength(body));
    // Beside a string, Node would encode the headers a second time.
    request.end(body === undefined ? undefined : Buffer.from(body));
  });
}

export async function readAnswer(response: http.IncomingMessage): Promise<Answer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of response as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > MAX_BODY_BYTES) throw new OutboardError('the reply is larger than 256 MiB');
    chunks.push(chunk);
  }
  const bytes = Buffer.concat(chunks);
  const isPacked = response.headers['content-encoding'] === 'gzip';
  const text = (isPacked ? gunzipSync(bytes, { maxOutputLength: MAX_BODY_BYTES }) : bytes).toString();
  const parsed = parseJson(text);
  const reply: Reply = { status: response.statusCode ?? 0, body: parsed === undefined ? text : parsed };
  const retryAfterSeconds = Number(response.headers['retry-after']);
  if (retryAfterSeconds > 0) reply.retryAfterMs = Math.min(retryAfterSeconds, 3600) * 1000;
  return { reply, headers: response.headers };
}

export interface HttpRequest {
  method: string;
  headers?: Record<string, string>;
  body?: string;
  signal: AbortSignal;
}

/** One request to an address outside the cluster. */
export async function sendHttp(url: URL, { body, ...options }: HttpRequest): Promise<Answer> {
  return readAnswer(await openHttp(url, { agent: agentFor(url), ...options }, body));
}

export const succeeded = (reply: Reply): boolean => reply.status >= 200 && reply.status < 300;
