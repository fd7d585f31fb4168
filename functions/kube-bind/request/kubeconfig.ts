import { createOrRead, kinds, Secret, type Context } from '../../../shared/index.ts';
import { OutboardError } from '../../../shared/util/errors.ts';
import type { Consumer } from './consumer.ts';

interface Address {
  server: string;
  ca?: string;
  serverName?: string;
}

/** How we reach the API server ourselves. It takes nothing but public facts from the connection. */
const ownAddress = (context: Context): Promise<Address> =>
  context.call({
    system: 'connection',
    target: 'address',
    writes: false,
    words: "look up the API server's address and CA",
    async run({ connection }) {
      const { server, options } = await connection.endpoint();
      return {
        server: server.origin + server.pathname.replace(/\/$/, ''),
        // The certificates alone: a CA file may hold its key too.
        ca: options.ca
          ?.toString()
          .match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----\r?\n?/g)
          ?.join(''),
        serverName: options.servername,
      };
    },
  });

/** How consumers reach it: as the settings say, else as we do. */
export async function externalAddress(context: Context): Promise<Address> {
  const { externalAddress, externalCa, externalServerName } = context.settings['kube-bind'];
  const own = await ownAddress(context);
  const server = externalAddress ?? own.server;
  if (!server.startsWith('https://'))
    throw new OutboardError(
      'the API server is not reached by https; set kube-bind.externalAddress in outboard.yaml',
    );
  return {
    server,
    ca: externalCa ?? own.ca,
    serverName: externalServerName ?? (externalAddress ? undefined : own.serverName),
  };
}

/** Writes the one entry that the ClusterBinding refers to, if it differs, and returns it. */
export async function storeKubeconfig(
  context: Context,
  { namespace, kubeconfigRef: { name, key } }: Consumer,
  issued: NonNullable<Consumer['issued']>,
): Promise<Secret> {
  const { kube } = context;
  const { kubeconfigFor } = await import('./formats.ts');
  const { ca: givenCa, ...address } = await externalAddress(context);
  const render = (stored: Secret | undefined): Secret =>
    context.secrets.derive(
      'write the kubeconfig',
      [issued.token, givenCa ?? issued.ca, stored ?? ''],
      (token, ca, before) =>
        new Secret(kubeconfigFor({ ...address, ca, namespace, token: token.toString() }, before.toString())),
    );

  const secret =
    (await kube.get(kinds.secrets, name, namespace)) ??
    (await createOrRead(kube, kinds.secrets, {
      metadata: { name, namespace },
      type: 'Opaque',
      data: { [key]: render(undefined) },
    }));
  const stored = secret.data?.[key];
  const kubeconfig = render(stored);
  if (!context.secrets.equal(stored, kubeconfig))
    await kube.patch(kinds.secrets, secret, { data: { [key]: kubeconfig } });
  return kubeconfig;
}
