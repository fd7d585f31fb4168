import type { Outcome } from './outcome.ts';

const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 300_000;

/** Doubles with each attempt, from 1. The jitter of a fifth either way keeps a fleet from retrying in step. */
export function backoffMs(
  attempt: number,
  random: number,
  firstMs = FIRST_RETRY_MS,
  maxMs = LONGEST_RETRY_MS,
) {
  const plain = Math.min(firstMs * 2 ** (attempt - 1), maxMs);
  return Math.round(Math.min(Math.max(plain * (0.8 + 0.4 * random), FIRST_RETRY_MS), maxMs));
}

export interface Streak {
  /** Failed passes in a row, this one included. */
  failures: number;
  /** Passes in a row that ended with this reason, this one included. */
  repeats: number;
}

/** When the next pass is due, if one is. `Retry-After` is a floor. */
export function timerMs(outcome: Outcome, streak: Streak, random: number, retryAfterMs = 0) {
  switch (outcome.type) {
    case 'done':
    case 'stalled':
      return undefined;
    case 'wait': {
      const { ms, slowingToMs } = outcome;
      return Math.max(slowingToMs ? backoffMs(streak.repeats, random, ms, slowingToMs) : ms, retryAfterMs);
    }
    case 'failed': {
      const dueMs = Math.max(outcome.withinMs ?? Infinity, FIRST_RETRY_MS);
      return Math.max(Math.min(backoffMs(streak.failures, random), dueMs), retryAfterMs);
    }
  }
}
