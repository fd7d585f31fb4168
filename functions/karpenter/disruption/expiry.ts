import { MINUTE } from '../../../shared/index.ts';
import { parseDuration } from '../../../shared/util/duration.ts';
import type { NodeClaim } from '../apis/kinds.ts';

type Aging = Pick<NodeClaim, 'metadata'> & { spec?: Partial<NodeClaim['spec']> };

/** A timer is set for an expiry only once it is this near. Until then the sweeps look. */
export const EXPIRY_HORIZON_MS = 10 * MINUTE;

export const expiryMsOf = ({ metadata, spec }: Aging): number =>
  Date.parse(metadata.creationTimestamp) + (parseDuration(spec?.expireAfter ?? '') ?? Infinity);

export const gracePeriodMsOf = ({ spec }: Aging): number =>
  parseDuration(spec?.terminationGracePeriod ?? '') ?? Infinity;

/** When an expired node must be gone, whatever its budget and its pods say. */
export const hardLimitMsOf = (claim: Aging): number => expiryMsOf(claim) + gracePeriodMsOf(claim);

/** When the drain of a deleted claim must end. The time that an expired node has waited comes out of its grace period. */
export function drainDeadlineMsOf(claim: Aging): number {
  const [deletedMs, limitMs] = [Date.parse(claim.metadata.deletionTimestamp ?? ''), hardLimitMsOf(claim)];
  return Math.min(deletedMs + gracePeriodMsOf(claim), deletedMs < limitMs ? limitMs : Infinity);
}

export const describeExpiry = ({ spec }: Aging): string =>
  `it is older than expireAfter, ${spec?.expireAfter}`;
