import { sameJson } from '../util/json.ts';
import { shortened } from '../util/text.ts';
import type { PassSummary } from './lease.ts';

const MAX_PASSES = 8;
const MAX_CHANGES = 8;
/** The history shares the lease's item, where every kilobyte is one more billed write. */
const MAX_BYTES = 2000;

/** Adds a pass at the front. Consecutive passes that changed nothing and ended the same way share one entry. */
export function addToHistory(history: readonly PassSummary[], pass: PassSummary): PassSummary[] {
  const all = pass.changes ?? [];
  const changes = all.slice(0, MAX_CHANGES).map((change) => shortened(change, 120));
  if (all.length > MAX_CHANGES) changes.push(`and ${all.length - MAX_CHANGES} more`);
  const entry: PassSummary = {
    ...pass,
    cause: shortened(pass.cause, 120),
    message: pass.message ? shortened(pass.message, 300) : undefined,
    changes: changes.length > 0 ? changes : undefined,
  };

  const [last, ...older] = history;
  const ending = ({ at, cause, times, ...rest }: PassSummary) => rest;
  const repeated = last && (!entry.changes || entry.observed) && sameJson(ending(last), ending(entry));
  const kept = repeated ? [{ ...entry, times: (last.times ?? 1) + 1 }, ...older] : [entry, ...history];
  while (kept.length > MAX_PASSES || (kept.length > 1 && JSON.stringify(kept).length > MAX_BYTES)) kept.pop();
  return kept;
}
