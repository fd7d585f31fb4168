import { request } from 'node:http';
import { createServer, type Server } from 'node:https';
import type { SecureContextOptions } from 'node:tls';

/** Set on a request that came in over TLS. */
export const OVER_TLS = 'x-stand-in-tls';

/** A stand-in Coder's https port, in front of its plain one. */
export const tlsFrontOf = (port: number, certificate: SecureContextOptions): Server =>
  createServer(certificate, (incoming, outgoing) => {
    const { method, url: path } = incoming;
    const headers = { ...incoming.headers, [OVER_TLS]: 'true' };
    const forwarded = request({ host: '127.0.0.1', port, method, path, headers }, (response) => {
      response.pipe(outgoing.writeHead(response.statusCode ?? 502, response.headers));
    });
    incoming.pipe(forwarded.on('error', () => outgoing.destroy()));
  });
