import { functionMode, settingsOf } from '../config/lookup.ts';
import type { ClusterSettings, Config } from '../config/schema.ts';
import { startingWith, type ItemId, type Table } from '../effects/table.ts';
import type { Key } from '../operator/key.ts';
import { unreadySchema, type Unready } from '../operator/readiness.ts';
import { HOUR, MINUTE, parseDuration, SECOND } from '../util/duration.ts';
import * as z from 'zod';

// The index of objects that are not Ready. One read finds those of a whole fleet.

export const TROUBLE_PARTITION = 'trouble';

/** An entry is written again after this long, and expires if its key has no more passes. */
export const REINDEX_AFTER_MS = 24 * HOUR;
const LIFETIME_MS = 7 * 24 * HOUR;

export const notReadyAfterMs = (settings: ClusterSettings | undefined): number =>
  parseDuration(settings?.notReadyAfter ?? '') ?? 15 * MINUTE;

const itemSchema = unreadySchema.extend({
  kind: z.string(),
  family: z.string(),
  feature: z.string().optional(),
  expiresAt: z.number(),
});

export type Trouble = Unready & Key & { function: string; kind: string };

interface Indexed {
  name: string;
  family: string;
  feature?: string;
  kind: { kind: string };
}

const idOf = (functionName: string, { cluster, namespace = '', name = '' }: Key): ItemId => ({
  partition: TROUBLE_PARTITION,
  id: [cluster, functionName, namespace, name].join('/'),
});

function keyOf(id: string): Key & { function: string } {
  const [cluster = '', functionName = '', namespace, name] = id.split('/');
  return { cluster, function: functionName, namespace: namespace || undefined, name: name || undefined };
}

export async function indexTrouble(
  table: Table,
  of: Indexed,
  key: Key,
  unready: Unready | undefined,
  nowMs: number,
) {
  const { name, family, feature, kind } = of;
  if (!unready) return table.remove(idOf(name, key));
  const expiresAt = Math.ceil((nowMs + LIFETIME_MS) / SECOND);
  await table.update(idOf(name, key), {
    version: 1,
    ...unready,
    kind: kind.kind,
    family,
    ...(feature && { feature }),
    expiresAt,
  });
}

/** The keys that one function has in the index for one cluster. */
export async function troubledKeys(table: Table, functionName: string, cluster: string): Promise<Key[]> {
  const items = await table.list(TROUBLE_PARTITION, startingWith(`${cluster}/${functionName}/`));
  return [...items.keys()].map(keyOf).map(({ namespace, name }) => ({ cluster, namespace, name }));
}

/** Oldest first, and without those of a cluster or an operator that the settings no longer have active. */
export async function readTrouble(
  table: Table,
  config: Config,
  nowMs: number,
  cluster?: string,
): Promise<Trouble[]> {
  const items = await table.list(
    TROUBLE_PARTITION,
    cluster === undefined ? undefined : startingWith(`${cluster}/`),
  );
  const knowsClusters = Object.keys(config.clusters).length > 0;
  const all = [...items].flatMap(([id, item]) => {
    const [key, { data }] = [keyOf(id), itemSchema.safeParse(item)];
    const settings = settingsOf(config, key.cluster);
    if (!data || data.expiresAt * SECOND < nowMs) return [];
    const { family, feature, expiresAt, ...rest } = data;
    const counts = settings ? functionMode(settings, data) === 'active' : !knowsClusters;
    return counts ? { ...key, ...rest } : [];
  });
  return all.sort((a, b) => a.since - b.since);
}

export const hasLasted = ({ since, cluster }: Trouble, config: Config, nowMs: number): boolean =>
  nowMs - since >= notReadyAfterMs(settingsOf(config, cluster));

/** With `afterMs`, that time counts in place of each cluster's setting. */
export const markLasting = (all: readonly Trouble[], config: Config, nowMs: number, afterMs?: number) =>
  all.map((each) => ({
    ...each,
    lasted: afterMs === undefined ? hasLasted(each, config, nowMs) : nowMs - each.since >= afterMs,
  }));
