import type { Expectation, Item, ItemId, Table } from './table.ts';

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

  async list(partition: string): Promise<Map<string, Item>> {
    return structuredClone(this.partitions.get(partition) ?? new Map<string, Item>());
  }

  /** What DynamoDB's time to live does. */
  removeExpired(nowMs: number): void {
    for (const items of this.partitions.values()) {
      for (const [id, { expiresAt }] of items) if (Number(expiresAt) * 1000 < nowMs) items.delete(id);
    }
  }
}
