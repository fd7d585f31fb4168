import { createServer, request as forward } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { listenOnLoopback } from '../../../sandbox/control-plane/daemon.ts';
import { parseJson } from '../../../shared/util/json.ts';
import { requestsOf } from './captured-calls.ts';

/**
 * A proxy in front of the emulators that notes each signed call. Every caller in a test has a dummy access key
 * of its own, which says whose call it is. `upstreamOf` gives the URL that serves a service.
 */
export async function startCallRecorder(upstreamOf) {
  const calls = [];
  const server = createServer((request, response) => {
    const { method, url, headers } = request;
    const [, key, region, service] =
      /Credential=([^/]+)\/\d+\/([^/]+)\/([^/]+)/.exec(headers.authorization) ?? [];
    const relay = (body) => {
      const { pathname, searchParams: query } = new URL(url, 'http://host');
      const isForm = headers['content-type']?.includes('form-urlencoded');
      const input =
        service === 's3'
          ? {}
          : isForm
            ? Object.fromEntries(new URLSearchParams(String(body)))
            : parseJson(String(body));
      const operation = headers['x-amz-target']?.split('.').at(-1) ?? input?.Action;
      calls.push({
        key,
        region,
        service,
        operation,
        method,
        path: decodeURIComponent(pathname),
        query,
        input,
        ifMatch: headers['if-match'],
        body: method === 'POST' && service === 's3' ? String(body) : undefined,
      });
      const { expect: _answered, ...passed } = headers;
      forward(new URL(url, upstreamOf(service)), { method, headers: passed, agent: false }, (reply) => {
        reply.pipe(response.writeHead(reply.statusCode, reply.headers));
      })
        .on('error', () => response.destroy())
        .end(body);
    };
    buffer(request).then(relay, () => response.destroy());
  });
  server.keepAliveTimeout = 120_000;
  return {
    /** What IAM would be asked for the calls that were signed with this key. */
    requestsBy: (key) => calls.filter((call) => call.key === key).flatMap(requestsOf),
    url: `http://127.0.0.1:${await listenOnLoopback(server)}`,
    stop() {
      server.close();
      server.closeAllConnections();
    },
  };
}
