import * as z from 'zod';
import { MINUTE, SECOND } from '../util/duration.ts';

const FAILURES_TO_OPEN = 3;
const MIN_PROBE_GAP_MS = SECOND;
/** An outage counts as brief for this long, and is probed at least this often meanwhile. */
const BRIEF = { forMs: 10 * MINUTE, probeGapMs: 35 * SECOND };
const MAX_PROBE_GAP_MS = 4 * MINUTE;
/** An object that is not parked may probe before it is time, because the fault may not concern it. */
const EARLY_PROBE_GAP_MS = 10 * SECOND;
/** A breaker that opens again so soon goes on with the same outage, so a flapping endpoint is probed less often. */
const RELAPSE_MS = MINUTE;

const number = z.number().catch(0);

/** One table item per cluster and endpoint. A missing item is a closed breaker. Times are epoch milliseconds. */
export const breakerSchema = z.object({
  revision: z.number().optional().catch(undefined),
  /** Passes in a row that got no answer, and the digests of the first few keys among them, with spaces between. */
  failures: number,
  keys: z.string().catch(''),
  /** The first failure, in words. */
  cause: z.string().catch(''),
  /** When the outage began, and when the last one ended. */
  since: number,
  closedAt: number,
  /** When the next probe may start; 0 while the breaker is closed. */
  probeAt: number,
  /** When the last probe started, and how many this outage has had. */
  probedAt: number,
  probes: number,
});
export type Breaker = z.infer<typeof breakerSchema>;

export const isOpen = (breaker: Breaker): boolean => breaker.probeAt > 0;

const keysOf = (breaker: Breaker): string[] => breaker.keys.split(' ').filter(Boolean);

/** While only one or two objects have failed, the fault may be theirs, so the breaker stops only them. */
export function stops(breaker: Breaker, key: string): boolean {
  const keys = keysOf(breaker);
  const isForAll = keys.length === 0 || keys.length >= FAILURES_TO_OPEN;
  return isOpen(breaker) && (isForAll || keys.includes(key));
}

/** A time too far ahead was written by a wrong clock, and must not keep the breaker open. */
export const isProbeDue = ({ probeAt }: Breaker, now: number): boolean =>
  now >= probeAt || probeAt - now > MAX_PROBE_GAP_MS + MINUTE;

export const mayProbeEarly = ({ probedAt, since }: Breaker, now: number): boolean =>
  now - Math.max(probedAt, since) >= EARLY_PROBE_GAP_MS;

function probeGapMs(downForMs: number): number {
  const longestMs = downForMs < BRIEF.forMs ? BRIEF.probeGapMs : MAX_PROBE_GAP_MS;
  return Math.round(Math.min(Math.max(downForMs / 3, MIN_PROBE_GAP_MS), longestMs));
}

/** Opens the breaker for every key. */
export function opened(breaker: Breaker, cause: string, now: number): Breaker {
  if (isOpen(breaker)) return breaker;
  const since = breaker.since > 0 && now - breaker.closedAt < RELAPSE_MS ? breaker.since : now;
  const failures = Math.max(breaker.failures, FAILURES_TO_OPEN);
  return { ...breaker, failures, cause, since, probes: 0, probeAt: now + probeGapMs(now - since) };
}

/** Each of these returns the same object if nothing changes, which saves the write. */
export function afterFailure(breaker: Breaker, key: string, cause: string, now: number): Breaker {
  const known = keysOf(breaker);
  const keys = known.includes(key) || known.length >= FAILURES_TO_OPEN ? known : [...known, key];
  if (isOpen(breaker) && keys === known) return breaker;
  const next = { ...breaker, failures: breaker.failures + 1, keys: keys.join(' ') };
  return next.failures >= FAILURES_TO_OPEN ? opened(next, cause, now) : next;
}

export function afterAnswer(breaker: Breaker, now: number): Breaker {
  if (breaker.failures === 0) return breaker;
  const closedAt = isOpen(breaker) ? now : breaker.closedAt;
  return { ...breaker, failures: 0, keys: '', probeAt: 0, closedAt };
}

/** The next probe is timed from the start of this one, so a probe that hangs or dies does not delay it. */
export const withProbe = (breaker: Breaker, now: number, lastsMs: number): Breaker => ({
  ...breaker,
  probes: breaker.probes + 1,
  probedAt: now,
  probeAt: now + Math.max(probeGapMs(now - breaker.since), lastsMs),
});
