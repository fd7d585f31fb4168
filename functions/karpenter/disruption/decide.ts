import { conditionOf } from '../../../shared/index.ts';
import type { DisruptionReason } from '../apis/nodepool.ts';
import { formatPrice } from '../../../shared/util/price.ts';
import type { Blocker } from './blocker.ts';
import type { Candidate, DisruptionCandidates } from './candidates.ts';
import { savingOf, type Command, type Refuse } from './command.ts';
import { consolidate, isBlocker, mayConsolidate } from './consolidation.ts';
import { replaceOutdated } from './drift.ts';
import { turnOf } from './merging.ts';
import { regroup } from './regroup.ts';
import { Savings } from './savings.ts';

export interface Decision extends Command {
  reason: DisruptionReason;
  /** It has the reason `Drifted` only to share that budget. */
  regrouping?: boolean;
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
  const refusals = new Map<Candidate, Refusal>();
  const refuse: Refuse = (candidate, blocker) => {
    const known = refusals.get(candidate);
    if (!known || (blocker.type === known.type && (blocker.untilMs ?? Infinity) < (known.untilMs ?? 0)))
      refusals.set(candidate, { ...blocker, candidate });
  };
  for (const candidate of disruptable.candidates)
    if (candidate.blockers[0]) refuse(candidate, candidate.blockers[0]);
  const savings = new Savings(disruptable, refuse);
  const regrouping = regroup(disruptable);
  const decision =
    (regrouping && { ...regrouping, reason: 'Drifted' as const, regrouping: true }) ??
    because('Empty', savings.emptiness()) ??
    because('Drifted', replaceOutdated(disruptable, refuse)) ??
    because('Underutilized', savings.consolidation());
  for (const candidate of decision?.candidates ?? []) refusals.delete(candidate);
  return { decision, refusals: [...refusals.values()] };
}

/** Checks an earlier decision against a fresh snapshot, and returns the part that still holds. */
export function validate(
  disruptable: DisruptionCandidates,
  { reason, claims, types }: Proposed,
): Decision | undefined {
  const named = disruptable.candidates.filter(({ claim }) => claims.includes(claim.metadata.name));
  if (reason === 'Empty') return because(reason, new Savings(disruptable).emptiness(named));
  const allowed = named.filter(
    (each) => mayConsolidate(each) && !disruptable.budgets.blockerOf(each, reason),
  );
  if (allowed.length < claims.length) return undefined;
  const command = consolidate(disruptable, named);
  if (isBlocker(command) || command.replacements.length !== types.length) return undefined;
  const same = command.replacements.every((each, index) => each.types.includes(types[index] ?? ''));
  return same ? because(reason, command) : undefined;
}

/** The claims that go first, and those that must wait for the budget. */
export function turnsOf(disruptable: DisruptionCandidates, { reason, candidates }: Decision) {
  const first = reason === 'Underutilized' ? turnOf(disruptable, candidates) : candidates;
  const nameOf = ({ claim }: Candidate): string => claim.metadata.name;
  return {
    claims: first.map(nameOf),
    queued: candidates.filter((each) => !first.includes(each)).map(nameOf),
  };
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
  if (decision.regrouping)
    return `${what}, where groups of pods that must each share a host have too little room`;
  if (reason !== 'Drifted')
    return `${what} (${reason}), saving ${formatPrice(savingOf(decision), currency)} an hour`;
  return `${what} (${candidates.map(({ claim, expired }) => (expired ? 'Expired' : conditionOf(claim, 'Drifted')?.reason)).join(', ')})`;
}

const because = (reason: DisruptionReason, command: Command | undefined): Decision | undefined =>
  command && { ...command, reason };
