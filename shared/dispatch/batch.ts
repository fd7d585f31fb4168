import { randomUUID } from 'node:crypto';
import type { Change } from '../../events/schema.ts';
import { functionMode, settingsOf } from '../config/lookup.ts';
import type { ClusterSettings } from '../config/schema.ts';
import { createContext } from '../controller/context.ts';
import { passRequest, runWithMiddleware } from '../controller/pass.ts';
import type { World } from '../effects/operation.ts';
import type { KindDeclaration, Resource } from '../operator/declaration.ts';
import { describeKey } from '../operator/key.ts';
import type { Operator } from '../operator/operator.ts';
import { together } from '../util/concurrency.ts';
import { messageOf } from '../util/errors.ts';
import { withFields } from '../util/telemetry.ts';
import type { Lease } from '../workqueue/lease.ts';
import { keyMessage, type KeyMessage } from '../workqueue/message.ts';
import { backoffMs } from '../workqueue/timer.ts';
import { work, type PassResult } from '../workqueue/work.ts';
import { sendToDeadLetters, unknownCluster, type Rejection } from './dead-letters.ts';
import { fanOut, readMessage, type FanOut } from './inbox.ts';
import type { Platform } from './platform.ts';
import { isRoundTripKey, recordSweep, roundTripKey, roundTripPass, startsRoundTrip } from './round-trip.ts';
import { describeChange, echoOf, namespaceToList, routeChange, selectFor } from './routes.ts';

const GO_RESULTS = { done: 'success', wait: 'requeue_after', stalled: 'error', failed: 'error' };

/** Time reserved at the end of each invocation for sending the timer and releasing the lease. */
const WRAP_UP_MS = 2000;
/** After about an hour of failed lists, the resync sweep takes over. */
const MAX_LIST_TRIES = 20;

/** The messages of one invocation. They are handled side by side, and share their lists. */
export class Batch {
  readonly #operator: Operator;
  readonly #platform: Platform;
  readonly #remainingMs: () => number;
  readonly #lists = new Map<string, Promise<Resource[] | undefined>>();

  constructor(operator: Operator, platform: Platform, remainingMs: () => number) {
    this.#operator = operator;
    this.#platform = platform;
    this.#remainingMs = remainingMs;
  }

