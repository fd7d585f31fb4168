import { wait } from '../queue/outcome.ts';
import type { PassMiddleware } from '../runtime/pass.ts';
import { withoutPass } from './gate.ts';

const REASON = 'PassingTooOften';
const MOST_KEYS = 20_000;

/** A key may pass `perSecond` for ever, and `burst` times on top of that. Beyond, it gets one pass per `gapMs`. */
export const PACE = { perSecond: 1, burst: 600, gapMs: 5000 };

export interface Tally {
  /** The key's pass counter in the table, and the time, when we last saw it. */
  started: number;
  at: number;
  /** Passes beyond the steady rate. */
  excess: number;
  slowed: boolean;
}

/** The counter includes passes that other instances ran, so the tally needs no storage of its own. */
export function tally(last: Tally | undefined, started: number, at: number, pace = PACE): Tally {
  if (!last) return { started, at, excess: 0, slowed: false };
  const allowed = (Math.max(0, at - last.at) / 1000) * pace.perSecond;
  const excess = Math.min(Math.max(0, last.excess + started - last.started - allowed), pace.burst);
  return { started, at, excess, slowed: excess >= (last.slowed ? pace.burst / 2 : pace.burst) };
}

/** Slows a key that is in a loop, such as a fight with another controller, where every round is paid for. */
export function slowRunaways(pace = PACE): PassMiddleware {
  const tallies = new Map<string, Tally>();
  return async (request, next) => {
    const { operator, key, lease, log, metrics } = request;
    if (!lease) return next(request);
    const { name } = operator.declaration;
    const id = [name, key.cluster, key.namespace, key.name].join('/');
    const [last, now] = [tallies.get(id), request.now()];
    const current = tally(last, lease.started, now, pace);
    tallies.delete(id);
    tallies.set(id, current);
    if (tallies.size > MOST_KEYS) tallies.delete(tallies.keys().next().value ?? '');
    if (!current.slowed) return next(request);

    const message =
      `it passed far more often than is normal, and is slowed to one pass in ${pace.gapMs / 1000} s; ` +
      '`outboard why` shows what keeps waking it';
    if (!last?.slowed) log.warn(message, { reason: REASON, cause: request.cause });
    const restMs = (lease.history.find(({ reason }) => reason !== REASON)?.at ?? 0) + pace.gapMs - now;
    if (restMs <= 0) return next(request);
    metrics.count('outboard_passes_held_total', { function: name, reason: REASON });
    return withoutPass(wait(restMs, REASON, message));
  };
}
