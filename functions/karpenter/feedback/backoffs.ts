import { HOUR } from '../../../shared/index.ts';
import type { NodeClaim } from '../apis/kinds.ts';
import { NODE_POOL } from '../apis/labels.ts';
import { generationsOf, type NodePool } from '../apis/nodepool.ts';
import { purposeOf } from '../apis/purpose.ts';
import { digestOf, isReplica, sizesOf, workloadOf, workloadsOf } from '../apis/workloads.ts';
import { FAILURES_BEFORE_BACKOFF, prolong } from '../nodepool/backoff.ts';
import { describeWasted, isOnTrial, wastedOf, type Unserved, type Wasted } from '../nodepool/wasted.ts';
import type { Cluster } from '../scheduling/cluster.ts';
import type { Purchase } from '../scheduling/purchase.ts';
import type { PoolState } from '../scheduling/snapshot.ts';
import { pendingWorkloads, runsAny, TRIAL_MS, type WastedNode } from './verdicts.ts';

// A pool backs off only for the workloads that its wasted nodes were bought for. So a pod that no node suits neither
// blocks the others, nor has its count reset by their success.

/** A pool's record after this pass. Undefined if there is nothing to remember. */
export function nextRecord(
  pool: NodePool,
  before: Wasted | undefined,
  wasted: readonly WastedNode[],
  cluster: Cluster,
): Wasted | undefined {
  if (!before && wasted.length === 0) return undefined;
  const { nowMs, pods, claims, daemonSets = [] } = cluster.snapshot;
  const digest = digestOf(daemonSets.map(({ metadata }) => `${metadata.uid}/${metadata.generation}`).sort());
  const workloads = before?.daemonSets === digest ? stillUnserved(pool, before, cluster) : {};
  const counted = [...(before?.claims ?? []), ...wasted.map(({ claim }) => claim)];
  const existing = new Set(claims.map(({ metadata }) => metadata.name));
  let inARow = Object.keys(workloads).length > 0 ? (before?.inARow ?? 0) : 0;
  for (const { purpose } of wasted) {
    if (inARow < FAILURES_BEFORE_BACKOFF && isBroken(pool, workloads, purpose.orderedAtMs, cluster))
      inARow = 0;
    inARow++;
    for (const id of purpose.workloads) {
      const { waits = 0, untilMs = 0, pods: most = 0, orderedAtMs = 0 } = workloads[id] ?? {};
      workloads[id] = {
        ...(inARow < FAILURES_BEFORE_BACKOFF
          ? { waits, untilMs: Math.max(untilMs, nowMs) }
          : prolong({ waits, untilMs: waits && untilMs }, nowMs)),
        pods: Math.max(most, sizesOf(pods).get(id) ?? 0),
        orderedAtMs: Math.max(orderedAtMs, purpose.orderedAtMs),
        ...(purpose.replacing && { replacing: true }),
      };
    }
  }
  const record: Wasted = {
    version: 1,
    generations: generationsOf(pool),
    daemonSets: digest,
    inARow,
    cause: wasted.at(-1)?.cause ?? before?.cause ?? '',
    claims: counted.filter((name) => existing.has(name)),
    workloads,
  };
  return record.claims.length + Object.keys(workloads).length > 0 ? record : undefined;
}

/** The order times of the pool's nodes that run this workload. */
const servedAt = ({ metadata }: NodePool, id: string, { stateNodes }: Cluster): number[] =>
  stateNodes.flatMap((each) =>
    each.pool === metadata.name && each.purpose && runsAny(each, [id]) ? [each.purpose.orderedAtMs] : [],
  );

/** Whether a good purchase came between the last wasted one and the one that was ordered at this time. */
const isBroken = (pool: NodePool, workloads: Wasted['workloads'], atMs: number, cluster: Cluster): boolean =>
  Object.entries(workloads).every(
    ([id, { orderedAtMs, recoveredAtMs }]) =>
      servedAt(pool, id, cluster).some((each) => each > orderedAtMs && each < atMs) ||
      (!!recoveredAtMs && !sizesOf(cluster.snapshot.pods).has(id)),
  );

/** Drops the workloads that have been scaled up, or have been well for as long as a node's trial lasts. */
function stillUnserved(pool: NodePool, { workloads }: Wasted, cluster: Cluster): Wasted['workloads'] {
  const { nowMs, pods } = cluster.snapshot;
  const [pending, replicated] = [pendingWorkloads(cluster), workloadsOf(pods.filter(isReplica))];
  const entries = Object.entries(workloads).flatMap(
    ([id, { recoveredAtMs, ...entry }]): [string, Unserved][] => {
      const size = sizesOf(pods).get(id) ?? 0;
      if (entry.waits > 0 && replicated.has(id) && size > entry.pods) return [];
      // A replacement that is still needed is ordered again soon after the wait.
      const isNeeded = pending.has(id) || (entry.replacing && size > 0 && nowMs < entry.untilMs + HOUR);
      if (isNeeded && !servedAt(pool, id, cluster).some((atMs) => atMs > entry.orderedAtMs))
        return [[id, entry]];
      const sinceMs = recoveredAtMs ?? nowMs;
      return nowMs - sinceMs < TRIAL_MS ? [[id, { ...entry, recoveredAtMs: sinceMs }]] : [];
    },
  );
  return Object.fromEntries(entries);
}

/** The workloads that wait out a backoff, or whose one node on trial has yet to show what it does. */
export function barredIn(
  pool: NodePool,
  claims: readonly NodeClaim[],
  nowMs: number,
  record = wastedOf(pool),
): PoolState['barred'] {
  if (!record) return undefined;
  const unproven = claims.flatMap((claim) => {
    const { name, labels, deletionTimestamp } = claim.metadata;
    const isOpen =
      labels?.[NODE_POOL] === pool.metadata.name && !deletionTimestamp && !record.claims.includes(name);
    const purpose = isOpen ? purposeOf(claim) : undefined;
    return purpose && nowMs - purpose.orderedAtMs < TRIAL_MS ? [purpose] : [];
  });
  const barred = Object.entries(record.workloads).filter(
    ([id, entry]) =>
      (entry.waits > 0 && nowMs < entry.untilMs) ||
      (isOnTrial(entry) &&
        unproven.some((each) => each.orderedAtMs > entry.orderedAtMs && each.workloads.includes(id))),
  );
  if (barred.length === 0) return undefined;
  const why = `is backing off: ${describeWasted(record) ?? record.cause}`;
  return { workloads: new Set(barred.map(([id]) => id)), why };
}

/** Leaves out the purchases that serve only barred workloads, and all but one of those for workloads on trial. */
export function withinBackoffs(
  purchases: readonly Purchase[],
  records: ReadonlyMap<NodePool, Wasted | undefined>,
  { snapshot: { claims, nowMs } }: Cluster,
): Purchase[] {
  let allowed = [...purchases];
  for (const [pool, record] of records) {
    if (!record) continue;
    const barred = barredIn(pool, claims, nowMs, record)?.workloads;
    const onTrial = new Set(
      Object.entries(record.workloads).flatMap(([id, each]) => (isOnTrial(each) ? [id] : [])),
    );
    const doubtful = allowed.filter(
      (each) =>
        each.pool === pool &&
        each.pods.length > 0 &&
        each.pods.map(workloadOf).every((id) => onTrial.has(id) || barred?.has(id)),
    );
    const trial = doubtful.find(({ pods }) => pods.some((pod) => !barred?.has(workloadOf(pod))));
    allowed = allowed.filter((each) => each === trial || !doubtful.includes(each));
  }
  return allowed;
}
