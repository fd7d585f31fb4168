import { randomUUID } from 'node:crypto';
import type { Context } from 'aws-lambda';
import type { Handler } from '../../dispatch/chain.ts';
import type { Declaration } from '../../operator/declaration.ts';
import { MemoryQueue } from './queue.ts';

const BATCH_SIZE = 10;
/** Messages being worked on at once. More would only queue up inside the API server. */
const MAX_BUSY = 32;
/** Beyond that, a group with nothing under way may still start a batch, so that it need not wait for a busy one. */
const MAX_BUSY_FOR_NEW_GROUP = 2 * MAX_BUSY;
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
  /** The batches that count against `MAX_BUSY`, oldest first. */
  readonly #counted = new Set<{ group: string; slow: NodeJS.Timeout }>();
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
      const mayStart = (group: string): boolean =>
        this.#busy < MAX_BUSY || ![...this.#counted].some((batch) => batch.group === group);
      while (this.#busy < MAX_BUSY_FOR_NEW_GROUP && this.#running.size < MAX_BATCHES) {
        const turn = this.queue.takeTurn(BATCH_SIZE, mayStart);
        if (!turn) return;
        const invocation = this.#invoke(turn.group, turn.bodies).finally(() => {
          this.#running.delete(invocation);
          this.#schedule();
        });
        this.#running.add(invocation);
      }
    });
  }

  async #invoke(group: string, bodies: string[]): Promise<void> {
    const stopCounting = (): void => {
      if (this.#counted.delete(batch)) this.#busy -= bodies.length;
      this.#schedule();
    };
    const batch = { group, slow: setTimeout(stopCounting, SLOW_MS) };
    this.#counted.add(batch);
    this.#busy += bodies.length;

    const records = bodies.map((body) => ({ messageId: randomUUID(), body }));
    const deadline = Date.now() + this.#declaration.timeoutSeconds * 1000;
    const context = {
      functionName: this.#declaration.name,
      awsRequestId: randomUUID(),
      getRemainingTimeInMillis: () => deadline - Date.now(),
    };
    // The handler reads no other field of either.
    const { batchItemFailures } = await this.#handler({ Records: records }, context as Context);
    clearTimeout(batch.slow);
    // Only a batch that ended in time shows that those after it are moving. One that timed out shows nothing.
    if (this.#counted.has(batch)) {
      const counted = [...this.#counted];
      for (const later of counted.slice(counted.indexOf(batch) + 1)) later.slow.refresh();
    }
    stopCounting();

    const failed = records.filter(({ messageId }) =>
      batchItemFailures.some((each) => each.itemIdentifier === messageId),
    );
    await this.queue.send(failed.map(({ body }) => ({ body, delayMs: REDELIVERY_MS })));
  }
}
