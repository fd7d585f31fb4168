import type { Resource } from '../../shared/operator/declaration.ts';
import type { Outcome } from '../../shared/operator/outcome.ts';
import { conditionOf, conditionsOf } from '../../shared/operator/status.ts';
import { isHoldReason } from '../../shared/safety/hold.ts';

/** What is wrong with the status of an object that has settled. Empty if nothing is. */
export function statusProblems(object: Resource, lastOutcome?: Outcome): string[] {
  const { generation, name, namespace } = object.metadata;
  const conditions = conditionsOf(object.status);
  const ready = conditionOf(object, 'Ready');
  const seen =
    ready?.observedGeneration ??
    (object.status as { observedGeneration?: number } | undefined)?.observedGeneration;
  // A pass that is held back does not run, and so leaves the status as it was.
  const stall =
    lastOutcome?.type === 'stalled' && !isHoldReason(lastOutcome.reason) ? lastOutcome : undefined;
  const problems = [
    ready?.status === 'True' && stall && `is Ready while stalled with ${stall.reason}`,
    ready?.status === 'True' &&
      (seen ?? generation) !== generation &&
      `is Ready for generation ${seen}, not ${generation}`,
    new Set(conditions.map(({ type }) => type)).size < conditions.length && 'repeats a condition',
    ...conditions.map(
      ({ type, status, reason }) => status === 'False' && !reason && `has ${type} False with no reason`,
    ),
  ];
  return problems.filter(Boolean).map((problem) => `${object.kind} ${namespace ?? ''}/${name} ${problem}`);
}
