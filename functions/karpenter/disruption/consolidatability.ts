import { createHash } from 'node:crypto';
import { conditionOf, SECOND } from '../../../shared/index.ts';
import { parseDuration } from '../../../shared/util/duration.ts';
import { isStatic, type NodePool } from '../apis/nodepool.ts';
import { isDaemonPod, isPlaceholder, isTerminating, podCondition, type Pod } from '../apis/pods.ts';
import type { StateNode } from '../scheduling/state-node.ts';

/** On a claim: `1:` and a digest of its pods. A deleted pod leaves no timestamp, but it changes this digest. */
export const POD_SET = 'outboard.dev/pod-set';

const STAMP_EVERY_MS = 10 * SECOND;

/** How long a node's pods have stayed the same. */
export interface Consolidatability {
  /** When it becomes, or became, consolidatable. `Infinity` under `Never`. */
  fromMs: number;
  /** What to store, where it differs from what is stored. */
  lastPodEventMs?: number;
  podSet?: string;
}

const timeOf = (text: string | undefined): number => Date.parse(text ?? '') || 0;

function lastEventOf(pod: Pod): number {
  const { deletionTimestamp, deletionGracePeriodSeconds = 0, creationTimestamp } = pod.metadata;
  if (deletionTimestamp) return timeOf(deletionTimestamp) - deletionGracePeriodSeconds * SECOND;
  return timeOf(podCondition(pod, 'PodScheduled')?.lastTransitionTime ?? creationTimestamp);
}

export function consolidatabilityOf(
  { claim, pods, initialized }: StateNode,
  pool: NodePool,
  nowMs: number,
): Consolidatability {
  const afterMs = parseDuration(pool.spec.disruption.consolidateAfter);
  if (!claim || !initialized || afterMs === undefined || isStatic(pool)) return { fromMs: Infinity };
  // With `consolidateAfter: 0s` the time is not needed, and storing it would cost a write per node and pass.
  if (afterMs === 0) return { fromMs: 0 };

  const workloads = pods.filter((pod) => !isDaemonPod(pod) && !isPlaceholder(pod));
  const uids = workloads.filter((pod) => !isTerminating(pod)).map(({ metadata }) => metadata.uid);
  const podSet = `1:${createHash('sha256').update(uids.sort().join()).digest('hex').slice(0, 12)}`;
  const before = claim.metadata.annotations?.[POD_SET];
  const changed = before?.startsWith('1:') && before !== podSet;
  const stored = timeOf(claim.status?.lastPodEventTime);
  const latest = Math.max(stored, changed ? nowMs : 0, ...workloads.map(lastEventOf));
  return {
    fromMs: (latest || timeOf(conditionOf(claim, 'Initialized')?.lastTransitionTime)) + afterMs,
    lastPodEventMs: latest - stored >= STAMP_EVERY_MS ? latest : undefined,
    podSet: before === podSet ? undefined : podSet,
  };
}
