import { sameJson } from '../json.ts';
import type { PassSummary } from './lease.ts';

const MOST_PASSES = 8;
const MOST_CHANGES = 8;
/** The history shares the lease's item, where every kilobyte is one more billed write. */
const MOST_BYTES = 2000;

const cut = (text: string, length: number): string =>
  text.length > length ? `${text.slice(0, length - 1)}…` : text;

/** Puts a pass in front. A run of passes that changed nothing and ended alike takes one entry. */
export function remember(history: readonly PassSummary[], pass: PassSummary): PassSummary[] {
  const all = pass.changes ?? [];
  const changes = all.slice(0, MOST_CHANGES).map((change) => cut(change, 120));
  if (all.length > MOST_CHANGES) changes.push(`and ${all.length - MOST_CHANGES} more`);
  const entry: PassSummary = {
    ...pass,
    cause: cut(pass.cause, 120),
    message: pass.message ? cut(pass.message, 300) : undefined,
    changes: changes.length > 0 ? changes : undefined,
  };

  const [last, ...older] = history;
  const ending = ({ at, cause, times, ...rest }: PassSummary) => rest;
  const repeated = last && (!entry.changes || entry.observed) && sameJson(ending(last), ending(entry));
  const kept = repeated ? [{ ...entry, times: (last.times ?? 1) + 1 }, ...older] : [entry, ...history];
  while (kept.length > MOST_PASSES || (kept.length > 1 && JSON.stringify(kept).length > MOST_BYTES))
    kept.pop();
  return kept;
}
