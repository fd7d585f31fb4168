import { API_SERVER, CUT_SHORT, endpointOf } from '../effects/endpoint.ts';
import { CallFailed, type Interceptor, type Io, type Operation } from '../effects/operation.ts';
import { SECOND } from '../util/duration.ts';
import type { ClusterBreaker } from './cluster-breaker.ts';
import type { EndpointBreakers, Use } from './endpoint-breakers.ts';
import { NO_ANSWER, outageInError, outageInReply, statusOf, TICK_MS } from './outage.ts';
import type { Shares } from './shares.ts';

/** After this long without a word from the API server, its health is checked. */
const QUIET_MS = SECOND;
/** How long a call may be silent before it needs a slot. For the API server, the health check ends first. */
const SILENT_MS = { outside: 2 * SECOND, apiServer: 3500 };
/** After a write to an outside system, cutting the pass short may waste what was made, so it gets longer. */
const SILENT_AFTER_WRITE_MS = 4 * SECOND;
/** A pass that has run this long needs a slot of its cluster. */
const LONG_PASS_MS = 3500;

/** Why work was ended early: its cluster is down, or it had no slot for this endpoint or, with none, its cluster. */
export type Cut = { type: 'down'; cause: string } | { type: 'no slot'; waitsFor?: string };

interface Call {
  endpoint: string;
  use?: Use;
  silentMs: number;
  abort: AbortController;
}

/**
 * Watches one pass or list. It refuses calls behind an open breaker, and cuts the work short when it would hold the
 * invocation beyond its share. Stopping at any call is safe by guarantee 7.
 */
export class Supervisor implements Interceptor {
  cut: Cut | undefined;
  /** A call failed for a reason that no breaker covers and that may pass, so the key needs a timer of its own. */
  hadOtherTrouble = false;
  /** The API server answered the last call to it. */
  heardFromCluster = false;
  readonly #shares: Shares;
  readonly #cluster: ClusterBreaker;
  readonly #endpoints: EndpointBreakers | undefined;
  readonly #calls = new Set<Call>();
  #ageMs = 0;
  #quietMs = 0;
  #wroteOutside = false;
  #ended = false;
  #onCut = (): void => {};

  constructor(shares: Shares, cluster: ClusterBreaker, endpoints?: EndpointBreakers) {
    this.#shares = shares;
    this.#cluster = cluster;
    this.#endpoints = endpoints;
  }

