import { groupBy, sumOf } from '../../../shared/util/collections.ts';
import { INSTANCE_TYPE } from '../apis/labels.ts';
import { formatPrice } from '../../../shared/util/price.ts';
import { PRICE_NOISE } from '../scheduling/limits.ts';
import { plan, type Plan, type PlanRequest } from '../scheduling/plan.ts';
import { totalPriceOf } from '../scheduling/purchase.ts';
import type { StateNode } from '../scheduling/state-node.ts';
import type { Blocker } from './blocker.ts';
import { costOf, isEmpty, type Candidate, type DisruptionCandidates } from './candidates.ts';
import { awaitedIn, priceOf, savingOf, type Command } from './command.ts';
import { losesThisMonth } from './paid-time.ts';
import { paysBackTooLate } from './payback.ts';
import { schedulerWouldFit } from './scheduler-check.ts';

const BALANCED_SCORE = 0.5;
const MAX_REPLACEMENTS = 20;
/** Several replacements must save this share of the price, since they leave the scheduler less room for error. */
const LEAST_SHARE_SAVED = 0.05;

export const mayConsolidate = (candidate: Candidate): boolean =>
  candidate.consolidatable &&
  !candidate.stateNode.keptBecause &&
  candidate.blockers.length === 0 &&
  !isEmpty(candidate) &&
  candidate.stateNode.price !== undefined &&
  candidate.pool.spec.disruption.consolidationPolicy !== 'WhenEmpty';

export const mayRemoveAsEmpty = (candidate: Candidate): boolean =>
  isEmpty(candidate) && candidate.consolidatable && candidate.blockers.length === 0;

export const isBlocker = (result: Command | Blocker): result is Blocker => 'message' in result;

const noSaving = (message: string): Blocker => ({ type: 'NoSaving', message });

/** A node that is kept only while it is paid for. Pods that move there keep it for longer, so its room is not free. */
function isSpare({ cluster, byClaim }: DisruptionCandidates, { claim }: StateNode): boolean {
  const candidate = cluster.snapshot.keepPaidHour && byClaim.get(claim?.metadata.name ?? '');
  return !!candidate && mayRemoveAsEmpty(candidate);
}

/** Where the pods of these nodes would go. Of the spare nodes, only `spare` takes any. */
export function planWithout(
  disruptable: DisruptionCandidates,
  candidates: readonly Candidate[],
  atMost: PlanRequest['atMost'],
  spare?: StateNode,
): Plan {
  return plan(disruptable.cluster, {
    pods: candidates.flatMap(({ pods }) => pods),
    without: candidates.map(({ stateNode }) => stateNode),
    isFull: (each) =>
      disruptable.isNominated(each) ||
      disruptable.hasRecentPodChanges(each) ||
      (each !== spare && isSpare(disruptable, each)),
    atMost,
  });
}

export const maxReplacementsIn = ({ cluster }: DisruptionCandidates): number =>
  cluster.snapshot.karpenterRules ? 1 : MAX_REPLACEMENTS;

/** The plans that place every pod at a saving, best first. */
function plansFor(disruptable: DisruptionCandidates, candidates: readonly Candidate[]): Plan[] {
  const price = priceOf(candidates) - 10 * PRICE_NOISE;
  const complete = (planned: Plan): Plan[] => (planned.unplaced.size === 0 ? [planned] : []);
  const [one] = complete(planWithout(disruptable, candidates, { nodes: 1, price }));
  if (one?.purchases.length === 0) return [one];

  // A spare node serves as a replacement that is already there, so that its like is not bought.
  const toBeat = one ? totalPriceOf(one.purchases) + PRICE_NOISE : price;
  const spares = disruptable.candidates
    .map(({ stateNode }) => stateNode)
    .filter((each) => isSpare(disruptable, each) && (each.price ?? Infinity) <= toBeat)
    .sort((a, b) => (a.price ?? 0) - (b.price ?? 0));
  for (const [spare] of groupBy(spares, ({ labels, pool }) => `${pool} ${labels[INSTANCE_TYPE]}`).values()) {
    const onSpare = complete(planWithout(disruptable, candidates, { nodes: 1, price: 0 }, spare));
    if (onSpare.length > 0) return onSpare;
  }

  const nodes = Math.min(
    maxReplacementsIn(disruptable),
    sumOf(candidates, ({ pods }) => pods.length),
  );
  const atMost = { nodes, price: toBeat * (1 - LEAST_SHARE_SAVED) };
  const several = nodes > 1 ? complete(planWithout(disruptable, candidates, atMost)) : [];
  return one ? [...several, one] : several;
}

/** How these nodes could go together at a saving, or why they cannot. */
export function consolidate(disruptable: DisruptionCandidates, candidates: Candidate[]): Command | Blocker {
  const price = formatPrice(priceOf(candidates), disruptable.cluster.snapshot.currency);
  let refusal = noSaving(
    `its pods do not fit on the other nodes and new ones that cost less than ${price} an hour`,
  );
  for (const planned of plansFor(disruptable, candidates)) {
    const command = { candidates, replacements: planned.purchases, destinations: [...planned.placed.keys()] };
    const objection = objectionTo(disruptable, command, planned);
    if (!objection) return command;
    refusal = objection;
  }
  return refusal;
}

function objectionTo(
  disruptable: DisruptionCandidates,
  command: Command,
  planned: Plan,
): Blocker | undefined {
  const { cluster } = disruptable;
  const awaited = awaitedIn(planned);
  if (awaited) return noSaving(awaited);
  const types = new Set(command.candidates.map(({ stateNode }) => stateNode.labels[INSTANCE_TYPE]));
  const twin = command.replacements.find(({ offer }) => types.has(offer.type.name));
  if (twin && command.candidates.length > 1)
    return noSaving(`the replacement would be another ${twin.offer.type.name}`);
  if (!isWorthIt(disruptable, command))
    return noSaving('the saving is too small for the pods that it would move');
  const loss = losesThisMonth(cluster.snapshot, command) ?? paysBackTooLate(cluster.snapshot, command);
  if (loss || schedulerWouldFit(cluster, command)) return loss;
  return noSaving('its pods would fit only if the scheduler packed them tightly, which it does not');
}

/** Under `Balanced`, the share of its price that a pool saves must be half the share of its pods that move. */
function isWorthIt(disruptable: DisruptionCandidates, command: Command): boolean {
  const savedPerPrice = savingOf(command) / priceOf(command.candidates);
  return [...groupBy(command.candidates, ({ pool }) => pool)].every(([pool, own]) => {
    if (pool.spec.disruption.consolidationPolicy !== 'Balanced') return true;
    const all = disruptable.stateNodesOf(pool).filter(({ leaving }) => !leaving);
    const saved = (savedPerPrice * priceOf(own)) / sumOf(all, ({ price = 0 }) => price);
    return saved / (sumOf(own, ({ cost }) => cost) / sumOf(all, costOf)) >= BALANCED_SCORE;
  });
}
