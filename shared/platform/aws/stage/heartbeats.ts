import * as z from 'zod';
import { SOURCE_PREFIX } from '../../../../events/names.ts';
import type { Pattern } from '../../../../events/pattern.ts';
import type { Table } from '../../../effects/table.ts';
import { inParallel } from '../../../util/concurrency.ts';
import { MINUTE } from '../../../util/duration.ts';

export const HEARTBEAT_PARTITION = 'heartbeats';
/** A forwarder beats every minute. After this long without one it counts as silent. */
export const SILENT_AFTER_MS = 5 * MINUTE;
/** A new cluster has this long for its first heartbeat, because it is published before its chart is installed. */
const FIRST_BEAT_MS = 15 * MINUTE;
const HEARTBEAT_VERSION = 1;

/** The heartbeat function's schedule, on which it counts the silent forwarders. */
export const SILENCE_SWEEP = { name: 'silence', everyMs: MINUTE };

export const HEARTBEAT_PATTERN: Pattern = {
  source: [{ prefix: SOURCE_PREFIX }],
  'detail-type': ['Heartbeat'],
};

const itemSchema = z.object({
  at: z.number(),
  ready: z.number().transform(Boolean),
  forwarderVersion: z.string().optional(),
  kubernetesVersion: z.string().optional(),
  /** Of the function that stored it. */
  stageVersion: z.string().optional(),
});
/** `at` is in epoch milliseconds; `ready` says that every watch was live. */
export type Heartbeat = z.infer<typeof itemSchema>;

export async function saveHeartbeat(
  table: Table,
  cluster: string,
  { at, ready, ...versions }: Heartbeat,
): Promise<void> {
  const known = Object.fromEntries(Object.entries(versions).filter(([, each]) => each !== undefined));
  const fields = {
    ...known,
    version: HEARTBEAT_VERSION,
    at,
    ready: Number(ready),
    ...(ready && { readyAt: at }),
  };
  await table.update({ partition: HEARTBEAT_PARTITION, id: cluster }, fields);
}

/** By cluster. */
export async function lastHeartbeats(table: Table): Promise<Map<string, Heartbeat | undefined>> {
  const items = [...(await table.list(HEARTBEAT_PARTITION))];
  return new Map(items.map(([cluster, item]) => [cluster, itemSchema.safeParse(item).data]));
}

/** Those of these clusters whose forwarder has not said for five minutes that all its watches are live. */
export async function findSilent(
  table: Table,
  clusters: readonly string[],
  nowMs: number,
): Promise<string[]> {
  const items = await table.list(HEARTBEAT_PARTITION);
  const dueAt = (cluster: string): number | undefined => {
    // Items of the first release have no `readyAt`.
    const { at, ready, readyAt = ready ? at : undefined, awaitedSince } = items.get(cluster) ?? {};
    if (readyAt !== undefined) return Number(readyAt) + SILENT_AFTER_MS;
    return awaitedSince === undefined ? undefined : Number(awaitedSince) + FIRST_BEAT_MS;
  };
  await inParallel(
    clusters.filter((cluster) => dueAt(cluster) === undefined),
    (id) =>
      table.update(
        { partition: HEARTBEAT_PARTITION, id },
        { version: HEARTBEAT_VERSION, awaitedSince: nowMs },
      ),
  );
  return clusters.filter((cluster) => nowMs > (dueAt(cluster) ?? Infinity));
}
