import { createHash } from 'node:crypto';
import { controllerOf } from '../../../shared/index.ts';
import { remember } from '../../../shared/util/collections.ts';
import { isReschedulable, isTerminating, ownTolerations, requestsOf, type Pod } from './pods.ts';

// A workload is a set of pods that stand in for each other. It outlives a pod that is evicted and made again.

export const digestOf = (content: unknown): string =>
  createHash('sha256').update(JSON.stringify(content)).digest('hex').slice(0, 10);

/** Whether a person or an autoscaler sets how many there are. Jobs and bare pods can pile up by themselves. */
export const isReplica = (pod: Pod): boolean =>
  ['ReplicaSet', 'StatefulSet'].includes(controllerOf(pod)?.kind ?? '');

const known = new WeakMap<Pod, string>();

/** Other owners are left out, or each run of a CronJob would be a new workload. */
export function workloadOf(pod: Pod): string {
  const { metadata, spec } = pod;
  return remember(known, pod, () =>
    digestOf([
      metadata.namespace,
      isReplica(pod) && controllerOf(pod)?.uid,
      requestsOf(spec),
      spec?.nodeSelector,
      spec?.affinity,
      ownTolerations(pod),
      spec?.topologySpreadConstraints,
    ]),
  );
}

export const isWorkloadPod = (pod: Pod): boolean => isReschedulable(pod) && !isTerminating(pod);

export const workloadsOf = (pods: readonly Pod[]): Set<string> =>
  new Set(pods.filter(isWorkloadPod).map(workloadOf));

const counts = new WeakMap<readonly Pod[], Map<string, number>>();

/** How many pods each workload has. */
export function sizesOf(pods: readonly Pod[]): ReadonlyMap<string, number> {
  return remember(counts, pods, () => {
    const sizes = new Map<string, number>();
    for (const id of pods.filter(isWorkloadPod).map(workloadOf)) sizes.set(id, (sizes.get(id) ?? 0) + 1);
    return sizes;
  });
}

/** It changes when any workload comes, goes or is scaled. */
export const digestOfAll = (pods: readonly Pod[]): string =>
  digestOf([...sizesOf(pods)].map((each) => each.join()).sort());
