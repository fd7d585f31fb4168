import { isTrue, MINUTE } from '../../../shared/index.ts';
import { remember } from '../../../shared/util/collections.ts';
import { isNodeReady, readyConditionOf } from '../apis/kinds.ts';
import type { DisruptionReason, NodePool } from '../apis/nodepool.ts';
import { isReschedulable } from '../apis/pods.ts';
import type { StateNode } from '../scheduling/state-node.ts';
import type { Blocker } from './blocker.ts';
import { allowedBy, budgetProblem } from './budgets.ts';
import type { Evictions } from './evictions.ts';

/** By then Kubernetes has moved the pods of a node that is down, and an ordinary drain has ended. */
const STUCK_AFTER_MS = 10 * MINUTE;
const MAX_NAMED = 5;

/** A node that asks for a share of its pool's budget. */
interface Applicant {
  stateNode: StateNode;
  pool: NodePool;
  expired: boolean;
}

interface Usage {
  /** How many nodes the budget allows in all, and how many more. */
  size: number;
  allowed: number;
  usedBy: StateNode[];
}

const isDown = ({ node }: StateNode): boolean => !node || !isNodeReady(node);

/** What is left of each pool's disruption budgets in one pass. */
export class PoolBudgets {
  readonly #stateNodesOf: (pool: NodePool) => readonly StateNode[];
  readonly #evictions: Evictions;
  readonly #nowMs: number;
  readonly #usages = new Map<string, Usage>();

  constructor(stateNodesOf: (pool: NodePool) => readonly StateNode[], evictions: Evictions, nowMs: number) {
    this.#stateNodesOf = stateNodesOf;
    this.#evictions = evictions;
    this.#nowMs = nowMs;
  }

  usageFor({ stateNode, pool, expired }: Applicant, reason: DisruptionReason): Usage {
    // An idle node that is up serves nobody, so it does not wait for trouble that has no end in sight.
    const ignoresStuck = reason === 'Empty' && !isDown(stateNode);
    // An expired node that is down would otherwise wait for itself, for ever.
    const ignoresDown = reason === 'Drifted' && expired && isDown(stateNode);
    return remember(this.#usages, [pool.metadata.name, reason, ignoresStuck, ignoresDown].join(), () => {
      const counted = this.#stateNodesOf(pool).filter(
        ({ initialized, claim }) => initialized && claim && !isTrue(claim, 'InstanceTerminating'),
      );
      const usedBy = counted
        .filter((each) => each.leaving || (isDown(each) && !ignoresDown))
        .filter((each) => !ignoresStuck || !this.#isStuck(each));
      const sizes = { nodes: counted.length, disrupted: 0 };
      const size = allowedBy(pool.spec.disruption.budgets, reason, sizes, this.#nowMs);
      return { size, allowed: Math.max(0, size - usedBy.length), usedBy };
    });
  }

  /** How many nodes the budget would allow in all, once the pool has shrunk by `gone`. */
  sizeWithout(pool: NodePool, reason: DisruptionReason, gone: number): number {
    const sizes = { nodes: this.#stateNodesOf(pool).length - gone, disrupted: 0 };
    return allowedBy(pool.spec.disruption.budgets, reason, sizes, this.#nowMs);
  }

  /** As many as the budgets of their pools allow together, from the front. */
  within<T extends Applicant>(applicants: readonly T[], reason: DisruptionReason): T[] {
    const taken = new Map<NodePool, number>();
    return applicants.filter((applicant) => {
      const count = (taken.get(applicant.pool) ?? 0) + 1;
      if (count > this.usageFor(applicant, reason).allowed) return false;
      taken.set(applicant.pool, count);
      return true;
    });
  }

  /** Why the budget allows not even this one node, if it does not. */
  blockerOf(applicant: Applicant, reason: DisruptionReason): Blocker | undefined {
    const { size, allowed, usedBy } = this.usageFor(applicant, reason);
    if (allowed > 0) return undefined;
    const { metadata, spec } = applicant.pool;
    const users = size > 0 ? usedBy : [];
    const named = users
      .slice(0, MAX_NAMED)
      .map((each) => `${each.name} (${each.leaving ? 'being removed' : 'not Ready'})`);
    const rest = users.length > MAX_NAMED ? ` and ${users.length - MAX_NAMED} more` : '';
    const none = budgetProblem(spec.disruption.budgets) ? 'is malformed' : 'allows no node at this time';
    const state = size > 0 ? `is spent by ${named.join(', ')}${rest}` : none;
    return {
      type: 'DisruptionBudget',
      pool: metadata.name,
      reason,
      usedBy: users.map(({ name }) => name),
      message: `the disruption budget of NodePool ${metadata.name} for ${reason} nodes ${state}`,
    };
  }

  /** Whether the budget is only busy with removals that are making progress. */
  isBusy(applicant: Applicant, reason: DisruptionReason): boolean {
    const { size, usedBy } = this.usageFor(applicant, reason);
    return size > 0 && usedBy.every((each) => each.leaving && !this.#isStuck(each));
  }

  #isStuck(stateNode: StateNode): boolean {
    const { node, claim, pods, leaving } = stateNode;
    const isOld = (time = ''): boolean => this.#nowMs - Date.parse(time) > STUCK_AFTER_MS;
    if (!leaving) return isOld(node && readyConditionOf(node)?.lastTransitionTime);
    const deleted = claim?.metadata.deletionTimestamp ?? node?.metadata.deletionTimestamp;
    const left = pods.filter(isReschedulable);
    const allHeld = left.length > 0 && left.every((pod) => this.#evictions.isStuck(pod));
    return !!deleted && (allHeld || isOld(deleted));
  }
}
