import * as z from 'zod';
import { SOURCE_PREFIX } from '../../../../events/names.ts';
import type { Pattern } from '../../../../events/pattern.ts';
import type { Table } from '../../../effects/table.ts';
import { MINUTE } from '../../../util/duration.ts';

export const HEARTBEAT_PARTITION = 'heartbeats';
/** A forwarder beats every minute. After this long without one it counts as silent. */
export const SILENT_AFTER_MS = 5 * MINUTE;
const HEARTBEAT_VERSION = 1;

export const HEARTBEAT_PATTERN: Pattern = {
  source: [{ prefix: SOURCE_PREFIX }],
  'detail-type': ['Heartbeat'],
};

const itemSchema = z.object({ at: z.number(), ready: z.number().transform(Boolean) });
/** `at` is in epoch milliseconds; `ready` says that every watch was live. */
export type Heartbeat = z.infer<typeof itemSchema>;

export async function saveHeartbeat(table: Table, cluster: string, { at, ready }: Heartbeat): Promise<void> {
  const fields = { version: HEARTBEAT_VERSION, at, ready: Number(ready) };
  await table.update({ partition: HEARTBEAT_PARTITION, id: cluster }, fields);
}

/** By cluster. */
export async function lastHeartbeats(table: Table): Promise<Map<string, Heartbeat | undefined>> {
  const items = [...(await table.list(HEARTBEAT_PARTITION))];
  return new Map(items.map(([cluster, item]) => [cluster, itemSchema.safeParse(item).data]));
}
