import { done, emitEvent, failed, HOUR, kinds, stalled, Stop, type Outcome } from '../../../shared/index.ts';
import { parseJson, sameJson } from '../../../shared/util/json.ts';
import type { Instance, WithCloud } from '../cloud/provider.ts';
import { budgetConfigMap } from './declaration.ts';
import { deletionBudgetSchema, EMPTY_BUDGET, nextBudget, type DeletionBudget } from './deletion-budget.ts';

const APPROVAL = 'outboard.dev/approve';
const REASON = 'GarbageCollectionNeedsApproval';

/**
 * Which orphans may be deleted. They are written down in the cluster first,
 * so that neither a crash nor the loss of the table resets the count.
 */
export async function admit(
  context: WithCloud,
  instances: readonly Instance[],
  orphans: readonly Instance[],
): Promise<{ admitted: Instance[]; outcome: Outcome }> {
  const { kube } = context;
  const configMap = budgetConfigMap(context.cloud);
  const subject = `-n ${configMap.namespace} configmap ${configMap.name}`;
  let stored = await kube.get(kinds.configMaps, configMap.name, configMap.namespace);
  const before = stored ? deletionBudgetSchema.safeParse(parseJson(stored.data?.ledger)).data : EMPTY_BUDGET;
  if (!before) {
    const message = `garbage collection cannot read its deletion budget; to start a new one, run: kubectl delete ${subject}`;
    throw new Stop(stalled('LedgerUnreadable', message));
  }
  // The code is a digest of the servers that the person saw, so an old approval does not cover others.
  const codeOf = ({ waiting }: DeletionBudget): string => context.secrets.digest(waiting).slice(0, 8);
  const approved = stored?.metadata.annotations?.[APPROVAL] === codeOf(before);
  const listed = new Set(instances.map(({ id }) => id));
  const budget = nextBudget(before, { nowMs: context.now(), listed, orphans, approved });
  const message = budget.waiting.length > 0 ? approvalMessage(budget, codeOf(budget), subject) : '';

  if (!sameJson(budget, before)) {
    const data = { ledger: JSON.stringify(budget), message };
    const words = "update garbage collection's deletion budget";
    stored = stored
      ? await kube.patch(
          kinds.configMaps,
          stored,
          { data, metadata: { annotations: { [APPROVAL]: null } } },
          { words },
        )
      : await kube.create(kinds.configMaps, { metadata: configMap, data }, words);
    if (!stored)
      throw new Stop(failed('Conflict', "another pass has just made garbage collection's deletion budget"));
    if (message)
      await emitEvent(context, stored, { type: 'Warning', reason: REASON, message, onceEveryMs: HOUR });
  }
  return {
    admitted: orphans.filter(({ id }) => budget.admitted.some((each) => each.id === id)),
    outcome: message ? stalled(REASON, message) : done,
  };
}

function approvalMessage({ waiting }: DeletionBudget, code: string, subject: string): string {
  const names = waiting.slice(0, 5).map(({ name }) => name);
  const more = waiting.length > names.length ? ` and ${waiting.length - names.length} more` : '';
  return (
    `deleting the servers without a NodeClaim (${names.join(', ')}${more}) would exceed the hourly limit; ` +
    `if they should go, run: kubectl annotate --overwrite ${subject} ${APPROVAL}=${code}`
  );
}
