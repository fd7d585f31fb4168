import { LRUCache } from 'lru-cache';

const MAX_ENTRIES = 20_000;

/** Wall time, which goes on while Lambda has the process frozen. A step back counts as time that has passed. */
function elapsedClock() {
  let [last, elapsedMs] = [Date.now(), 1];
  return {
    now(): number {
      const now = Date.now();
      elapsedMs += Math.abs(now - last);
      last = now;
      return elapsedMs;
    },
  };
}

/** Keeps loaded values for a time. Callers share a load that is under way, and a failure is not kept. */
export class TtlCache<T> {
  readonly #entries: LRUCache<string, Promise<T>>;

  constructor(ttlMs: number) {
    // `max` would allocate room for every entry at once.
    const bounds = { maxSize: MAX_ENTRIES, sizeCalculation: () => 1 };
    this.#entries = new LRUCache({
      ...bounds,
      ttl: Math.max(1, Math.ceil(ttlMs)),
      ttlResolution: 0,
      perf: elapsedClock(),
    });
  }

  get(key: string, load: () => Promise<T>): Promise<T> {
    const kept = this.#entries.get(key);
    if (kept) return kept;
    const loading = load();
    this.#entries.set(key, loading);
    loading.catch(() => this.#entries.peek(key) === loading && this.delete(key));
    return loading;
  }

  delete(key: string): void {
    this.#entries.delete(key);
  }
}
