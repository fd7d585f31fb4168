import * as z from 'zod';
import { HOUR, isTrue, type CacheEntry, type Context } from '../../../shared/index.ts';
import { compareText, groupBy } from '../../../shared/util/collections.ts';
import { sameJson } from '../../../shared/util/json.ts';
import { reachedAtMs } from '../apis/conditions.ts';
import type { Node, NodeClaim } from '../apis/kinds.ts';
import { INSTANCE_TYPE, NODE_POOL } from '../apis/labels.ts';
import { hashesDiffer } from '../apis/nodepool-hash.ts';
import { generationsOf, type NodePool } from '../apis/nodepool.ts';
import type { CloudProfile } from '../cloud/profile.ts';
import { LABELLING_MS, usualLateLabels, type LabelSample } from '../scheduling/late-labels.ts';
import type { Snapshot } from '../scheduling/snapshot.ts';

// The labels that a pool's Nodes gain are cached, so that they are known when the pool has no Node.

/** These keep the entry well below the size of a table item. */
const [MAX_SAMPLES, MAX_LABELS] = [10, 200];

const entryOf = (pool: NodePool): CacheEntry<LabelSample[]> => ({
  name: `labels.v1/${pool.metadata.uid}/${generationsOf(pool)}`,
  schema: z.array(
    z.object({
      claim: z.string(),
      type: z.string(),
      createdAtMs: z.number(),
      labels: z.record(z.string(), z.string()),
      complete: z.boolean(),
    }),
  ),
  lifetimeMs: 90 * 24 * HOUR,
});

export const storedSamples = async (context: Context, pool: NodePool): Promise<LabelSample[]> =>
  (await context.cache.get(entryOf(pool))) ?? [];

function sampleOf(claim: NodeClaim, node: Node, cloud: CloudProfile, nowMs: number): LabelSample {
  const { name, labels, creationTimestamp } = claim.metadata;
  const expected = { ...usualLateLabels(cloud), ...cloud.labels.normalize(labels) };
  // A label that holds the Node's name is on no other Node.
  const gained = Object.entries(cloud.labels.normalize(node.metadata.labels)).filter(
    ([key, value]) => !Object.hasOwn(expected, key) && !value.includes(node.metadata.name),
  );
  return {
    claim: name,
    type: labels?.[INSTANCE_TYPE] ?? '',
    createdAtMs: Date.parse(creationTimestamp),
    labels: Object.fromEntries(gained.slice(0, MAX_LABELS)),
    complete: nowMs - (reachedAtMs(claim, 'Initialized') ?? Infinity) >= LABELLING_MS,
  };
}

const newestFirst = (a: LabelSample, b: LabelSample): number =>
  b.createdAtMs - a.createdAtMs || compareText(a.claim, b.claim);

type Machines = Pick<Snapshot, 'claims' | 'nodes' | 'cloud' | 'nowMs'>;

/** The two newest of each type, among the stored ones and the pool's Nodes as they are now. */
export function samplesOf(
  pool: NodePool,
  stored: readonly LabelSample[],
  { claims, nodes, cloud, nowMs }: Machines,
) {
  const nodesById = new Map(nodes.map((node) => [node.spec?.providerID, node]));
  const live = claims.flatMap((claim) => {
    const { labels, deletionTimestamp } = claim.metadata;
    const typical = !deletionTimestamp && !hashesDiffer(pool, claim) && isTrue(claim, 'Registered');
    const node =
      labels?.[NODE_POOL] === pool.metadata.name && typical && nodesById.get(claim.status?.providerID ?? '');
    return node ? [sampleOf(claim, node, cloud, nowMs)] : [];
  });
  const all = [...new Map([...stored, ...live].map((each) => [each.claim, each])).values()].sort(newestFirst);
  return [...groupBy(all, ({ type }) => type).values()]
    .flatMap((each) => each.slice(0, 2))
    .sort(newestFirst)
    .slice(0, MAX_SAMPLES);
}

export async function learnLabels(
  context: Context,
  pool: NodePool,
  stored: LabelSample[],
  machines: Machines,
) {
  const samples = samplesOf(pool, stored, machines);
  const hasGains = [...samples, ...stored].some(({ labels }) => Object.keys(labels).length > 0);
  if (hasGains && !sameJson(samples, stored)) await context.cache.set(entryOf(pool), samples);
  return samples;
}
