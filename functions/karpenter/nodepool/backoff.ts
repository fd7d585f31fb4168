import * as z from 'zod';
import { HOUR, MINUTE } from '../../../shared/index.ts';
import { counted } from '../../../shared/util/collections.ts';

/** How many purchases in a row must fail before a pool backs off. */
export const FAILURES_BEFORE_BACKOFF = 3;
/** The reason of the pool's conditions while it does. */
export const WASTED_PURCHASES = 'WastedPurchases';

const FIRST_WAIT_MS = 5 * MINUTE;
const LONGEST_WAIT_MS = 6 * HOUR;
/** About three days. After that only a change starts the purchases again. */
const MAX_WAITS = 18;

export const backoff = z.object({
  /** How many times the pool has begun to wait. */
  waits: z.int(),
  untilMs: z.number(),
});
export type Backoff = z.infer<typeof backoff>;

const lengthOf = (waits: number): number => Math.min(FIRST_WAIT_MS * 2 ** (waits - 1), LONGEST_WAIT_MS);

/** After one more failure. Nodes that were bought together fail together, so one during a wait adds nothing. */
export function prolong({ waits, untilMs }: Backoff, nowMs: number): Backoff {
  if (nowMs < untilMs) return { waits, untilMs };
  return {
    waits: waits + 1,
    untilMs: waits < MAX_WAITS ? nowMs + lengthOf(waits + 1) : Number.MAX_SAFE_INTEGER,
  };
}

/** It follows "the pool". */
export function describeBackoff(waits: number): string {
  if (waits > MAX_WAITS) return 'has stopped trying';
  const ms = lengthOf(waits);
  return `tries one node after ${ms % HOUR === 0 ? counted(ms / HOUR, 'hour') : counted(ms / MINUTE, 'minute')}`;
}
