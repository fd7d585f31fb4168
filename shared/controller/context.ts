import type { ClusterSettings } from '../config/schema.ts';
import { Cache } from '../effects/cache.ts';
import { Kube } from '../effects/kube.ts';
import type { Interceptor, Io, Trace, World } from '../effects/operation.ts';
import { ReadAhead, type Call } from '../effects/read-ahead.ts';
import { EffectRunner } from '../effects/runner.ts';
import { Secrets } from '../effects/secrets.ts';
import type { Context } from '../operator/context.ts';
import type { Declaration } from '../operator/declaration.ts';
import { OutboardError } from '../util/errors.ts';
import { noMetrics, silentLog } from '../util/telemetry.ts';
import { referenceFor, settingsFor } from './own-settings.ts';

export interface ContextOptions extends Partial<Pick<Context, 'now' | 'random' | 'log' | 'metrics'>> {
  cluster: string;
  settings: ClusterSettings;
  world: World;
  /** The function whose calls these are. Its declaration names its credentials. */
  operator?: { declaration: Declaration };
  /** The interceptors; the first is the outermost. */
  taps?: readonly Interceptor[];
}

export const newTrace = (): Trace => ({ echoes: [], changes: [], retryAfterMs: 0 });

/** Contexts whose calls share one `EffectRunner`, and so are aborted or closed together. */
export class ContextScope {
  readonly runner: EffectRunner;
  readonly #options: ContextOptions;
  readonly #trace: Trace;
  readonly #ahead = new ReadAhead();
  readonly #run: Call = (operation) => this.runner.call(operation);

  constructor(options: ContextOptions, trace = newTrace()) {
    const { world, operator, settings } = options;
    const credential: Io['credential'] = async (asked) => {
      if (operator) return world.credential(referenceFor(operator.declaration, settings, asked));
      if (typeof asked !== 'string') return world.credential(asked);
      throw new OutboardError(
        `outside a pass, ask for the credential "${asked}" by its reference in the settings`,
      );
    };
    this.runner = new EffectRunner({ ...world, credential }, options.taps ?? [], trace);
    this.#options = options;
    this.#trace = trace;
  }

  /** `beforeWrite` runs ahead of every write to the cluster or an outside system. */
  context(beforeWrite?: () => Promise<void>): Context {
    return this.#contextFor(async (operation) => {
      if (operation.writes) await beforeWrite?.();
      return this.#ahead.call(this.#run, operation);
    });
  }

  /** See `Pass.readAhead`. */
  readAhead(read: (early: Context) => Promise<unknown>): void {
    this.#ahead.start(this.#run, (call) => read(this.#contextFor(call)));
  }

  earlyReadsEnded(): Promise<void> {
    return this.#ahead.settled();
  }

  #contextFor(call: Call): Context {
    const { runner } = this;
    const { cluster, settings, log = silentLog, metrics = noMetrics, ...given } = this.#options;
    const now = (): number => runner.compute({ source: 'clock', purpose: 'now', run: given.now ?? Date.now });
    return {
      cluster,
      settings: given.operator ? settingsFor(given.operator.declaration, settings) : settings,
      kube: new Kube(call, this.#trace),
      cache: new Cache(runner, cluster, now),
      secrets: new Secrets(runner),
      call,
      now,
      random: () => runner.compute({ source: 'random', purpose: 'number', run: given.random ?? Math.random }),
      noteInHistory: (words) => void (this.#trace.notable ??= []).push({ words }),
      reportUsage: (usage) => void (this.#trace.usage = usage),
      log,
      metrics,
    };
  }
}

/** A context for work outside a pass, such as a command's. */
export const createContext = (options: ContextOptions): Context => new ContextScope(options).context();
