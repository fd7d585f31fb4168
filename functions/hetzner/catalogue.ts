import * as z from 'zod';
import { HOUR, MINUTE } from '../../shared/duration.ts';
import { OutboardError } from '../../shared/errors.ts';
import type { CacheEntry } from '../../shared/runtime/cache.ts';
import type { Context } from '../../shared/runtime/context.ts';
import { accountOf } from './api/account.ts';
import type { Hetzner } from './api/client.ts';
import { serverType, type ServerType } from './api/schemas.ts';
import type { NodeClass } from './kinds.ts';
import type { Resources } from './quantity.ts';

// What the functions know together about supply. All of it can be found out again.

const FRESH_MS = 6 * HOUR;
const SOLD_OUT_MS = 5 * MINUTE;
const QUOTA_HOLD_MS = MINUTE;

const ofProject = <T>(context: Context, name: string, schema: z.ZodType<T>, lifetimeMs: number) =>
  ({ scope: accountOf(context).scope, name, schema, lifetimeMs }) satisfies CacheEntry<T>;

const catalogue = z.object({ fetchedAtMs: z.number(), types: z.array(serverType) });

/** Hetzner's server types. While they cannot be fetched, an older copy serves. */
export async function serverTypesOf(hetzner: Hetzner): Promise<ServerType[]> {
  const { context } = hetzner;
  const entry = ofProject(context, 'server-types.v1', catalogue, 4 * FRESH_MS);
  const kept = await context.cache.get(entry);
  const fresh = kept !== undefined && context.now() - kept.fetchedAtMs < FRESH_MS;
  context.metrics.count('karpenter_hetzner_instance_type_cache_total', { result: fresh ? 'hit' : 'miss' });
  if (fresh) return kept.types;
  try {
    const types = await hetzner.list('server_types', serverType);
    // Believed, this would make every node drift.
    if (types.length === 0) throw new OutboardError('Hetzner lists no server types');
    await context.cache.set(entry, { fetchedAtMs: context.now(), types });
    return types;
  } catch (error) {
    if (kept) return kept.types;
    throw error;
  }
}

/** The currency of the project's prices, such as EUR. It is only for words, so a failure leaves it undefined. */
export async function currencyOf(hetzner: Hetzner): Promise<string | undefined> {
  const { context } = hetzner;
  const entry = ofProject(context, 'currency.v1', z.string(), 30 * 24 * HOUR);
  const kept = await context.cache.get(entry);
  if (kept) return kept;
  const schema = z.object({ pricing: z.object({ currency: z.string() }) });
  const reply = await hetzner
    .request({ path: '/pricing', words: "read Hetzner's currency" }, schema)
    .catch(() => {});
  if (reply) await context.cache.set(entry, reply.pricing.currency);
  return reply?.pricing.currency;
}

const shortages = z.object({
  /** By `offeringKey`. */
  soldOutUntilMs: z.record(z.string(), z.number()),
  quota: z.object({ untilMs: z.number(), message: z.string() }).optional(),
});
export type Shortages = z.infer<typeof shortages>;

export const offeringKey = (type: string, zone: string): string => `${type}@${zone}`;

const shortagesEntry = (context: Context) => ofProject(context, 'shortages.v1', shortages, SOLD_OUT_MS);

export const shortagesOf = async (context: Context): Promise<Shortages> =>
  (await context.cache.get(shortagesEntry(context))) ?? { soldOutUntilMs: {} };

/** With `quotaMessage`, every launch in the project is also held for a minute. */
export async function markSoldOut(context: Context, type: string, zone: string, quotaMessage?: string) {
  const nowMs = context.now();
  await context.cache.update(shortagesEntry(context), (known) => ({
    soldOutUntilMs: {
      ...Object.fromEntries(Object.entries(known?.soldOutUntilMs ?? {}).filter(([, until]) => until > nowMs)),
      [offeringKey(type, zone)]: nowMs + SOLD_OUT_MS,
    },
    quota: quotaMessage ? { untilMs: nowMs + QUOTA_HOLD_MS, message: quotaMessage } : known?.quota,
  }));
}

/** By generation, since new user data may reserve another amount. */
const learnedEntry = ({ metadata }: NodeClass): CacheEntry<Record<string, Resources>> => ({
  name: `allocatable.v1/${metadata.uid}/${metadata.generation}`,
  schema: z.record(z.string(), z.record(z.string(), z.number())),
  lifetimeMs: 90 * 24 * HOUR,
});

/** What Nodes of this class have reported as allocatable, by server type. */
export const learnedFor = async (context: Context, nodeClass: NodeClass) =>
  (await context.cache.get(learnedEntry(nodeClass))) ?? {};

export async function learn(context: Context, nodeClass: NodeClass, byType: Record<string, Resources>) {
  await context.cache.update(learnedEntry(nodeClass), (known) => ({ ...known, ...byType }));
}
