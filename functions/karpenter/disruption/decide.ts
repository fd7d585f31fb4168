import { conditionOf } from '../../../shared/index.ts';
import type { DisruptionReason } from '../apis/nodepool.ts';
import { formatPrice } from '../cloud/price.ts';
import type { Blocker } from './blocker.ts';
import { isEmpty, type Candidate, type DisruptionCandidates } from './candidates.ts';
import { savingOf, type Command, type Refuse } from './command.ts';
import { consolidate, consolidateOne, consolidateSeveral, mayConsolidate } from './consolidation.ts';
import { replaceOutdated } from './drift.ts';

export interface Decision extends Command {
  reason: DisruptionReason;
}

/** Why a node that might have gone stays. */
export type Refusal = Blocker & { candidate: Candidate };

/** What is kept of a decision while it waits to be checked again. */
export interface Proposed {
  reason: DisruptionReason;
  claims: string[];
  /** The server type of each replacement. */
  types: string[];
}

/** The first method that finds something to do wins. It is pure. */
export function decide(disruptable: DisruptionCandidates): { decision?: Decision; refusals: Refusal[] } {
  const refusals: Refusal[] = [];
  const refuse: Refuse = (candidate, blocker) => void refusals.push({ ...blocker, candidate });
  for (const candidate of disruptable.candidates)
    if (candidate.blockers[0]) refuse(candidate, candidate.blockers[0]);
  const decision =
    removeEmpty(disruptable, disruptable.candidates, refuse) ??
    because('Drifted', replaceOutdated(disruptable, refuse)) ??
    because('Underutilized', consolidateSeveral(disruptable) ?? consolidateOne(disruptable, refuse));
  return { decision, refusals };
}

/** Checks an earlier decision against a fresh snapshot, and returns the part that still holds. */
export function validate(
  disruptable: DisruptionCandidates,
  { reason, claims, types }: Proposed,
): Decision | undefined {
  const named = disruptable.candidates.filter(({ claim }) => claims.includes(claim.metadata.name));
  if (reason === 'Empty') return removeEmpty(disruptable, named);
  if (disruptable.budgets.within(named.filter(mayConsolidate), reason).length < claims.length)
    return undefined;
  const command = consolidate(disruptable, named);
  if (typeof command === 'string' || command.replacements.length !== types.length) return undefined;
  return command.replacements.every((each, index) => each.types.includes(types[index] ?? ''))
    ? because(reason, command)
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
  return `${what} (${candidates.map(({ claim, expired }) => (expired ? 'Expired' : conditionOf(claim, 'Drifted')?.reason)).join(', ')})`;
}

const because = (reason: DisruptionReason, command: Command | undefined): Decision | undefined =>
  command && { ...command, reason };

function removeEmpty(
  { budgets }: DisruptionCandidates,
  among: readonly Candidate[],
  refuse?: Refuse,
): Decision | undefined {
  const empty = among.filter((each) => isEmpty(each) && each.consolidatable && each.blockers.length === 0);
  for (const candidate of empty) {
    const spent = budgets.blockerOf(candidate, 'Empty');
    if (spent) refuse?.(candidate, spent);
  }
  const candidates = budgets.within(empty, 'Empty');
  return candidates.length > 0 ? { reason: 'Empty', candidates, replacements: [] } : undefined;
}
