import { done, wait, type Outcome } from '../operator/outcome.ts';

const FIRST_RETRY_MS = 250;
const MAX_RETRY_MS = 300_000;
const MAX_RECHECK_MS = 600_000;

/** Doubles with each attempt, from 1. The jitter of a fifth either way keeps a fleet from retrying in step. */
export function backoffMs(attempt: number, random: number, firstMs = FIRST_RETRY_MS, maxMs = MAX_RETRY_MS) {
  const plain = Math.min(firstMs * 2 ** (attempt - 1), maxMs);
  return Math.round(Math.min(Math.max(plain * (0.8 + 0.4 * random), FIRST_RETRY_MS), maxMs));
}

export interface Streak {
  /** Failed passes in a row, this one included. */
  failures: number;
  /** Passes in a row that ended with this reason, this one included. */
  repeats: number;
}

/** What is left of an outcome's timer when something else will bring the retry: the waits of its other steps. */
export function withoutRetry(outcome: Outcome): Outcome {
  if (outcome.type === 'stalled') return { ...outcome, lookAgainMs: undefined };
  if (outcome.type !== 'failed' || outcome.withinMs === undefined) return done;
  return wait(Math.max(outcome.withinMs, FIRST_RETRY_MS), outcome.reason);
}

/** When the next pass is due, if one is. `Retry-After` is a floor. */
export function timerMs(outcome: Outcome, streak: Streak, random: number, retryAfterMs = 0) {
  const waitMs = (ms: number, slowingToMs?: number): number => {
    const slowed = slowingToMs ? backoffMs(streak.repeats, random, ms, slowingToMs) : ms;
    // A wait computed from a date that does not parse is NaN, which would set no timer.
    return Math.max(Number.isFinite(slowed) ? slowed : MAX_RETRY_MS, retryAfterMs);
  };
  switch (outcome.type) {
    case 'done':
      return undefined;
    case 'stalled': {
      const { lookAgainMs, withinMs, slowingToMs } = outcome;
      const recheckMs = lookAgainMs ? waitMs(lookAgainMs, MAX_RECHECK_MS) : undefined;
      return withinMs === undefined
        ? recheckMs
        : Math.min(waitMs(withinMs, slowingToMs), recheckMs ?? Infinity);
    }
    case 'wait':
      return waitMs(outcome.ms, outcome.slowingToMs);
    case 'failed': {
      const { withinMs = Infinity } = outcome;
      const dueMs = Math.max(Number.isNaN(withinMs) ? Infinity : withinMs, FIRST_RETRY_MS);
      return Math.max(Math.min(backoffMs(streak.failures, random), dueMs), retryAfterMs);
    }
  }
}
