import { sameJson } from '../../../shared/json.ts';
import { hasStatus } from '../../../shared/kube/request.ts';
import type { Context } from '../../../shared/runtime/context.ts';
import { conditionOf, conditionsOf, StatusDraft } from '../../../shared/runtime/status.ts';
import { nodeClaims, type NodeClaim } from '../kinds.ts';
import { IMAGE_APPROVAL } from './declaration.ts';
import { AWAITS_APPROVAL, driftOf, type Evidence } from './drift.ts';

/** Writes the verdict on a claim, if it is new. A claim that has changed meanwhile is left to the next sweep. */
export async function markDrift(
  context: Context,
  claim: NodeClaim,
  evidence: Evidence,
): Promise<'stale' | void> {
  const { name, generation } = claim.metadata;
  const verdict = driftOf(claim, evidence);
  if (verdict.type === 'unknown') return;
  const isNew = verdict.type === 'drifted' && conditionOf(claim, 'Drifted')?.reason !== verdict.reason;

  const draft = new StatusDraft(claim.status, generation, context.now);
  if (verdict.type !== 'drifted') draft.drop('Drifted');
  else if (isNew) draft.condition('Drifted', true, verdict.reason, verdict.message);
  if (verdict.type === 'needs-approval')
    draft.condition(AWAITS_APPROVAL, true, 'InheritedImage', howToApprove(claim));
  else draft.drop(AWAITS_APPROVAL);
  const conditions = conditionsOf(draft.current);
  if (sameJson(conditions, conditionsOf(claim.status))) return;

  const state = { 'needs-approval': 'waiting for approval to drift', 'in-step': 'no longer drifted' };
  const words = `mark NodeClaim ${name} as ${verdict.type === 'drifted' ? `drifted (${verdict.reason})` : state[verdict.type]}`;
  try {
    await context.kube.patch(nodeClaims, claim, { status: { conditions } }, { subresource: 'status', words });
  } catch (error) {
    if (hasStatus(error, 409)) return 'stale';
    if (!hasStatus(error, 404)) throw error;
  }
  if (isNew) context.metrics.count('karpenter_hetzner_drift_detected_total', { reason: verdict.reason });
}

const howToApprove = ({ spec, status }: NodeClaim): string =>
  `this inherited node runs image ${status?.imageID}, which is not the class's; to replace such nodes, run: ` +
  `kubectl annotate hcloudnodeclass ${spec.nodeClassRef.name} ${IMAGE_APPROVAL}=true`;
