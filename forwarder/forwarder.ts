import { setMaxListeners } from 'node:events';
import { SCHEMA_VERSION, sourceOf } from '../events/names.ts';
import type { Change } from '../events/schema.ts';
import type { Connection } from '../shared/kube/connection.ts';
import { controllerOf, sameKind, type Kind } from '../shared/kube/types.ts';
import type { Interest, WatchEvent, WatchSpec } from '../shared/kube/watch.ts';
import { Fingerprints } from './fingerprints.ts';
import { Outbox } from './outbox.ts';
import type { Bus, Observer } from './ports.ts';
import { follow, type StreamState, type StreamTiming } from './stream.ts';

export const HEARTBEAT_MS = 60_000;
/** Watches that open within this time of each other share one resync. */
const RESYNC_GATHER_MS = 1000;

export interface ForwarderOptions extends Observer {
  cluster: string;
  connection: Connection;
  watches: readonly WatchSpec[];
  bus: Bus;
  timing?: StreamTiming;
  /** For each heartbeat. */
  versions?(): { version?: string; kubernetes?: string };
}

interface Stream {
  spec: WatchSpec;
  fingerprints: Fingerprints;
  /** Unset while no function needs it. */
  running?: AbortController;
  /** Unset until its first attempt has ended. */
  state?: StreamState;
  /** Whether its kind was there when the API server last answered. */
  served: boolean;
}

/** Turns watches into events. Whenever it may have missed something, it says so with a `Resync`. */
export class Forwarder {
  readonly #options: ForwarderOptions;
  readonly #source: string;
  readonly #streams: Stream[];
  readonly #outbox: Outbox;
  readonly #stopped = new AbortController();
  readonly #resyncFor = new Set<string>();
  #resyncTimer: NodeJS.Timeout | undefined;
  #heartbeat: NodeJS.Timeout | undefined;

  constructor(options: ForwarderOptions) {
    this.#options = options;
    this.#source = sourceOf(options.cluster);
    this.#streams = options.watches.map((spec) => ({
      spec,
      fingerprints: new Fingerprints(spec.interests),
      served: false,
    }));
    setMaxListeners(0, this.#stopped.signal);
    this.#outbox = new Outbox(options.bus, this.#source, options, this.#stopped.signal);
  }

  start(): this {
    this.#adjustStreams();
    this.#heartbeat = setInterval(() => this.#beat(), HEARTBEAT_MS);
    return this;
  }

  stop(): void {
    this.#stopped.abort();
    for (const stream of this.#streams) stream.running?.abort();
    clearInterval(this.#heartbeat);
    clearTimeout(this.#resyncTimer);
  }

  /** Every watch that is needed is live, or its CRD is absent. */
  get ready(): boolean {
    return this.#streams.every(
      ({ spec, running, state }) => spec.diagnostic || !running || (state && state.name !== 'failing'),
    );
  }

  #isAwake({ needs }: Interest): boolean {
    return !needs || this.#streams.some(({ spec, served }) => served && sameKind(spec.kind, needs));
  }

  #adjustStreams(): void {
    if (this.#stopped.signal.aborted) return;
    for (const stream of this.#streams) {
      const needed = stream.spec.interests.some((interest) => this.#isAwake(interest));
      if (needed === !!stream.running) continue;
      stream.running?.abort();
      stream.running = needed ? this.#follow(stream) : undefined;
      stream.state = undefined;
    }
  }

  #follow(stream: Stream): AbortController {
    const { connection, timing } = this.#options;
    const controller = new AbortController();
    const listener = {
      state: (state: StreamState) => this.#onState(stream, state),
      gap: () => this.#onGap(stream),
      change: (event: WatchEvent) => this.#onChange(stream, event),
    };
    void follow(connection, stream.spec, listener, controller.signal, timing);
    return controller;
  }

  #onState(stream: Stream, state: StreamState): void {
    const { log, metrics } = this.#options;
    const { kind } = stream.spec.kind;
    const before = stream.state;
    stream.state = state;
    if (state.name === 'failing') {
      metrics.count('outboard_forwarder_watch_failures_total', { kind });
      // Each problem is logged once, because an unreachable cluster fails every watch in the same way.
      const said = [before, ...this.#streams.filter((each) => each !== stream).map((each) => each.state)];
      if (!said.some((each) => each?.name === 'failing' && each.problem === state.problem)) {
        log.warn(`cannot watch ${kind}: ${state.problem}`);
      }
    } else {
      if (state.name === 'absent' && before?.name !== 'absent')
        log.info(`${kind} is skipped until its CRD is installed`);
      if (state.name === 'live' && before && before.name !== 'live') log.info(`${kind} watch is live`);
      // Objects that were deleted together with their CRD may have sent no event.
      if (stream.served && state.name === 'absent') this.#onGap(stream);
      stream.served = state.name === 'live';
      this.#adjustStreams();
    }
    setImmediate(() => this.#resyncIfSettled());
  }

  #onGap({ spec, fingerprints }: Stream): void {
    fingerprints.clear();
    if (spec.diagnostic) return;
    for (const interest of spec.interests) if (this.#isAwake(interest)) this.#resyncFor.add(interest.name);
    this.#resyncTimer ??= setTimeout(() => this.#resync(), RESYNC_GATHER_MS);
  }

  #resyncIfSettled(): void {
    if (this.ready) this.#resync();
  }

  #resync(): void {
    clearTimeout(this.#resyncTimer);
    this.#resyncTimer = undefined;
    if (this.#resyncFor.size === 0 || this.#stopped.signal.aborted) return;
    const detail = { schemaVersion: SCHEMA_VERSION, concerns: [...this.#resyncFor].sort() } as const;
    this.#resyncFor.clear();
    this.#options.metrics.count('outboard_forwarder_resyncs_total');
    this.#outbox.push({ source: this.#source, 'detail-type': 'Resync', detail: { ...detail } });
    this.#beat();
  }

  #onChange({ spec, fingerprints }: Stream, event: WatchEvent): void {
    const concerned = fingerprints.concerned(event).filter((interest) => this.#isAwake(interest));
    const concerns = [...new Set(concerned.map(({ name }) => name))];
    const result = concerns.length > 0 ? 'forwarded' : 'dropped';
    this.#options.metrics.count('outboard_forwarder_changes_total', { kind: spec.kind.kind, result });
    if (concerns.length === 0) return;
    const detail = { ...changeOf(spec.kind, event), concerns };
    this.#outbox.push({ source: this.#source, 'detail-type': 'ObjectChanged', detail });
  }

  #beat(): void {
    const detail = {
      schemaVersion: SCHEMA_VERSION,
      ready: this.ready,
      ...this.#options.versions?.(),
    } as const;
    this.#outbox.push({ source: this.#source, 'detail-type': 'Heartbeat', detail });
  }
}

/** Names only. Annotations never leave the cluster: `kubectl apply` copies a Secret's data there. */
export function changeOf({ apiVersion, kind }: Kind, { type, object }: WatchEvent): Change {
  const { namespace, name, uid, resourceVersion } = object.metadata;
  const owner = controllerOf(object);
  return {
    schemaVersion: SCHEMA_VERSION,
    apiVersion,
    kind,
    namespace,
    name,
    uid,
    resourceVersion,
    deleted: type === 'DELETED' || undefined,
    owner: owner && { apiVersion: owner.apiVersion, kind: owner.kind, name: owner.name, uid: owner.uid },
  };
}
