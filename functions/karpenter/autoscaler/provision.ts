import { combine, conditionOf, done, SECOND, together, wait, type Outcome } from '../../../shared/index.ts';
import { counted } from '../../../shared/util/collections.ts';
import { isPending, isPlaceholder, isReschedulable, podCondition, type Pod } from '../apis/pods.ts';
import type { WithCloud } from '../cloud/provider.ts';
import { Evictions } from '../disruption/evictions.ts';
import { withinBackoffs } from '../feedback/backoffs.ts';
import { noteSightings, type Sightings } from '../feedback/refusals.ts';
import { reviewPurchases } from '../feedback/review.ts';
import type { Cluster } from '../scheduling/cluster.ts';
import { plan, type Plan } from '../scheduling/plan.ts';
import { worthOpeningTogether, worthReserving } from '../scheduling/reservations.ts';
import type { StateNode } from '../scheduling/state-node.ts';
import { fillStaticPools } from '../capacity/static-pools.ts';
import type { DedupedEvent } from './events.ts';
import type { IntentLog } from './intent-log.ts';
import { correctionFor } from './moved.ts';
import { ordersFor, placeOrders } from './orders.ts';
import { daemonsLeftOut, failuresOf, keptNodes, nominationsOf, shortPools } from './pod-events.ts';
import { claimsAllowed, surplusProbes, withdraw } from './quota.ts';

/** One second of quiet, and one more because the API server rounds times down. */
const BATCH_IDLE_MS = 2 * SECOND;
const BATCH_LONGEST_MS = 10 * SECOND;
const BINDING_MS = 5 * SECOND;

export interface Provisioned {
  outcome: Outcome;
  /** Whether it has bought a node or is about to. The snapshot is then too old to decide on disruption. */
  busy: boolean;
  /** Without placeholders. */
  placed: Plan['placed'];
  unplaced: Plan['unplaced'];
  /** The nodes that pending pods are planned for. */
  nominated: Set<StateNode>;
  /** The pods for which no initialized node has room. */
  unschedulable: Set<Pod>;
  events: DedupedEvent[];
}

const realAmong = (pods: readonly Pod[]): Pod[] => pods.filter((pod) => !isPlaceholder(pod));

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
  sightings: Sightings,
  /** How long this pass took to read the cluster. */
  readMs = 0,
): Promise<Provisioned> {
  const { snapshot } = cluster;
  const unschedulable = new Set(podsToPlace(cluster));
  const planned = plan(cluster, { pods: [...unschedulable] });
  const { placed, unplaced } = planned;
  for (const [{ initialized }, each] of placed)
    if (initialized) each.forEach((pod) => unschedulable.delete(pod));
  context.metrics.gauge(
    'karpenter_scheduler_unschedulable_pods_count',
    realAmong([...unplaced.keys()]).length,
  );
  const preempting = new Set(
    snapshot.pods.map(({ spec, status }) => !spec?.nodeName && status?.nominatedNodeName),
  );
  const nominated = new Set(
    cluster.stateNodes.filter((each) => placed.has(each) || preempting.has(each.name)),
  );

  const [review, binding, withdrawn] = await together([
    reviewPurchases(context, cluster, planned),
    noteSightings(context, sightings, snapshot, placed),
    withdraw(context, surplusProbes(cluster, placed)),
  ]);
  const fixed = fillStaticPools(cluster);
  // Pods are planned again once the static pools' claims exist, since those may have room for them.
  const purchases =
    fixed.purchases.length > 0 ? fixed.purchases : withinBackoffs(planned.purchases, review.records, cluster);
  const {
    outcome,
    busy,
    ordered = [],
  } = await buy(context, intentLog, cluster, { ...planned, purchases }, readMs);
  const events = [
    ...failuresOf(cluster, planned),
    ...nominationsOf(cluster, planned, review.records.values(), ordered),
    ...daemonsLeftOut(cluster),
    ...keptNodes(cluster),
    ...shortPools(fixed.short),
  ].filter(({ regarding }) => !isPlaceholder(regarding));
  return {
    placed: new Map([...placed].map(([stateNode, pods]) => [stateNode, realAmong(pods)])),
    unplaced,
    nominated,
    unschedulable,
    events,
    busy,
    outcome: combine(outcome, review.outcome, binding, withdrawn),
  };
}

async function buy(
  context: WithCloud,
  intentLog: IntentLog,
  cluster: Cluster,
  planned: Plan,
  readMs: number,
): Promise<Pick<Provisioned, 'outcome' | 'busy'> & { ordered?: [claim: string, pods: Pod[]][] }> {
  const [{ purchases }, { snapshot }] = [planned, cluster];
  if (purchases.length === 0) return { outcome: done, busy: false };
  const allowed = claimsAllowed(snapshot);
  const launching = wait(2 * SECOND, 'MoreToBuy', 'earlier claims have yet to launch', 30 * SECOND);
  if (allowed === 0) return { outcome: launching, busy: false };

  const unserved = purchases.flatMap((each) => each.pods);
  const remainsMs = Math.max(batchRemainsMs(unserved, snapshot.nowMs), bindingRemainsMs(cluster));
  // The next pass starts early by most of the time that reading takes, so that it decides as the batch closes.
  const leadMs = Math.min(0.9 * readMs, remainsMs / 2);
  if (remainsMs > 0)
    return { outcome: wait(remainsMs - leadMs, 'Batching', 'more pods may follow'), busy: true };

  const reserved = (context.cloud.options.steerPods ? worthReserving : worthOpeningTogether)(cluster, {
    ...planned,
    purchases: purchases.filter(({ pods }) => realAmong(pods).length > 0),
  });
  const orders = ordersFor(context, purchases.slice(0, allowed), snapshot.currency, reserved, ({ pods }) =>
    correctionFor(pods, intentLog, cluster),
  );
  await intentLog.write({ orders }, `note that ${counted(orders.length, 'node')} will be bought`);
  const created = await placeOrders(context, intentLog);
  return {
    outcome: combine(created, purchases.length > orders.length ? launching : done),
    busy: created.type === 'done',
    ordered: orders.map(({ claim }, index) => [claim.metadata.name, purchases[index]?.pods ?? []]),
  };
}
