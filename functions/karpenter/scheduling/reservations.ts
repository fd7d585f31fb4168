import { conditionOf, isTrue, MINUTE } from '../../../shared/index.ts';
import { groupBy } from '../../../shared/util/collections.ts';
import { isNodeReady } from '../apis/kinds.ts';
import { NOT_READY_TAINT, RESERVED_TAINT, RESERVED_WITH, sameTaint } from '../apis/labels.ts';
import { isPending, tolerates, type Pod } from '../apis/pods.ts';
import type { Cluster } from './cluster.ts';
import { sharedHostTermOf } from './host-groups.ts';
import type { Plan } from './plan.ts';
import type { Purchase } from './purchase.ts';
import type { StateNode } from './state-node.ts';

// The scheduler does not know the plan. Left alone, it gives the first node to whichever pods are first in its queue,
// until the last few fit nowhere. So each new node is tainted for a while, and only its own pods tolerate that.

/** How long a node stays reserved after it registers. It bounds the wait for a slow node of the same batch. */
export const MAX_RESERVED_MS = 2 * MINUTE;

/** The purchases to reserve. None is needed if the pods are all alike, or all go to one node. */
export function worthReserving(cluster: Cluster, { placed, purchases }: Plan): Set<Purchase> {
  const loads = [...placed.values(), ...purchases.map(({ pods }) => pods)]
    .map((pods) => pods.filter(isPending))
    .filter((pods) => pods.length > 0);
  const podClasses = new Set(loads.flat().map((pod) => cluster.podClasses.of(pod)));
  if (loads.length < 2 || podClasses.size < 2) return new Set();
  return new Set(purchases.filter((each) => each.pods.some(isPending) && !holdsUpStart(cluster, each)));
}

/**
 * The purchases to reserve where pods are not steered. The first node to open would get a part of every group that
 * must share a host, and the rest of those groups could never run.
 */
export function worthOpeningTogether(cluster: Cluster, { purchases }: Plan): Set<Purchase> {
  const hosts = purchases.filter((each) => hasHostGroup(cluster, each.pods) && !holdsUpStart(cluster, each));
  return new Set(hosts.length > 1 ? hosts : []);
}

const hasHostGroup = ({ podClasses }: Cluster, pods: readonly Pod[]): boolean =>
  pods.some((pod) => isPending(pod) && sharedHostTermOf(podClasses.of(pod)));

/** A DaemonSet that runs before the node is ready, such as a CNI, may be needed to make it ready. */
function holdsUpStart({ daemons }: Cluster, { pool }: Purchase): boolean {
  const early = [NOT_READY_TAINT, ...(pool.spec.template.spec.startupTaints ?? [])];
  return daemons.some(
    ({ placement: { tolerations } }) =>
      !tolerates(tolerations, RESERVED_TAINT) && early.some((taint) => tolerates(tolerations, taint)),
  );
}

/**
 * Nodes that were bought together. Their taints are removed together, or a slow node's pods would be bound to the
 * others.
 */
export interface Batch {
  /** The pods that still lack the toleration for their planned node. */
  withoutToleration: { pod: Pod; claim: string }[];
  /** The nodes that bear the taint, and how much longer each should. */
  closed: { stateNode: StateNode; remainsMs: number }[];
  /** Pods that must share a host are waiting, and one of the nodes is not up yet. */
  mustOpenTogether: boolean;
}

export const isReserved = ({ node }: Pick<StateNode, 'node'>): boolean =>
  node?.spec?.taints?.some((taint) => sameTaint(taint, RESERVED_TAINT)) ?? false;

/** Nothing but our own taint keeps its pods off it. */
const isUp = ({ node, taints }: StateNode): boolean =>
  !!node &&
  isReserved({ node }) &&
  isNodeReady(node) &&
  (node.spec?.taints ?? []).every((taint) =>
    [RESERVED_TAINT, ...taints].some((each) => sameTaint(each, taint)),
  );

export function batchesOf(cluster: Cluster, placed: Plan['placed']): Batch[] {
  const {
    stateNodes,
    snapshot: { nowMs },
  } = cluster;
  const batchOf = ({ claim }: StateNode) => claim?.metadata.annotations?.[RESERVED_WITH];
  const isComing = (stateNode: StateNode) =>
    batchOf(stateNode) && !isTrue(stateNode.claim ?? {}, 'Registered');
  const members = stateNodes.filter(
    (stateNode) => !stateNode.leaving && (isReserved(stateNode) || isComing(stateNode)),
  );
  return [...groupBy(members, batchOf).values()].map((batch) => {
    const expected = batch.flatMap(
      (stateNode) =>
        placed.get(stateNode)?.flatMap((pod) => (isPending(pod) ? [{ pod, stateNode }] : [])) ?? [],
    );
    const remainsFor = ({ claim }: StateNode): number => {
      if (!claim || expected.length === 0) return 0;
      const registered = isTrue(claim, 'Registered') ? conditionOf(claim, 'Registered') : undefined;
      return Math.max(
        0,
        (Date.parse(registered?.lastTransitionTime ?? '') || nowMs) + MAX_RESERVED_MS - nowMs,
      );
    };
    return {
      // Not before the launch, which may fail or change the node's size: a toleration cannot be taken back.
      withoutToleration: expected.flatMap(({ pod, stateNode: { claim } }) =>
        claim?.status?.providerID &&
        !tolerates(pod.spec?.tolerations, { ...RESERVED_TAINT, value: claim.metadata.name })
          ? [{ pod, claim: claim.metadata.name }]
          : [],
      ),
      closed: batch.filter(isReserved).map((stateNode) => ({ stateNode, remainsMs: remainsFor(stateNode) })),
      mustOpenTogether:
        !batch.every(isUp) &&
        hasHostGroup(
          cluster,
          expected.map(({ pod }) => pod),
        ),
    };
  });
}
