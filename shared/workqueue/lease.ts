import * as z from 'zod';
import type { Item, ItemId } from '../effects/table.ts';
import type { Key } from '../operator/key.ts';
import { parseJson } from '../util/json.ts';

export const LEASE_VERSION = 1;

const passSummarySchema = z.object({
  /** When it ended, in epoch milliseconds. */
  at: z.number(),
  cause: z.string(),
  outcome: z.enum(['done', 'wait', 'stalled', 'failed']),
  reason: z.string().optional(),
  message: z.string().optional(),
  /** In words. With `observed`, what it would have changed. */
  changes: z.array(z.string()).optional(),
  observed: z.boolean().optional(),
  /** The object no longer exists. */
  gone: z.boolean().optional(),
  notes: z.array(z.string()).optional(),
  /** How many passes in a row ended just so, when more than one. */
  times: z.number().optional(),
});
export type PassSummary = z.infer<typeof passSummarySchema>;

const count = z.number().catch(0);

/** One table item per key. A missing item reads as all zeros. */
const leaseSchema = z.object({
  /** A random token, new for each attempt. It stays after the release. */
  owner: z.string().optional(),
  /** The end of the lease, in epoch milliseconds; 0 once released. */
  until: count,
  /** The numbers of the last pass begun and of the last one released. */
  started: count,
  finished: count,
  /** Failed passes in a row, and when the first of them ended. */
  failures: count,
  failingSince: count,
  /** Passes in a row that ended with the same reason. */
  repeats: count,
  /** When the last pass's timer fires; 0 for none. */
  due: count,
  /** The last few `uid@resourceVersion` that this key's passes wrote. */
  echoes: z
    .string()
    .transform((text) => text.split(' ').filter(Boolean))
    .catch([]),
  /** The endpoints behind whose open circuit breakers the last pass ended. Their rechecks will wake the key. */
  parked: z
    .string()
    .transform((text) => text.split('\n').filter(Boolean))
    .catch([]),
  /** What this key has put in the index of trouble, and when: a digest, which is empty if it has put nothing there. */
  indexed: z.string().catch(''),
  indexedAt: count,
  /** Since when its object has not been Ready; 0 while it is. */
  unreadySince: count,
  /** A digest of the usage that it stored last. */
  usage: z.string().catch(''),
  /** The day of its last entry in the history, counted from 1970, and its entries on that day. */
  notedDay: count,
  noted: count,
  /** Newest first. */
  history: z.string().transform(parseJson).pipe(z.array(passSummarySchema)).catch([]),
});
export type Lease = z.infer<typeof leaseSchema>;

export const readLease = (item: Item | undefined): Lease => leaseSchema.parse(item ?? {});

export const leasePartition = (cluster: string): string => `keys/${cluster}`;

export const leaseId = (functionName: string, { cluster, namespace = '', name = '' }: Key): ItemId => ({
  partition: leasePartition(cluster),
  id: `${functionName}/${namespace}/${name}`,
});
