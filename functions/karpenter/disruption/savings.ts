import { groupBy, inTurns } from '../../../shared/util/collections.ts';
import type { Candidate, DisruptionCandidates } from './candidates.ts';
import type { Command, Refuse } from './command.ts';
import { consolidate, isBlocker, mayConsolidate, mayRemoveAsEmpty } from './consolidation.ts';
import { mergesAmong } from './merging.ts';
import { keptWhilePaid, removalTimes, replacementTime } from './paid-time.ts';
import { Shortage } from './shortage.ts';

/** Finds the removals that save money, and holds each back until the paid time of its nodes is nearly over. */
export class Savings {
  readonly #disruptable: DisruptionCandidates;
  readonly #refuse: Refuse;
  readonly #shortage: Shortage;

  constructor(disruptable: DisruptionCandidates, refuse: Refuse = () => {}) {
    this.#disruptable = disruptable;
    this.#refuse = refuse;
    this.#shortage = new Shortage(disruptable);
  }

  /** The empty nodes that may go now. With `only`, the others still count towards the time that the turns take. */
  emptiness(only?: readonly Candidate[]): Command | undefined {
    const { budgets } = this.#disruptable;
    const empty = this.#disruptable.candidates.filter(mayRemoveAsEmpty);
    const due = this.#dueAmong(empty, 'Empty').filter((each) => only?.includes(each) ?? true);
    for (const candidate of due) {
      const spent = budgets.blockerOf(candidate, 'Empty');
      if (spent) this.#refuse(candidate, spent);
    }
    const candidates = budgets.within(due, 'Empty');
    return candidates.length > 0 ? { candidates, replacements: [] } : undefined;
  }

  /** A merge if there is one, or else the first node that can go or be replaced alone, taking the pools in turn. */
  consolidation(): Command | undefined {
    const disruptable = this.#disruptable;
    const allowed = disruptable.candidates.filter((each) => mayConsolidate(each) && this.#hasBudget(each));
    // Replacing a node that a waiting merge relies on would move its pods twice.
    const awaited = new Set<Candidate['stateNode']>();
    for (const merge of mergesAmong(disruptable, allowed)) {
      const command = this.#ifDue(merge);
      if (command) return command;
      for (const each of [
        ...merge.candidates.map(({ stateNode }) => stateNode),
        ...(merge.destinations ?? []),
      ])
        awaited.add(each);
    }
    for (const candidate of inTurns(allowed, ({ pool }) => pool)) {
      const result = consolidate(disruptable, [candidate]);
      const isAwaited = awaited.has(candidate.stateNode);
      if (isBlocker(result)) {
        if (!isAwaited) this.#refuse(candidate, result);
      } else if (result.replacements.length === 0 || !isAwaited) {
        const command = this.#ifDue(result);
        if (command) return command;
      }
    }
    return undefined;
  }

  /** The part of a consolidation whose time has come. */
  #ifDue(command: Command): Command | undefined {
    const { budgets, cluster } = this.#disruptable;
    const { candidates, replacements } = command;
    if (replacements.length === 0) {
      const due = budgets.within(this.#dueAmong(candidates, 'Underutilized'), 'Underutilized');
      if (due.length === 0) return undefined;
      const part = due.length < candidates.length ? consolidate(this.#disruptable, due) : command;
      return isBlocker(part) || part.replacements.length > 0 ? undefined : part;
    }
    if (!this.#keepsPaidTime) return command;
    const { snapshot } = cluster;
    const fromMs = replacementTime(snapshot, command, this.#perTurn(candidates, 'Underutilized'));
    if (fromMs <= snapshot.nowMs || this.#shortage.isEasedWithout(candidates)) return command;
    const could = `it could be replaced at a saving${candidates.length > 1 ? ', together with others' : ''}`;
    for (const each of candidates) this.#refuse(each, keptWhilePaid(snapshot, each, could, fromMs));
    return undefined;
  }

  /** A spent quota is shared with the account's other clusters, whose needs cannot be seen from here. */
  get #keepsPaidTime(): boolean {
    const { keepPaidHour, quotaSpent } = this.#disruptable.cluster.snapshot;
    return !!keepPaidHour && quotaSpent === undefined;
  }

  /** Of nodes that need no replacement, those whose paid time is nearly over or whose share of a limit is needed. */
  #dueAmong(candidates: readonly Candidate[], reason: 'Empty' | 'Underutilized'): Candidate[] {
    if (!this.#keepsPaidTime) return [...candidates];
    const { snapshot } = this.#disruptable.cluster;
    const times = [...groupBy(candidates, ({ pool }) => pool).values()].flatMap((own) => [
      ...removalTimes(snapshot, own, this.#perTurn(own, reason)),
    ]);
    const due = times.filter(([, fromMs]) => fromMs <= snapshot.nowMs).map(([candidate]) => candidate);
    const kept = times.filter(([, fromMs]) => fromMs > snapshot.nowMs);
    const needed = due.length > 0 ? [] : this.#shortage.neededAmong(kept.map(([candidate]) => candidate));
    const could = reason === 'Empty' ? 'it is idle' : 'its pods would fit on other nodes';
    for (const [candidate, fromMs] of kept)
      if (!needed.includes(candidate))
        this.#refuse(candidate, keptWhilePaid(snapshot, candidate, could, fromMs));
    return [...due, ...needed];
  }

  /** A budget in percent shrinks with the pool, so it is taken at the point where half of these nodes are gone. */
  #perTurn(candidates: readonly Candidate[], reason: 'Empty' | 'Underutilized'): number {
    const sizes = [...groupBy(candidates, ({ pool }) => pool)].map(([pool, own]) =>
      this.#disruptable.budgets.sizeWithout(pool, reason, Math.floor(own.length / 2)),
    );
    return Math.max(1, Math.min(...sizes));
  }

  #hasBudget(candidate: Candidate): boolean {
    const { budgets } = this.#disruptable;
    const spent = budgets.blockerOf(candidate, 'Underutilized');
    if (spent && !budgets.isBusy(candidate, 'Underutilized')) this.#refuse(candidate, spent);
    return !spent;
  }
}
