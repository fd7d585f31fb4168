import type { ClusterSettings } from '../config/schema.ts';
import { Cache } from '../effects/cache.ts';
import { Kube } from '../effects/kube.ts';
import type { Operation } from '../effects/operation.ts';
import { Secrets } from '../effects/secrets.ts';
import type { Log, Metrics } from '../util/telemetry.ts';
import type { Usage } from './capacity.ts';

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
  /** Adds a line to `outboard history`. Writes are listed by their own words, so it is for what they do not say. */
  noteInHistory(words: string): void;
  /** For a loop over the cluster: its nodes and spend, for `outboard status`. They are stored when they change. */
  reportUsage(usage: Usage): void;
  log: Log;
  metrics: Metrics;
}
