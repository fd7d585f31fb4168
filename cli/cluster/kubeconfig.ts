import { connectTo } from '../../shared/kube/connect.ts';
import { caOf } from '../../shared/kube/credential.ts';
import { secrets } from '../../shared/kube/kinds.ts';
import type { Access } from '../../shared/kube/kubeconfig-schema.ts';
import { loadKubeconfig, type KubeconfigChoice } from '../../shared/kube/kubeconfig.ts';
import { hasStatus, objectPath } from '../../shared/kube/request.ts';
import { OutboardError } from '../../shared/util/errors.ts';

export interface KubeconfigOptions extends KubeconfigChoice {
  namespace: string;
  server?: string;
  proxyUrl?: string;
}

/** The current cluster's CA in base64. None means that the system's CAs vouch for it. */
export const trustOf = ({ cluster }: Access): string | undefined => caOf(cluster)?.toString('base64');

/** Prints a kubeconfig that holds the token of one of the chart's service accounts, and of the user's only a proxy. */
export async function printKubeconfig(name: string, options: KubeconfigOptions): Promise<void> {
  const { namespace } = options;
  const path = objectPath(secrets, { name, namespace });
  const { data } = await connectTo(options)
    .json<{ data?: { token?: string } }>({ method: 'GET', path })
    .catch((error: unknown) => (hasStatus(error, 404) ? { data: undefined } : Promise.reject(error)));
  if (!data?.token) {
    throw new OutboardError(
      `there is no token in Secret ${namespace}/${name}; install the chart with functions.serviceAccounts=each`,
    );
  }
  const own = loadKubeconfig(options);
  const cluster = {
    server: options.server ?? own.cluster.server,
    'proxy-url': (options.proxyUrl ?? own.cluster['proxy-url']) || undefined,
    'tls-server-name': own.cluster['tls-server-name'],
    'certificate-authority-data': trustOf(own),
  };
  const kubeconfig = {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': name,
    clusters: [{ name, cluster }],
    users: [{ name, user: { token: Buffer.from(data.token, 'base64').toString() } }],
    contexts: [{ name, context: { cluster: name, user: name } }],
  };
  console.log(JSON.stringify(kubeconfig));
}
