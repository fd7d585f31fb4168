import { randomUUID } from 'node:crypto';
import type { Table } from '../effects/table.ts';
import { together } from '../util/concurrency.ts';
import { SECOND } from '../util/duration.ts';
import { parseJson } from '../util/json.ts';
import { answering, entrySchema, HISTORY_KEPT_MS, type History, type HistoryEntry } from './history.ts';

const FLEET = 'history';
/** No cluster can have an empty name, so that partition is for entries about all of them. */
const partitionOf = (cluster = ''): string => `${FLEET}/${cluster}`;

/** Each entry is stored for the fleet and for its cluster, so that a timeline of either is one range of items. */
export const tableHistory = (table: Table): History => ({
  async add(entry) {
    const id = `${new Date(entry.at).toISOString()}/${randomUUID().slice(0, 8)}`;
    const item = {
      version: 1,
      json: JSON.stringify(entry),
      expiresAt: Math.ceil((entry.at + HISTORY_KEPT_MS) / SECOND),
    };
    await together(
      [FLEET, partitionOf(entry.cluster)].map((partition) => table.update({ partition, id }, item)),
    );
  },

  async read(query) {
    const { cluster, objects, limit, sinceMs } = query;
    const range = { from: new Date(sinceMs).toISOString(), to: '9', limit: objects ? undefined : limit };
    const partitions = cluster === undefined ? [FLEET] : [partitionOf(cluster), partitionOf()];
    const lists = await together(partitions.map((partition) => table.list(partition, range)));
    const entries = lists
      .flatMap((items) => [...items.values()])
      .flatMap(({ json }): HistoryEntry | [] => entrySchema.safeParse(parseJson(String(json))).data ?? []);
    return answering(entries, query);
  },
});
