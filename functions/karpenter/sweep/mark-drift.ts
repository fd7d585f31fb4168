import { conditionOf, conditionsOf, hasStatus, StatusDraft } from '../../../shared/index.ts';
import { sameJson } from '../../../shared/util/json.ts';
import { AWAITS_APPROVAL } from '../apis/conditions.ts';
import { nodeClaims, type NodeClaim } from '../apis/kinds.ts';
import type { WithCloud } from '../cloud/provider.ts';
import { driftOf, type Evidence } from './drift.ts';

/** Writes the verdict on a claim, if it is new. A claim that has changed meanwhile is left to the next sweep. */
export async function markDrift(
  context: WithCloud,
  claim: NodeClaim,
  evidence: Evidence,
): Promise<'stale' | void> {
  const { name, generation } = claim.metadata;
  const verdict = driftOf(claim, evidence, context.cloud);
  if (verdict.type === 'unknown') return;
  const isNew = verdict.type === 'drifted' && conditionOf(claim, 'Drifted')?.reason !== verdict.reason;

  const draft = new StatusDraft(claim.status, generation, context.now);
  if (verdict.type !== 'drifted') draft.drop('Drifted');
  else if (isNew) draft.condition('Drifted', true, verdict.reason, verdict.message);
  if (verdict.type === 'needs-approval')
    draft.condition(AWAITS_APPROVAL, true, verdict.reason, verdict.message);
  else draft.drop(AWAITS_APPROVAL);
  const conditions = conditionsOf(draft.current);
  if (sameJson(conditions, conditionsOf(claim.status))) return;

  const state = { 'needs-approval': 'waiting for approval to drift', 'not-drifted': 'no longer drifted' };
  const words = `mark NodeClaim ${name} as ${verdict.type === 'drifted' ? `drifted (${verdict.reason})` : state[verdict.type]}`;
  try {
    await context.kube.patch(nodeClaims, claim, { status: { conditions } }, { subresource: 'status', words });
  } catch (error) {
    if (hasStatus(error, 409)) return 'stale';
    if (!hasStatus(error, 404)) throw error;
  }
  if (isNew)
    context.metrics.count(`karpenter_${context.cloud.id}_drift_detected_total`, { reason: verdict.reason });
}
