import { compareText } from '../../../shared/util/collections.ts';
import { isStatic } from '../apis/nodepool.ts';
import type { StateNode } from '../scheduling/state-node.ts';
import { membersOf } from '../capacity/static-pools.ts';
import type { Blocker } from './blocker.ts';
import { costOf, isPaused, mayDisruptIn, type DisruptionCandidates } from './candidates.ts';

const isLaunched = ({ claim }: StateNode): number => Number(!!claim?.status?.providerID);

const leastUsedFirst = (a: StateNode, b: StateNode): number =>
  isLaunched(a) - isLaunched(b) ||
  Number(a.initialized) - Number(b.initialized) ||
  costOf(a) - costOf(b) ||
  compareText(a.name, b.name);

/**
 * The nodes that static pools have over their replicas. Budgets do not apply, since a person has asked for fewer.
 * `held` are the nodes that keep a pool too large.
 */
export function surplusIn(disruptable: DisruptionCandidates) {
  const { cluster } = disruptable;
  const [going, held] = [[] as StateNode[], new Map<StateNode, Blocker>()];
  for (const state of cluster.snapshot.pools.filter((each) => isStatic(each.pool) && mayDisruptIn(each))) {
    const members = membersOf(cluster, state.pool.metadata.name).sort(leastUsedFirst);
    const surplus = members.length - (state.pool.spec.replicas ?? 0);
    if (surplus <= 0) continue;
    const blocked = members.flatMap((each) =>
      disruptable
        .blockersOn(each)
        .slice(0, 1)
        .map((blocker) => [each, blocker] as const),
    );
    const free = members.filter(
      (each) => each.claim && !isPaused(each.claim) && !blocked.some(([other]) => other === each),
    );
    going.push(...free.slice(0, surplus));
    if (free.length < surplus) for (const [stateNode, blocker] of blocked) held.set(stateNode, blocker);
  }
  return { going, held };
}
