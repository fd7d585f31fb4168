import type { Access, EksAccess } from '../../../config/aws.ts';
import type { SecretReference } from '../../../config/fields.ts';
import { kubeconfigOf } from '../../../config/lookup.ts';
import { Connection, type KubeconfigSource } from '../../../kube/connection.ts';
import { MINUTE } from '../../../util/duration.ts';
import { OutboardError } from '../../../util/errors.ts';
import { TtlCache } from '../../../util/ttl-cache.ts';
import { readCredential } from './read.ts';

const KEEP_MS = 5 * MINUTE;

/** Stored credentials, kept for a few minutes: the stores throttle, and bill by the call. */
export class CredentialCache {
  readonly #values = new TtlCache<string>(KEEP_MS);

  read(reference: SecretReference, { fresh = false } = {}): Promise<string> {
    const key = JSON.stringify(reference);
    if (fresh) this.#values.delete(key);
    return this.#values.get(key, () => readCredential(reference));
  }
}

interface Caller {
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
  if (access.eks) return new Connection(eksSource(access.eks, caller.region));
  return new Connection(() => {
    throw new OutboardError(
      `cluster ${cluster} has neither "eks" nor "kubeconfig"; add one to outboard.yaml`,
    );
  });
}

function eksSource(
  { name, region, server, certificateAuthorityData }: EksAccess,
  ownRegion: string,
): KubeconfigSource {
  let token: (() => Promise<string>) | undefined;
  return async () => {
    token ??= (await import('./eks.ts')).eksTokenSource(name, region ?? ownRegion);
    const cluster = { server, 'certificate-authority-data': certificateAuthorityData };
    return { cluster, user: { token: await token() } };
  };
}
