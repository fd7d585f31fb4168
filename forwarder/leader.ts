import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import type { Connection } from '../shared/kube/connection.ts';
import { leases } from '../shared/kube/kinds.ts';
import { podNamespace } from '../shared/kube/kubeconfig.ts';
import { collectionPath, hasStatus, objectPath } from '../shared/kube/request.ts';
import { unlessAborted } from '../shared/util/abort.ts';
import { OutboardError } from '../shared/util/errors.ts';
import type { Observer } from './ports.ts';
import { problemOf, sleep, within } from './retry.ts';

type Lease = NonNullable<typeof leases.shape>;
type StopWork = () => void | Promise<void>;

type Instant = ReturnType<typeof instant>;

const instant = () => ({ steady: performance.now(), wall: Date.now() });

/** A credential plugin can be slow. */
const FIRST_ANSWER_MS = 30_000;
const RELEASE_MS = 5000;

export const ELECTION_TIMING = { durationSeconds: 15, renewWithinMs: 10_000, everyMs: 2000 };

export interface ElectionOptions extends Pick<Observer, 'log'> {
  connection: Connection;
  name: string;
  namespace?: string;
  timing?: typeof ELECTION_TIMING;
  /** Starts the work, and returns what stops it. Work that takes time to stop asks `leading` before each write. */
  lead(leading: () => boolean): StopWork;
}

export const leaseNamespace = (): string => podNamespace() ?? 'kube-system';

function explained(error: unknown, lease: string): unknown {
  if (!hasStatus(error, 404)) return error;
  const fix = 'set POD_NAMESPACE to a namespace that exists';
  return new Error(`cannot create ${lease}: ${error.message}; ${fix}`, { cause: error });
}

/** Leader election by Lease. Expiry is judged by how long we have seen it unchanged, so clocks need not agree. */
export class Election {
  readonly #options: ElectionOptions;
  readonly #timing: typeof ELECTION_TIMING;
  readonly #place: { name: string; namespace: string };
  readonly #identity = `${hostname()}_${randomUUID()}`;
  #seen = { resourceVersion: '', at: 0 };
  #said = '';
  /** When our last successful renewal was sent, by both clocks. Undefined while another leads. */
  #renewedAt: Instant | undefined;

  constructor(options: ElectionOptions) {
    this.#options = options;
    this.#timing = options.timing ?? ELECTION_TIMING;
    this.#place = { name: options.name, namespace: options.namespace ?? leaseNamespace() };
  }

