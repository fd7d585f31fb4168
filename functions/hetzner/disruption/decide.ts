import { compareText } from '../../../shared/collections.ts';
import { conditionOf, isTrue } from '../../../shared/runtime/status.ts';
import type { DisruptionReason } from '../node-pool/schema.ts';
import { euros } from '../planner/allowance.ts';
import { plan } from '../planner/plan.ts';
import { podName } from '../pods.ts';
import type { Candidate, Survey } from './candidates.ts';
import {
  awaitedIn,
  consolidate,
  consolidateOne,
  consolidateSeveral,
  isEmpty,
  mayConsolidate,
  savingOf,
  type Swap,
} from './consolidation.ts';

export interface Decision extends Swap {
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
export function decide(survey: Survey): { decision?: Decision; refusals: Refusal[] } {
  const refusals: Refusal[] = survey.candidates.flatMap((candidate) =>
    candidate.obstacle
      ? [{ candidate, reason: 'DisruptionBlocked' as const, message: candidate.obstacle }]
      : [],
  );
  const refuseAs = (reason: Refusal['reason']) => (candidate: Candidate, message: string) =>
    void refusals.push({ candidate, reason, message });
  const decision =
    removeEmpty(survey, survey.candidates) ??
    replaceDrifted(survey, refuseAs('DisruptionBlocked')) ??
    underutilized(consolidateSeveral(survey) ?? consolidateOne(survey, refuseAs('Unconsolidatable')));
  return { decision, refusals };
}

/** What is left of an earlier decision on a fresh snapshot. */
export function validate(survey: Survey, { reason, claims, types }: Proposed): Decision | undefined {
  const named = survey.candidates.filter(({ claim }) => claims.includes(claim.metadata.name));
  if (reason === 'Empty') return removeEmpty(survey, named);
  if (survey.withinBudget(named.filter(mayConsolidate), reason).length < claims.length) return undefined;
  const swap = consolidate(survey, named);
  if (typeof swap === 'string' || swap.replacements.length !== types.length) return undefined;
  return swap.replacements.every((each, index) => each.types.includes(types[index] ?? ''))
    ? underutilized(swap)
    : undefined;
}

export const proposalOf = ({ reason, candidates, replacements }: Decision): Proposed => ({
  reason,
  claims: candidates.map(({ claim }) => claim.metadata.name),
  types: replacements.map(({ offer }) => offer.type.name),
});

export function describeDecision(decision: Decision): string {
  const { reason, candidates, replacements } = decision;
  const names = candidates.map(({ host }) => host.name).join(', ');
  const bought = replacements.map(({ offer }) => `a ${offer.type.name}`).join(', ');
  const what = bought ? `replace ${names} with ${bought}` : `remove ${names}`;
  if (reason !== 'Drifted') return `${what} (${reason}), saving ${euros(savingOf(decision))} an hour`;
  return `${what} (${candidates.map(({ claim }) => conditionOf(claim, 'Drifted')?.reason).join(', ')})`;
}

const underutilized = (swap: Swap | undefined): Decision | undefined =>
  swap && { ...swap, reason: 'Underutilized' };

function removeEmpty(survey: Survey, among: readonly Candidate[]): Decision | undefined {
  const empty = among.filter((each) => isEmpty(each) && each.consolidatable && !each.obstacle);
  const candidates = survey.withinBudget(empty, 'Empty');
  return candidates.length > 0 ? { reason: 'Empty', candidates, replacements: [] } : undefined;
}

function replaceDrifted(
  survey: Survey,
  refuse: (candidate: Candidate, why: string) => void,
): Decision | undefined {
  const since = ({ claim }: Candidate): string => conditionOf(claim, 'Drifted')?.lastTransitionTime ?? '';
  const drifted = survey.candidates
    .filter(
      ({ claim, pool, mayDrift }) =>
        mayDrift && isTrue(claim, 'Drifted') && survey.allowedIn(pool, 'Drifted') > 0,
    )
    .sort((a, b) => Number(isEmpty(b)) - Number(isEmpty(a)) || compareText(since(a), since(b)));
  for (const candidate of drifted) {
    const planned = plan(survey.cluster, {
      pods: candidate.pods,
      without: [candidate.host],
      isFull: (host) => survey.isSpokenFor(host),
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
