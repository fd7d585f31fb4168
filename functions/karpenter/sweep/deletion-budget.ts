import * as z from 'zod';
import { HOUR } from '../../../shared/index.ts';
import type { CloudId } from '../cloud/provider.ts';

const ALWAYS_ALLOWED = 3;
const ALLOWED_SHARE = 1 / 5;

const id = z.union([z.int(), z.string()]);

export const deletionBudgetSchema = z.object({
  version: z.literal(1),
  /** Servers that may be deleted. Each counts against the limit until an hour after it was seen gone. */
  admitted: z.array(z.object({ id, goneAtMs: z.number().optional() })),
  /** Servers that wait for approval. */
  waiting: z.array(z.object({ id, name: z.string() })),
});
export type DeletionBudget = z.infer<typeof deletionBudgetSchema>;

export const EMPTY_BUDGET: DeletionBudget = { version: 1, admitted: [], waiting: [] };

export interface Observed {
  nowMs: number;
  /** All of the cluster's servers. */
  listed: ReadonlySet<CloudId>;
  orphans: readonly { id: CloudId; name: string }[];
  /** Whether a person has approved the servers in `waiting`. */
  approved: boolean;
}

/** Admits all new orphans or none, because many orphans at once suggest that something else is wrong. */
export function nextBudget(
  before: DeletionBudget,
  { nowMs, listed, orphans, approved }: Observed,
): DeletionBudget {
  const isOrphan = new Set(orphans.map(({ id }) => id));
  const kept = [...before.admitted, ...(approved ? before.waiting : [])].flatMap(
    ({ id, goneAtMs = nowMs }: DeletionBudget['admitted'][number]): DeletionBudget['admitted'] => {
      if (listed.has(id)) return isOrphan.has(id) ? [{ id }] : [];
      return nowMs - goneAtMs < HOUR ? [{ id, goneAtMs }] : [];
    },
  );
  const fresh = orphans
    .filter(({ id }) => !kept.some((each) => each.id === id))
    .map(({ id, name }) => ({ id, name }))
    .sort((a, b) => String(a.id).localeCompare(String(b.id), 'en', { numeric: true }));
  const fleet = listed.size + kept.filter(({ goneAtMs }) => goneAtMs !== undefined).length;
  const limit = Math.max(ALWAYS_ALLOWED, Math.floor(fleet * ALLOWED_SHARE));
  return kept.length + fresh.length <= limit
    ? { version: 1, admitted: [...kept, ...fresh.map(({ id }) => ({ id }))], waiting: [] }
    : { version: 1, admitted: kept, waiting: fresh };
}
