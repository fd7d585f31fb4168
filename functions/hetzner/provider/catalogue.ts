import * as z from 'zod';
import { HOUR, MINUTE, type CacheEntry, type Context } from '../../../shared/index.ts';
import { remember } from '../../../shared/util/collections.ts';
import { OutboardError } from '../../../shared/util/errors.ts';
import { accountOf } from '../api/account.ts';
import type { Hetzner } from '../api/client.ts';
import { serverType, type ServerType } from '../api/schemas.ts';

const FRESH_MS = 6 * HOUR;
/** With the autoscaler's sweep each minute, a type that is back on sale is seen within five minutes. */
const FRESH_IN_A_SHORTAGE_MS = 4 * MINUTE;

const freshMsOf = (types: readonly ServerType[]): number =>
  types.some(({ locations }) => locations.some(({ available }) => available === false))
    ? FRESH_IN_A_SHORTAGE_MS
    : FRESH_MS;

const ofProject = <T>(context: Context, name: string, schema: z.ZodType<T>, lifetimeMs: number) =>
  ({ scope: accountOf(context).scope, name, schema, lifetimeMs }) satisfies CacheEntry<T>;

const catalogue = z.object({ fetchedAtMs: z.number(), types: z.array(serverType) });

/** Hetzner's server types. While they cannot be fetched, an older copy serves. */
export async function serverTypesOf(hetzner: Hetzner): Promise<ServerType[]> {
  const { context } = hetzner;
  const entry = ofProject(context, 'server-types.v1', catalogue, 4 * FRESH_MS);
  const kept = await context.cache.get(entry);
  const fresh = kept !== undefined && context.now() - kept.fetchedAtMs < freshMsOf(kept.types);
  context.metrics.count('karpenter_hetzner_instance_type_cache_total', { result: fresh ? 'hit' : 'miss' });
  if (fresh) return kept.types;
  try {
    const types = await hetzner.list('server_types', serverType);
    // An empty list would make every node look drifted.
    if (types.length === 0) throw new OutboardError('Hetzner lists no server types');
    await context.cache.set(entry, { fetchedAtMs: context.now(), types });
    return types;
  } catch (error) {
    if (kept) return kept.types;
    throw error;
  }
}

/** The currency of the project's prices, such as EUR. It is only displayed, so a failure gives undefined. */
export const currencyOf = (hetzner: Hetzner): Promise<string | undefined> =>
  remember(currencies, hetzner, () => readCurrency(hetzner));

/** A client lasts for one pass. */
const currencies = new WeakMap<Hetzner, Promise<string | undefined>>();

async function readCurrency(hetzner: Hetzner): Promise<string | undefined> {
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
