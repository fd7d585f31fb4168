import { counted } from '../../../shared/collections.ts';
import { MINUTE, SECOND } from '../../../shared/duration.ts';
import { combine, done, wait, type Outcome } from '../../../shared/queue/outcome.ts';
import type { Context } from '../../../shared/runtime/context.ts';
import { conditionOf } from '../../../shared/runtime/status.ts';
import { Evictions } from '../disruption/evictions.ts';
import type { Cluster } from '../planner/cluster.ts';
import type { Host } from '../planner/hosts.ts';
import { plan, type Plan } from '../planner/plan.ts';
import { worthReserving } from '../planner/reservations.ts';
import { isPending, isReschedulable, podCondition, type Pod } from '../pods.ts';
import type { Ledger } from './ledger.ts';
import type { Remark } from './notices.ts';
import { UNCHECKED } from './observe.ts';
import { ordersFor, placeOrders } from './orders.ts';

/** One second of quiet, and one more because the API server rounds times down. */
const BATCH_IDLE_MS = 2 * SECOND;
const BATCH_LONGEST_MS = 10 * SECOND;
const SEATING_MS = 5 * SECOND;
/** So that the orders fit in the ledger. */
const MOST_PER_PASS = 100;

export interface Provisioned {
  outcome: Outcome;
  /** Whether it has bought, or is about to, which makes the snapshot too old to disrupt by. */
  busy: boolean;
  seated: Plan['seated'];
  /** The hosts that pods are headed for. */
  nominated: Set<Host>;
  /** The pods for which no initialized node has room. */
  homeless: Set<Pod>;
  remarks: Remark[];
}

/** The pending ones, and those on nodes that are leaving. */
export function podsToPlace({ snapshot, hosts }: Cluster): Pod[] {
  const evictions = new Evictions(snapshot);
  const moving = hosts.flatMap(({ leaving, pods }) => (leaving ? pods.filter(isReschedulable) : []));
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
 * How much longer to give the scheduler on nodes that have just come up. It seats pods in its own way,
 * so halfway through, the rest may seem not to fit when they do.
 */
export function seatingRemainsMs({ hosts, snapshot: { pods, nowMs } }: Cluster): number {
  const pending = new Set(pods.filter(isPending).map(({ metadata }) => metadata.uid));
  const remains = hosts
    .filter(({ initialized, boughtFor }) => initialized && boughtFor.some((uid) => pending.has(uid)))
    .map(
      ({ claim }) =>
        Date.parse(conditionOf(claim ?? {}, 'Initialized')?.lastTransitionTime ?? '') + SEATING_MS - nowMs,
    );
  return Math.max(0, ...remains.filter((ms) => ms <= SEATING_MS));
}

export async function provision(context: Context, ledger: Ledger, cluster: Cluster): Promise<Provisioned> {
  const { nowMs, pools, pods } = cluster.snapshot;
  const nominated = new Set<Host>();
  // A pool that has just been applied is about to be Ready, so it is too early to say that a pod has none.
  const unchecked = pools.some(({ closed }) => closed === UNCHECKED);
  const homeless = new Set(podsToPlace(cluster));
  const planned = plan(cluster, { pods: [...homeless] });
  const { seated, purchases, unplaced } = planned;
  for (const [{ initialized }, each] of seated) if (initialized) each.forEach((pod) => homeless.delete(pod));
  context.metrics.gauge('karpenter_scheduler_unschedulable_pods_count', unplaced.size);

  const preempting = new Set(pods.map(({ spec, status }) => !spec?.nodeName && status?.nominatedNodeName));
  for (const host of cluster.hosts) if (seated.has(host) || preempting.has(host.name)) nominated.add(host);
  const remarks = [
    ...(unchecked ? [] : [...unplaced].map(([pod, why]) => failure(pod, why))),
    ...[...seated].flatMap(([host, each]) => each.filter(isPending).map((pod) => nomination(pod, host.name))),
  ];
  const found = { seated, nominated, homeless, remarks };
  if (purchases.length === 0) return { ...found, outcome: done, busy: false };

  const unserved = purchases.flatMap((each) => each.pods);
  const remainsMs = Math.max(batchRemainsMs(unserved, nowMs), seatingRemainsMs(cluster));
  if (remainsMs > 0)
    return { ...found, outcome: wait(remainsMs, 'Batching', 'more pods may follow'), busy: true };

  const reserved = context.settings.hetzner.steerPods ? worthReserving(cluster, planned) : undefined;
  const orders = ordersFor(context, purchases.slice(0, MOST_PER_PASS), reserved);
  await ledger.write({ orders }, `note that ${counted(orders.length, 'node')} will be bought`);
  const placed = await placeOrders(context, ledger);
  for (const [index, { claim }] of orders.entries()) {
    const served = purchases[index]?.pods.filter(isPending) ?? [];
    remarks.push(...served.map((pod) => nomination(pod, claim.metadata.name)));
  }
  const more = purchases.length > orders.length ? wait(0, 'MoreToBuy') : done;
  return { ...found, outcome: combine(placed, more), busy: placed.type === 'done' };
}

const failure = (regarding: Pod, why: string): Remark => ({
  regarding,
  type: 'Warning',
  reason: 'FailedScheduling',
  message: why,
  onceEveryMs: 5 * MINUTE,
});

const nomination = (regarding: Pod, node: string): Remark => ({
  regarding,
  type: 'Normal',
  reason: 'Nominated',
  message: `there is room for it on ${node}`,
});
