import * as z from 'zod';
import { HOUR, MINUTE, type CacheEntry } from '../../../shared/index.ts';
import type { NodeClass } from '../apis/kinds.ts';
import type { QuotaExceededError } from './errors.ts';
import type { InstanceType, WithCloud } from './provider.ts';

// What the cloud has refused to sell. It is cached for the whole account, and can all be found out again.

const AVOID_MS = 5 * MINUTE;
/** After a refusal for a quota, nothing that it covers is ordered for this long. */
export const QUOTA_HOLD_MS = MINUTE;
const QUOTA_REMEMBERED_MS = HOUR;

const quota = z.object({
  refusedAtMs: z.number(),
  message: z.string(),
  /** It applies to the instance types that have these labels. */
  labels: z.record(z.string(), z.string()),
});
export type SpentQuota = z.infer<typeof quota>;

const shortages = z.object({
  /** By `offeringKey`. */
  soldOutUntilMs: z.record(z.string(), z.number()),
  quotas: z.array(quota).optional(),
});
export type Shortages = z.infer<typeof shortages>;

/** With a class, the key holds for that class alone. */
export const offeringKey = (type: string, zone: string, nodeClass?: NodeClass): string =>
  `${type}@${zone}${nodeClass ? `/${nodeClass.metadata.uid}/${nodeClass.metadata.generation}` : ''}`;

export const covers = ({ labels }: Pick<SpentQuota, 'labels'>, type: Pick<InstanceType, 'labels'>): boolean =>
  Object.entries(labels).every(([key, value]) => type.labels[key] === value);

export const coversAll = (spent: SpentQuota): boolean => covers(spent, { labels: {} });

const entryOf = ({ cloud }: WithCloud): CacheEntry<Shortages> => ({
  scope: cloud.accountScope(),
  name: 'shortages.v1',
  schema: shortages,
  lifetimeMs: QUOTA_REMEMBERED_MS,
});

const current = (known: Shortages | undefined, nowMs: number): Required<Shortages> => ({
  soldOutUntilMs: Object.fromEntries(
    Object.entries(known?.soldOutUntilMs ?? {}).filter(([, untilMs]) => untilMs > nowMs),
  ),
  quotas: known?.quotas?.filter(({ refusedAtMs }) => refusedAtMs + QUOTA_REMEMBERED_MS > nowMs) ?? [],
});

export const shortagesOf = async (context: WithCloud): Promise<Required<Shortages>> =>
  current(await context.cache.get(entryOf(context)), context.now());

/** Keeps launches and plans off an offering for five minutes. */
export async function avoidOffering(context: WithCloud, key: string): Promise<void> {
  const nowMs = context.now();
  await context.cache.update(entryOf(context), (stored) => {
    const known = current(stored, nowMs);
    return { ...known, soldOutUntilMs: { ...known.soldOutUntilMs, [key]: nowMs + AVOID_MS } };
  });
}

export async function markQuotaSpent(context: WithCloud, { message, labels }: QuotaExceededError) {
  const spent = { refusedAtMs: context.now(), message, labels };
  await context.cache.update(entryOf(context), (stored) => {
    const known = current(stored, spent.refusedAtMs);
    return { ...known, quotas: [...known.quotas.filter((each) => !covers(spent, each)), spent] };
  });
  return spent;
}
