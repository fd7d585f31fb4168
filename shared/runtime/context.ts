import type { ClusterSettings } from '../config/schema.ts';
import type { Log, Metrics } from '../telemetry.ts';
import { Cache } from './cache.ts';
import { Kube } from './kube.ts';
import type { Operation, Seam, Trace } from './seam.ts';
import { Secrets } from './secrets.ts';

/** All that a reconciler may touch. Every effect in it crosses the seam. */
export interface Context {
  cluster: string;
  settings: ClusterSettings;
  kube: Kube;
  cache: Cache;
  secrets: Secrets;
  /** Calls an outside system. An operation that gets no answer throws `CallFailed`. */
  call<T>(operation: Operation<T>): Promise<T>;
  /** Epoch milliseconds. */
  now(): number;
  /** From 0 up to 1. Not for secrets. */
  random(): number;
  log: Log;
  metrics: Metrics;
}

export type Surroundings = Pick<Context, 'cluster' | 'settings' | 'now' | 'random' | 'log' | 'metrics'>;

/** `beforeWrite` runs ahead of every write to the cluster or an outside system. */
export function createContext(
  around: Surroundings,
  seam: Seam,
  trace: Trace,
  beforeWrite?: () => Promise<void>,
): Context {
  const now = (): number => seam.compute({ source: 'clock', purpose: 'now', run: around.now });
  const call = async <T>(operation: Operation<T>): Promise<T> => {
    if (operation.writes) await beforeWrite?.();
    return seam.call(operation);
  };
  return {
    cluster: around.cluster,
    settings: around.settings,
    kube: new Kube(call, trace),
    cache: new Cache(seam, around.cluster, now),
    secrets: new Secrets(seam),
    call,
    now,
    random: () => seam.compute({ source: 'random', purpose: 'number', run: around.random }),
    log: around.log,
    metrics: around.metrics,
  };
}
