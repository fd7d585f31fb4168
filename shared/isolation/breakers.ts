import type { ItemId, Table } from '../effects/table.ts';
import { HOUR, SECOND } from '../util/duration.ts';
import type { Log, Metrics } from '../util/telemetry.ts';
import { TtlCache } from '../util/ttl-cache.ts';
import { breakerSchema, isOpen, type Breaker } from './breaker.ts';

/** How long a process goes on using a breaker that it has read. */
export const BREAKER_FRESH_MS = 500;
const ITEM_VERSION = 1;
const ITEM_LIFETIME_MS = 24 * HOUR;
const MAX_ATTEMPTS = 4;

export interface BreakerId {
  cluster: string;
  endpoint: string;
}

/** What the isolation of one function works with. */
export interface Ports {
  functionName: string;
  table: Table;
  now(): number;
  log: Log;
  metrics: Metrics;
}

export const itemFields = (now: number) => ({
  version: ITEM_VERSION,
  expiresAt: Math.ceil((now + ITEM_LIFETIME_MS) / SECOND),
});

/** Each cluster has its own, also for a server that all use: no cluster can open another's breaker. */
export const breakerPartition = (cluster: string): string => `breakers/${cluster}`;

const itemOf = ({ cluster, endpoint }: BreakerId): ItemId => ({
  partition: breakerPartition(cluster),
  id: `state/${endpoint}`,
});

const nameOf = ({ cluster, endpoint }: BreakerId): string => `${cluster}/${endpoint}`;

const CLOSED = breakerSchema.parse({});

/** The circuit breakers, which all functions share through the table. A fault of the table never stops a call. */
export class Breakers {
  readonly #ports: Ports;
  readonly #cache = new TtlCache<Breaker>(BREAKER_FRESH_MS);

  constructor(ports: Ports) {
    this.#ports = ports;
  }

  /** As it was a moment ago. */
  recent(id: BreakerId): Promise<Breaker> {
    return this.#cache.get(nameOf(id), () => this.read(id)).catch(() => CLOSED);
  }

  /** As it is now. Throws if the table does. */
  async read(id: BreakerId): Promise<Breaker> {
    return breakerSchema.parse((await this.#ports.table.get(itemOf(id))) ?? {});
  }

  /** Throws if the table does. */
  async isAnyOpen(cluster: string): Promise<boolean> {
    const items = await this.#ports.table.list(breakerPartition(cluster));
    return [...items.values()].some((item) => isOpen(breakerSchema.parse(item)));
  }

  /** Reads, changes and writes as one step. Returns both states if this call was the one that changed it. */
  async change(
    id: BreakerId,
    change: (current: Breaker) => Breaker,
  ): Promise<{ before: Breaker; after: Breaker } | undefined> {
    const { table, now } = this.#ports;
    try {
      for (let attempt = 1; attempt <= MAX_ATTEMPTS; attempt++) {
        const before = await this.read(id);
        const after = change(before);
        if (after === before) return undefined;
        const fields = { ...after, ...itemFields(now()), revision: (before.revision ?? 0) + 1 };
        if (!(await table.update(itemOf(id), fields, { field: 'revision', oneOf: [before.revision] })))
          continue;
        this.#report(id, before, after);
        return { before, after };
      }
      return undefined;
    } catch {
      return undefined;
    } finally {
      this.#cache.delete(nameOf(id));
    }
  }

  #report(id: BreakerId, before: Breaker, after: Breaker): void {
    const { functionName, log, metrics } = this.#ports;
    if (isOpen(before) === isOpen(after)) return;
    const fields = { function: functionName, ...id };
    if (!isOpen(after)) return log.info('circuit breaker closed', fields);
    log.warn('circuit breaker opened', { ...fields, cause: after.cause });
    metrics.count('outboard_breakers_opened_total', { function: functionName, cluster: id.cluster });
  }
}
