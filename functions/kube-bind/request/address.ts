import { once } from 'node:events';
import { isIP } from 'node:net';
import { connect } from 'node:tls';
import { SECOND, type Context, type Secret, type Text } from '../../../shared/index.ts';
import { OutboardError } from '../../../shared/util/errors.ts';

/** In place of a CA: the certificate is publicly trusted, and a kubeconfig that named a CA would fail. */
export const SYSTEM = 'system';
const HANDSHAKE_MS = 3 * SECOND;

interface Server {
  server: string;
  serverName?: string;
}

export interface Address extends Server {
  /** The CA to write. Others follow where we could not tell which is right, and any of them may stay. */
  cas: [Text, ...Text[]];
}

/** How we reach the API server ourselves. It takes nothing but public facts from the connection. */
export const ownAddress = (context: Context): Promise<Server & { ca?: string }> =>
  context.call({
    system: 'connection',
    target: 'address',
    writes: false,
    words: "look up the API server's address and CA",
    async run({ connection }) {
      const { server, options } = await connection.endpoint();
      // The certificates alone: a CA file may hold its key too.
      const certificates = options.ca
        ?.toString()
        .match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----\r?\n?/g);
      const verified = server.protocol === 'https:' && options.rejectUnauthorized !== false;
      return {
        server: server.origin + server.pathname.replace(/\/$/, ''),
        ca: certificates?.join('') ?? (verified ? SYSTEM : undefined),
        serverName: options.servername,
      };
    },
  });

/** How consumers reach it: as the settings say, else as we do. `clusterCa` is the one in the token Secret. */
export async function externalAddress(context: Context, clusterCa: Secret): Promise<Address> {
  const { externalAddress, externalCa, externalServerName } = context.settings['kube-bind'];
  const own = await ownAddress(context);
  const server = externalAddress ?? own.server;
  if (!server.startsWith('https://'))
    throw new OutboardError(
      'the API server is not reached by https; set kube-bind.externalAddress in outboard.yaml',
    );
  const address = {
    server,
    serverName: externalServerName ?? (externalAddress ? undefined : own.serverName),
  };
  const likely = externalCa ?? own.ca ?? clusterCa;
  if (externalCa || (server === own.server && address.serverName === own.serverName))
    return { ...address, cas: [likely] };

  // Another address may have another certificate, as a load balancer has.
  const cas: Address['cas'] = [likely, ...[clusterCa, SYSTEM].filter((each) => each !== likely)];
  const index = await findIssuer(context, address, cas);
  if (index === null) return { ...address, cas };
  const ca = cas[index];
  if (ca) return { ...address, cas: [ca] };
  throw new OutboardError(
    `the certificate of ${server} is valid under neither the cluster's CA nor a public one; ` +
      'set kube-bind.externalCa or externalServerName in outboard.yaml',
  );
}

/** The index of the first CA that verifies the server, or -1. Null if we cannot reach it, as consumers still may. */
const findIssuer = (context: Context, address: Server, cas: readonly Text[]): Promise<number | null> =>
  context.call({
    system: 'connection',
    target: 'certificate',
    input: address,
    writes: false,
    words: `check the certificate of ${address.server}`,
    async run({ reveal }) {
      try {
        for (const [index, ca] of cas.entries())
          if (await verifies(address, ca === SYSTEM ? undefined : reveal(ca))) return index;
        return -1;
      } catch {
        return null;
      }
    },
  });

/** A TLS handshake and nothing more. */
async function verifies({ server, serverName }: Server, ca: string | undefined): Promise<boolean> {
  const { hostname, port } = new URL(server);
  const host = hostname.replace(/^\[|\]$/g, '');
  const servername = serverName ?? (isIP(host) ? undefined : host);
  const socket = connect({ host, port: Number(port || 443), servername, ca, rejectUnauthorized: false });
  try {
    await once(socket, 'secureConnect', { signal: AbortSignal.timeout(HANDSHAKE_MS) });
    return socket.authorized;
  } finally {
    socket.destroy();
  }
}
