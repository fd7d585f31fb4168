import type { StatusDraft } from '../../../shared/index.ts';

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
