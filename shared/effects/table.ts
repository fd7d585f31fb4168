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

/** The ids from `from` to `to`, both included, last first. */
export interface Range {
  from: string;
  to: string;
  limit?: number;
}

/** Ids are ASCII, so this range holds all that start with the prefix. */
export const startingWith = (prefix: string): Range => ({ from: prefix, to: `${prefix}\x7f` });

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
  list(partition: string, range?: Range): Promise<Map<string, Item>>;
  remove(item: ItemId): Promise<void>;
}
