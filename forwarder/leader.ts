import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { hostname } from 'node:os';
import type { Connection } from '../shared/kube/connection.ts';
import { leases } from '../shared/kube/kinds.ts';
import { SERVICE_ACCOUNT_DIR } from '../shared/kube/kubeconfig.ts';
import { collectionPath, hasStatus, objectPath } from '../shared/kube/request.ts';
import type { Observer } from './ports.ts';
import { problemOf, sleep } from './retry.ts';

type Lease = NonNullable<typeof leases.shape>;

export const ELECTION_TIMING = { durationSeconds: 15, renewWithinMs: 10_000, everyMs: 2000 };

export interface ElectionOptions extends Pick<Observer, 'log'> {
  connection: Connection;
  name: string;
  namespace?: string;
  timing?: typeof ELECTION_TIMING;
  /** Starts the work, and returns what stops it. */
  lead(): () => void | Promise<void>;
}

export function leaseNamespace(): string {
  const file = `${SERVICE_ACCOUNT_DIR}/namespace`;
  return (
    process.env.POD_NAMESPACE || (existsSync(file) && readFileSync(file, 'utf8').trim()) || 'kube-system'
  );
}

/** Leader election by Lease. Expiry is judged by how long we have seen it unchanged, so clocks need not agree. */
export class Election {
  readonly #options: ElectionOptions;
  readonly #timing: typeof ELECTION_TIMING;
  readonly #place: { name: string; namespace: string };
  readonly #identity = `${hostname()}_${randomUUID()}`;
  #seen = { resourceVersion: '', at: 0 };
  #said = '';

  constructor(options: ElectionOptions) {
    this.#options = options;
    this.#timing = options.timing ?? ELECTION_TIMING;
    this.#place = { name: options.name, namespace: options.namespace ?? leaseNamespace() };
  }

  /** Runs until the signal fires, then releases the Lease. Trouble on the first try throws: it is a set-up mistake. */
  async run(signal: AbortSignal): Promise<void> {
    const { renewWithinMs, everyMs } = this.#timing;
    let stopWork: (() => void | Promise<void>) | undefined;
    let renewedAt = 0;
    for (let first = true; !signal.aborted; first = false) {
      const triedAt = Date.now();
      const holder = await this.#tryToHold().catch((error: unknown) => {
        if (first && !hasStatus(error, 429, 500, 503, 504)) throw error;
        this.#say('warn', `cannot reach Lease ${this.#place.name}: ${problemOf(error)}`);
        return undefined;
      });
      if (holder === this.#identity) renewedAt = triedAt;
      const leading =
        holder === this.#identity || (holder === undefined && Date.now() - renewedAt < renewWithinMs);
      const lease = `Lease ${this.#place.namespace}/${this.#place.name}`;
      if (holder)
        this.#say('info', leading ? `leading, by ${lease}` : `standing by: ${holder} holds ${lease}`);
      if (leading) stopWork ??= this.#options.lead();
      else {
        await stopWork?.();
        stopWork = undefined;
      }
      await sleep(everyMs, signal);
    }
    if (!stopWork) return;
    await stopWork();
    await this.#release().catch(() => {});
  }

  /** Who holds it now; undefined after losing a race. */
  async #tryToHold(): Promise<string | undefined> {
    const lease = await this.#read();
    const { holderIdentity, leaseDurationSeconds = 0, leaseTransitions = 0, acquireTime } = lease?.spec ?? {};
    if (lease && lease.metadata.resourceVersion !== this.#seen.resourceVersion) {
      this.#seen = { resourceVersion: lease.metadata.resourceVersion, at: Date.now() };
    }
    const ours = holderIdentity === this.#identity;
    if (holderIdentity && !ours && Date.now() - this.#seen.at < leaseDurationSeconds * 1000)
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
      await this.#write(lease, spec);
      return this.#identity;
    } catch (error) {
      if (hasStatus(error, 409)) return undefined;
      throw error;
    }
  }

  async #release(): Promise<void> {
    const lease = await this.#read();
    if (lease?.spec?.holderIdentity === this.#identity)
      await this.#write(lease, { ...lease.spec, holderIdentity: '' });
  }

  async #read(): Promise<Lease | undefined> {
    try {
      return await this.#options.connection.json(
        { method: 'GET', path: objectPath(leases, this.#place) },
        this.#limit(),
      );
    } catch (error) {
      if (hasStatus(error, 404)) return undefined;
      throw error;
    }
  }

  #write(lease: Lease | undefined, spec: Lease['spec']): Promise<Lease> {
    const body = {
      apiVersion: leases.apiVersion,
      kind: leases.kind,
      metadata: lease?.metadata ?? this.#place,
      spec,
    };
    const path = lease ? objectPath(leases, this.#place) : collectionPath(leases, this.#place.namespace);
    return this.#options.connection.json({ method: lease ? 'PUT' : 'POST', path, body }, this.#limit());
  }

  /** Short enough that a leader which cannot renew finds out before another takes over. */
  #limit(): AbortSignal {
    return AbortSignal.timeout(Math.round(this.#timing.renewWithinMs * 0.4));
  }

  #say(level: 'info' | 'warn', message: string): void {
    if (message !== this.#said) this.#options.log[level](message);
    this.#said = message;
  }
}
