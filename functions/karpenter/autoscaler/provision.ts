import { combine, conditionOf, done, MINUTE, SECOND, wait, type Outcome } from '../../../shared/index.ts';
import { counted } from '../../../shared/util/collections.ts';
import { isPending, isReschedulable, podCondition, type Pod } from '../apis/pods.ts';
import type { WithCloud } from '../cloud/provider.ts';
import { Evictions } from '../disruption/evictions.ts';
import type { Cluster } from '../scheduling/cluster.ts';
import { plan, type Plan } from '../scheduling/plan.ts';
import { worthOpeningTogether, worthReserving } from '../scheduling/reservations.ts';
import type { StateNode } from '../scheduling/state-node.ts';
import type { DedupedEvent } from './events.ts';
import type { IntentLog } from './intent-log.ts';
import { UNCHECKED } from './observe.ts';
import { ordersFor, placeOrders } from './orders.ts';
import { claimsAllowed, surplusProbes, withdraw } from './quota.ts';

/** One second of quiet, and one more because the API server rounds times down. */
const BATCH_IDLE_MS = 2 * SECOND;
const BATCH_LONGEST_MS = 10 * SECOND;
const BINDING_MS = 5 * SECOND;

export interface Provisioned {
  outcome: Outcome;
  /** Whether it has bought a node or is about to. The snapshot is then too old to decide on disruption. */
  busy: boolean;
  placed: Plan['placed'];
  /** The nodes that pending pods are planned for. */
  nominated: Set<StateNode>;
  /** The pods for which no initialized node has room. */
  unschedulable: Set<Pod>;
  events: DedupedEvent[];
}

/** The pending ones, and those on nodes that are leaving. */
export function podsToPlace({ snapshot, stateNodes }: Cluster): Pod[] {
  const evictions = new Evictions(snapshot);
  const moving = stateNodes.flatMap(({ leaving, pods }) => (leaving ? pods.filter(isReschedulable) : []));
  return [...snapshot.pods.filter(isPending), ...moving.filter((pod) => !evictions.isStuck(pod))];
}

/** How much longer to wait for more pods. */
export function batchRemainsMs(pods: readonly Pod[], nowMs: number): number {
  const times = pods
    .filter(isPending)
    .map((pod) => Date.parse(podCondition(pod, 'PodScheduled')?.lastTransitionTime ?? '') || 0)
    .sort((a, b) => a - b);
  const [oldest = 0, newest = 0] = [times[0], times.at(-1)];
  const remainsMs = Math.min(newest + BATCH_IDLE_MS, oldest + BATCH_LONGEST_MS) - nowMs;
  // More than a whole window means that the cluster's clock is ahead of ours.
  return remainsMs > BATCH_LONGEST_MS ? 0 : Math.max(0, remainsMs);
}

/**
 * How much longer to let the scheduler bind pods to nodes that have just started. It packs them differently from
 * the plan, so part-way through, the remaining pods may wrongly seem not to fit.
 */
export function bindingRemainsMs({ stateNodes, snapshot: { pods, nowMs } }: Cluster): number {
  const pending = new Set(pods.filter(isPending).map(({ metadata }) => metadata.uid));
  const remains = stateNodes
    .filter(({ initialized, boughtFor }) => initialized && boughtFor.some((uid) => pending.has(uid)))
    .map(
      ({ claim }) =>
        Date.parse(conditionOf(claim ?? {}, 'Initialized')?.lastTransitionTime ?? '') + BINDING_MS - nowMs,
    );
  return Math.max(0, ...remains.filter((ms) => ms <= BINDING_MS));
}

export async function provision(
  context: WithCloud,
  intentLog: IntentLog,
  cluster: Cluster,
): Promise<Provisioned> {
  const { nowMs, pools, pods } = cluster.snapshot;
  const nominated = new Set<StateNode>();
  // A pool that has just been applied is about to be Ready, so it is too early to say that a pod has none.
  const unchecked = pools.some(({ closed }) => closed === UNCHECKED);
  const unschedulable = new Set(podsToPlace(cluster));
  const planned = plan(cluster, { pods: [...unschedulable] });
  const { placed, purchases, unplaced } = planned;
  for (const [{ initialized }, each] of placed)
    if (initialized) each.forEach((pod) => unschedulable.delete(pod));
  context.metrics.gauge('karpenter_scheduler_unschedulable_pods_count', unplaced.size);

  const preempting = new Set(pods.map(({ spec, status }) => !spec?.nodeName && status?.nominatedNodeName));
  for (const stateNode of cluster.stateNodes)
    if (placed.has(stateNode) || preempting.has(stateNode.name)) nominated.add(stateNode);
  const events = [
    ...(unchecked ? [] : [...unplaced].map(([pod, why]) => failure(pod, why))),
    ...[...placed].flatMap(([stateNode, each]) =>
      each.filter(isPending).map((pod) => nomination(pod, stateNode.name)),
    ),
  ];
  const found = { placed, nominated, unschedulable, events };
  const withdrawn = await withdraw(context, surplusProbes(cluster, placed));
  if (purchases.length === 0) return { ...found, outcome: withdrawn, busy: false };
  const allowed = claimsAllowed(cluster.snapshot);
  const launching = wait(2 * SECOND, 'MoreToBuy', 'earlier claims have yet to launch', 30 * SECOND);
  if (allowed === 0) return { ...found, outcome: combine(withdrawn, launching), busy: false };

  const unserved = purchases.flatMap((each) => each.pods);
  const remainsMs = Math.max(batchRemainsMs(unserved, nowMs), bindingRemainsMs(cluster));
  if (remainsMs > 0)
    return { ...found, outcome: wait(remainsMs, 'Batching', 'more pods may follow'), busy: true };

  const reserved = (context.cloud.options.steerPods ? worthReserving : worthOpeningTogether)(
    cluster,
    planned,
  );
  const orders = ordersFor(context, purchases.slice(0, allowed), cluster.snapshot.currency, reserved);
  await intentLog.write({ orders }, `note that ${counted(orders.length, 'node')} will be bought`);
  const created = await placeOrders(context, intentLog);
  for (const [index, { claim }] of orders.entries()) {
    const served = purchases[index]?.pods.filter(isPending) ?? [];
    events.push(...served.map((pod) => nomination(pod, claim.metadata.name)));
  }
  const more = purchases.length > orders.length ? launching : done;
  return { ...found, outcome: combine(withdrawn, created, more), busy: created.type === 'done' };
}

const failure = (regarding: Pod, why: string): DedupedEvent => ({
  regarding,
  type: 'Warning',
  reason: 'FailedScheduling',
  message: why,
  onceEveryMs: 5 * MINUTE,
});

const nomination = (regarding: Pod, node: string): DedupedEvent => ({
  regarding,
  type: 'Normal',
  reason: 'Nominated',
  message: `there is room for it on ${node}`,
});
