import type { Connection } from '../shared/kube/connection.ts';
import { discoverKind } from '../shared/kube/discovery.ts';
import { hasStatus, KubeError } from '../shared/kube/request.ts';
import {
  BadFrame,
  currentVersion,
  openWatch,
  type Selection,
  type WatchEvent,
} from '../shared/kube/watch.ts';
import { problemOf, retryDelayMs, sleep, within } from './retry.ts';

export type StreamState =
  | { name: 'live' }
  /** The kind's CRD is not installed. */
  | { name: 'absent' }
  | { name: 'failing'; problem: string };

export interface StreamListener {
  state(state: StreamState): void;
  /** The watch began from a new version, so changes before it may have been missed. */
  gap(): void;
  change(event: WatchEvent): void;
}

export const STREAM_TIMING = {
  /** The server ends each watch after one to two times this. A quiet kind may get no bookmark meanwhile. */
  serverTimeoutSeconds: 120,
  /** How long past that we wait for a connection that says nothing. */
  graceMs: 15_000,
  listTimeoutMs: 30_000,
  firstRetryMs: 500,
  longestRetryMs: 30_000,
  /** The longest pause between two looks for a CRD that is absent. */
  absentPollMs: 10_000,
};
export type StreamTiming = typeof STREAM_TIMING;

/** A watch that lasted this long counts as having worked. */
const HEALTHY_MS = 10_000;

/** Keeps one watch going until the signal fires. It holds a resource version and nothing else. */
export async function follow(
  connection: Connection,
  selection: Selection,
  listener: StreamListener,
  signal: AbortSignal,
  timing: StreamTiming = STREAM_TIMING,
): Promise<void> {
  let version: string | undefined;
  let gap = true;
  let failures = 0;
  let absences = 0;

  const watchOnce = async (): Promise<void> => {
    const current = await within(timing.listTimeoutMs, signal, (limited) =>
      currentVersion(connection, selection, limited),
    );
    // A watch from a version that is ahead of the server, as after an etcd restore, would silently miss changes.
    if (version === undefined || isAhead(version, current)) [version, gap] = [current, true];
    const resourceVersion = version;
    const timeoutSeconds = Math.round(timing.serverTimeoutSeconds * (1 + Math.random()));
    await within(timeoutSeconds * 1000 + timing.graceMs, signal, async (limited) => {
      const events = await openWatch(connection, selection, { resourceVersion, timeoutSeconds }, limited);
      absences = 0;
      listener.state({ name: 'live' });
      if (gap) listener.gap();
      gap = false;
      for await (const event of events) {
        version = event.object.metadata.resourceVersion;
        if (event.type !== 'BOOKMARK') listener.change(event);
      }
    });
  };

  while (!signal.aborted) {
    const startedAt = Date.now();
    let floorMs = 0;
    try {
      await watchOnce();
    } catch (error) {
      const absent = !signal.aborted && (await meansAbsent(error, connection, selection));
      if (signal.aborted) return;
      if (error instanceof BadFrame || (error instanceof KubeError && error.status !== 429))
        version = undefined;
      if (absent) {
        listener.state({ name: 'absent' });
        failures = 0;
        await sleep(retryDelayMs(++absences, timing.firstRetryMs, timing.absentPollMs), signal);
        continue;
      }
      if (error instanceof KubeError) floorMs = error.retryAfterMs ?? 0;
      if (!hasStatus(error, 410)) listener.state({ name: 'failing', problem: problemOf(error) });
    }
    // A watch that ends at once backs off too, error or not.
    failures = Date.now() - startedAt < HEALTHY_MS ? failures + 1 : 0;
    const delayMs = failures > 0 ? retryDelayMs(failures, timing.firstRetryMs, timing.longestRetryMs) : 0;
    await sleep(Math.max(delayMs, floorMs), signal);
  }
}

/** Versions that are not numbers count as ahead, since that costs only a resync. */
const isAhead = (version: string, current: string): boolean =>
  version !== current && !(/^\d+$/.test(version + current) && BigInt(version) < BigInt(current));

/** The API server checks permissions before existence, so a kind that is not installed may answer 403. */
async function meansAbsent(error: unknown, connection: Connection, { kind }: Selection): Promise<boolean> {
  if (!hasStatus(error, 403)) return hasStatus(error, 404);
  return discoverKind(connection, kind).then(
    (served) => !served,
    () => false,
  );
}
