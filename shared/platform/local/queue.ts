import { MAX_DELAY_MS, type Outgoing, type Queue } from '../../workqueue/queue.ts';

const MAX_DEAD_LETTERS = 1000;

/** A function's queue in `outboard run`. */
export class MemoryQueue implements Queue {
  readonly putBackMs = 25;
  readonly deadLetters: { body: string; reason: string }[] = [];
  readonly #ready: string[] = [];
  /** With the time at which each is due. */
  readonly #delayed = new Map<NodeJS.Timeout, number>();
  readonly #onReady: () => void;
  #closed = false;

  constructor(onReady: () => void = () => {}) {
    this.#onReady = onReady;
  }

  async send(messages: readonly Outgoing[]): Promise<void> {
    for (const { body, delayMs = 0 } of messages) {
      if (delayMs > MAX_DELAY_MS) throw new RangeError('a message can be delayed 900 s at most');
      if (this.#closed) return;
      if (delayMs <= 0) {
        this.#deliver(body);
        continue;
      }
      const timer = setTimeout(() => {
        this.#delayed.delete(timer);
        this.#deliver(body);
      }, Math.ceil(delayMs));
      this.#delayed.set(timer, Date.now() + delayMs);
    }
  }

  async setAside(body: string, reason: string): Promise<void> {
    if (this.deadLetters.push({ body, reason }) > MAX_DEAD_LETTERS) this.deadLetters.shift();
  }

  take(most: number): string[] {
    return this.#ready.splice(0, most);
  }

  /** Whether a message is ready, or will be within this time. */
  hasWork(withinMs = 0): boolean {
    return this.#ready.length > 0 || [...this.#delayed.values()].some((due) => due <= Date.now() + withinMs);
  }

  close(): void {
    this.#closed = true;
    this.#ready.length = 0;
    for (const timer of this.#delayed.keys()) clearTimeout(timer);
    this.#delayed.clear();
  }

  #deliver(body: string): void {
    this.#ready.push(body);
    this.#onReady();
  }
}
