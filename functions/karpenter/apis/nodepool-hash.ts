import { createHash } from 'node:crypto';
import type { NewMetadata } from '../../../shared/index.ts';
import { parseDuration } from '../../../shared/util/duration.ts';
import type { Spec } from './nodepool.ts';
import { describeTaint, type Taint } from './pods.ts';

export const POOL_HASH = 'karpenter.sh/nodepool-hash';
export const POOL_HASH_VERSION = 'karpenter.sh/nodepool-hash-version';

/** Any change to `poolHash` needs a new version, or an upgrade would replace every node. */
export const HASH_VERSION = 'outboard-1';

/** Covers the template but for its requirements. Order, empty lists and the spelling of a duration do not count. */
export function poolHash({ template: { metadata, spec } }: Pick<Spec, 'template'>): string {
  const entries = (map: Record<string, string> = {}) =>
    Object.entries(map).sort(([a], [b]) => (a < b ? -1 : 1));
  const taints = (list: Taint[] = []) => list.map(describeTaint).sort();
  const { group, kind, name } = spec.nodeClassRef;
  const parts = [
    entries(metadata?.labels),
    entries(metadata?.annotations),
    taints(spec.taints),
    taints(spec.startupTaints),
    [group, kind, name],
    [spec.expireAfter, spec.terminationGracePeriod].map((text) => parseDuration(text ?? '') ?? null),
  ];
  return createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 16);
}

export const hashAnnotations = (spec: Pick<Spec, 'template'>): Record<string, string> => ({
  [POOL_HASH]: poolHash(spec),
  [POOL_HASH_VERSION]: HASH_VERSION,
});

/** Hashes of different versions cannot be compared, so a takeover or an upgrade drifts nothing. */
export function hashesDiffer(pool: { metadata: NewMetadata }, claim: { metadata: NewMetadata }): boolean {
  const [ours = {}, theirs = {}] = [pool.metadata.annotations, claim.metadata.annotations];
  const comparable = ours[POOL_HASH_VERSION] && ours[POOL_HASH_VERSION] === theirs[POOL_HASH_VERSION];
  return !!(comparable && ours[POOL_HASH] && theirs[POOL_HASH]) && ours[POOL_HASH] !== theirs[POOL_HASH];
}
