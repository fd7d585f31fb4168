import { randomUUID } from 'node:crypto';
import type { Context } from 'aws-lambda';
import type { Handler } from '../../dispatch/chain.ts';
import type { Declaration } from '../../operator/declaration.ts';
import { MemoryQueue } from './queue.ts';

const BATCH_SIZE = 10;
/** Messages being worked on at once. More would only queue up inside the API server. */
const MAX_BUSY = 32;
/**
 * A batch that takes this much longer than those before it is waiting on something. It then stops counting against
 * `MAX_BUSY`, so that it does not block others. Measuring from its own start would send ever more work to an
 * overloaded API server.
 */
const SLOW_MS = 2000;
const MAX_BATCHES = 200;
const REDELIVERY_MS = 1000;

/** What Lambda's SQS mapping does, for one function in `outboard run`. */
export class Poller {
  readonly queue = new MemoryQueue(() => this.#schedule());
  readonly #declaration: Declaration;
  readonly #handler: Handler;
  readonly #running = new Set<Promise<void>>();
  /** The timers of the batches that count, oldest first. */
  readonly #slow = new Set<NodeJS.Timeout>();
  #busy = 0;
  #scheduled = false;

  constructor(declaration: Declaration, handlerFor: (queue: MemoryQueue) => Handler) {
    this.#declaration = declaration;
    this.#handler = handlerFor(this.queue);
  }

  /** Nothing is running, ready, or due within this time. */
  isIdle(withinMs = 0): boolean {
    return this.#running.size === 0 && !this.queue.hasWork(withinMs);
  }

  async stop(): Promise<void> {
    this.queue.close();
    await Promise.all(this.#running);
  }

  #schedule(): void {
    if (this.#scheduled) return;
    this.#scheduled = true;
    setImmediate(() => {
      this.#scheduled = false;
      while (this.#busy < MAX_BUSY && this.#running.size < MAX_BATCHES) {
        const bodies = this.queue.take(BATCH_SIZE);
        if (bodies.length === 0) return;
        const invocation = this.#invoke(bodies).finally(() => {
          this.#running.delete(invocation);
          this.#schedule();
        });
        this.#running.add(invocation);
      }
    });
  }

  async #invoke(bodies: string[]): Promise<void> {
    let counted = bodies.length;
    this.#busy += counted;
    const stopCounting = (): void => {
      this.#busy -= counted;
      counted = 0;
      this.#slow.delete(slow);
      this.#schedule();
    };
    const slow = setTimeout(stopCounting, SLOW_MS);
    this.#slow.add(slow);

    const records = bodies.map((body) => ({ messageId: randomUUID(), body }));
    const deadline = Date.now() + this.#declaration.timeoutSeconds * 1000;
    const context = {
      functionName: this.#declaration.name,
      awsRequestId: randomUUID(),
      getRemainingTimeInMillis: () => deadline - Date.now(),
    };
    // The handler reads no other field of either.
    const { batchItemFailures } = await this.#handler({ Records: records }, context as Context);
    clearTimeout(slow);
    const timers = [...this.#slow];
    for (const later of timers.slice(timers.indexOf(slow) + 1)) later.refresh();
    stopCounting();

    const failed = records.filter(({ messageId }) =>
      batchItemFailures.some((each) => each.itemIdentifier === messageId),
    );
    await this.queue.send(failed.map(({ body }) => ({ body, delayMs: REDELIVERY_MS })));
  }
}
