import { defineOperator } from '../../../shared/index.ts';
import { problemOf, setCondition, worstCondition } from '../common/conditions.ts';
import { clusterBinding } from './declaration.ts';
import { healthOf, SEVERITY } from './health.ts';

export const clusterBindingOperator = defineOperator(clusterBinding, {
  reconcile: async ({ object, now }) => healthOf(object.status ?? {}, now()),
  // Every problem goes in `Healthy`, because the konnector works out `Ready` again from the other conditions.
  conclude(pass, outcome) {
    const problem = problemOf(outcome);
    setCondition(pass, 'Healthy', problem && { ...problem, severity: SEVERITY[problem.reason ?? ''] });
    setCondition(pass, 'Ready', worstCondition(pass));
  },
});
