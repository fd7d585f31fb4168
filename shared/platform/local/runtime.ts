import { setTimeout as sleep } from 'node:timers/promises';
import { SCHEMA_VERSION } from '../../../events/names.ts';
import { matches, type Pattern } from '../../../events/pattern.ts';
import type { SweepEvent } from '../../../events/schema.ts';
import { sweepIntervalMs } from '../../config/lookup.ts';
import { createHandler } from '../../dispatch/handler.ts';
import type { Platform } from '../../dispatch/platform.ts';
import { patternOf } from '../../dispatch/watches.ts';
import { MemoryTable } from '../../effects/memory-table.ts';
import type { Declaration } from '../../operator/declaration.ts';
import type { Key } from '../../operator/key.ts';
import type { Operator } from '../../operator/operator.ts';
import { countTrouble } from '../../overview/metric.ts';
import { MINUTE, SECOND } from '../../util/duration.ts';
import { keyMessage } from '../../workqueue/message.ts';
import { Poller } from './poller.ts';

export type LocalPlatform = Omit<Platform, 'queue' | 'table'> & { table?: MemoryTable };

interface LocalFunction {
  declaration: Declaration;
  pattern: Pattern;
  poller: Poller;
}

/** The bus, rules, queues, schedules and table of a deployment, in one process. */
export class LocalRuntime {
  readonly table: MemoryTable;
  readonly functions: readonly LocalFunction[];
  readonly #platform: LocalPlatform;
  readonly #timers: NodeJS.Timeout[] = [];

  constructor(operators: readonly Operator[], platform: LocalPlatform) {
    const table = platform.table ?? new MemoryTable();
    this.table = table;
    this.#platform = platform;
    this.functions = operators.map((operator) => ({
      declaration: operator.declaration,
      pattern: patternOf(operator.declaration),
      poller: new Poller(operator.declaration, (queue) =>
        createHandler(operator, { ...platform, queue, table }),
      ),
    }));
  }

  /** Routes an event by the deployed rules' patterns. Returns the names of the functions that it reached. */
  async put(event: unknown): Promise<string[]> {
    const reached = this.functions.filter(({ pattern }) => matches(pattern, event));
    for (const each of reached) await send(each, event);
    return reached.map(({ declaration }) => declaration.name);
  }

  /** Fires a scheduled rule now, in every function that has it. */
  async sweep(name: string): Promise<void> {
    for (const each of this.functions) {
      if (each.declaration.sweeps.some((sweep) => sweep.name === name)) await send(each, sweepEvent(name));
    }
  }

  async wake(functionName: string, key: Key, cause = 'request'): Promise<void> {
    const found = this.functions.find(({ declaration }) => declaration.name === functionName);
    if (found) await send(found, keyMessage(key, cause));
  }

  startSchedules(): void {
    const { config, now, metrics } = this.#platform;
    for (const each of this.functions) {
      for (const sweep of each.declaration.sweeps) {
        // Beyond 2^31 ms a Node timer fires at once.
        const everyMs = Math.min(sweepIntervalMs(config, sweep), 2 ** 31 - 1);
        this.#timers.push(setInterval(() => void send(each, sweepEvent(sweep.name, everyMs)), everyMs));
      }
    }
    this.#timers.push(setInterval(() => void countTrouble(this.table, config, metrics, now()), 5 * SECOND));
    this.#timers.push(setInterval(() => this.table.removeExpired(now()), 10 * MINUTE));
  }

  /** Resolves once no pass is running, ready, or due within this time. */
  async idle(withinMs = 250): Promise<void> {
    while (!this.functions.every(({ poller }) => poller.isIdle(withinMs))) await sleep(10);
  }

  /** Drops what is queued, and waits for the passes under way. */
  async stop(): Promise<void> {
    this.#timers.forEach(clearInterval);
    await Promise.all(this.functions.map(({ poller }) => poller.stop()));
  }
}

const sweepEvent = (sweep: string, overMs?: number): SweepEvent => ({
  schemaVersion: SCHEMA_VERSION,
  sweep,
  overMs,
});

const send = ({ poller }: LocalFunction, message: unknown): Promise<void> =>
  poller.queue.send([{ body: JSON.stringify(message) }]);
