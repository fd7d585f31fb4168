import type * as z from 'zod';
import { parseJson } from '../util/json.ts';
import type { EffectRunner } from './runner.ts';

const MAX_ATTEMPTS = 8;

export interface CacheEntry<T> {
  /** Who shares it. The default is this cluster alone; any other scope must be one that the installer set. */
  scope?: string;
  name: string;
  /** A value that no longer parses counts as absent. */
  schema: z.ZodType<T>;
  lifetimeMs: number;
}

/** The `input` of a write whose system is `cache`, and, without `expect`, the result of a read. */
export interface CacheItem {
  json?: string;
  revision?: number;
  expiresAt?: number;
}

/** Values shared between invocations. Any of them may vanish at any time, and none may hold a secret. */
export class Cache {
  readonly #runner: EffectRunner;
  readonly #cluster: string;
  readonly #now: () => number;

  constructor(runner: EffectRunner, cluster: string, now: () => number) {
    this.#runner = runner;
    this.#cluster = cluster;
    this.#now = now;
  }

  async get<T>(entry: CacheEntry<T>): Promise<T | undefined> {
    return this.#valueOf(entry, await this.#read(entry));
  }

  async set<T>(entry: CacheEntry<T>, value: T): Promise<void> {
    await this.update(entry, () => value);
  }

  /** Read, change and write as one step; `change` may run again if another function wrote in between. */
  async update<T>(entry: CacheEntry<T>, change: (current: T | undefined) => T): Promise<T> {
    for (let attempt = 1; ; attempt++) {
      const item = await this.#read(entry);
      const value = change(this.#valueOf(entry, item));
      const fields = {
        json: JSON.stringify(value),
        revision: (item.revision ?? 0) + 1,
        expiresAt: Math.ceil((this.#now() + entry.lifetimeMs) / 1000),
      };
      // Under heavy contention the last writer wins: a cache must not fail a pass.
      const expect = attempt < MAX_ATTEMPTS ? { field: 'revision', oneOf: [item.revision] } : undefined;
      const id = this.#idOf(entry);
      const written = await this.#runner.call({
        system: 'cache',
        target: `${id.partition}/${id.id}`,
        input: fields satisfies CacheItem,
        writes: true,
        words: `remember ${entry.name}`,
        run: ({ table }) => table.update(id, fields, expect),
        assume: () => true,
      });
      if (written) return value;
    }
  }

  #idOf({ scope, name }: CacheEntry<unknown>) {
    return { partition: scope ? `cache/shared/${scope}` : `cache/cluster/${this.#cluster}`, id: name };
  }

  #read(entry: CacheEntry<unknown>): Promise<CacheItem> {
    const id = this.#idOf(entry);
    return this.#runner.call<CacheItem>({
      system: 'cache',
      target: `${id.partition}/${id.id}`,
      writes: false,
      words: `recall ${entry.name}`,
      run: async ({ table }) => (await table.get(id)) ?? {},
    });
  }

  #valueOf<T>(entry: CacheEntry<T>, { json, expiresAt = 0 }: CacheItem): T | undefined {
    // The table removes expired items days late.
    if (json === undefined || expiresAt * 1000 <= this.#now()) return undefined;
    return entry.schema.safeParse(parseJson(json)).data;
  }
}
