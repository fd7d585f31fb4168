import { parseDuration } from '../../../shared/util/duration.ts';
import { isFinal } from '../apis/kinds.ts';
import type { Spec, Status } from './schema.ts';

/** When the request is to be deleted, in epoch milliseconds. Undefined is never, as for a TTL that does not parse. */
export function expiryOf({ ttlAfterFinished = '' }: Spec, status: Status | undefined): number | undefined {
  const ttlMs = parseDuration(ttlAfterFinished);
  const completedAt = Date.parse(status?.completionTime ?? '');
  return isFinal(status) && ttlMs !== undefined && !Number.isNaN(completedAt)
    ? completedAt + ttlMs
    : undefined;
}
