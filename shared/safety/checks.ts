import { modeOf } from '../config/lookup.ts';
import type { ClusterSettings } from '../config/schema.ts';
import type { Table } from '../effects/table.ts';
import type { Connection, Endpoint } from '../kube/connection.ts';
import { together } from '../util/concurrency.ts';
import { TtlCache } from '../util/ttl-cache.ts';
import { claim, driverHold, readRecord, RUN_FLAGS, type Driver, type DriverRecord } from './driver.ts';
import { FRESH_MS, type Hold } from './hold.ts';
import { covers, describePause, DISRUPTION, type Pause, type PauseStore } from './pauses.ts';
import { pinHold, type Pins } from './pin.ts';
import { upstreamHold } from './upstream.ts';

export interface CheckOptions {
  driver(cluster: string): Driver | Promise<Driver>;
  pins: Pins;
  /** Those of a deployment. Pauses in the cluster's record always count. */
  pauses?: Pick<PauseStore, 'list' | 'flags'>;
  freshMs?: number;
}

export interface Question {
  cluster: string;
  family: string;
  settings: ClusterSettings;
  connection: Connection;
  table?: Table;
  now(): number;
}

export interface Verdict {
  hold?: Hold;
  disruptionPaused?: boolean;
}

interface Seen {
  holds: TtlCache<Hold | undefined>;
  records: TtlCache<DriverRecord>;
}

/** May this operator work on this cluster now? Costs three reads every few seconds, however many passes ask. */
export class Checks {
  readonly #options: CheckOptions;
  readonly #freshMs: number;
  readonly #pauses: TtlCache<Pause[]>;
  /** Results are kept per endpoint, because a kubeconfig that has been read again may lead to another cluster. */
  readonly #seen = new WeakMap<Endpoint, Seen>();

  constructor(options: CheckOptions) {
    this.#options = options;
    this.#freshMs = options.freshMs ?? FRESH_MS;
    this.#pauses = new TtlCache(this.#freshMs);
  }

  /** Throws if it cannot tell. The pass must not run then. */
  async verdict(question: Question): Promise<Verdict> {
    const { cluster } = question;
    const store = this.#options.pauses;
    const pauses = store ? await this.#pauses.get('', () => store.list()) : [];
    const paused = pauseHold(pauses, question, store?.flags ?? '');
    if (paused) return { hold: paused };

    const { hold, record } = await this.#askCluster(question);
    const disruptionPaused = [...pauses, ...record.pauses].some((each) => covers(each, cluster, DISRUPTION));
    return { hold: hold ?? (await this.#driverHold(question, record)), disruptionPaused };
  }

  async #askCluster(question: Question): Promise<{ hold?: Hold; record: DriverRecord }> {
    const { cluster, family, settings, connection } = question;
    const { holds, records } = await this.#seenThrough(connection);
    const [wrong, record, upstream] = await together([
      holds.get(cluster, () => pinHold(connection, { ...settings, cluster }, this.#options.pins)),
      records.get(cluster, () => readRecord(connection)),
      writes(question) ? holds.get(`${cluster}/${family}`, () => upstreamHold(question)) : undefined,
    ]);
    return { hold: wrong ?? pauseHold(record.pauses, question, RUN_FLAGS) ?? upstream, record };
  }

  /** Comes last, since a claim is a write, and must not land in the wrong cluster. */
  async #driverHold(question: Question, record: DriverRecord): Promise<Hold | undefined> {
    if (!writes(question)) return undefined;
    const { cluster, connection } = question;
    const us = await this.#options.driver(cluster);
    if (record.driver !== undefined) return driverHold(record, us);
    const { records } = await this.#seenThrough(connection);
    return driverHold(await records.get(`${cluster}/claim`, () => claim(connection, us)), us);
  }

  async #seenThrough(connection: Connection): Promise<Seen> {
    const endpoint = await connection.endpoint();
    const seen = this.#seen.get(endpoint) ?? {
      holds: new TtlCache(this.#freshMs),
      records: new TtlCache(this.#freshMs),
    };
    this.#seen.set(endpoint, seen);
    return seen;
  }
}

/** An observer changes nothing, so it may run beside any driver. */
const writes = ({ settings, family }: Question): boolean => modeOf(settings, family) === 'active';

function pauseHold(pauses: readonly Pause[], { cluster, family }: Question, flags: string): Hold | undefined {
  const pause = pauses.find((each) => covers(each, cluster, family));
  return pause && { reason: 'Paused', message: describePause(pause, flags) };
}
