export interface Outgoing {
  body: string;
  /** At most `LONGEST_DELAY_MS`. SQS rounds it up to seconds. */
  delayMs?: number;
}

export const LONGEST_DELAY_MS = 900_000;

/** One function's queue. It may repeat, reorder and delay. */
export interface Queue {
  /** The first delay of a message that found its key busy. It affects latency only. */
  readonly putBackMs: number;
  /** Resolves only once every message has been accepted. */
  send(messages: readonly Outgoing[]): Promise<void>;
  /** Keeps a message that can never be handled, with the reason, in the dead-letter queue. */
  setAside(body: string, reason: string): Promise<void>;
}

export interface ItemId {
  partition: string;
  id: string;
}

export type Item = Record<string, string | number>;

/** The field must hold one of these values; `undefined` stands for absent. */
export interface Expectation {
  field: string;
  oneOf: readonly (string | number | undefined)[];
}

/**
 * Disposable storage. An item with the field `expiresAt` (Unix seconds) may be removed some time after it.
 * The fields `partition` and `id` are reserved.
 */
export interface Table {
  /** Strongly consistent: the queue loses changes on a stale read. */
  get(item: ItemId): Promise<Item | undefined>;
  /** Sets these fields, creating the item if need be. False, and no change, if the expectation fails. */
  update(item: ItemId, fields: Item, expect?: Expectation): Promise<boolean>;
  /** The items of a partition, by id. */
  list(partition: string): Promise<Map<string, Item>>;
}
