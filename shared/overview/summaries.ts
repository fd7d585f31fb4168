import type { Item, Table } from '../effects/table.ts';
import { usageSchema, type Usage } from '../operator/capacity.ts';
import { parseJson } from '../util/json.ts';

// One small item for each cluster, so that a fleet's totals take one read. Each function sets fields of its own.

const PARTITION = 'summaries';

export interface ClusterSummary {
  /** By function: how many objects its last resync found. */
  counts: Record<string, number>;
  /** By the function that reported it. */
  usage: Record<string, Usage>;
}

const save = (table: Table, id: string, fields: Item) =>
  table.update({ partition: PARTITION, id }, { version: 1, ...fields });

export const saveCount = (table: Table, cluster: string, functionName: string, count: number) =>
  save(table, cluster, { [`count:${functionName}`]: count });

export const saveUsage = (table: Table, cluster: string, functionName: string, usage: unknown) =>
  save(table, cluster, { [`usage:${functionName}`]: JSON.stringify(usage) });

export async function readSummaries(table: Table, cluster?: string): Promise<Map<string, ClusterSummary>> {
  const items = await table.list(
    PARTITION,
    cluster === undefined ? undefined : { from: cluster, to: cluster },
  );
  return new Map([...items].map(([name, item]) => [name, summaryOf(item)]));
}

function summaryOf(item: Item): ClusterSummary {
  const summary: ClusterSummary = { counts: {}, usage: {} };
  for (const [field, value] of Object.entries(item)) {
    const [type, functionName = ''] = field.split(':');
    const usage = type === 'usage' && usageSchema.safeParse(parseJson(String(value))).data;
    if (usage) summary.usage[functionName] = usage;
    if (type === 'count') summary.counts[functionName] = Number(value);
  }
  return summary;
}
