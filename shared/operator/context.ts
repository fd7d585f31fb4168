import type { ClusterSettings } from '../config/schema.ts';
import { Cache } from '../effects/cache.ts';
import { Kube } from '../effects/kube.ts';
import type { Operation } from '../effects/operation.ts';
import { Secrets } from '../effects/secrets.ts';
import type { Log, Metrics } from '../util/telemetry.ts';

/** All that a reconciler may use. Every effect in it goes through the `EffectRunner`. */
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
