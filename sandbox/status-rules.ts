import type { Resource } from '../shared/runtime/declaration.ts';
import { conditionOf, conditionsOf } from '../shared/runtime/status.ts';

/** What is wrong with the status of an object that has settled. Empty if nothing is. */
export function statusProblems(object: Resource): string[] {
  const { generation, name, namespace } = object.metadata;
  const conditions = conditionsOf(object.status);
  const ready = conditionOf(object, 'Ready');
  const seen =
    ready?.observedGeneration ??
    (object.status as { observedGeneration?: number } | undefined)?.observedGeneration;
  const problems = [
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
