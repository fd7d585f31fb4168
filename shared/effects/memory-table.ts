import { compareText } from '../util/collections.ts';
import type { Expectation, Item, ItemId, Range, Table } from './table.ts';

/** The table of `outboard run`. */
export class MemoryTable implements Table {
  readonly partitions = new Map<string, Map<string, Item>>();

  async get({ partition, id }: ItemId): Promise<Item | undefined> {
    const item = this.partitions.get(partition)?.get(id);
    return item && { ...item };
  }

  async update({ partition, id }: ItemId, fields: Item, expect?: Expectation): Promise<boolean> {
    const items = this.partitions.get(partition) ?? new Map<string, Item>();
    const item = items.get(id);
    if (expect && !expect.oneOf.includes(item?.[expect.field])) return false;
    this.partitions.set(partition, items.set(id, { ...item, ...fields }));
    return true;
  }

  async list(partition: string, range?: Range): Promise<Map<string, Item>> {
    const items = this.partitions.get(partition) ?? new Map<string, Item>();
    if (!range) return structuredClone(items);
    const found = [...items].filter(([id]) => id >= range.from && id <= range.to);
    return structuredClone(new Map(found.sort(([a], [b]) => compareText(b, a)).slice(0, range.limit)));
  }

  async remove({ partition, id }: ItemId): Promise<void> {
    this.partitions.get(partition)?.delete(id);
  }

  /** What DynamoDB's time to live does. */
  removeExpired(nowMs: number): void {
    for (const items of this.partitions.values()) {
      for (const [id, { expiresAt }] of items) if (Number(expiresAt) * 1000 < nowMs) items.delete(id);
    }
  }
}
