import { groupBy } from '../../../shared/util/collections.ts';
import { INSTANCE_TYPE, ZONE } from '../apis/labels.ts';
import { isReschedulable } from '../apis/pods.ts';
import { plan } from '../scheduling/plan.ts';
import type { Purchase } from '../scheduling/purchase.ts';
import type { Candidate, DisruptionCandidates } from './candidates.ts';
import type { Command } from './command.ts';
import { consolidate, isBlocker, maxReplacementsIn, planWithout } from './consolidation.ts';
import { soonestDueFirst } from './paid-time.ts';

// A merge may take more nodes than the budget allows at once. Its replacements are bought first, and the old nodes
// then go in turns.

const MAX_AT_ONCE = 100;
const MAX_REPLANS = 3;

/** For each pool, and then across pools, a way to remove several of these nodes together. */
export function* mergesAmong(
  disruptable: DisruptionCandidates,
  candidates: readonly Candidate[],
): Generator<Command> {
  const byPool = [...groupBy(candidates, ({ pool }) => pool).values()];
  for (const all of byPool.length > 1 ? [...byPool, candidates] : byPool) {
    const group = all.slice(0, MAX_AT_ONCE);
    const command = repacked(disruptable, group) ?? longestPrefix(disruptable, group);
    if (command) yield command;
  }
}

/** Plans all their pods anew. Nodes that the plan would buy again stay, so a full node spoils nothing. */
function repacked(disruptable: DisruptionCandidates, group: readonly Candidate[]): Command | undefined {
  if (maxReplacementsIn(disruptable) === 1) return undefined;
  let going = [...group];
  for (let round = 0; round < MAX_REPLANS && going.length > 1; round++) {
    const { purchases, unplaced } = planWithout(disruptable, going, undefined);
    const placeable = going.filter(({ pods }) => !pods.some((pod) => unplaced.has(pod)));
    const rest = withoutTwins(placeable, purchases);
    if (rest.length === going.length) break;
    going = rest;
  }
  const command = going.length > 1 ? consolidate(disruptable, going) : undefined;
  return command && !isBlocker(command) ? command : undefined;
}

/** Leaves out one node for each purchase of the same type: in the same zone if possible, and the busiest. */
function withoutTwins(candidates: readonly Candidate[], purchases: readonly Purchase[]): Candidate[] {
  let rest = [...candidates];
  for (const { offer } of purchases) {
    const like = rest.filter(({ stateNode }) => stateNode.labels[INSTANCE_TYPE] === offer.type.name);
    const twin = like.findLast(({ stateNode }) => stateNode.labels[ZONE] === offer.zone) ?? like.at(-1);
    rest = rest.filter((each) => each !== twin);
  }
  return rest;
}

/** Karpenter's search: the longest prefix of the sorted candidates that can be removed together. */
function longestPrefix(disruptable: DisruptionCandidates, group: readonly Candidate[]): Command | undefined {
  let best: Command | undefined;
  for (let [low, high] = [2, group.length]; low <= high;) {
    const length = Math.floor((low + high) / 2);
    const command = consolidate(disruptable, group.slice(0, length));
    if (isBlocker(command)) high = length - 1;
    else [best, low] = [command, length + 1];
  }
  return best;
}

/** Those of a merge's nodes that may go now. */
export const turnOf = (
  { budgets, cluster }: DisruptionCandidates,
  waiting: readonly Candidate[],
): Candidate[] => budgets.within(soonestDueFirst(cluster.snapshot, waiting), 'Underutilized');

/**
 * The queued nodes of a merge that may go next; none while the budget or their pods hold them. Undefined if their
 * pods no longer fit, so that the rest of the merge is off.
 */
export function nextTurn(
  disruptable: DisruptionCandidates,
  { queued = [], replacements }: { queued?: readonly string[]; replacements: readonly string[] },
): Candidate[] | undefined {
  const { cluster, evictions, byClaim } = disruptable;
  const free = queued.flatMap((name) => byClaim.get(name) ?? []).filter(({ blockers }) => !blockers.length);
  const turn = turnOf(disruptable, free);
  if (turn.length === 0) return turn;
  const own = new Set(turn.flatMap(({ pods }) => pods));
  const moving = cluster.stateNodes
    .flatMap(({ leaving, pods }) => (leaving ? pods.filter(isReschedulable) : []))
    .filter((pod) => !evictions.isStuck(pod));
  const { unplaced } = plan(cluster, {
    pods: [...moving, ...own],
    without: turn.map(({ stateNode }) => stateNode),
    isFull: (each) =>
      !each.initialized ||
      (disruptable.isNominated(each) && !replacements.includes(each.claim?.metadata.name ?? '')),
    atMost: { nodes: 1, price: 0 },
  });
  return [...unplaced.keys()].some((pod) => own.has(pod)) ? undefined : turn;
}
