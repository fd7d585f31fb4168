import { conditionOf, type StatusDraft } from '../../../shared/index.ts';
import type { NodeClaim } from './kinds.ts';

type Draft = Pick<StatusDraft<unknown>, 'find' | 'condition'>;

/** As in Karpenter, a True condition's reason is its type. */
export const setTrue = (status: Draft, type: string, message = ''): void =>
  status.condition(type, true, type, message);

/** `Ready` is True when all of these are, False when any is, and otherwise Unknown. */
export function concludeReady(status: Draft, types: readonly string[]): void {
  const unmet = types.map((type) => status.find(type)).filter((each) => each?.status !== 'True');
  const failing = unmet.find((each) => each?.status === 'False');
  const { reason = 'AwaitingReconciliation', message } = failing ?? unmet[0] ?? {};
  if (unmet.length === 0) setTrue(status, 'Ready');
  else status.condition('Ready', failing ? false : 'Unknown', reason, message);
}

export const AWAITS_APPROVAL = 'DriftAwaitsApproval';

export const QUOTA_EXCEEDED = 'QuotaExceeded';

export const awaitsQuota = (claim: NodeClaim): boolean =>
  conditionOf(claim, 'Launched')?.reason === QUOTA_EXCEEDED && !claim.metadata.deletionTimestamp;

/** When the claim reached this stage of its life. Undefined if it has not. */
export function reachedAtMs(claim: Pick<NodeClaim, 'status'> | undefined, stage: string): number | undefined {
  const condition = claim && conditionOf(claim, stage);
  return condition?.status === 'True' ? Date.parse(condition.lastTransitionTime) : undefined;
}
