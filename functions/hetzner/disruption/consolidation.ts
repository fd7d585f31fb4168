import { groupBy, sumOf } from '../../../shared/collections.ts';
import { INSTANCE_TYPE } from '../labels.ts';
import { euros, PRICE_NOISE } from '../planner/allowance.ts';
import type { Host } from '../planner/hosts.ts';
import { plan, type Plan } from '../planner/plan.ts';
import type { Purchase } from '../planner/purchase.ts';
import { costOf, type Candidate, type Survey } from './candidates.ts';

const MOST_AT_ONCE = 100;
const BALANCED_SCORE = 0.5;

/** Nodes to remove, and what to buy first. */
export interface Swap {
  candidates: Candidate[];
  replacements: Purchase[];
}

export const isEmpty = ({ cost }: Candidate): boolean => cost === 1;

export const mayConsolidate = (candidate: Candidate): boolean =>
  candidate.consolidatable &&
  !candidate.obstacle &&
  !isEmpty(candidate) &&
  candidate.host.price !== undefined &&
  candidate.pool.spec.disruption.consolidationPolicy !== 'WhenEmpty';

const priceOf = (hosts: readonly Host[]): number => sumOf(hosts, ({ price = 0 }) => price);

export const savingOf = ({ candidates, replacements }: Swap): number =>
  priceOf(candidates.map(({ host }) => host)) - sumOf(replacements, ({ offer }) => offer.price);

/**
 * Why to wait, if the plan needs a node that is not up. It may be a replacement that was given up and never will be,
 * and to plan around it would buy another after every timeout.
 */
export function awaitedIn({ seated }: Plan): string | undefined {
  const host = [...seated.keys()].find(({ initialized }) => !initialized);
  return host && `its pods would go to ${host.name}, which is not initialized`;
}

/** How these nodes could go together at a saving, or why they cannot. */
export function consolidate(survey: Survey, candidates: Candidate[]): Swap | string {
  const without = candidates.map(({ host }) => host);
  const planned = plan(survey.cluster, {
    pods: candidates.flatMap(({ pods }) => pods),
    without,
    isFull: (host) => survey.isSpokenFor(host) || survey.isRestless(host),
    oneNodeAtMost: priceOf(without) - 10 * PRICE_NOISE,
  });
  const { purchases, unplaced } = planned;
  if (unplaced.size > 0)
    return `its pods do not fit on the other nodes and one that costs less than ${euros(priceOf(without))} an hour`;
  const awaited = awaitedIn(planned);
  if (awaited) return awaited;
  const replacement = purchases[0]?.offer.type.name;
  if (
    without.length > 1 &&
    replacement &&
    without.some(({ labels }) => labels[INSTANCE_TYPE] === replacement)
  )
    return `the replacement would be another ${replacement}`;
  const swap = { candidates, replacements: purchases };
  return isWorthIt(survey, swap) ? swap : 'the saving is too small for the pods that it would move';
}

/** Under `Balanced`, the share of its price that a pool saves must be half the share of its pods that move. */
function isWorthIt(survey: Survey, swap: Swap): boolean {
  const savedPerPrice = savingOf(swap) / priceOf(swap.candidates.map(({ host }) => host));
  return [...groupBy(swap.candidates, ({ pool }) => pool)].every(([pool, own]) => {
    if (pool.spec.disruption.consolidationPolicy !== 'Balanced') return true;
    const all = survey.hostsOf(pool).filter(({ leaving }) => !leaving);
    const saved = (savedPerPrice * priceOf(own.map(({ host }) => host))) / priceOf(all);
    return saved / (sumOf(own, ({ cost }) => cost) / sumOf(all, costOf)) >= BALANCED_SCORE;
  });
}

/** The longest run of the best candidates that can go together. */
export function consolidateSeveral(survey: Survey): Swap | undefined {
  const all = survey
    .withinBudget(survey.candidates.filter(mayConsolidate), 'Underutilized')
    .slice(0, MOST_AT_ONCE);
  let best: Swap | undefined;
  for (let [low, high] = [2, all.length]; low <= high;) {
    const length = Math.floor((low + high) / 2);
    const swap = consolidate(survey, all.slice(0, length));
    if (typeof swap === 'string') high = length - 1;
    else [best, low] = [swap, length + 1];
  }
  return best;
}

/** The first that can go alone, taking the pools in turn. `refuse` hears why each one before it cannot. */
export function consolidateOne(
  survey: Survey,
  refuse: (candidate: Candidate, why: string) => void,
): Swap | undefined {
  const allowed = survey.candidates.filter(
    (each) => mayConsolidate(each) && survey.allowedIn(each.pool, 'Underutilized') > 0,
  );
  const inTurn = [...groupBy(allowed, ({ pool }) => pool).values()]
    .flatMap((own) => own.map((candidate, turn) => ({ candidate, turn })))
    .sort((a, b) => a.turn - b.turn);
  for (const { candidate } of inTurn) {
    const swap = consolidate(survey, [candidate]);
    if (typeof swap !== 'string') return swap;
    refuse(candidate, swap);
  }
  return undefined;
}
