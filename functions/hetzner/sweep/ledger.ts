import * as z from 'zod';
import { HOUR } from '../../../shared/duration.ts';

const ALWAYS_ALLOWED = 3;
const ALLOWED_SHARE = 1 / 5;

export const ledgerSchema = z.object({
  version: z.literal(1),
  /** Servers that may be deleted. Each counts against the limit until an hour after it was seen gone. */
  admitted: z.array(z.object({ id: z.int(), goneAtMs: z.number().optional() })),
  /** Servers that wait for approval. */
  waiting: z.array(z.object({ id: z.int(), name: z.string() })),
});
export type Ledger = z.infer<typeof ledgerSchema>;

export const EMPTY_LEDGER: Ledger = { version: 1, admitted: [], waiting: [] };

export interface Census {
  nowMs: number;
  /** All of the cluster's servers. */
  listed: ReadonlySet<number>;
  orphans: readonly { id: number; name: string }[];
  /** Whether a person has approved the ledger's `waiting`. */
  approved: boolean;
}

/** Admits all new orphans or none: that there are many is itself the sign that something else is wrong. */
export function nextLedger(before: Ledger, { nowMs, listed, orphans, approved }: Census): Ledger {
  const isOrphan = new Set(orphans.map(({ id }) => id));
  const kept = [...before.admitted, ...(approved ? before.waiting : [])].flatMap(
    ({ id, goneAtMs = nowMs }: Ledger['admitted'][number]): Ledger['admitted'] => {
      if (listed.has(id)) return isOrphan.has(id) ? [{ id }] : [];
      return nowMs - goneAtMs < HOUR ? [{ id, goneAtMs }] : [];
    },
  );
  const fresh = orphans
    .filter(({ id }) => !kept.some((each) => each.id === id))
    .map(({ id, name }) => ({ id, name }))
    .sort((a, b) => a.id - b.id);
  const fleet = listed.size + kept.filter(({ goneAtMs }) => goneAtMs !== undefined).length;
  const limit = Math.max(ALWAYS_ALLOWED, Math.floor(fleet * ALLOWED_SHARE));
  return kept.length + fresh.length <= limit
    ? { version: 1, admitted: [...kept, ...fresh.map(({ id }) => ({ id }))], waiting: [] }
    : { version: 1, admitted: kept, waiting: fresh };
}
