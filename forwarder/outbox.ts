import { SCHEMA_VERSION } from '../events/names.ts';
import type { ClusterEvent } from '../events/schema.ts';
import type { Bus, Observer } from './ports.ts';
import { problemOf, retryDelayMs, sleep } from './retry.ts';

const BATCH_SIZE = 10;
const MAX_CALLS = 8;
export const OUTBOX_CAPACITY = 10_000;

/** Sends events at once when idle and in batches under load, and resends until they are accepted. */
export class Outbox {
  readonly #bus: Bus;
  readonly #source: string;
  readonly #observer: Observer;
  readonly #signal: AbortSignal;
  #waiting: ClusterEvent[] = [];
  #calls = 0;
  /** Whether the last finished call had events refused. More calls would only add load to a throttled bus. */
  #refusing = false;
  #lastProblem = '';

  constructor(bus: Bus, source: string, observer: Observer, signal: AbortSignal) {
    this.#bus = bus;
    this.#source = source;
    this.#observer = observer;
    this.#signal = signal;
  }

  /** Events not yet accepted, not counting those in a call. */
  get backlog(): number {
    return this.#waiting.length;
  }

  push(event: ClusterEvent): void {
    if (this.#waiting.length >= OUTBOX_CAPACITY) {
      // A single resync for all functions replaces the dropped events.
      this.#observer.log.warn('the bus is not keeping up; replacing the backlog with a resync');
      this.#observer.metrics.count('outboard_forwarder_overflows_total');
      this.#waiting = [
        { source: this.#source, 'detail-type': 'Resync', detail: { schemaVersion: SCHEMA_VERSION } },
      ];
    }
    this.#waiting.push(event);
    // While a call is under way, a second starts only for a full batch.
    const worthACall = this.#calls === 0 || (this.#waiting.length >= BATCH_SIZE && !this.#refusing);
    if (worthACall && this.#calls < MAX_CALLS) void this.#drain();
  }

  async #drain(): Promise<void> {
    this.#calls++;
    for (let failures = 0; this.#waiting.length > 0 && !this.#signal.aborted;) {
      const batch = this.#waiting.splice(0, BATCH_SIZE);
      const refused = await this.#put(batch);
      // A bus that takes part of each batch is making progress, so the pause does not grow.
      failures = refused.length < batch.length ? 0 : failures + 1;
      this.#refusing = refused.length > 0;
      if (!this.#refusing) continue;
      this.#waiting.unshift(...refused);
      await sleep(retryDelayMs(Math.max(failures, 1), 100, 10_000), this.#signal);
    }
    this.#calls--;
  }

  async #put(batch: ClusterEvent[]): Promise<ClusterEvent[]> {
    const { log, metrics } = this.#observer;
    const refused = await this.#bus.put(batch).catch((error: unknown) => {
      const problem = problemOf(error);
      if (problem !== this.#lastProblem) log.warn('could not publish; trying again', { error: problem });
      this.#lastProblem = problem;
      return batch;
    });
    if (this.#lastProblem && refused.length === 0) {
      log.info('publishing again');
      this.#lastProblem = '';
    }
    metrics.count('outboard_forwarder_events_total', { result: 'sent' }, batch.length - refused.length);
    metrics.count('outboard_forwarder_events_total', { result: 'refused' }, refused.length);
    metrics.gauge('outboard_forwarder_backlog', this.#waiting.length + refused.length);
    return refused;
  }
}
