interface Explained {
  /** A stable CamelCase word that users can search for and alert on. */
  reason: string;
  message: string;
}

/** How a pass ends, which decides what the queue does next. */
export type Outcome =
  | { type: 'done' }
  /** Come back after `ms`. With `slowingToMs`, the wait doubles, up to that, while the reason repeats. */
  | ({ type: 'wait'; ms: number; slowingToMs?: number } & Explained)
  /** A person has to act. No timer, unless no watch would report that: `lookAgainMs` then slows to 10 minutes. */
  | ({ type: 'stalled'; lookAgainMs?: number } & Explained)
  /** Retried with backoff, but within `withinMs` if something else is due by then. */
  | ({ type: 'failed'; withinMs?: number } & Explained);

export type Unfinished = Exclude<Outcome, { type: 'done' }>;

export const done: Outcome = { type: 'done' };

export const wait = (ms: number, reason: string, message = '', slowingToMs?: number): Unfinished => ({
  type: 'wait',
  ms: Math.max(0, ms),
  reason,
  message,
  slowingToMs,
});

export const stalled = (reason: string, message: string, lookAgainMs?: number): Unfinished => ({
  type: 'stalled',
  reason,
  message,
  lookAgainMs,
});

export const failed = (reason: string, message: string): Unfinished => ({ type: 'failed', reason, message });

/**
 * One outcome for several independent steps: a failure first, then the shortest wait, then a stall.
 * Neither backoff nor slowing down puts off what another step has due, and no wait hides what a person must mend.
 */
export function combine(...outcomes: Outcome[]): Outcome {
  const waits = outcomes.filter((each) => each.type === 'wait').sort((a, b) => a.ms - b.ms);
  const failures = outcomes.filter((each) => each.type === 'failed');
  const [[soonest], [failure]] = [waits, failures];
  if (failure) {
    const withinMs = Math.min(soonest?.ms ?? Infinity, ...failures.map((each) => each.withinMs ?? Infinity));
    return withinMs === Infinity ? failure : { ...failure, withinMs };
  }
  const stall = outcomes.find((each) => each.type === 'stalled');
  if (!soonest) return stall ?? done;
  const { reason, message } = stall ?? soonest;
  const slowingToMs = soonest.slowingToMs && Math.min(...waits.map((each) => each.slowingToMs ?? each.ms));
  return wait(soonest.ms, reason, message, slowingToMs);
}
