import { ROUND_TRIP_TIMER_MS } from '../../shared/dispatch/round-trip.ts';
import type { Check } from '../../shared/operator/operator.ts';
import { MINUTE, SECOND, span } from '../../shared/util/duration.ts';
import type { PassSummary } from '../../shared/workqueue/lease.ts';

/** A schedule is precise to a minute, and its message then waits in the queue. */
const SCHEDULE_GRACE_MS = 2 * MINUTE;

export interface TimedCheck extends Check {
  /** What was measured, in words. */
  detail?: string;
  delayMs?: number;
}

const timed = (name: string, delayMs: number, since: string): TimedCheck => ({
  name,
  delayMs,
  detail: `${(delayMs / SECOND).toFixed(1)} s ${since}`,
});

/** What a function's passes, newest first, show of the change made at `changedAt`. */
export function judgePasses(history: readonly PassSummary[], changedAt: number): TimedCheck[] {
  const since = history.filter(({ at }) => at >= changedAt).reverse();
  const pass = since.find(({ cause }) => cause !== 'timer');
  if (!pass) {
    const fix =
      "upgrade the chart if it is older than the stage, and read the forwarder's log, then this function's";
    return [{ name: 'event', problem: `the change did not reach the function; ${fix}` }];
  }
  if (pass.outcome !== 'wait')
    return [{ name: 'event' }, { name: 'pass', problem: pass.message ?? pass.outcome }];
  const arrived = [{ name: 'event' }, timed('pass', pass.at - changedAt, 'after the change')];
  const timer = since.find(({ cause, at }) => cause === 'timer' && at > pass.at);
  if (!timer) return [...arrived, { name: 'timer', problem: "it did not fire; read this function's log" }];
  return [...arrived, timed('timer', Math.max(timer.at - pass.at - ROUND_TRIP_TIMER_MS, 0), 'late')];
}

/** Judges a function's most frequent sweep by when it last fired. */
export function judgeSchedule(
  sweeps: readonly { name: string; everyMs: number }[],
  lastFired: (sweep: string) => number | undefined,
  nowMs: number,
): TimedCheck[] {
  const [sweep] = sweeps.toSorted((a, b) => a.everyMs - b.everyMs);
  if (!sweep) return [];
  const at = lastFired(sweep.name);
  if (at !== undefined && nowMs - at <= sweep.everyMs + SCHEDULE_GRACE_MS)
    return [{ name: 'schedule', detail: `${sweep.name} fired ${span(Math.max(nowMs - at, 0))} ago` }];
  const seen = at === undefined ? 'has not been seen to fire' : `last fired ${span(nowMs - at)} ago`;
  const fix = "if the stage is older than that, look at the rule's FailedInvocations metric";
  return [
    {
      name: 'schedule',
      problem: `sweep ${sweep.name} ${seen}, and is due every ${span(sweep.everyMs)}; ${fix}`,
    },
  ];
}
