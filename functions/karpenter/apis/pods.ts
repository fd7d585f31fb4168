import type * as k8s from '@kubernetes/client-node';
import {
  addResources,
  formatResources,
  maxResources,
  parseResources,
  type Resources,
  type Stored,
  type Wire,
} from '../../../shared/index.ts';
import { parseDuration } from '../../../shared/util/duration.ts';
import { RESERVED_TAINT } from './labels.ts';

type Sized = Pick<k8s.V1ContainerStatus, 'allocatedResources' | 'resources'>;

/** The size of a whole pod in its status is newer than the client's models. */
export type Pod = Stored<k8s.V1Pod & { status?: Sized }>;
export type PodSpec = Wire<k8s.V1PodSpec>;
export type Toleration = k8s.V1Toleration;

export interface Taint {
  key: string;
  value?: string;
  effect: string;
}

export const DO_NOT_DISRUPT = 'karpenter.sh/do-not-disrupt';
export const SAFE_TO_EVICT = 'cluster-autoscaler.kubernetes.io/safe-to-evict';

/** What the scheduler sets aside for a pod, its one slot of `pods` included. */
export function requestsOf(spec: PodSpec | undefined): Resources {
  const asked = (of: Pick<k8s.V1Container, 'resources'> | undefined): Resources =>
    // The API server fills requests in from limits on a pod, but not on a template.
    parseResources({ ...of?.resources?.limits, ...of?.resources?.requests });
  let sidecars: Resources = {};
  let starting: Resources = {};
  for (const container of spec?.initContainers ?? []) {
    const withSidecars = addResources(sidecars, asked(container));
    if (container.restartPolicy === 'Always') sidecars = withSidecars;
    starting = maxResources(starting, withSidecars);
  }
  const running = (spec?.containers ?? []).map(asked).reduce(addResources, sidecars);
  const whole = { ...maxResources(running, starting), ...parseResources(spec?.resources?.requests), pods: 1 };
  return addResources(whole, parseResources(spec?.overhead));
}

/** What the kubelet has set aside, which lags behind the spec during a resize. */
const allocatedTo = (status: Sized | undefined): Resources =>
  maxResources(parseResources(status?.allocatedResources), parseResources(status?.resources?.requests));

/** What the scheduler counts for a bound pod: during a resize, the larger of the old and the new size. */
export function heldBy(pod: Pod): Resources {
  const { spec, status } = pod;
  const statuses = [...(status?.containerStatuses ?? []), ...(status?.initContainerStatuses ?? [])];
  if (!spec || (statuses.length === 0 && !status?.resources)) return requestsOf(spec);
  // The kubelet will never grant an infeasible size.
  const infeasible = podCondition(pod, 'PodResizePending')?.reason === 'Infeasible';
  const resized = <T extends Pick<k8s.V1Container, 'resources'>>(of: T, now: Sized | undefined): T => {
    if (!now?.resources && !now?.allocatedResources) return of;
    const wanted = infeasible ? {} : parseResources(of.resources?.requests);
    return { ...of, resources: { requests: formatResources(maxResources(wanted, allocatedTo(now))) } };
  };
  const each = (container: PodSpec['containers'][number]) =>
    resized(
      container,
      statuses.find(({ name }) => name === container.name),
    );
  return requestsOf({
    ...(spec.resources ? resized(spec, status) : spec),
    containers: spec.containers.map(each),
    initContainers: spec.initContainers?.map(each),
  });
}

export const tolerates = (tolerations: readonly Toleration[] | undefined, taint: Taint): boolean =>
  (tolerations ?? []).some(
    ({ key, operator, value, effect }) =>
      (!effect || effect === taint.effect) &&
      (!key || key === taint.key) &&
      (operator === 'Exists' || ((operator || 'Equal') === 'Equal' && (value ?? '') === (taint.value ?? ''))),
  );

/** Without those that we add to steer it, which would make every pod look different. */
export const ownTolerations = ({ spec }: Pod): Toleration[] =>
  spec?.tolerations?.filter(({ key }) => key !== RESERVED_TAINT.key) ?? [];

export const describeTaint = ({ key, value, effect }: Taint): string =>
  `${key}${value ? `=${value}` : ''}:${effect}`;

const ownedBy = (pod: Pod, kind: string): boolean =>
  pod.metadata.ownerReferences?.some((owner) => owner.kind === kind) ?? false;

export const isDaemonPod = (pod: Pod): boolean => ownedBy(pod, 'DaemonSet');
export const isStaticPod = (pod: Pod): boolean => ownedBy(pod, 'Node');
/** It stands for one unit of a CapacityBuffer, and exists only in our plans. */
export const isPlaceholder = (pod: Pod): boolean => pod.kind === 'Placeholder';
export const isTerminating = (pod: Pod): boolean => !!pod.metadata.deletionTimestamp;
export const isFinished = ({ status }: Pod): boolean =>
  status?.phase === 'Succeeded' || status?.phase === 'Failed';

/**
 * Whether the pod would need another node if its own were removed. A StatefulSet replaces a pod only after it is
 * gone.
 */
export const isReschedulable = (pod: Pod): boolean =>
  !isDaemonPod(pod) &&
  !isStaticPod(pod) &&
  !isFinished(pod) &&
  (!isTerminating(pod) || ownedBy(pod, 'StatefulSet'));

export const podCondition = (pod: Pod, type: string) =>
  pod.status?.conditions?.find((each) => each.type === type);

/** The scheduler has tried it and found no node, nor a pod to preempt. */
export const isPending = (pod: Pod): boolean =>
  !pod.spec?.nodeName &&
  !pod.status?.nominatedNodeName &&
  podCondition(pod, 'PodScheduled')?.reason === 'Unschedulable' &&
  !isTerminating(pod) &&
  isReschedulable(pod);

/** As in the Cluster Autoscaler, this does not count on a pod that exists only because its node does. */
const isUnsafeToEvict = (pod: Pod): boolean =>
  pod.metadata.annotations?.[SAFE_TO_EVICT] === 'false' && !isDaemonPod(pod) && !isStaticPod(pod);

/** The annotation by which a protected pod asks not to be evicted. */
export const protectionOf = (pod: Pod): string => (isUnsafeToEvict(pod) ? SAFE_TO_EVICT : DO_NOT_DISRUPT);

/** Until when the pod asks not to be evicted: `Infinity` for no end, 0 if it does not ask. */
export function protectedUntilMs(pod: Pod): number {
  const value = pod.metadata.annotations?.[DO_NOT_DISRUPT];
  if (value === 'true' || isUnsafeToEvict(pod)) return Infinity;
  const periodMs = parseDuration(value ?? '') ?? 0;
  if (periodMs <= 0) return 0;
  return pod.status?.startTime ? Date.parse(pod.status.startTime) + periodMs : Infinity;
}

export const isProtected = (pod: Pod, nowMs: number): boolean => protectedUntilMs(pod) > nowMs;

export const podName = ({ metadata }: Pod): string => `${metadata.namespace}/${metadata.name}`;
