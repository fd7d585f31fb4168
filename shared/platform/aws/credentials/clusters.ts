import type { Access, EksAccess } from '../../../config/aws.ts';
import { kubeconfigOf } from '../../../config/lookup.ts';
import { Connection, type KubeconfigSource } from '../../../kube/connection.ts';
import { OutboardError } from '../../../util/errors.ts';
import type { CredentialCache } from './cache.ts';

export interface Caller {
  family: string;
  region: string;
  credentials: CredentialCache;
}

/** How a deployed function reaches a cluster: by a stored kubeconfig, else by its own role on EKS. */
export function connectFromAws(cluster: string, access: Access, caller: Caller): Connection {
  const stored = kubeconfigOf(access, caller.family);
  if (stored) {
    return new Connection(async ({ refused }) => {
      // The parser is loaded while the store is being read. EKS does not need it.
      const [text, { parseKubeconfig }] = await Promise.all([
        caller.credentials.read(stored, { fresh: refused }),
        import('../../../kube/kubeconfig.ts'),
      ]);
      return parseKubeconfig(text, `of cluster ${cluster}`);
    });
  }
  if (access.eks) return new Connection(eksSource(access.eks, caller));
  return new Connection(() => {
    throw new OutboardError(
      `cluster ${cluster} has neither "eks" nor "kubeconfig"; add one to outboard.yaml`,
    );
  });
}

function eksSource(
  { name, region, server, certificateAuthorityData, proxyUrl: proxy }: EksAccess,
  caller: Caller,
): KubeconfigSource {
  let token: (() => Promise<string>) | undefined;
  return async () => {
    token ??= (await import('./eks.ts')).eksTokenSource(name, region ?? caller.region);
    const proxyUrl = proxy && (await caller.credentials.read(proxy));
    const cluster = { server, 'certificate-authority-data': certificateAuthorityData, 'proxy-url': proxyUrl };
    return { cluster, user: { token: await token() } };
  };
}