  /**
   * Runs until the signal fires, then releases the Lease. An error on the first try is thrown, because it means a
   * wrong set-up.
   */
  async run(signal: AbortSignal): Promise<void> {
    const { renewWithinMs, everyMs } = this.#timing;
    const lease = `Lease ${this.#place.namespace}/${this.#place.name}`;
    let stopWork: StopWork | undefined;
    // A leader's calls must time out within its term, or it would notice too late that another has taken over.
    const capped = (ms: number): number => (stopWork ? Math.min(ms, this.#termLeftMs()) : ms);

    for (let first = true; !signal.aborted; first = false) {
      // Half a term leaves a leader time for a second try, on another socket.
      const limitMs = stopWork ? capped(renewWithinMs / 2) : FIRST_ANSWER_MS;
      const holder = await within(limitMs, signal, (limited) => this.#renew(limited)).catch(
        (error: unknown) => {
          if (signal.aborted) return undefined;
          if (first && !hasStatus(error, 429, 500, 503, 504)) throw explained(error, lease);
          this.#say('warn', `cannot reach ${lease}: ${problemOf(error)}`);
          return undefined;
        },
      );
      if (holder && holder !== this.#identity) this.#say('info', `standing by: ${holder} holds ${lease}`);

      if (this.#termLeftMs() > 0) {
        if (holder) this.#say('info', `leading, by ${lease}`);
        stopWork ??= this.#options.lead(() => this.#termLeftMs() > 0);
      } else if (stopWork) {
        this.#options.log.warn(`no longer leading: ${lease} was not renewed`);
        this.#renewedAt = undefined;
        await stopWork();
        stopWork = undefined;
      }
      await sleep(Math.max(capped(everyMs), 0), signal);
    }
    if (stopWork) await this.#renewWhile(stopWork);
    // It tries twice, because a renewal that the signal aborted may still reach the server in between.
    const limit = AbortSignal.timeout(RELEASE_MS);
    this.#renewedAt = undefined;
    const releasing = this.#release(limit).catch(() => this.#release(limit));
    await unlessAborted(releasing, limit).catch(() => {});
  }

  /** The steady clock stands still while the machine sleeps, and the wall clock can be set back, so both count. */
  #termLeftMs(): number {
    if (!this.#renewedAt) return 0;
    const now = instant();
    const elapsedMs = Math.max(now.steady - this.#renewedAt.steady, now.wall - this.#renewedAt.wall);
    return this.#timing.renewWithinMs - elapsedMs;
  }

  /** Ends with the signal whatever hangs, be it a credential plugin, a name lookup or a proxy. */
  async #renew(signal: AbortSignal): Promise<string | undefined> {
    const triedAt = instant();
    const holder = await unlessAborted(this.#tryToHold(signal), signal).catch((error: unknown) => {
      throw error === signal.reason ? new OutboardError('no answer or no credentials in time') : error;
    });
    if (holder) this.#renewedAt = holder === this.#identity ? triedAt : undefined;
    return holder;
  }

  /** Passes under way may take longer to end than the Lease lasts. */
  async #renewWhile(stopWork: StopWork): Promise<void> {
    const { renewWithinMs, everyMs } = this.#timing;
    const stopped = new AbortController();
    const renew = async (): Promise<void> => {
      await sleep(everyMs, stopped.signal);
      while (!stopped.signal.aborted) {
        await this.#renew(AbortSignal.timeout(renewWithinMs)).catch(() => {});
        await sleep(everyMs, stopped.signal);
      }
    };
    await Promise.all([renew(), Promise.resolve(stopWork()).finally(() => stopped.abort())]);
  }

  /** Who holds it now; undefined after losing a race. */
  async #tryToHold(signal: AbortSignal): Promise<string | undefined> {
    const lease = await this.#read(signal);
    const { holderIdentity, leaseDurationSeconds = 0, leaseTransitions = 0, acquireTime } = lease?.spec ?? {};
    if (lease && lease.metadata.resourceVersion !== this.#seen.resourceVersion) {
      this.#seen = { resourceVersion: lease.metadata.resourceVersion, at: performance.now() };
    }
    const ours = holderIdentity === this.#identity;
    if (holderIdentity && !ours && performance.now() - this.#seen.at < leaseDurationSeconds * 1000)
      return holderIdentity;

    const now = new Date().toISOString().replace('Z', '000Z');
    const spec = {
      holderIdentity: this.#identity,
      leaseDurationSeconds: this.#timing.durationSeconds,
      acquireTime: ours ? acquireTime : now,
      renewTime: now,
      leaseTransitions: leaseTransitions + (lease && !ours ? 1 : 0),
    };
    try {
      await this.#write(lease, spec, signal);
      return this.#identity;
    } catch (error) {
      if (hasStatus(error, 409)) return undefined;
      throw error;
    }
  }

  async #release(signal: AbortSignal): Promise<void> {
    const lease = await this.#read(signal);
    if (lease?.spec?.holderIdentity === this.#identity)
      await this.#write(lease, { ...lease.spec, holderIdentity: '' }, signal);
  }

  async #read(signal: AbortSignal): Promise<Lease | undefined> {
    try {
      return await this.#options.connection.json(
        { method: 'GET', path: objectPath(leases, this.#place) },
        signal,
      );
    } catch (error) {
      if (hasStatus(error, 404)) return undefined;
      throw error;
    }
  }

  #write(lease: Lease | undefined, spec: Lease['spec'], signal: AbortSignal): Promise<Lease> {
    const body = {
      apiVersion: leases.apiVersion,
      kind: leases.kind,
      metadata: lease?.metadata ?? this.#place,
      spec,
    };
    const path = lease ? objectPath(leases, this.#place) : collectionPath(leases, this.#place.namespace);
    return this.#options.connection.json({ method: lease ? 'PUT' : 'POST', path, body }, signal);
  }

  #say(level: 'info' | 'warn', message: string): void {
    if (message !== this.#said) this.#options.log[level](message);
    this.#said = message;
  }
}
