import type { Resource } from '../operator/declaration.ts';
import type { KindOperator, Pass } from '../operator/operator.ts';
import type { Outcome } from '../operator/outcome.ts';
import { conditionOf, conditionsOf, type StatusDraft } from '../operator/status.ts';
import type { JsonObject } from '../util/json.ts';

export const TEMPLATE_HELD = 'TemplateHeld';

export interface Findings {
  outcome: Outcome;
  /** The outcome is a stall of the runtime's, which the operator's own conditions may know nothing of. */
  imposed: boolean;
  /** For each workload with a template revision that the pass came to: why it is held, if it is. */
  holds: readonly (string | undefined)[];
}

/** Lets the operator set its final status, and adds what only the runtime knows. */
export function conclude(operator: KindOperator, pass: Pass<unknown, JsonObject>, findings: Findings): void {
  const { object, status } = pass;
  const { outcome, imposed, holds } = findings;
  if (operator.conclude) operator.conclude(pass, outcome);
  else status.summarize(outcome);

  // Never Ready while stalled, whatever `conclude` made of the other conditions.
  const ready = status.find('Ready');
  if (outcome.type === 'stalled' && ready) {
    const explained = ready.status === 'False' && ready.message?.includes(outcome.message.slice(0, 100));
    if (ready.status === 'True' || (imposed && !explained))
      setCondition(status, object, 'Ready', false, outcome.reason, outcome.message);
  }

  const cameToAll = holds.length > 0 || outcome.type === 'done';
  const held = cameToAll
    ? holds.filter(Boolean).sort().join('; ')
    : conditionOf(object, TEMPLATE_HELD)?.message;
  if (held && 'conditions' in operator.declaration.status.shape)
    setCondition(status, object, TEMPLATE_HELD, true, 'NewerTemplateWaiting', held);
  else status.drop(TEMPLATE_HELD);
}

/** Some CRDs prune a condition's `observedGeneration`. Setting it again would make every pass write. */
function setCondition(
  status: StatusDraft<JsonObject>,
  object: Resource,
  ...[type, ...rest]: Parameters<StatusDraft<JsonObject>['condition']>
): void {
  status.condition(type, ...rest);
  const before = conditionOf(object, type);
  if (!before || before.observedGeneration !== undefined) return;
  const conditions = conditionsOf(status.current).map((each) =>
    each.type === type ? { ...each, observedGeneration: undefined } : each,
  );
  status.set({ conditions });
}
