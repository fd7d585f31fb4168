import * as z from 'zod';

const explained = {
  /** A stable CamelCase word that users can search for and alert on. */
  reason: z.string(),
  message: z.string(),
};
const optionalMs = z.number().optional();

export const unfinishedSchema = z.discriminatedUnion('type', [
  /** Come back after `ms`. With `slowingToMs`, the wait doubles up to that value while the reason repeats. */
  z.object({ type: z.literal('wait'), ms: z.number(), slowingToMs: optionalMs, ...explained }),
  /**
   * A person has to act. `lookAgainMs` rechecks what no watch would report, and slows to 10 minutes.
   * `withinMs` and `slowingToMs` are the wait of another step of the same pass.
   */
  z.object({
    type: z.literal('stalled'),
    lookAgainMs: optionalMs,
    withinMs: optionalMs,
    slowingToMs: optionalMs,
    ...explained,
  }),
  /** Retried with backoff, but no later than `withinMs` if another step is due by then. */
  z.object({ type: z.literal('failed'), withinMs: optionalMs, ...explained }),
]);
export type Unfinished = z.infer<typeof unfinishedSchema>;

/** How a pass ends, which decides what the queue does next. Recordings store it in this form. */
export const outcomeSchema = z.union([z.object({ type: z.literal('done') }), unfinishedSchema]);
export type Outcome = z.infer<typeof outcomeSchema>;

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

/** When the soonest wait in this outcome ends. `Infinity` if it holds none. */
export function dueInMs(outcome: Outcome): number {
  if (outcome.type === 'done') return Infinity;
  return outcome.type === 'wait' ? outcome.ms : (outcome.withinMs ?? Infinity);
}

const slowingOf = (outcome: Outcome): number | undefined =>
  'slowingToMs' in outcome ? outcome.slowingToMs : undefined;

function soonest(times: readonly (number | undefined)[]): number | undefined {
  const ms = times.reduce<number>((least, each = Infinity) => (each < least ? each : least), Infinity);
  return ms === Infinity ? undefined : ms;
}

/**
 * One outcome for several independent steps: a failure first, then a stall, then the shortest wait.
 * Whichever it is, it keeps the timers of the others.
 */
export function combine(...outcomes: Outcome[]): Outcome {
  const timed = outcomes.filter((each) => dueInMs(each) < Infinity).sort((a, b) => dueInMs(a) - dueInMs(b));
  const [first] = timed;
  const withinMs = first && dueInMs(first);
  const slowingToMs =
    first && slowingOf(first) && soonest(timed.map((each) => slowingOf(each) ?? dueInMs(each)));
  const stalls = outcomes.filter((each) => each.type === 'stalled');
  const lookAgainMs = soonest(stalls.map((each) => each.lookAgainMs));

  const failure = outcomes.find((each) => each.type === 'failed');
  if (failure) return { ...failure, withinMs: soonest([withinMs, lookAgainMs]) };
  if (stalls[0]) return { ...stalls[0], lookAgainMs, withinMs, slowingToMs };
  if (first?.type === 'wait') return { ...first, slowingToMs };
  return outcomes.find((each) => each.type === 'wait') ?? done;
}
