import type { Trace } from '../effects/operation.ts';
import type { Item, Table } from '../effects/table.ts';
import { failed, type Outcome } from '../operator/outcome.ts';
import type { Unready } from '../operator/readiness.ts';
import { addToHistory } from './history.ts';
import { LEASE_VERSION, leaseId, readLease, type Lease } from './lease.ts';
import { keyMessage, type Deferral, type KeyMessage } from './message.ts';
import { MAX_DELAY_MS, type Queue } from './queue.ts';
import { timerMs, withoutRetry } from './timer.ts';

/** How long a lease outlasts the invocation that holds it. It covers clock skew and late writes. */
export const LEASE_MARGIN_MS = 5000;
const MAX_ECHOES = 16;
const ITEM_LIFETIME_SECONDS = 7 * 24 * 3600;

export interface Worker {
  functionName: string;
  queue: Queue;
  table: Table;
  now(): number;
  random(): number;
  /** A value that no other attempt has. */
  token(): string;
  /** When this invocation ends, by `now`. */
  deadline: number;
  /** Asked before the lease is taken. A number defers the message by that many milliseconds. */
  admit?(): Promise<number | undefined>;
}

export interface PassResult extends Pick<Trace, 'notable' | 'usage'> {
  outcome: Outcome;
  /** `uid@resourceVersion` of the writes whose events need no pass. */
  echoes: string[];
  /** The writes, in words. */
  changes: string[];
  /** The longest `Retry-After` that the pass was sent. */
  retryAfterMs?: number;
  /** The changes were planned, not made. */
  observed?: boolean;
  gone?: boolean;
  /** What a person should know although nothing is wrong, such as a pod template that is waiting. */
  notes?: string[];
  /** The endpoints whose rechecks will wake this key, so that it needs no retry of its own. */
  parked?: string[];
  /** The pass was cut short to make room for others. Its timer carries this. */
  deferral?: Deferral;
  /** Why the object is not Ready, or that it is not meant to be. */
  unready?: Unready | 'expected';
  /** The pass was held back, and so says nothing about its object. */
  skipped?: boolean;
  /** Saved in the key's item with the release. */
  published?: Item;
}

export type Handled = 'early' | 'needless' | 'put-back' | 'deferred' | 'passed';

/**
 * Handles one message for one key; `docs/architecture.md` explains why this order loses nothing.
 * The caller acknowledges the message unless this throws, which only the queue or the table can cause.
 * `pass` must not throw, and must end before the deadline.
 */
export async function work(
  worker: Worker,
  message: KeyMessage,
  pass: (lease: Lease) => Promise<PassResult>,
): Promise<Handled> {
  const { table, queue } = worker;
  const id = leaseId(worker.functionName, message.key);
  const lease = readLease(await table.get(id));

  // A timer that is not due yet is checked too, or a superseded one would keep being sent again until its time.
  const superseded = message.after !== undefined && lease.finished > message.after;
  if (superseded || (message.echo !== undefined && lease.echoes.includes(message.echo))) return 'needless';

  if (message.at !== undefined && message.at > worker.now()) {
    await send(worker, message, message.at - worker.now());
    return 'early';
  }

  const isFree = lease.until <= worker.now();
  const deferMs = isFree ? await worker.admit?.() : undefined;
  if (deferMs !== undefined) {
    const deferrals = (message.deferrals ?? 0) + 1;
    await send(worker, { ...message, after: message.after ?? lease.started, deferrals }, deferMs);
    return 'deferred';
  }

  const owner = worker.token();
  const number = lease.started + 1;
  const until = worker.deadline + LEASE_MARGIN_MS;
  const acquired =
    isFree &&
    (await table.update(
      id,
      { version: LEASE_VERSION, owner, until, started: number, expiresAt: expiryAfter(until) },
      // The lease may already be ours, if the reply to this write was lost and the client repeated it.
      { field: 'owner', oneOf: [lease.owner, owner] },
    ));
  if (!acquired) {
    const tries = message.tries ?? 0;
    const copy = { ...message, after: message.after ?? lease.started, tries: tries + 1 };
    await send(worker, copy, queue.putBackMs * 2 ** Math.min(tries, 3));
    return 'put-back';
  }

  // A key whose pass crashes the function must back off, or the copies that were sent again would multiply.
  const abandoned = lease.until > 0;
  const result: PassResult = abandoned
    ? { outcome: failed('Interrupted', 'the last pass did not finish'), echoes: [], changes: [] }
    : await pass(lease);

  const ending = conclude(worker, lease, message, result);
  if (ending.due > 0) {
    // The timer is sent before the release, so that a crash in between still leaves a message for this key.
    const timer = { ...keyMessage(message.key, 'timer'), ...result.deferral, at: ending.due, after: number };
    await send(worker, timer, ending.due - worker.now());
  }
  await table.update(id, { ...ending, until: 0, finished: number }, { field: 'owner', oneOf: [owner] });
  return 'passed';
}

/** Plain values, never increments, so that a repeated release counts once. */
function conclude(
  worker: Worker,
  lease: Lease,
  message: KeyMessage,
  result: PassResult,
): Item & { due: number } {
  const { outcome, changes, observed, gone, notes } = result;
  const now = worker.now();
  const explained =
    outcome.type === 'done' ? undefined : { reason: outcome.reason, message: outcome.message };
  const failures = outcome.type === 'failed' ? lease.failures + 1 : 0;
  const repeats = explained?.reason === lease.history[0]?.reason ? lease.repeats + 1 : 1;
  const timed = result.parked ? withoutRetry(outcome) : outcome;
  const delayMs = timerMs(timed, { failures, repeats }, worker.random(), result.retryAfterMs);
  const summary = {
    at: now,
    cause: message.cause,
    outcome: outcome.type,
    ...explained,
    changes,
    observed,
    gone,
    notes,
  };
  // A pass that was cut short says nothing about its object, so only its writes are remembered.
  const streaks = { failures, failingSince: failures > 0 ? lease.failingSince || now : 0, repeats };
  const isNews = !result.deferral || changes.length > 0;
  return {
    ...result.published,
    ...(!result.deferral && streaks),
    ...((result.parked || lease.parked.length > 0) && { parked: result.parked?.join('\n') ?? '' }),
    due: delayMs === undefined ? 0 : Math.ceil(now + delayMs),
    echoes: [...lease.echoes, ...result.echoes].slice(-MAX_ECHOES).join(' '),
    history: JSON.stringify(isNews ? addToHistory(lease.history, summary) : lease.history),
    expiresAt: expiryAfter(now + (delayMs ?? 0)),
  };
}

const expiryAfter = (epochMs: number): number => Math.ceil(epochMs / 1000) + ITEM_LIFETIME_SECONDS;

const send = ({ queue }: Worker, message: KeyMessage, delayMs: number): Promise<void> =>
  queue.send([{ body: JSON.stringify(message), delayMs: Math.min(Math.max(delayMs, 0), MAX_DELAY_MS) }]);
