import { createContext } from '../controller/context.ts';
import type { Interceptor } from '../effects/operation.ts';
import { deferralAfter, supervise, type Supervised } from '../isolation/supervise.ts';
import { Supervisor } from '../isolation/supervisor.ts';
import { concerns, listSelectorsOf } from '../operator/controller.ts';
import { RESYNC, type KindDeclaration, type Resource } from '../operator/declaration.ts';
import { describeKey, type Key } from '../operator/key.ts';
import { saveCount } from '../overview/summaries.ts';
import { troubledKeys } from '../overview/trouble.ts';
import { remember } from '../util/collections.ts';
import { together } from '../util/concurrency.ts';
import { messageOf } from '../util/errors.ts';
import { leasePartition } from '../workqueue/lease.ts';
import { keyMessage } from '../workqueue/message.ts';
import { backoffMs } from '../workqueue/timer.ts';
import type { BatchContext, ClusterAccess } from './batch-context.ts';
import type { FanOut } from './inbox.ts';
import { workOnKey } from './key-work.ts';
import { isBehindBreaker, keysToWake, withFewParked } from './recovery.ts';
import { describeChange, echoOf, namespaceToList, selectFor } from './routes.ts';
import { paceKeys } from './sweeps.ts';

/** After about an hour of failed lists, the resync sweep takes over. */
const MAX_LIST_TRIES = 20;
/** A sweep comes round again by itself; retrying it for long would pile up messages for a sick cluster. */
const MAX_SWEEP_TRIES = 3;

type Listed = { objects: Resource[]; error?: undefined } | { error: string };

function causeOf(what: FanOut['fanOut']): string {
  if ('change' in what) return describeChange(what.change);
  if ('sweep' in what) return `${what.sweep} sweep`;
  return what.recovered ? `recheck of ${what.recovered}` : 'resync';
}

/**
 * The messages of one invocation that stand for many keys. They share their lists, and only send messages: running
 * a pass for each object could outlast the invocation, which would then start over.
 */
export class FanOuts {
  readonly #batch: BatchContext;
  readonly #lists = new Map<string, Promise<Supervised<Listed>>>();

  constructor(batch: BatchContext) {
    this.#batch = batch;
  }

  async handle(access: ClusterAccess, message: FanOut): Promise<void> {
    const batch = this.#batch;
    const { declaration } = batch.operator;
    const { cluster, fanOut: what } = message;
    if (declaration.keyedBy === 'cluster')
      return workOnKey(batch, access, keyMessage({ cluster }, causeOf(what)));

    const change = 'change' in what ? what.change : undefined;
    const subject = { cluster, namespace: change?.namespace, name: change?.name };
    if (!message.deferrals) batch.shares.note(subject);
    const delayMs = await batch.shares.admit(subject, message);
    if (delayMs !== undefined) return this.#defer(message, delayMs, message.waitsFor);

    const { result, cut } = await this.#list(declaration, access, namespaceToList(declaration, change));
    if (cut?.type === 'no slot')
      return this.#defer(message, batch.shares.delayMs(message.deferrals ?? 0), cut.waitsFor);
    if (cut) {
      // The message is dropped, since every object is woken when the cluster is back.
      this.#countFailure(cluster);
      return batch.shares.isolation.parking.park(access.breaker.id);
    }
    if (result.error !== undefined) return this.#retry(message, result.error);
    return this.#wake(declaration, access, message, result.objects);
  }

  async #wake(
    declaration: KindDeclaration,
    { settings }: ClusterAccess,
    { cluster, fanOut: what, overMs }: FanOut,
    objects: readonly Resource[],
  ): Promise<void> {
    const { platform, shares } = this.#batch;
    const isResync = 'sweep' in what && what.sweep === RESYNC.name;
    const candidates =
      overMs && objects.some(isBehindBreaker) && (await shares.isolation.breakers.isAnyOpen(cluster))
        ? withFewParked(objects, isResync ? Math.floor(platform.now() / overMs) : undefined)
        : objects;
    const listed = selectFor(declaration, what, candidates, { settings, nowMs: platform.now() }).map(
      ({ metadata: { namespace, name } }) => ({ cluster, namespace, name }),
    );
    const endpoint = 'resync' in what ? what.recovered : undefined;
    const leases = endpoint && (await platform.table.list(leasePartition(cluster)));
    const keys = leases
      ? keysToWake({ functionName: declaration.name, cluster, endpoint, listed, leases })
      : listed;

    const [cause, echo] = [causeOf(what), 'change' in what ? echoOf(what.change) : undefined];
    const isWhole = isResync || ('resync' in what && !endpoint);
    const vanished = isWhole ? await this.#takeStock(declaration, cluster, objects) : [];
    const paced = paceKeys([...keys, ...vanished], { overMs, keysPerSecond: shares.limits.keysPerSecond });
    await this.#batch.send(
      paced.map((each) => ({ ...each, message: keyMessage(each.message, cause, echo) })),
    );
  }

  /** Notes how many objects there are. Returns the keys that count as trouble although their object has gone unseen. */
  async #takeStock(
    declaration: KindDeclaration,
    cluster: string,
    listed: readonly Resource[],
  ): Promise<Key[]> {
    const { table } = this.#batch.platform;
    const objects = listed.filter((object) => concerns(declaration, object));
    const existing = new Set(objects.map(({ metadata }) => describeKey({ cluster, ...metadata })));
    const [troubled] = await together([
      troubledKeys(table, declaration.name, cluster),
      saveCount(table, cluster, declaration.name, objects.length),
    ]);
    return troubled.filter((key) => !existing.has(describeKey(key)));
  }

  #list(
    declaration: KindDeclaration,
    { settings, world, breaker }: ClusterAccess,
    namespace: string | undefined,
  ): Promise<Supervised<Listed>> {
    const { cluster } = breaker.id;
    const list = (supervisor: Interceptor): Promise<Listed> =>
      createContext({ cluster, settings, world, taps: [supervisor] })
        .kube.listIfServed(declaration.kind, { namespace, ...listSelectorsOf(declaration) })
        .then(
          (objects = []) => ({ objects }),
          (error: unknown) => ({ error: messageOf(error) }),
        );
    return remember(this.#lists, `${cluster}/${namespace ?? ''}`, () =>
      supervise(
        new Supervisor(this.#batch.shares, breaker),
        breaker,
        list,
        ({ error }) => error !== undefined,
      ),
    );
  }

  #defer(message: FanOut, delayMs: number, waitsFor: string | undefined): Promise<void> {
    const givesUp = 'sweep' in message.fanOut && (message.deferrals ?? 0) >= MAX_LIST_TRIES;
    return this.#batch.send(
      givesUp ? [] : [{ message: { ...message, ...deferralAfter(message, waitsFor) }, delayMs }],
    );
  }

  async #retry(message: FanOut, error: string): Promise<void> {
    const { cluster, fanOut: what } = message;
    const { operator, platform } = this.#batch;
    const tries = (message.tries ?? 0) + 1;
    platform.log.warn('could not list', {
      function: operator.declaration.name,
      cluster,
      cause: causeOf(what),
      error,
    });
    this.#countFailure(cluster);
    if (tries >= ('sweep' in what ? MAX_SWEEP_TRIES : MAX_LIST_TRIES)) return;
    await this.#batch.send([{ message: { ...message, tries }, delayMs: backoffMs(tries, Math.random()) }]);
  }

  #countFailure(cluster: string): void {
    const { operator, platform } = this.#batch;
    platform.metrics.count('outboard_list_failures_total', { function: operator.declaration.name, cluster });
  }
}
