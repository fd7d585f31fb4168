import { MemoryTable } from '../../../shared/effects/memory-table.ts';
import { remember } from '../../../shared/util/collections.ts';

// Stand-ins for SQS, Lambda and DynamoDB on a virtual clock. They take time, and count what is billed or limited.

/** Assumed, since no emulator shows them. */
export const LATENCY_MS = { table: 5, send: 15, receive: 20, acknowledge: 10, coldStart: 500 };
const BATCH_SIZE = 10;
const SENDS_AT_ONCE = 16;

/** Totals by name, and the most of each in any one second. */
export class Meter {
  totals = new Map();
  peaks = new Map();
  #clock;
  #seconds = new Map();

  constructor(clock) {
    this.#clock = clock;
  }

  add(name, amount = 1) {
    const second = Math.floor(this.#clock.now / 1000);
    const last = this.#seconds.get(name);
    const sum = (last?.second === second ? last.sum : 0) + amount;
    this.#seconds.set(name, { second, sum });
    this.totals.set(name, this.total(name) + amount);
    this.notePeak(name, sum);
  }

  notePeak(name, value) {
    this.peaks.set(name, Math.max(this.peak(name), value));
  }

  total = (name) => this.totals.get(name) ?? 0;
  peak = (name) => this.peaks.get(name) ?? 0;

  reset() {
    for (const each of [this.totals, this.peaks, this.#seconds]) each.clear();
  }
}

export class SimulatedTable extends MemoryTable {
  #clock;
  #meter;

  constructor(clock, meter) {
    super();
    this.#clock = clock;
    this.#meter = meter;
  }

  async get(id) {
    await this.#clock.sleep(LATENCY_MS.table);
    const item = await super.get(id);
    this.#charge('read', id.partition, [id, item], 4096);
    return item;
  }

  /** A write is billed by the size of the whole item, also when its condition fails. */
  async update(id, fields, expectation) {
    await this.#clock.sleep(LATENCY_MS.table);
    const updated = await super.update(id, fields, expectation);
    this.#charge('write', id.partition, [id, await super.get(id)], 1024);
    return updated;
  }

  async list(partition, range) {
    const items = await super.list(partition, range);
    await this.#clock.sleep(LATENCY_MS.table + items.size / 10);
    this.#charge('read', partition, [...items], 4096);
    return items;
  }

  #charge(kind, partition, content, unitBytes) {
    const units = Math.ceil(JSON.stringify(content).length / unitBytes);
    this.#meter.add(`${kind} units`, units);
    this.#meter.add(`${kind} units in ${partition}`, units);
  }
}

/** A function with its queue and mapping. The queue is first in, first out, and has no fairness of its own. */
export class SimulatedFunction {
  putBackMs = 1000;
  running = 0;
  /** `{ body, readyAt }` */
  #ready = [];
  #idle = [];
  #generation = 0;
  #options;

  /** `start` makes the handler of a new instance. */
  constructor(options) {
    this.#options = options;
  }

  async send(messages) {
    const { clock, meter } = this.#options;
    const calls = Math.ceil(messages.length / BATCH_SIZE);
    meter.add('queue requests', calls);
    meter.notePeak('messages in one send', messages.length);
    await clock.sleep(Math.ceil(calls / SENDS_AT_ONCE) * LATENCY_MS.send);
    for (const { body, delayMs } of messages) this.deliver(body, delayMs);
  }

  async setAside(body, reason) {
    throw new Error(`a message was set aside: ${reason}: ${body}`);
  }

  deliver(body, delayMs = 0) {
    if (delayMs > 900_000) throw new RangeError('SQS refuses this delay');
    const { clock, meter } = this.#options;
    const generation = this.#generation;
    meter.add('messages');
    clock.after(Math.ceil(delayMs / 1000) * 1000, () => {
      if (generation !== this.#generation) return;
      this.#ready.push({ body, readyAt: clock.now });
      if (this.#ready.length === 1) clock.after(0, () => this.#poll());
    });
  }

  /** Loses every message. */
  purge() {
    this.#generation++;
    this.#ready = [];
  }

  #poll() {
    while (this.#ready.length > 0 && this.running < this.#options.concurrency) {
      this.running++;
      void this.#invoke(this.#ready.splice(0, BATCH_SIZE)).then(() => (this.running--, this.#poll()));
    }
  }

  async #invoke(batch) {
    const { clock, meter, start, declaration, onInvoke } = this.#options;
    const { name, memoryMb, timeoutSeconds } = declaration;
    meter.notePeak(`queue wait of ${name}`, clock.now - batch[0].readyAt);
    meter.notePeak(`concurrency of ${name}`, this.running);
    onInvoke?.();
    const warm = this.#idle.pop();
    await clock.sleep(LATENCY_MS.receive + (warm ? 0 : LATENCY_MS.coldStart));
    const handler = warm ?? start(this);
    const startedAt = clock.now;
    const Records = batch.map(({ body }, index) => ({ messageId: String(index), body }));
    const context = { getRemainingTimeInMillis: () => startedAt + timeoutSeconds * 1000 - clock.now };
    const { batchItemFailures } = await handler({ Records }, context);
    if (batchItemFailures.length > 0)
      throw new Error(`${name} failed on ${batchItemFailures.length} messages`);
    if (context.getRemainingTimeInMillis() < 0) throw new Error(`${name} ran past its timeout`);
    meter.add('invocations');
    meter.add(`invocations of ${name}`);
    meter.add('GB-seconds', (((clock.now - startedAt) / 1000) * memoryMb) / 1024);
    meter.add('queue requests', 2);
    await clock.sleep(LATENCY_MS.acknowledge);
    this.#idle.push(handler);
  }
}

/** In dollars: list prices in us-east-1, with no free tier. */
const PRICES = {
  lambda: { invocations: 0.2e-6, 'GB-seconds': 0.0000133334 },
  queue: { 'queue requests': 0.4e-6 },
  table: { 'read units': 0.125e-6, 'write units': 0.625e-6 },
  events: { events: 1e-6 },
  recordings: { recordings: 5e-6 },
};
const MONTH_MS = 730 * 3_600_000;

/** What a month would cost at the rate that the meter saw in this time, by service and in all. */
export function dollarsAMonth(meter, ms) {
  const parts = new Map();
  for (const [service, prices] of Object.entries(PRICES)) {
    for (const [name, price] of Object.entries(prices)) {
      const dollars = (meter.total(name) * price * MONTH_MS) / ms;
      for (const part of [service, 'all']) parts.set(part, remember(parts, part, () => 0) + dollars);
    }
  }
  return Object.fromEntries(parts);
}