  /** Throws only if the queue or the table does; the message is then delivered again. */
  async handle(body: string): Promise<void> {
    const incoming = readMessage(body);
    if (incoming.type === 'ignored') return;
    if (incoming.type === 'malformed')
      return this.#reject(body, { cause: 'malformed', reason: incoming.reason });
    if (incoming.type === 'sweep') return this.#sweep(body, incoming.sweep);

    const settings = settingsOf(this.#platform.config, incoming.cluster);
    if (!settings) return this.#reject(body, unknownCluster(incoming.cluster));
    if (functionMode(settings, this.#operator.declaration) === 'off') return;
    switch (incoming.type) {
      case 'key':
        return this.#work(incoming.message, settings);
      case 'fan-out':
        return this.#fanOut(incoming.message, settings);
      case 'change':
        return this.#change(incoming.cluster, incoming.change, settings);
    }
  }

  #reject(body: string, rejection: Rejection): Promise<void> {
    return sendToDeadLetters(this.#platform, this.#operator.declaration.name, body, rejection);
  }

  /** One message per cluster, so that one that hangs holds up no other. */
  async #sweep(body: string, sweep: string): Promise<void> {
    const { declaration } = this.#operator;
    if (!declaration.sweeps.some(({ name }) => name === sweep)) {
      return this.#reject(body, {
        cause: 'malformed',
        reason: `this function has no sweep ${JSON.stringify(sweep)}`,
      });
    }
    const clusters = Object.entries(this.#platform.config.clusters).filter(
      ([, each]) => functionMode(each, declaration) !== 'off',
    );
    await this.#send(clusters.map(([cluster]) => fanOut(cluster, { sweep })));
    await recordSweep(this.#platform.table, declaration.name, sweep, this.#platform.now());
  }

  async #change(cluster: string, change: Change, settings: ClusterSettings): Promise<void> {
    if (startsRoundTrip(change))
      return this.#work(keyMessage(roundTripKey(cluster), describeChange(change)), settings);
    const { keys, needsList } = routeChange(this.#operator.declaration, change);
    const messages = keys.map((key) =>
      keyMessage({ ...key, cluster }, describeChange(change), echoOf(change)),
    );
    const [first, second] = messages;
    await together([
      first && !second ? this.#work(first, settings) : this.#send(messages),
      needsList && this.#fanOut(fanOut(cluster, { change }), settings),
    ]);
  }

  /**
   * It only sends messages. Running a pass for each object could outlast the invocation, which would then start
   * over.
   */
  async #fanOut(message: FanOut, settings: ClusterSettings): Promise<void> {
    const { declaration } = this.#operator;
    const { cluster, fanOut: what } = message;
    const change = 'change' in what ? what.change : undefined;
    const cause = change ? describeChange(change) : 'sweep' in what ? `${what.sweep} sweep` : 'resync';
    if (declaration.keyedBy === 'cluster') return this.#work(keyMessage({ cluster }, cause), settings);

    let objects: Resource[] | undefined;
    try {
      objects = await this.#list(declaration, cluster, settings, namespaceToList(declaration, change));
    } catch (error) {
      const tries = (message.tries ?? 0) + 1;
      const fields = { function: declaration.name, cluster, cause, error: messageOf(error) };
      this.#platform.log.warn('could not list', fields);
      this.#platform.metrics.count('outboard_list_failures_total', { function: declaration.name, cluster });
      // A sweep comes round again by itself; retrying it too would pile up messages for a dead cluster.
      const giveUp = tries >= ('sweep' in what ? 3 : MAX_LIST_TRIES);
      return giveUp ? undefined : this.#send([{ ...message, tries }], backoffMs(tries, Math.random()));
    }
    const woken = selectFor(declaration, what, objects ?? [], { settings, nowMs: this.#platform.now() });
    const echo = change && echoOf(change);
    await this.#send(
      woken.map(({ metadata: { namespace, name } }) => keyMessage({ cluster, namespace, name }, cause, echo)),
    );
  }

  #list(
    { kind }: KindDeclaration,
    cluster: string,
    settings: ClusterSettings,
    namespace?: string,
  ): Promise<Resource[] | undefined> {
    const id = `${cluster}/${namespace ?? ''}`;
    const { kube } = createContext({ cluster, settings, world: this.#world(cluster) });
    const list = this.#lists.get(id) ?? kube.listIfServed(kind, { namespace });
    this.#lists.set(id, list);
    return list;
  }

  async #work(message: KeyMessage, settings: ClusterSettings): Promise<void> {
    const { queue, table, now, metrics } = this.#platform;
    const functionName = this.#operator.declaration.name;
    const deadline = now() + this.#remainingMs();
    const worker = { functionName, queue, table, now, random: Math.random, token: randomUUID, deadline };
    const handled = await work(worker, message, (lease) =>
      isRoundTripKey(message.key)
        ? roundTripPass(this.#platform.connect(message.key.cluster), message)
        : this.#pass(message, settings, lease),
    );
    metrics.count('outboard_messages_total', { function: functionName, handled });
  }

  async #pass({ key, cause }: KeyMessage, settings: ClusterSettings, lease: Lease): Promise<PassResult> {
    const { now, metrics, middleware } = this.#platform;
    const operator = this.#operator;
    const labels = { function: operator.declaration.name };
    const log = withFields(this.#platform.log, { ...labels, cluster: key.cluster, key: describeKey(key) });
    const world = this.#world(key.cluster);
    const timeLimitMs = this.#remainingMs() - WRAP_UP_MS;

    const startedAt = performance.now();
    const result = await runWithMiddleware(
      passRequest({ operator, key, cause, lease, settings, world, timeLimitMs, now, log, metrics }),
      middleware,
    );
    const durationMs = Math.round(performance.now() - startedAt);

    const { outcome, changes, observed } = result;
    const { type, ...why } = outcome;
    const news = changes.length > 0 || ('reason' in why && why.reason !== lease.history[0]?.reason);
    const level = type === 'failed' || (type === 'stalled' && news) ? 'warn' : news ? 'info' : 'debug';
    const explained = 'reason' in why ? { reason: why.reason, detail: why.message } : {};
    log[level]('pass ended', { cause, outcome: type, ...explained, changes, observed, durationMs });
    metrics.count('outboard_passes_total', { ...labels, outcome: type });
    metrics.observe('outboard_pass_duration_seconds', durationMs / 1000, labels);
    if (metrics.scraped) {
      // Dashboards that were made for the Go operators query these two.
      const controller = labels.function;
      metrics.count('controller_runtime_reconcile_total', { controller, result: GO_RESULTS[type] });
      metrics.scraped.distribute('controller_runtime_reconcile_time_seconds', durationMs / 1000, {
        controller,
      });
    }
    if (type === 'failed' && lease.failingSince > 0) {
      metrics.observe('outboard_failing_for_seconds', (now() - lease.failingSince) / 1000, labels);
    }
    return result;
  }

  #world(cluster: string): World {
    const { table, credential } = this.#platform;
    return { connection: this.#platform.connect(cluster), table, credential };
  }

  async #send(messages: readonly (KeyMessage | FanOut)[], delayMs = 0): Promise<void> {
    if (messages.length === 0) return;
    await this.#platform.queue.send(messages.map((message) => ({ body: JSON.stringify(message), delayMs })));
  }
}
