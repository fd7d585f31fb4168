import { parseResources } from '../../../shared/index.ts';
import type { BufferSpec, CapacityBuffer } from '../apis/capacity-buffer.ts';
import { requestsOf, type Pod, type PodSpec } from '../apis/pods.ts';
import { Cluster } from '../scheduling/cluster.ts';
import { plan } from '../scheduling/plan.ts';

// A CapacityBuffer becomes placeholder pods. Those that fit on a running node are bound to it on paper, and the rest
// are pending, so buying and disruption treat them like any other pod.

export const MAX_PLACEHOLDERS = 5000;

/** What a buffer refers to. */
export interface PodShape {
  labels?: Record<string, string>;
  spec?: PodSpec;
  /** Of a workload. */
  replicas?: number;
}

export function replicasOf({ replicas, percentage, limits }: BufferSpec, shape: PodShape): number {
  const share =
    percentage === undefined || shape.replicas === undefined
      ? undefined
      : Math.ceil((shape.replicas * percentage) / 100);
  const requests = requestsOf(shape.spec);
  const fitting = Object.entries(parseResources(limits)).flatMap(([name, limit]) =>
    requests[name] ? [Math.floor(limit / requests[name])] : [],
  );
  const asked = replicas === undefined && share === undefined ? [] : [Math.max(replicas ?? 0, share ?? 0)];
  return asked.length + fitting.length > 0 ? Math.min(...asked, ...fitting) : 0;
}

export function placeholdersOf(
  { metadata }: CapacityBuffer,
  { labels, spec }: PodShape,
  count: number,
): Pod[] {
  const { name, namespace, uid, creationTimestamp, resourceVersion } = metadata;
  const status = { conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable' }] };
  // A volume belongs to one real pod.
  const unbound = spec && { ...spec, nodeName: undefined, volumes: undefined };
  return Array.from({ length: count }, (_, index) => ({
    apiVersion: 'v1',
    kind: 'Placeholder',
    metadata: {
      name: `${name} (spare ${index + 1})`,
      uid: `${uid}/${index}`,
      namespace,
      labels,
      creationTimestamp,
      resourceVersion,
    },
    spec: unbound,
    status,
  }));
}

/** The cluster with the placeholders in it. They get what is left once the `waiting` pods have their places. */
export function withHeadroom(
  cluster: Cluster,
  waiting: readonly Pod[],
  placeholders: readonly Pod[],
): Cluster {
  if (placeholders.length === 0) return cluster;
  const { placed } = plan(cluster, { pods: [...waiting, ...placeholders] });
  const nodeNames = new Map(
    [...placed].flatMap(([{ name, initialized }, pods]) =>
      initialized ? pods.map((pod) => [pod, name] as const) : [],
    ),
  );
  const pods = placeholders.map((pod) => {
    const nodeName = nodeNames.get(pod);
    return nodeName && pod.spec ? { ...pod, spec: { ...pod.spec, nodeName }, status: undefined } : pod;
  });
  return new Cluster({ ...cluster.snapshot, pods: [...cluster.snapshot.pods, ...pods] });
}
