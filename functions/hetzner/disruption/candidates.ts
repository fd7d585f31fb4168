import { compareText, groupBy, remember, sumOf } from '../../../shared/collections.ts';
import { PAUSED } from '../../../shared/runtime/object-pass.ts';
import { isTrue } from '../../../shared/runtime/status.ts';
import { isNodeReady, type Node, type NodeClaim } from '../kinds.ts';
import type { DisruptionReason, NodePool } from '../node-pool/schema.ts';
import type { Cluster } from '../planner/cluster.ts';
import type { Host } from '../planner/hosts.ts';
import { DO_NOT_DISRUPT, isReschedulable, type Pod } from '../pods.ts';
import { allowedBy } from './budgets.ts';
import { calmOf, type Calm } from './calm.ts';
import { Evictions } from './evictions.ts';

/** A node of one of our pools that disruption may look at. */
export interface Candidate {
  host: Host;
  claim: NodeClaim;
  pool: NodePool;
  /** Those that would need a place elsewhere. */
  pods: Pod[];
  /** How much moving them hurts. An empty node has 1. */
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

export const costOf = (host: Host): number => 1 + sumOf(host.pods.filter(isReschedulable), podCost);

export const isHeld = (...objects: (Node | NodeClaim | undefined)[]): boolean =>
  objects.some((each) => each?.metadata.annotations?.[DO_NOT_DISRUPT] === 'true');

const isPaused = ({ metadata }: NodePool | NodeClaim): boolean => metadata.annotations?.[PAUSED] === 'true';

/** The nodes of our pools, as disruption sees them in one pass. */
export class Survey {
  readonly cluster: Cluster;
  readonly calm = new Map<Host, Calm>();
  /** The best saving for the hurt first. */
  readonly candidates: Candidate[] = [];
  readonly #nominated: ReadonlySet<Host>;
  readonly #byPool: Map<string | undefined, Host[]>;
  readonly #allowed = new Map<string, number>();

  /** `nominated` are the hosts that other pods are headed for. */
  constructor(cluster: Cluster, nominated: ReadonlySet<Host>) {
    const { pools, nowMs } = cluster.snapshot;
    const evictions = new Evictions(cluster.snapshot);
    this.cluster = cluster;
    this.#nominated = nominated;
    this.#byPool = groupBy(cluster.hosts, ({ pool }) => pool);
    for (const { pool } of pools) {
      for (const host of this.hostsOf(pool)) {
        const { claim, node } = host;
        if (!claim || !node || !host.initialized || host.leaving || isPaused(pool) || isPaused(claim))
          continue;
        const calm = calmOf(host, pool, nowMs);
        this.calm.set(host, calm);
        if (nominated.has(host)) continue;
        const held = isHeld(node, claim);
        const obstacle = held
          ? `the node has the annotation ${DO_NOT_DISRUPT}`
          : host.pods.flatMap((pod) => evictions.obstacleTo(pod) ?? []).sort()[0];
        this.candidates.push({
          host,
          claim,
          pool,
          pods: host.pods.filter(isReschedulable),
          cost: costOf(host),
          consolidatable: calm.fromMs <= nowMs,
          obstacle,
          mayDrift: !obstacle || (!held && !!claim.spec.terminationGracePeriod),
        });
      }
    }
    const gainOf = ({ host, cost }: Candidate): number => (host.price ?? 0) / cost;
    this.candidates.sort((a, b) => gainOf(b) - gainOf(a) || compareText(a.host.name, b.host.name));
  }

  hostsOf(pool: NodePool): readonly Host[] {
    return this.#byPool.get(pool.metadata.name) ?? [];
  }

  /** Whether a simulation may not count on its room, since other pods are headed for it. */
  isSpokenFor(host: Host): boolean {
    return this.#nominated.has(host);
  }

  /** Whether it is still inside its own `consolidateAfter`. */
  isRestless(host: Host): boolean {
    const fromMs = this.calm.get(host)?.fromMs ?? 0;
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
      const counted = this.hostsOf(pool).filter(
        ({ initialized, claim }) => initialized && claim && !isTrue(claim, 'InstanceTerminating'),
      );
      const disrupted = counted.filter(({ node, leaving }) => leaving || !node || !isNodeReady(node)).length;
      const size = { nodes: counted.length, disrupted };
      return allowedBy(pool.spec.disruption.budgets, reason, size, this.cluster.snapshot.nowMs);
    });
  }
}
