import { groupBy, sumOf } from '../../../shared/util/collections.ts';
import { INSTANCE_TYPE } from '../apis/labels.ts';
import { formatPrice } from '../cloud/price.ts';
import { PRICE_NOISE } from '../scheduling/limits.ts';
import { plan } from '../scheduling/plan.ts';
import type { StateNode } from '../scheduling/state-node.ts';
import { costOf, isEmpty, type Candidate, type DisruptionCandidates } from './candidates.ts';
import { awaitedIn, savingOf, type Command, type Refuse } from './command.ts';

const MAX_AT_ONCE = 100;
const BALANCED_SCORE = 0.5;

export const mayConsolidate = (candidate: Candidate): boolean =>
  candidate.consolidatable &&
  candidate.blockers.length === 0 &&
  !isEmpty(candidate) &&
  candidate.stateNode.price !== undefined &&
  candidate.pool.spec.disruption.consolidationPolicy !== 'WhenEmpty';

const priceOf = (stateNodes: readonly StateNode[]): number => sumOf(stateNodes, ({ price = 0 }) => price);

/** How these nodes could go together at a saving, or why they cannot. */
export function consolidate(disruptable: DisruptionCandidates, candidates: Candidate[]): Command | string {
  const without = candidates.map(({ stateNode }) => stateNode);
  const planned = plan(disruptable.cluster, {
    pods: candidates.flatMap(({ pods }) => pods),
    without,
    isFull: (stateNode) => disruptable.isNominated(stateNode) || disruptable.hasRecentPodChanges(stateNode),
    oneNodeAtMost: priceOf(without) - 10 * PRICE_NOISE,
  });
  const { purchases, unplaced } = planned;
  if (unplaced.size > 0)
    return `its pods do not fit on the other nodes and one that costs less than ${formatPrice(priceOf(without), disruptable.cluster.snapshot.currency)} an hour`;
  const awaited = awaitedIn(planned);
  if (awaited) return awaited;
  const replacement = purchases[0]?.offer.type.name;
  if (
    without.length > 1 &&
    replacement &&
    without.some(({ labels }) => labels[INSTANCE_TYPE] === replacement)
  )
    return `the replacement would be another ${replacement}`;
  const command = { candidates, replacements: purchases };
  return isWorthIt(disruptable, command)
    ? command
    : 'the saving is too small for the pods that it would move';
}

/** Under `Balanced`, the share of its price that a pool saves must be half the share of its pods that move. */
function isWorthIt(disruptable: DisruptionCandidates, command: Command): boolean {
  const savedPerPrice = savingOf(command) / priceOf(command.candidates.map(({ stateNode }) => stateNode));
  return [...groupBy(command.candidates, ({ pool }) => pool)].every(([pool, own]) => {
    if (pool.spec.disruption.consolidationPolicy !== 'Balanced') return true;
    const all = disruptable.stateNodesOf(pool).filter(({ leaving }) => !leaving);
    const saved = (savedPerPrice * priceOf(own.map(({ stateNode }) => stateNode))) / priceOf(all);
    return saved / (sumOf(own, ({ cost }) => cost) / sumOf(all, costOf)) >= BALANCED_SCORE;
  });
}

/** The longest prefix of the sorted candidates that can be removed together. */
export function consolidateSeveral(disruptable: DisruptionCandidates): Command | undefined {
  const all = disruptable.budgets
    .within(disruptable.candidates.filter(mayConsolidate), 'Underutilized')
    .slice(0, MAX_AT_ONCE);
  let best: Command | undefined;
  for (let [low, high] = [2, all.length]; low <= high;) {
    const length = Math.floor((low + high) / 2);
    const command = consolidate(disruptable, all.slice(0, length));
    if (typeof command === 'string') high = length - 1;
    else [best, low] = [command, length + 1];
  }
  return best;
}

/**
 * The first candidate that can be removed alone, taking the pools in turn. `refuse` is told why each earlier one
 * cannot.
 */
export function consolidateOne(disruptable: DisruptionCandidates, refuse: Refuse): Command | undefined {
  const { budgets } = disruptable;
  const allowed = disruptable.candidates.filter(mayConsolidate).filter((candidate) => {
    const spent = budgets.blockerOf(candidate, 'Underutilized');
    if (spent && !budgets.isBusy(candidate, 'Underutilized')) refuse(candidate, spent);
    return !spent;
  });
  const inTurn = [...groupBy(allowed, ({ pool }) => pool).values()]
    .flatMap((own) => own.map((candidate, turn) => ({ candidate, turn })))
    .sort((a, b) => a.turn - b.turn);
  for (const { candidate } of inTurn) {
    const command = consolidate(disruptable, [candidate]);
    if (typeof command !== 'string') return command;
    refuse(candidate, { type: 'NoSaving', message: command });
  }
  return undefined;
}
