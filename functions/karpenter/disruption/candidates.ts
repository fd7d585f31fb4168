import { isTrue, PAUSED } from '../../../shared/index.ts';
import { compareText, groupBy, remember, sumOf } from '../../../shared/util/collections.ts';
import { isNodeReady, type Node, type NodeClaim } from '../apis/kinds.ts';
import type { DisruptionReason, NodePool } from '../apis/nodepool.ts';
import { DO_NOT_DISRUPT, isReschedulable, type Pod } from '../apis/pods.ts';
import type { Cluster } from '../scheduling/cluster.ts';
import type { StateNode } from '../scheduling/state-node.ts';
import { allowedBy } from './budgets.ts';
import { consolidatabilityOf, type Consolidatability } from './consolidatability.ts';
import { Evictions } from './evictions.ts';

/** A node of one of our pools that disruption may look at. */
export interface Candidate {
  stateNode: StateNode;
  claim: NodeClaim;
  pool: NodePool;
  /** Those that would need a place elsewhere. */
  pods: Pod[];
  /** The cost of evicting its pods. An empty node costs 1. */
  cost: number;
  consolidatable: boolean;
  /** What in its pods or annotations forbids disruption. */
  obstacle?: string;
  /** Drift goes ahead in spite of pods, if the drain has a deadline. */
  mayDrift: boolean;
}

export function podCost({ metadata, spec }: Pod): number {
  const deletionCost = Number(metadata.annotations?.['controller.kubernetes.io/pod-deletion-cost']) || 0;
  return Math.min(10, Math.max(0, 1 + deletionCost / 2 ** 27 + (spec?.priority ?? 0) / 2 ** 25));
}

export const costOf = (stateNode: StateNode): number =>
  1 + sumOf(stateNode.pods.filter(isReschedulable), podCost);

export const isHeld = (...objects: (Node | NodeClaim | undefined)[]): boolean =>
  objects.some((each) => each?.metadata.annotations?.[DO_NOT_DISRUPT] === 'true');

const isPaused = ({ metadata }: NodePool | NodeClaim): boolean => metadata.annotations?.[PAUSED] === 'true';

/** The nodes of our pools, as disruption sees them in one pass. */
export class DisruptionCandidates {
  readonly cluster: Cluster;
  readonly consolidatability = new Map<StateNode, Consolidatability>();
  /** Sorted by price per disruption cost, highest first. */
  readonly candidates: Candidate[] = [];
  readonly #nominated: ReadonlySet<StateNode>;
  readonly #byPool: Map<string | undefined, StateNode[]>;
  readonly #allowed = new Map<string, number>();

  /** `nominated` are the nodes that pending pods are planned for. */
  constructor(cluster: Cluster, nominated: ReadonlySet<StateNode>) {
    const { pools, nowMs } = cluster.snapshot;
    const evictions = new Evictions(cluster.snapshot);
    this.cluster = cluster;
    this.#nominated = nominated;
    this.#byPool = groupBy(cluster.stateNodes, ({ pool }) => pool);
    for (const { pool } of pools) {
      for (const stateNode of this.stateNodesOf(pool)) {
        const { claim, node } = stateNode;
        if (
          !claim ||
          !node ||
          !stateNode.initialized ||
          stateNode.leaving ||
          isPaused(pool) ||
          isPaused(claim)
        )
          continue;
        const consolidatability = consolidatabilityOf(stateNode, pool, nowMs);
        this.consolidatability.set(stateNode, consolidatability);
        if (nominated.has(stateNode)) continue;
        const held = isHeld(node, claim);
        const obstacle = held
          ? `the node has the annotation ${DO_NOT_DISRUPT}`
          : stateNode.pods.flatMap((pod) => evictions.obstacleTo(pod) ?? []).sort()[0];
        this.candidates.push({
          stateNode,
          claim,
          pool,
          pods: stateNode.pods.filter(isReschedulable),
          cost: costOf(stateNode),
          consolidatable: consolidatability.fromMs <= nowMs,
          obstacle,
          mayDrift: !obstacle || (!held && !!claim.spec.terminationGracePeriod),
        });
      }
    }
    const gainOf = ({ stateNode, cost }: Candidate): number => (stateNode.price ?? 0) / cost;
    this.candidates.sort((a, b) => gainOf(b) - gainOf(a) || compareText(a.stateNode.name, b.stateNode.name));
  }

  stateNodesOf(pool: NodePool): readonly StateNode[] {
    return this.#byPool.get(pool.metadata.name) ?? [];
  }

  /** Whether pending pods are planned for it, so that a simulation must not use its free room. */
  isNominated(stateNode: StateNode): boolean {
    return this.#nominated.has(stateNode);
  }

  /** Whether it is still inside its own `consolidateAfter`. */
  hasRecentPodChanges(stateNode: StateNode): boolean {
    const fromMs = this.consolidatability.get(stateNode)?.fromMs ?? 0;
    return fromMs > this.cluster.snapshot.nowMs && fromMs < Infinity;
  }

  /** As many as the budgets of their pools allow together, from the front. */
  withinBudget(candidates: readonly Candidate[], reason: DisruptionReason): Candidate[] {
    const taken = new Map<NodePool, number>();
    return candidates.filter(({ pool }) => {
      taken.set(pool, (taken.get(pool) ?? 0) + 1);
      return (taken.get(pool) ?? 0) <= this.allowedIn(pool, reason);
    });
  }

  allowedIn(pool: NodePool, reason: DisruptionReason): number {
    return remember(this.#allowed, `${pool.metadata.name} ${reason}`, () => {
      const counted = this.stateNodesOf(pool).filter(
        ({ initialized, claim }) => initialized && claim && !isTrue(claim, 'InstanceTerminating'),
      );
      const disrupted = counted.filter(({ node, leaving }) => leaving || !node || !isNodeReady(node)).length;
      const size = { nodes: counted.length, disrupted };
      return allowedBy(pool.spec.disruption.budgets, reason, size, this.cluster.snapshot.nowMs);
    });
  }
}
