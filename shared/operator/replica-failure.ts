import type { KubeObject } from '../kube/types.ts';
import { stalled, type Unfinished } from './outcome.ts';
import { conditionOf } from './status.ts';

/** Set if Kubernetes cannot create the pods of this workload, as under Pod Security or a quota. */
export function replicaFailureOf(workload: KubeObject & { status?: unknown }): Unfinished | undefined {
  const failure = conditionOf(workload, 'ReplicaFailure');
  const { name, generation } = workload.metadata;
  const { observedGeneration = generation } = (workload.status ?? {}) as { observedGeneration?: number };
  // After an edit, the condition is still about the old template.
  if (failure?.status !== 'True' || observedGeneration !== generation) return undefined;
  return stalled('ReplicaFailure', `${workload.kind} ${name} cannot create its pods: ${failure.message}`);
}
