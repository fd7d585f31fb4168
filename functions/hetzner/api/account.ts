import { stalled, Stop, type Context, type SecretReference } from '../../../shared/index.ts';

const PUBLIC_ENDPOINT = 'https://api.hetzner.cloud/v1';

export interface Account {
  token: SecretReference;
  endpoint: string;
  clusterName: string;
  /** The cache scope of what all clusters of the project share. Only the installer's settings go into it. */
  scope: string;
}

/** Stalls the pass if the cluster has no Hetzner settings. */
export function accountOf({ settings }: Pick<Context, 'settings'>): Account {
  const { token, clusterName, endpoint = PUBLIC_ENDPOINT, project } = settings.hetzner;
  if (!token) throw notConfigured('token', 'HCLOUD_TOKEN');
  if (!clusterName) throw notConfigured('clusterName', 'CLUSTER_NAME');
  const scope = `hetzner/${project ?? Object.entries(token).flat().join(':')}`;
  return { token, clusterName, endpoint: endpoint.replace(/\/+$/, ''), scope };
}

const notConfigured = (field: string, variable: string): Stop =>
  new Stop(
    stalled('NotConfigured', `set hetzner.${field} in outboard.yaml, or ${variable} for outboard run`),
  );
