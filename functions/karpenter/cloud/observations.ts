import * as z from 'zod';
import {
  HOUR,
  MINUTE,
  together,
  type CacheEntry,
  type Context,
  type Resources,
} from '../../../shared/index.ts';
import type { NodeClass } from '../apis/kinds.ts';
import type { InstanceType, WithCloud } from './provider.ts';

// What launches have shown about capacity and node sizes. It is cached, and can all be found out again.

const SOLD_OUT_MS = 5 * MINUTE;
const QUOTA_HOLD_MS = MINUTE;

const shortages = z.object({
  /** By `offeringKey`. */
  soldOutUntilMs: z.record(z.string(), z.number()),
  quota: z.object({ untilMs: z.number(), message: z.string() }).optional(),
});
export type Shortages = z.infer<typeof shortages>;

export const offeringKey = (type: string, zone: string): string => `${type}@${zone}`;

const shortagesEntry = ({ cloud }: WithCloud): CacheEntry<Shortages> => ({
  scope: cloud.accountScope(),
  name: 'shortages.v1',
  schema: shortages,
  lifetimeMs: SOLD_OUT_MS,
});

export const shortagesOf = async (context: WithCloud): Promise<Shortages> =>
  (await context.cache.get(shortagesEntry(context))) ?? { soldOutUntilMs: {} };

/** With `quotaMessage`, every launch in the project is also held for a minute. */
export async function markSoldOut(context: WithCloud, type: string, zone: string, quotaMessage?: string) {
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

export interface Observations {
  nowMs: number;
  soldOutUntilMs?: Shortages['soldOutUntilMs'];
  learned?: Readonly<Record<string, Resources>>;
}

export const withObservations = (
  types: readonly InstanceType[],
  { nowMs, soldOutUntilMs, learned }: Observations,
): InstanceType[] =>
  types.map((type) => ({
    ...type,
    allocatable: { ...type.allocatable, ...learned?.[type.name] },
    offerings: type.offerings.map((offering) =>
      (soldOutUntilMs?.[offeringKey(type.name, offering.zone)] ?? 0) > nowMs
        ? { ...offering, available: false }
        : offering,
    ),
  }));

/** What this class can launch now. */
export async function instanceTypesFor(context: WithCloud, nodeClass: NodeClass): Promise<InstanceType[]> {
  const [types, { soldOutUntilMs }, learned] = await together([
    context.cloud.getInstanceTypes(nodeClass),
    shortagesOf(context),
    learnedFor(context, nodeClass),
  ]);
  return withObservations(types, { nowMs: context.now(), soldOutUntilMs, learned });
}
