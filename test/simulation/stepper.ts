import { setImmediate as settle } from 'node:timers/promises';
import { MemoryTable } from '../../shared/effects/memory-table.ts';
import { done } from '../../shared/operator/outcome.ts';
import { leaseId, readLease } from '../../shared/workqueue/lease.ts';
import { keyMessage } from '../../shared/workqueue/message.ts';
import { work } from '../../shared/workqueue/work.ts';

export const KEY = { cluster: 'test', name: 'a' };
export const change = (echo) => keyMessage(KEY, 'change', echo);
/** What a call does in a function that has died. */
export const never = () => new Promise(() => {});

/** The queue protocol for one key, stepped by hand. */
export class Stepper {
  now = 1_000_000;
  table = new MemoryTable();
  /** `{ message, due }` */
  queued = [];
  /** `{ at, cause }` for each run of the reconciler. */
  passes = [];
  #tokens = 0;

  queue = {
    putBackMs: 1000,
    send: async (messages) => {
      for (const { body, delayMs } of messages) {
        if (delayMs > 900_000) throw new RangeError('SQS refuses this delay');
        this.queued.push({ message: JSON.parse(body), due: this.now + Math.ceil(delayMs / 1000) * 1000 });
      }
    },
  };

  /** `pass` gives the parts of the pass's result that matter; `update` stands in front of the table's. */
  handle(message, { pass = () => ({}), update = (write) => write(), now = () => this.now } = {}) {
    const table = {
      get: (id) => this.table.get(id),
      update: (id, fields, expectation) =>
        update(() => this.table.update(id, fields, expectation), fields.until === 0 ? 'release' : 'acquire'),
    };
    const token = () => String(++this.#tokens);
    const worker = { functionName: 'test', table, queue: this.queue, now, random: () => 0.5, token };
    return work({ ...worker, deadline: now() + 60_000 }, message, async () => {
      this.passes.push({ at: this.now, cause: message.cause });
      return { outcome: done, echoes: [], changes: [], ...(await Promise.resolve(pass())) };
    });
  }

  /** Starts a pass and leaves it running. Returns what ends it; a test that never calls that lets it die. */
  async begin(message, options) {
    let end;
    const ended = new Promise((resolve) => (end = resolve));
    const handled = this.handle(message, { ...options, pass: () => ended });
    await settle();
    return (result) => (end(result), handled);
  }

  /** Handles a message in a function that may die or hang, and returns when it can go no further. */
  async attempt(message, options) {
    void this.handle(message, options);
    await settle();
  }

  /** The next message due, with the clock moved to its time. */
  next() {
    const { message, due } = this.queued.sort((a, b) => a.due - b.due).shift();
    this.now = Math.max(this.now, due);
    return message;
  }

  /** Delivers what falls due in this time. */
  async advance(ms, options) {
    const end = this.now + ms;
    while (this.queued.some(({ due }) => due <= end)) await this.attempt(this.next(), options);
    this.now = end;
  }

  async lease() {
    return readLease(await this.table.get(leaseId('test', KEY)));
  }

  wipe() {
    this.table.partitions.clear();
  }
}