  /**
   * Undefined if the work was cut short and did not end by itself, as when it is stuck in a check before the pass.
   * It can make no further call then.
   */
  async run<T>(work: () => Promise<T>): Promise<T | undefined> {
    const timers = [setInterval(() => this.#tick(), TICK_MS)];
    const abandoned = new Promise<undefined>((resolve) => {
      this.#onCut = () => timers.push(setTimeout(() => resolve(undefined), TICK_MS));
    });
    try {
      return await Promise.race([work(), abandoned]);
    } finally {
      this.#ended = true;
      timers.forEach(clearTimeout);
    }
  }

  async call<T>(operation: Operation<T>, next: (operation: Operation<T>) => Promise<T>): Promise<T> {
    const endpoint = endpointOf(operation);
    const use = endpoint && endpoint !== API_SERVER ? await this.#endpoints?.use(endpoint) : undefined;
    if (use?.refusal) throw new CallFailed(`could not ${operation.words}: ${use.refusal}`);
    if (use && !this.#wroteOutside) await this.#needSlotIfCongested(use);
    if (this.cut) throw new CallFailed(CUT_SHORT);
    if (!endpoint) return next(operation);

    const call: Call = { endpoint, use, silentMs: 0, abort: new AbortController() };
    this.#calls.add(call);
    try {
      // Only `run` is wrapped, so a call that another interceptor answers says nothing about the endpoint.
      return await next({ ...operation, run: (io) => this.#send(operation, io, call) });
    } finally {
      this.#calls.delete(call);
    }
  }

  async #send<T>(operation: Operation<T>, io: Io, call: Call): Promise<T> {
    const { use, abort } = call;
    abort.signal.throwIfAborted();
    if (use && operation.writes) this.#wroteOutside = true;
    // The runner gives up on a call without waiting for it, so the outage is noted here and now.
    const giveUp = (): void => {
      if (call.silentMs >= Math.min(SILENT_MS.outside, (operation.timeoutMs ?? Infinity) / 2))
        this.#note(call, NO_ANSWER);
      else this.hadOtherTrouble = true;
      abort.abort(io.signal.reason);
    };
    io.signal.addEventListener('abort', giveUp);

    let result: T;
    try {
      result = await new Promise<T>((resolve, reject) => {
        abort.signal.addEventListener('abort', () => reject(abort.signal.reason as Error));
        operation.run({ ...io, signal: abort.signal }).then(resolve, reject);
      });
    } catch (error) {
      if (!abort.signal.aborted) this.#note(call, outageInError(error), true);
      throw use?.refusal ? new CallFailed(use.refusal) : error;
    } finally {
      io.signal.removeEventListener('abort', giveUp);
    }
    const status = operation.http ? statusOf(result) : 0;
    this.#note(call, operation.http ? outageInReply(result) : undefined, isPassing(status));
    // An API server that has lost its etcd answers 500.
    if (!use && status >= 500) this.heardFromCluster = false;
    if (use?.refusal) throw new CallFailed(use.refusal);
    return result;
  }

  #note({ use }: Call, outage: string | undefined, troubled = false): void {
    if (use && outage) return this.#endpoints?.noteOutage(use, outage);
    this.hadOtherTrouble ||= troubled || !!outage;
    if (use) use.answered = true;
    else this.heardFromCluster = !outage;
    if (!use && !outage) this.#quietMs = 0;
  }

  #tick(): void {
    const calls = [...this.#calls];
    for (const call of calls) call.silentMs += TICK_MS;
    this.#ageMs += TICK_MS;
    // With no call under way, the work may be in a check before the pass, which also asks the API server.
    const awaitsCluster = calls.length === 0 || calls.some(({ endpoint }) => endpoint === API_SERVER);
    this.#quietMs = awaitsCluster ? this.#quietMs + TICK_MS : 0;
    if (this.#quietMs >= QUIET_MS)
      void this.#cluster.check().then((cause) => cause && this.#cutShort({ type: 'down', cause }));

    for (const call of calls) void this.#limit(call);
    const isSilent = calls.some((call) => call.silentMs >= this.#patienceMs(call));
    if (this.#ageMs >= LONG_PASS_MS && !isSilent && !this.#wroteOutside && !this.#isProbe())
      void this.#shares
        .mayBeBusy(this.#cluster.id.cluster)
        .then((may) => may || this.#cutShort({ type: 'no slot' }));
  }

  #isProbe(): boolean {
    return !!this.#endpoints?.uses.some(({ probeMs }) => probeMs !== undefined);
  }

  #patienceMs({ use }: Call): number {
    if (this.#wroteOutside) return SILENT_AFTER_WRITE_MS;
    return use ? SILENT_MS.outside : SILENT_MS.apiServer;
  }

  async #limit(call: Call): Promise<void> {
    const { endpoint, use, silentMs } = call;
    if (silentMs < this.#patienceMs(call)) return;
    if (use?.probeMs !== undefined) {
      if ((silentMs < use.probeMs && (await this.#shares.mayProbe())) || !this.#calls.has(call)) return;
      this.#note(call, NO_ANSWER);
      return call.abort.abort(new CallFailed(NO_ANSWER));
    }
    const { cluster } = this.#cluster.id;
    if ((await this.#shares.mayWait(cluster, endpoint)) || !this.#calls.has(call)) return;
    if (use) this.#shares.isolation.noteCongested({ cluster, endpoint });
    this.#cutShort({ type: 'no slot', waitsFor: endpoint });
  }

  async #needSlotIfCongested({ endpoint, probeMs }: Use): Promise<void> {
    const { cluster } = this.#cluster.id;
    if (probeMs !== undefined || !this.#shares.isolation.isCongested({ cluster, endpoint })) return;
    if (!(await this.#shares.mayWait(cluster, endpoint)))
      this.#cutShort({ type: 'no slot', waitsFor: endpoint });
  }

  #cutShort(cut: Cut): void {
    if (this.cut || this.#ended) return;
    this.cut = cut;
    for (const { abort } of this.#calls) abort.abort(new CallFailed(CUT_SHORT));
    this.#onCut();
  }
}

/** A refusal that a retry may cure. */
const isPassing = (status: number): boolean => status === 409 || status === 429 || status >= 500;
