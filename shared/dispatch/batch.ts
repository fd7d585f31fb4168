import type { Change, SweepEvent } from '../../events/schema.ts';
import { functionMode, settingsOf } from '../config/lookup.ts';
import { together } from '../util/concurrency.ts';
import { keyMessage } from '../workqueue/message.ts';
import type { BatchContext, ClusterAccess } from './batch-context.ts';
import { sendToDeadLetters, unknownCluster, type Rejection } from './dead-letters.ts';
import { FanOuts } from './fan-out.ts';
import { fanOut, readMessage } from './inbox.ts';
import { workOnKey } from './key-work.ts';
import { recordSweep, roundTripKey, startsRoundTrip } from './round-trip.ts';
import { describeChange, echoOf, routeChange } from './routes.ts';
import { splitSweep } from './sweeps.ts';

/** The messages of one invocation. They are handled side by side. */
export class Batch {
  readonly #context: BatchContext;
  readonly #fanOuts: FanOuts;
  #running = 0;

  constructor(context: BatchContext) {
    this.#context = context;
    this.#fanOuts = new FanOuts(context);
  }

  /** Throws only if the queue or the table does; the message is then delivered again. */
  async handle(body: string): Promise<void> {
    this.#running++;
    try {
      await this.#route(body);
    } finally {
      if (--this.#running === 0) await this.#context.shares.release();
    }
  }

  async #route(body: string): Promise<void> {
    const { operator, platform } = this.#context;
    const incoming = readMessage(body);
    if (incoming.type === 'ignored') return;
    if (incoming.type === 'malformed')
      return this.#reject(body, { cause: 'malformed', reason: incoming.reason });
    if (incoming.type === 'sweep') return this.#sweep(body, incoming.event);

    const settings = settingsOf(platform.config, incoming.cluster);
    if (!settings) return this.#reject(body, unknownCluster(incoming.cluster));
    if (functionMode(settings, operator.declaration) === 'off') return;
    const earlyMs = incoming.type === 'fan-out' ? (incoming.message.at ?? 0) - platform.now() : 0;
    if (incoming.type === 'fan-out' && earlyMs > 0)
      return this.#context.send([{ message: incoming.message, delayMs: earlyMs }]);

    const access = this.#context.access(incoming.cluster, settings);
    switch (incoming.type) {
      case 'key':
        return workOnKey(this.#context, access, incoming.message);
      case 'fan-out':
        return this.#fanOuts.handle(access, incoming.message);
      case 'change':
        return this.#change(access, incoming.cluster, incoming.change);
    }
  }

  #reject(body: string, rejection: Rejection): Promise<void> {
    const { operator, platform } = this.#context;
    return sendToDeadLetters(platform, operator.declaration.name, body, rejection);
  }

  async #sweep(body: string, event: SweepEvent): Promise<void> {
    const { declaration } = this.#context.operator;
    const { config, table, now } = this.#context.platform;
    if (!declaration.sweeps.some(({ name }) => name === event.sweep)) {
      return this.#reject(body, {
        cause: 'malformed',
        reason: `this function has no sweep ${JSON.stringify(event.sweep)}`,
      });
    }
    const clusters = Object.entries(config.clusters)
      .filter(([, settings]) => functionMode(settings, declaration) !== 'off')
      .map(([cluster]) => cluster);
    await this.#context.send(splitSweep(event, { functionName: declaration.name, clusters, now: now() }));
    if (!event.part) await recordSweep(table, declaration.name, event.sweep, now());
  }

  async #change(access: ClusterAccess, cluster: string, change: Change): Promise<void> {
    const context = this.#context;
    if (startsRoundTrip(change))
      return workOnKey(context, access, keyMessage(roundTripKey(cluster), describeChange(change)));
    const { keys, needsList } = routeChange(context.operator.declaration, change);
    const messages = keys.map((key) =>
      keyMessage({ ...key, cluster }, describeChange(change), echoOf(change)),
    );
    const [first, second] = messages;
    await together([
      first && !second
        ? workOnKey(context, access, first)
        : context.send(messages.map((message) => ({ message, delayMs: 0 }))),
      needsList && this.#fanOuts.handle(access, fanOut(cluster, { change })),
    ]);
  }
}
