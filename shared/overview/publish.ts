import { createHash } from 'node:crypto';
import type { Item, Table } from '../effects/table.ts';
import type { Declaration } from '../operator/declaration.ts';
import type { Key } from '../operator/key.ts';
import type { Unready } from '../operator/readiness.ts';
import { HOUR } from '../util/duration.ts';
import { messageOf } from '../util/errors.ts';
import type { Log } from '../util/telemetry.ts';
import { shortened } from '../util/text.ts';
import type { Lease } from '../workqueue/lease.ts';
import type { PassResult } from '../workqueue/work.ts';
import { inPieces, type History } from './history.ts';
import { saveUsage } from './summaries.ts';
import { indexTrouble, REINDEX_AFTER_MS } from './trouble.ts';

/** Entries that one key may add in a day. An object that something keeps changing back must not fill the history. */
const DAILY_ENTRIES = { object: 200, cluster: 5000 };

export interface EndedPass {
  declaration: Declaration;
  key: Key;
  /** As it was before the pass. */
  lease: Lease;
  result: PassResult;
  nowMs: number;
}

const digestOf = (value: unknown): string =>
  createHash('sha256').update(JSON.stringify(value)).digest('base64').slice(0, 10);

/** An object counts whether its passes end as waiting, stalled or failed. Without a Ready condition, the outcome decides. */
export function unreadyAfter({ lease, result, nowMs }: EndedPass): Unready | undefined {
  const { outcome, unready, gone, observed } = result;
  if (gone || observed || unready === 'expected') return undefined;
  const trouble =
    outcome.type === 'failed' || outcome.type === 'stalled' ? { ...outcome, since: nowMs } : undefined;
  const found = unready ?? trouble;
  if (!found) return undefined;
  const { reason, message } = trouble ?? found;
  return {
    since: Math.min(found.since, lease.unreadySince || nowMs),
    reason,
    message: shortened(message, 500),
  };
}

/**
 * Stores what is new for `status` and `history`. The key's item remembers what was stored, so a pass that changes
 * nothing writes nothing here. Returns the fields for that item. A failure costs a warning, and never the pass.
 */
export async function publishPass(
  pass: EndedPass,
  table: Table,
  history: History | undefined,
  log: Log,
): Promise<Item> {
  const steps = [
    publishTrouble(pass, table),
    publishUsage(pass, table),
    ...(history ? [publishHistory(pass, history)] : []),
  ];
  const fields: Item = {};
  for (const step of await Promise.allSettled(steps)) {
    if (step.status === 'fulfilled') Object.assign(fields, step.value);
    else log.warn('could not store what the pass did', { error: messageOf(step.reason) });
  }
  return fields;
}

async function publishTrouble(pass: EndedPass, table: Table): Promise<Item> {
  const { declaration, key, lease, result, nowMs } = pass;
  if (result.deferral || result.skipped) return {};
  const unready = unreadyAfter(pass);
  const indexed = unready ? digestOf(unready) : '';
  if (indexed === lease.indexed && (!unready || nowMs - lease.indexedAt < REINDEX_AFTER_MS)) return {};
  await indexTrouble(table, declaration, key, unready, nowMs);
  return { indexed, indexedAt: nowMs, unreadySince: unready?.since ?? 0 };
}

async function publishUsage({ declaration, key, lease, result }: EndedPass, table: Table): Promise<Item> {
  const usage = result.usage === undefined ? lease.usage : digestOf(result.usage);
  if (usage === lease.usage) return {};
  await saveUsage(table, key.cluster, declaration.name, result.usage);
  return { usage };
}

async function publishHistory(
  { declaration, key, lease, result, nowMs }: EndedPass,
  history: History,
): Promise<Item> {
  if (!result.notable || result.observed) return {};
  const notedDay = Math.floor(nowMs / (24 * HOUR));
  const noted = (lease.notedDay === notedDay ? lease.noted : 0) + 1;
  const most = DAILY_ENTRIES[declaration.keyedBy];
  if (noted > most) return {};
  const last =
    noted === most ? [{ words: `its further changes today are left out, as it has made ${most}` }] : [];
  const object = key.name && [declaration.kind.kind, key.namespace, key.name].join('/');
  const entry = {
    at: nowMs,
    cluster: key.cluster,
    by: declaration.name,
    object,
    actions: [...result.notable, ...last],
  };
  await Promise.all(inPieces(entry).map((piece) => history.add(piece)));
  return { notedDay, noted };
}
