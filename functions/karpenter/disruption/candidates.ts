import { conditionOf, PAUSED } from '../../../shared/index.ts';
import { compareText, groupBy, sumOf } from '../../../shared/util/collections.ts';
import type { Node, NodeClaim } from '../apis/kinds.ts';
import type { NodePool } from '../apis/nodepool.ts';
import { DO_NOT_DISRUPT, isReschedulable, type Pod } from '../apis/pods.ts';
import type { Cluster } from '../scheduling/cluster.ts';
import type { PoolState } from '../scheduling/snapshot.ts';
import type { StateNode } from '../scheduling/state-node.ts';
import type { Blocker } from './blocker.ts';
import { consolidatabilityOf, type Consolidatability } from './consolidatability.ts';
import { Evictions } from './evictions.ts';
import { expiryMsOf } from './expiry.ts';
import { LocalVolumes } from './local-volumes.ts';
import { PoolBudgets } from './pool-budgets.ts';

/** On a Node or its claim, `"true"` under either of these keeps the node. */
export const NODE_HOLDS = [DO_NOT_DISRUPT, 'cluster-autoscaler.kubernetes.io/scale-down-disabled'];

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
  expired: boolean;
  /** What in its volumes, annotations or pods forbids disruption. */
  blockers: Blocker[];
}

export function podCost({ metadata, spec }: Pod): number {
  const deletionCost = Number(metadata.annotations?.['controller.kubernetes.io/pod-deletion-cost']) || 0;
  return Math.min(10, Math.max(0, 1 + deletionCost / 2 ** 27 + (spec?.priority ?? 0) / 2 ** 25));
}

export const costOf = (stateNode: StateNode): number =>
  1 + sumOf(stateNode.pods.filter(isReschedulable), podCost);

export const isEmpty = ({ cost }: Candidate): boolean => cost === 1;

export const holdsOn = (...objects: (Node | NodeClaim | undefined)[]): Blocker[] =>
  NODE_HOLDS.filter((key) => objects.some((each) => each?.metadata.annotations?.[key] === 'true')).map(
    (annotation) => ({
      type: 'NodeAnnotation',
      annotation,
      message: `the node has the annotation ${annotation}`,
    }),
  );

export const isPaused = ({ metadata }: NodePool | NodeClaim): boolean =>
  metadata.annotations?.[PAUSED] === 'true';

/** A field that we do not know may be one that forbids disruption. */
const isMisread = (object: NodePool | NodeClaim): boolean =>
  conditionOf(object, 'Ready')?.reason === 'UnknownField';

export const mayDisruptIn = ({ pool, unchecked }: PoolState): boolean =>
  !unchecked && !isPaused(pool) && !isMisread(pool);

/** The nodes of our pools, as disruption sees them in one pass. */
export class DisruptionCandidates {
  readonly cluster: Cluster;
  readonly evictions: Evictions;
  readonly localVolumes: LocalVolumes;
  readonly budgets: PoolBudgets;
  readonly consolidatability = new Map<StateNode, Consolidatability>();
  /** Sorted by price per disruption cost, highest first. */
  readonly candidates: Candidate[] = [];
  /** The candidates together with the nominated nodes, by the name of their claim. */
  readonly byClaim = new Map<string, Candidate>();
  readonly #nominated: ReadonlySet<StateNode>;
  readonly #byPool: Map<string | undefined, StateNode[]>;

  /** `nominated` are the nodes that pending pods are planned for. */
  constructor(cluster: Cluster, nominated: ReadonlySet<StateNode>) {
    const { pools, nowMs, storage, nodes } = cluster.snapshot;
    this.cluster = cluster;
    this.evictions = new Evictions(cluster.snapshot);
    this.localVolumes = new LocalVolumes(storage, nodes);
    this.budgets = new PoolBudgets((pool) => this.stateNodesOf(pool), this.evictions, nowMs);
    this.#nominated = nominated;
    this.#byPool = groupBy(cluster.stateNodes, ({ pool }) => pool);
    for (const { pool } of pools.filter(mayDisruptIn)) {
      for (const stateNode of this.stateNodesOf(pool)) {
        const { claim, node, initialized, leaving } = stateNode;
        if (!claim || !node || !initialized || leaving || isPaused(claim) || isMisread(claim)) continue;
        this.consolidatability.set(stateNode, consolidatabilityOf(stateNode, pool, nowMs));
        const candidate = this.#candidateOf(stateNode, claim, pool);
        this.byClaim.set(claim.metadata.name, candidate);
        if (!nominated.has(stateNode)) this.candidates.push(candidate);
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

  /** What in the node's volumes, annotations or pods forbids disruption. */
  blockersOn({ node, claim, pods }: StateNode): Blocker[] {
    const ofPods = pods.flatMap((pod) => this.evictions.blockerOf(pod) ?? []);
    return [
      ...(node ? this.localVolumes.blockersOn(node, claim, pods) : []),
      ...holdsOn(node, claim),
      ...ofPods.sort((a, b) => compareText(a.message, b.message)),
    ];
  }

  #candidateOf(stateNode: StateNode, claim: NodeClaim, pool: NodePool): Candidate {
    const { nowMs } = this.cluster.snapshot;
    return {
      stateNode,
      claim,
      pool,
      pods: stateNode.pods.filter((pod) => isReschedulable(pod) && !this.localVolumes.ties(pod)),
      cost: costOf(stateNode),
      consolidatable: (this.consolidatability.get(stateNode)?.fromMs ?? Infinity) <= nowMs,
      expired: expiryMsOf(claim) <= nowMs,
      blockers: this.blockersOn(stateNode),
    };
  }
}
