import { LRUCache } from 'lru-cache';
import type { PassMiddleware } from '../controller/pass.ts';
import { wait } from '../operator/outcome.ts';
import { withoutPass } from './gate.ts';

const REASON = 'PassingTooOften';
const MAX_KEYS = 20_000;

/** A key may run `perSecond` passes indefinitely, plus `burst` more. Beyond that it gets one pass per `gapMs`. */
export const RATE_LIMIT = { perSecond: 1, burst: 600, gapMs: 5000 };

export interface PassRate {
  /** The key's pass counter in the table, and the time, when we last saw it. */
  started: number;
  at: number;
  /** Passes beyond the steady rate. */
  excess: number;
  slowed: boolean;
}

/** The counter includes passes that other instances ran, so the rate needs no storage of its own. */
export function nextRate(
  last: PassRate | undefined,
  started: number,
  at: number,
  limit = RATE_LIMIT,
): PassRate {
  if (!last) return { started, at, excess: 0, slowed: false };
  const allowed = (Math.max(0, at - last.at) / 1000) * limit.perSecond;
  const excess = Math.min(Math.max(0, last.excess + started - last.started - allowed), limit.burst);
  return { started, at, excess, slowed: excess >= (last.slowed ? limit.burst / 2 : limit.burst) };
}

/** Slows down a key that is in a loop, such as a fight with another controller, where every pass costs money. */
export function rateLimit(limit = RATE_LIMIT): PassMiddleware {
  const rates = new LRUCache<string, PassRate>({ maxSize: MAX_KEYS, sizeCalculation: () => 1 });
  return async (request, next) => {
    const { operator, key, lease, log, metrics } = request;
    if (!lease) return next(request);
    const { name } = operator.declaration;
    const id = [name, key.cluster, key.namespace, key.name].join('/');
    const [last, now] = [rates.get(id), request.now()];
    const current = nextRate(last, lease.started, now, limit);

    rates.set(id, current);
    if (!current.slowed) return next(request);

    const message =
      `it is reconciled far more often than is normal, so it is slowed to one pass in ${limit.gapMs / 1000} s; ` +
      '`outboard why` shows what keeps waking it';
    if (!last?.slowed) log.warn(message, { reason: REASON, cause: request.cause });
    const restMs = (lease.history.find(({ reason }) => reason !== REASON)?.at ?? 0) + limit.gapMs - now;
    if (restMs <= 0) return next(request);
    metrics.count('outboard_passes_held_total', { function: name, reason: REASON });
    return withoutPass(wait(restMs, REASON, message));
  };
}
