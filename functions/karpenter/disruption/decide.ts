import { conditionOf, isTrue } from '../../../shared/index.ts';
import { compareText } from '../../../shared/util/collections.ts';
import type { DisruptionReason } from '../apis/nodepool.ts';
import { podName } from '../apis/pods.ts';
import { formatPrice } from '../cloud/price.ts';
import { plan } from '../scheduling/plan.ts';
import type { Candidate, DisruptionCandidates } from './candidates.ts';
import {
  awaitedIn,
  consolidate,
  consolidateOne,
  consolidateSeveral,
  isEmpty,
  mayConsolidate,
  savingOf,
  type Command,
} from './consolidation.ts';

export interface Decision extends Command {
  reason: DisruptionReason;
}

/** Why a node that might have gone stays. */
export interface Refusal {
  candidate: Candidate;
  reason: 'DisruptionBlocked' | 'Unconsolidatable';
  message: string;
}

/** What is kept of a decision while it waits to be checked again. */
export interface Proposed {
  reason: DisruptionReason;
  claims: string[];
  /** The server type of each replacement. */
  types: string[];
}

/** The first method that finds something to do wins. It is pure. */
export function decide(disruptable: DisruptionCandidates): { decision?: Decision; refusals: Refusal[] } {
  const refusals: Refusal[] = disruptable.candidates.flatMap((candidate) =>
    candidate.obstacle
      ? [{ candidate, reason: 'DisruptionBlocked' as const, message: candidate.obstacle }]
      : [],
  );
  const refuseAs = (reason: Refusal['reason']) => (candidate: Candidate, message: string) =>
    void refusals.push({ candidate, reason, message });
  const decision =
    removeEmpty(disruptable, disruptable.candidates) ??
    replaceDrifted(disruptable, refuseAs('DisruptionBlocked')) ??
    underutilized(
      consolidateSeveral(disruptable) ?? consolidateOne(disruptable, refuseAs('Unconsolidatable')),
    );
  return { decision, refusals };
}

/** Checks an earlier decision against a fresh snapshot, and returns the part that still holds. */
export function validate(
  disruptable: DisruptionCandidates,
  { reason, claims, types }: Proposed,
): Decision | undefined {
  const named = disruptable.candidates.filter(({ claim }) => claims.includes(claim.metadata.name));
  if (reason === 'Empty') return removeEmpty(disruptable, named);
  if (disruptable.withinBudget(named.filter(mayConsolidate), reason).length < claims.length) return undefined;
  const command = consolidate(disruptable, named);
  if (typeof command === 'string' || command.replacements.length !== types.length) return undefined;
  return command.replacements.every((each, index) => each.types.includes(types[index] ?? ''))
    ? underutilized(command)
    : undefined;
}

export const proposalOf = ({ reason, candidates, replacements }: Decision): Proposed => ({
  reason,
  claims: candidates.map(({ claim }) => claim.metadata.name),
  types: replacements.map(({ offer }) => offer.type.name),
});

export function describeDecision(decision: Decision, currency: string | undefined): string {
  const { reason, candidates, replacements } = decision;
  const names = candidates.map(({ stateNode }) => stateNode.name).join(', ');
  const bought = replacements.map(({ offer }) => `a ${offer.type.name}`).join(', ');
  const what = bought ? `replace ${names} with ${bought}` : `remove ${names}`;
  if (reason !== 'Drifted')
    return `${what} (${reason}), saving ${formatPrice(savingOf(decision), currency)} an hour`;
  return `${what} (${candidates.map(({ claim }) => conditionOf(claim, 'Drifted')?.reason).join(', ')})`;
}

const underutilized = (command: Command | undefined): Decision | undefined =>
  command && { ...command, reason: 'Underutilized' };

function removeEmpty(disruptable: DisruptionCandidates, among: readonly Candidate[]): Decision | undefined {
  const empty = among.filter((each) => isEmpty(each) && each.consolidatable && !each.obstacle);
  const candidates = disruptable.withinBudget(empty, 'Empty');
  return candidates.length > 0 ? { reason: 'Empty', candidates, replacements: [] } : undefined;
}

function replaceDrifted(
  disruptable: DisruptionCandidates,
  refuse: (candidate: Candidate, why: string) => void,
): Decision | undefined {
  const since = ({ claim }: Candidate): string => conditionOf(claim, 'Drifted')?.lastTransitionTime ?? '';
  const drifted = disruptable.candidates
    .filter(
      ({ claim, pool, mayDrift }) =>
        mayDrift && isTrue(claim, 'Drifted') && disruptable.allowedIn(pool, 'Drifted') > 0,
    )
    .sort((a, b) => Number(isEmpty(b)) - Number(isEmpty(a)) || compareText(since(a), since(b)));
  for (const candidate of drifted) {
    const planned = plan(disruptable.cluster, {
      pods: candidate.pods,
      without: [candidate.stateNode],
      isFull: (stateNode) => disruptable.isNominated(stateNode),
    });
    const [stranded] = planned.unplaced;
    const why = stranded
      ? `pod ${podName(stranded[0])} would have no place: ${stranded[1]}`
      : awaitedIn(planned);
    if (!why) return { reason: 'Drifted', candidates: [candidate], replacements: planned.purchases };
    refuse(candidate, `it has drifted, but ${why}`);
  }
  return undefined;
}
