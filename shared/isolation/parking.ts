import { LRUCache } from 'lru-cache';
import type { ItemId } from '../effects/table.ts';
import { keySchema, type Key } from '../operator/key.ts';
import { SECOND } from '../util/duration.ts';
import { fractionOf } from '../util/hash.ts';
import { parseJson } from '../util/json.ts';
import { keyMessage } from '../workqueue/message.ts';
import { MAX_DELAY_MS, type Queue } from '../workqueue/queue.ts';
import { isOpen, isProbeDue, type Breaker } from './breaker.ts';
import {
  BREAKER_FRESH_MS,
  breakerPartition,
  itemFields,
  type BreakerId,
  type Breakers,
  type Ports,
} from './breakers.ts';

/** The start of the name of a recheck key. No object can have such a name. */
const RECHECK = '%breaker ';
/** How many parked keys are remembered, to take turns as the probe. */
const CANDIDATES = 8;
/** A recheck comes at least this long after the last key was parked, so that it finds that key released. */
const AFTER_PARKING_MS = 2 * BREAKER_FRESH_MS;
/** By this time after its start, most probes have a result. */
const PROBE_RESULT_MS = 6 * SECOND;
/** A key that was asked to probe and has not done so by now no longer uses the endpoint. */
const PROBE_START_MS = 8 * SECOND;
const MAX_REMEMBERED = 5000;

/** The endpoint that a recheck key is for. Undefined for the key of an object. */
export const recheckedBy = ({ name }: Key): string | undefined =>
  name?.startsWith(RECHECK) ? name.slice(RECHECK.length) : undefined;

export type Recheck = { type: 'wake' } | { type: 'wait'; ms: number };

/**
 * A key behind an open breaker is parked: it sets no timer, since thousands of retries would cost money and find
 * nothing. One recheck key per function and endpoint keeps a timer for them all. It has one of them run as the probe,
 * and wakes them when the breaker closes. It lives in the queue, so it survives the loss of the table.
 */
export class Parking {
  readonly #ports: Ports;
  readonly #queue: Queue;
  readonly #breakers: Breakers;
  /** The recheck that this process has posted last, by breaker, with the candidates named since. */
  readonly #posted = new LRUCache<string, { at: number; sent: Promise<void>; named: Set<number> }>({
    maxSize: MAX_REMEMBERED,
    sizeCalculation: () => 1,
  });

  constructor(ports: Ports, queue: Queue, breakers: Breakers) {
    this.#ports = ports;
    this.#queue = queue;
    this.#breakers = breakers;
  }

  /** Makes sure that a recheck will follow. Throws if it cannot, and the key must then keep its own timer. */
  async park(id: BreakerId, candidate?: Key): Promise<void> {
    const { now, table } = this.#ports;
    const name = `${id.cluster}/${id.endpoint}`;
    const earliest = now() + AFTER_PARKING_MS;
    const at = Math.max(this.#nextRecheck(await this.#breakers.recent(id)), earliest + AFTER_PARKING_MS);
    let posted = this.#posted.get(name);
    if (!posted || posted.at < earliest || posted.at > at) {
      posted = { at, sent: this.#post(id, at - now()), named: new Set() };
      this.#posted.set(name, posted);
    }
    await posted.sent.catch((error: unknown) => {
      this.#posted.delete(name);
      throw error;
    });

    if (!candidate) return;
    const text = JSON.stringify(candidate);
    const place = Math.floor(fractionOf(text) * CANDIDATES);
    if (posted.named.has(place)) return;
    posted.named.add(place);
    await table.update(this.#candidatesOf(id), { ...itemFields(now()), [`key${place}`]: text });
  }

  /** For a breaker that has just closed. If this fails, the recheck that is already queued comes a little later. */
  async recheckSoon(id: BreakerId): Promise<void> {
    await this.#post(id, 0).catch(() => {});
  }

  /** The pass of a recheck key. `byKey` is false for the API server, which the runtime probes by itself. */
  async recheck(id: BreakerId, byKey: boolean): Promise<Recheck> {
    const { now, table } = this.#ports;
    const breaker = await this.#breakers.read(id);
    if (!isOpen(breaker)) return { type: 'wake' };
    if (!byKey || !isProbeDue(breaker, now()))
      return { type: 'wait', ms: Math.max(this.#nextRecheck(breaker) - now(), SECOND) };

    const item = (await table.get(this.#candidatesOf(id))) ?? {};
    const fields = Array.from({ length: CANDIDATES }, (_, place) => `key${place}`);
    const candidates = fields.flatMap(
      (field) => keySchema.safeParse(parseJson(String(item[field]))).data ?? [],
    );
    const candidate = candidates[breaker.probes % candidates.length];
    const askedAt = Number(item.askedAt ?? 0);
    const isAsked = askedAt > breaker.probedAt && askedAt >= breaker.since;
    if (isAsked && now() - askedAt < PROBE_START_MS)
      return { type: 'wait', ms: askedAt + PROBE_START_MS - now() };

    const save = (changes: Record<string, string | number>) =>
      table.update(this.#candidatesOf(id), { ...itemFields(now()), ...changes });
    if (isAsked || !candidate) {
      // Every parked key runs once. Those that still use the endpoint probe it, or are parked again.
      await save({ ...Object.fromEntries(fields.map((field) => [field, ''])), askedAt: 0 });
      return { type: 'wake' };
    }
    await save({ askedAt: now() });
    await this.#queue.send([{ body: JSON.stringify(keyMessage(candidate, `probe of ${id.endpoint}`)) }]);
    return { type: 'wait', ms: PROBE_START_MS };
  }

  /** When the probe under way has its result, or else when the next one is due. */
  #nextRecheck({ probedAt, probeAt }: Breaker): number {
    const resultAt = probedAt + PROBE_RESULT_MS;
    return resultAt > this.#ports.now() ? Math.min(resultAt, probeAt) : probeAt;
  }

  #post({ cluster, endpoint }: BreakerId, delayMs: number): Promise<void> {
    const body = JSON.stringify(keyMessage({ cluster, name: RECHECK + endpoint }, 'open circuit breaker'));
    return this.#queue.send([{ body, delayMs: Math.min(delayMs, MAX_DELAY_MS) }]);
  }

  #candidatesOf({ cluster, endpoint }: BreakerId): ItemId {
    return { partition: breakerPartition(cluster), id: `parked/${this.#ports.functionName}/${endpoint}` };
  }
}
