import {
  formatAmount,
  MINUTE,
  parseResources,
  subtractResources,
  sumResources,
} from '../../../shared/index.ts';
import { awaitsQuota } from '../apis/conditions.ts';
import {
  heldBy,
  isDaemonPod,
  isPending,
  isReschedulable,
  podCondition,
  requestsOf,
  type Pod,
} from '../apis/pods.ts';
import { workloadOf } from '../apis/workloads.ts';
import { whyNotUp } from '../feedback/misfit.ts';
import { objectionTo } from '../feedback/refusals.ts';
import { isStuckStarting } from '../feedback/verdicts.ts';
import type { Wasted } from '../nodepool/wasted.ts';
import type { Cluster } from '../scheduling/cluster.ts';
import type { NodeClaimTemplate } from '../scheduling/nodeclaim-template.ts';
import { requiredTermsOf } from '../scheduling/placement.ts';
import type { Plan } from '../scheduling/plan.ts';
import type { StateNode } from '../scheduling/state-node.ts';
import type { DedupedEvent } from './events.ts';
import { UNCHECKED } from './observe.ts';

const failure = (regarding: Pod, message: string): DedupedEvent => ({
  regarding,
  type: 'Warning',
  reason: 'FailedScheduling',
  message,
  onceEveryMs: 5 * MINUTE,
});

/** Why pods stay pending. */
export function failuresOf({ snapshot }: Cluster, { placed, unplaced }: Plan): DedupedEvent[] {
  const { pools, refused = new Set(), quotaSpent, nowMs } = snapshot;
  const reasons = new Map([...refused].map((pod) => [pod, objectionTo(pod)]));
  const add = (pod: Pod, why: string) => reasons.set(pod, [why, reasons.get(pod)].filter(Boolean).join('; '));
  // A pool that has just been applied is about to be Ready, so it is too early to say that a pod has none.
  if (!pools.some(({ closed }) => closed === UNCHECKED)) for (const [pod, why] of unplaced) add(pod, why);
  for (const [stateNode, pods] of placed) {
    const why = isStuckStarting(stateNode, nowMs)
      ? whyNotUp(stateNode)
      : stateNode.claim &&
        awaitsQuota(stateNode.claim) &&
        `waits for the project's spent quota: ${quotaSpent}`;
    if (why) for (const pod of pods.filter(isPending)) add(pod, `its node ${stateNode.name} ${why}`);
  }
  return [...reasons].map(([pod, why]) => failure(pod, why));
}

/**
 * Tells pods which new node is for them, unless there is reason to doubt it. A running node is never named: if the
 * scheduler agreed that it has room, the pod would not be pending.
 */
export function nominationsOf(
  { snapshot, podClasses }: Cluster,
  { placed, unplaced }: Plan,
  records: Iterable<Wasted | undefined>,
  ordered: readonly [claim: string, pods: readonly Pod[]][],
): DedupedEvent[] {
  const letDown = new Set([...records].flatMap((record) => Object.keys(record?.workloads ?? {})));
  // The scheduler chooses which of several equal pods is left over.
  const crowded = new Set([...unplaced.keys()].map((pod) => podClasses.of(pod)));
  const isSure = (pod: Pod): boolean =>
    isPending(pod) &&
    !snapshot.refused?.has(pod) &&
    !crowded.has(podClasses.of(pod)) &&
    !(letDown.size > 0 && letDown.has(workloadOf(pod)));
  const isComing = (stateNode: StateNode): boolean =>
    !stateNode.initialized &&
    !isStuckStarting(stateNode, snapshot.nowMs) &&
    !(stateNode.claim && awaitsQuota(stateNode.claim));
  const coming = [...placed].flatMap(([each, pods]) => (isComing(each) ? [[each.name, pods] as const] : []));
  return [...coming, ...ordered].flatMap(([node, pods]) =>
    pods.filter(isSure).map((regarding): DedupedEvent => ({
      regarding,
      type: 'Normal',
      reason: 'Nominated',
      message: `there is room for it on ${node}`,
    })),
  );
}

/** A DaemonSet that came after a node was bought may not fit on it, and no other node can help its pod. */
export function daemonsLeftOut({ snapshot, stateNodes }: Cluster): DedupedEvent[] {
  const refused = snapshot.pods.filter(
    (pod) =>
      !pod.spec?.nodeName &&
      isDaemonPod(pod) &&
      !pod.status?.nominatedNodeName &&
      podCondition(pod, 'PodScheduled')?.reason === 'Unschedulable',
  );
  const byName = new Map(stateNodes.map((each) => [each.name, each]));
  return refused.flatMap((regarding): DedupedEvent[] => {
    const name = requiredTermsOf(regarding.spec)?.[0]?.matchFields?.[0]?.values?.[0];
    const { node, claim, pods = [], initialized, leaving } = byName.get(name ?? '') ?? {};
    if (!claim || !initialized || leaving) return [];
    const free = subtractResources(parseResources(node?.status?.allocatable), sumResources(pods.map(heldBy)));
    const short = Object.entries(requestsOf(regarding.spec)).find(
      ([each, amount]) => amount > (free[each] ?? 0),
    );
    if (!short) return [];
    const fix = `give the DaemonSet a higher priority than the node's pods, or replace the node: kubectl delete nodeclaim ${claim.metadata.name}`;
    const message = `Node ${name} has less than the ${formatAmount(...short)} ${short[0]} free that this DaemonSet pod needs, and is not replaced for that; ${fix}`;
    return [{ regarding, type: 'Warning', reason: 'DaemonSetPodDoesNotFit', message }];
  });
}

export const keptNodes = ({ stateNodes }: Cluster): DedupedEvent[] =>
  stateNodes.flatMap(({ claim, keptBecause, pods }): DedupedEvent[] =>
    claim && keptBecause && pods.some(isReschedulable)
      ? [{ regarding: claim, type: 'Normal', reason: 'Unconsolidatable', message: keptBecause }]
      : [],
  );

export const shortPools = (short: ReadonlyMap<NodeClaimTemplate, string>): DedupedEvent[] =>
  [...short].flatMap(([{ state }, why]): DedupedEvent[] => {
    const message = `it has fewer nodes than its replicas, and ${why}`;
    return why === UNCHECKED
      ? []
      : [{ regarding: state.pool, type: 'Warning', reason: 'ReplicasNotMet', message }];
  });
