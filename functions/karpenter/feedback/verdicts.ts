import { MINUTE } from '../../../shared/index.ts';
import { groupBy } from '../../../shared/util/collections.ts';
import { reachedAtMs } from '../apis/conditions.ts';
import { isNodeReady } from '../apis/kinds.ts';
import { generationsOf, type NodePool } from '../apis/nodepool.ts';
import { isPending, type Pod } from '../apis/pods.ts';
import type { Purpose } from '../apis/purpose.ts';
import { isWorkloadPod, workloadOf, workloadsOf } from '../apis/workloads.ts';
import type { Wasted } from '../nodepool/wasted.ts';
import type { Cluster } from '../scheduling/cluster.ts';
import type { Plan } from '../scheduling/plan.ts';
import type { StateNode } from '../scheduling/state-node.ts';
import { misfitOf, whyNotUp } from './misfit.ts';

/** For this long after it registers, a node is held to its purpose. Later trouble is no fault of the purchase. */
export const TRIAL_MS = 30 * MINUTE;
const STARTUP_PATIENCE_MS = 10 * MINUTE;

export interface WastedNode {
  claim: string;
  purpose: Purpose;
  /** A sentence that starts with the claim's name. */
  cause: string;
}

export const isStuckStarting = ({ claim, initialized }: StateNode, nowMs: number): boolean =>
  !initialized && nowMs - (reachedAtMs(claim, 'Registered') ?? Infinity) >= STARTUP_PATIENCE_MS;

/** Whether it runs a pod of one of these workloads. */
export const runsAny = ({ pods }: StateNode, workloads: readonly string[]): boolean =>
  pods.some((pod) => isWorkloadPod(pod) && workloads.includes(workloadOf(pod)));

/**
 * The pool's nodes that have turned out to be wasted and are not on its record yet. A node is wasted if it runs none
 * of the workloads that it was bought for, while they still need a node. That is known in the pass that would buy
 * the next one.
 */
export function wastedIn(
  pool: NodePool,
  record: Wasted | undefined,
  cluster: Cluster,
  planned: Plan,
): WastedNode[] {
  const { nowMs } = cluster.snapshot;
  const suspects = cluster.stateNodes.flatMap((stateNode) => {
    const { claim, purpose } = stateNode;
    if (!claim || stateNode.pool !== pool.metadata.name || purpose?.generations !== generationsOf(pool))
      return [];
    const registeredAtMs = reachedAtMs(claim, 'Registered');
    if (registeredAtMs === undefined || record?.claims.includes(claim.metadata.name)) return [];
    const isRetry = purpose.workloads.some(
      (id) => purpose.orderedAtMs > (record?.workloads[id]?.orderedAtMs ?? Infinity),
    );
    const onTrial = isRetry || nowMs - registeredAtMs < TRIAL_MS;
    return onTrial && !runsAny(stateNode, purpose.workloads)
      ? [{ stateNode, claim: claim.metadata.name, purpose }]
      : [];
  });
  if (suspects.length === 0) return [];
  const unserved = groupBy(
    [...planned.purchases.flatMap(({ pods }) => pods), ...planned.unplaced.keys()],
    workloadOf,
  );
  return suspects.flatMap(({ stateNode, claim, purpose }) => {
    const [pod] = purpose.workloads.flatMap((id) => unserved.get(id)?.[0] ?? []);
    const why = whyWasted(stateNode, purpose, pod, cluster, planned);
    return why ? [{ claim, purpose, cause: `${claim} ${why}` }] : [];
  });
}

/** `unserved` is a pod that it was meant for, and that has no place. */
function whyWasted(
  stateNode: StateNode,
  purpose: Purpose,
  unserved: Pod | undefined,
  cluster: Cluster,
  { placed }: Plan,
) {
  const { node, initialized, leaving, pods, boughtFor } = stateNode;
  const expected = placed.get(stateNode) ?? [];
  if (leaving) {
    const failed = !initialized || !node || !isNodeReady(node);
    return unserved && failed ? 'was deleted because its Node did not become Ready or stay so' : undefined;
  }
  if (isStuckStarting(stateNode, cluster.snapshot.nowMs))
    return unserved || expected.length > 0 || purpose.replacing ? whyNotUp(stateNode) : undefined;
  if ([...pods, ...expected].some((pod) => isWorkloadPod(pod) && wasWaiting(pod, stateNode, cluster)))
    return undefined;
  if (unserved) return misfitOf(cluster, stateNode, unserved);
  if (!purpose.replacing || !initialized || expected.length > 0) return undefined;
  const stayed = cluster.stateNodes.some(
    (other) => !other.leaving && other.pods.some(({ metadata }) => boughtFor.includes(metadata.uid)),
  );
  return stayed ? 'was bought for a replacement that was rolled back' : undefined;
}

/**
 * The scheduler may give a node to other pods that needed one, and then it is not wasted. That does not hold for a pod
 * that some controller starts on each new node.
 */
function wasWaiting(pod: Pod, { claim }: StateNode, { stateNodes }: Cluster): boolean {
  const id = workloadOf(pod);
  return (
    pod.metadata.creationTimestamp < (claim?.metadata.creationTimestamp ?? '') ||
    stateNodes.some(({ purpose }) => purpose?.workloads.includes(id))
  );
}

export const pendingWorkloads = ({ snapshot }: Cluster): Set<string> =>
  workloadsOf(snapshot.pods.filter(isPending));
