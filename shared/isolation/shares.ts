import { API_SERVER } from '../effects/endpoint.ts';
import type { Key } from '../operator/key.ts';
import type { Deferral } from '../workqueue/message.ts';
import { isOpen } from './breaker.ts';
import { isInBurst } from './bursts.ts';
import type { Isolation } from './isolation.ts';
import { deferralMs, type Limits } from './limits.ts';
import { Slot } from './slots.ts';

/** All probes count as one user of the pool, so that many dead endpoints leave room for those that are only slow. */
const PROBES = { user: 'probes', share: 1 };

/** One invocation's claim on the concurrency of its function. Short work on a few objects needs no slot. */
export class Shares {
  readonly isolation: Isolation;
  readonly limits: Limits;
  readonly #busy: Slot | undefined;
  readonly #waiting: Slot;
  readonly #keys: Key[] = [];
  readonly #end = new AbortController();
  /** One draw for the whole batch, so that its messages come back together and fill a batch again. */
  readonly #random = Math.random();

  constructor(isolation: Isolation, limits: Limits, deadline: number) {
    this.isolation = isolation;
    this.limits = limits;
    this.#busy = limits.busy && new Slot(isolation.ports, 'busy', limits.busy, deadline);
    this.#waiting = new Slot(isolation.ports, 'waiting', limits.waiting, deadline);
  }

  get ended(): AbortSignal {
    return this.#end.signal;
  }

  /** Notes a message of this batch that has never been deferred. All arrive in the same turn of the event loop. */
  note(key: Key): void {
    this.#keys.push(key);
  }

  /** Undefined if the message may run now. Otherwise, how long it must wait. */
  async admit(key: Key, { deferrals = 0, waitsFor }: Deferral): Promise<number | undefined> {
    const { cluster } = key;
    // This lets the rest of the batch be noted first.
    await Promise.resolve();
    // Behind an open breaker a pass does not wait, but there may still be thousands of them.
    const willWait =
      waitsFor !== undefined &&
      !isOpen(await this.isolation.breakers.recent({ cluster, endpoint: waitsFor }));
    const admitted = willWait
      ? await this.mayWait(cluster, waitsFor)
      : (deferrals === 0 && !isInBurst(key, this.#keys)) || (await this.mayBeBusy(cluster, key.namespace));
    return admitted ? undefined : this.delayMs(deferrals);
  }

  delayMs(deferrals: number): number {
    return deferralMs(deferrals, this.#random);
  }

  async mayBeBusy(cluster: string, namespace?: string): Promise<boolean> {
    return this.#busy?.takeFor(cluster, undefined, namespace) ?? true;
  }

  async mayWait(cluster: string, endpoint: string): Promise<boolean> {
    // Where a cluster has no share, all other work needs the same API server.
    if (endpoint === API_SERVER && !this.#busy) return true;
    return this.#waiting.takeFor(`${cluster}/${endpoint}`);
  }

  async mayProbe(): Promise<boolean> {
    return !this.#busy || this.#waiting.takeFor(PROBES.user, PROBES.share);
  }

  async release(): Promise<void> {
    // Without a reason, Node would build an exception and its stack for every invocation.
    this.#end.abort('the invocation is over');
    await Promise.all([this.#busy?.release(), this.#waiting.release()]);
  }
}
