import type { SweepEvent } from '../../events/schema.ts';
import type { Key } from '../operator/key.ts';
import { inTurns } from '../util/collections.ts';
import { SECOND } from '../util/duration.ts';
import { fractionOf } from '../util/hash.ts';
import { MAX_DELAY_MS } from '../workqueue/queue.ts';
import { fanOut, type FanOut } from './inbox.ts';

/** About how many clusters one invocation writes to. A larger fleet's sweep is split into parts first. */
const CLUSTERS_PER_PART = 100;
/** A small fleet does not need its whole interval. */
const MAX_CLUSTER_GAP_MS = 5 * SECOND;
/** Keys are queued a batch at a time, since a full batch costs least. */
const KEYS_PER_GROUP = 10;
const MAX_GROUP_GAP_MS = 5 * SECOND;

export interface Delayed<T> {
  message: T;
  delayMs: number;
}

/**
 * What a sweep becomes: one message per cluster, so that one that hangs holds up no other. Each cluster keeps its
 * own moment in the interval, so the time between two of its sweeps is the interval.
 */
export function splitSweep(
  event: SweepEvent,
  { functionName, clusters, now }: { functionName: string; clusters: readonly string[]; now: number },
): Delayed<SweepEvent | FanOut>[] {
  const { sweep, overMs, part } = event;
  const of = Math.ceil(clusters.length / CLUSTERS_PER_PART);
  if (!part && of > 1)
    return Array.from({ length: of }, (_, index) => ({
      message: { ...event, part: { index, of } },
      delayMs: 0,
    }));

  const windowMs = Math.min(overMs ?? 0, (clusters.length - 1) * MAX_CLUSTER_GAP_MS);
  return clusters.flatMap((cluster) => {
    const place = fractionOf(`${functionName}/${sweep}/${cluster}`);
    if (part && Math.floor(place * part.of) !== part.index) return [];
    const delayMs = Math.floor(place * windowMs);
    const at = delayMs > MAX_DELAY_MS ? now + delayMs : undefined;
    return { message: { ...fanOut(cluster, { sweep }), overMs, at }, delayMs };
  });
}

/**
 * When each key of a fan-out is queued: a sweep's over its interval, others at a rate that the cluster's share can
 * take. Namespaces take turns, so a small one does not wait for a large one.
 */
export function paceKeys(
  keys: readonly Key[],
  { overMs, keysPerSecond }: { overMs?: number; keysPerSecond: number },
): Delayed<Key>[] {
  const groups = Math.ceil(keys.length / KEYS_PER_GROUP);
  const wantedMs = overMs
    ? Math.min(overMs / groups, MAX_GROUP_GAP_MS)
    : (KEYS_PER_GROUP * SECOND) / keysPerSecond;
  const gapMs = Math.min(wantedMs, MAX_DELAY_MS / groups);
  return inTurns(keys, ({ namespace }) => namespace).map((key, index) => ({
    message: key,
    // SQS counts in whole seconds, and rounding down lets a small fan-out start at once.
    delayMs: Math.floor((Math.floor(index / KEYS_PER_GROUP) * gapMs) / SECOND) * SECOND,
  }));
}
