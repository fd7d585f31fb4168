import { randomUUID } from 'node:crypto';
import { requestFor } from '../effects/kube-operation.ts';
import { pods } from '../kube/kinds.ts';
import { controllerReference, groupOf } from '../kube/types.ts';
import { MINUTE, timestamp } from '../util/duration.ts';
import { succeeded } from '../util/http.ts';
import { sameJson, type JsonObject } from '../util/json.ts';
import { asDryRun } from './dry-run.ts';
import type { Raw } from './edits.ts';
import type { Planner } from './planner.ts';
import type { Edit } from './writes.ts';

/** Long enough ago that no loop still waits for more pods to arrive. */
const PENDING_FOR_MS = 2 * MINUTE;
const MAX_PODS = 10_000;
const WORKLOADS = [
  'apps/Deployment',
  'apps/StatefulSet',
  'apps/ReplicaSet',
  '/ReplicationController',
  'batch/Job',
];

interface WorkloadSpec {
  replicas?: number;
  parallelism?: number;
  completions?: number;
  suspend?: boolean;
  selector?: { matchLabels?: Record<string, string> };
  template?: { metadata?: JsonObject; spec?: JsonObject };
}

const specOf = (workload: Raw | undefined): WorkloadSpec => workload?.spec ?? {};

function podCount(workload: Raw | undefined): number {
  const { replicas, parallelism = 1, completions = Infinity, suspend } = specOf(workload);
  return !workload || suspend ? 0 : (replicas ?? Math.min(parallelism, completions));
}

/**
 * Stands in for Kubernetes' controllers and scheduler: the pods that a planned workload lacks appear as
 * unschedulable. Whoever buys nodes then works out for itself whether they fit on those that exist.
 */
export async function assumePods(planner: Planner, { entry, previous }: Edit): Promise<void> {
  const { overlay, now } = planner.simulation;
  const { kind, namespace, name, planned } = entry;
  const type = `${groupOf(kind)}/${kind.kind}`;
  if (type === '/Pod' && planned && !previous) {
    const pending = { ...entry, planned: unschedulable(planned, now()) };
    overlay.put(pending);
    return planner.follow([{ entry: pending }]);
  }
  if (!planned || !WORKLOADS.includes(type)) return;

  const replaces = !!previous && !sameJson(specOf(previous).template, specOf(planned).template);
  const count = Math.min(podCount(planned) - (replaces ? 0 : podCount(previous)), MAX_PODS);
  if (count <= 0) return;
  if (replaces) await assumeGone(planner, previous);
  const model = await modelPod(planner, planned);
  const entries = Array.from({ length: count }, (_, index) => {
    const metadata = { ...model.metadata, name: `${name}-planned-${index}`, uid: randomUUID() };
    const pod = unschedulable({ ...model, metadata }, now());
    return { kind: pods, namespace, name: metadata.name, planned: pod, assumed: true };
  });
  for (const each of entries) overlay.put(each);
  const what = `${count} ${count === 1 ? 'pod' : 'pods'}${replaces ? ' in place of those that it has' : ''}`;
  planner.assumptions.push(`${kind.kind} ${namespace}/${name} starts ${what}`);
  await planner.follow(entries.slice(0, 1).map((each) => ({ entry: each })));
}

/** A dry run adds what admission would: requests from limits and LimitRanges, priority, overhead. */
async function modelPod({ simulation }: Planner, workload: Raw): Promise<Raw> {
  const { name, namespace } = workload.metadata;
  const { template } = specOf(workload);
  const metadata = { ...template?.metadata, name: `${name}-planned`, namespace };
  const body = { apiVersion: 'v1', kind: 'Pod', metadata, spec: template?.spec };
  const reply = await simulation.send(asDryRun(requestFor({ verb: 'create', kind: pods, namespace, body })));
  const pod = (succeeded(reply) ? reply.body : body) as Raw;
  return {
    ...pod,
    metadata: {
      ...pod.metadata,
      resourceVersion: 'planned',
      ownerReferences: [controllerReference(workload)],
    },
  };
}

async function assumeGone({ kube, simulation }: Planner, workload: Raw): Promise<void> {
  const { namespace } = workload.metadata;
  const labels = Object.entries(specOf(workload).selector?.matchLabels ?? {});
  if (labels.length === 0) return;
  const labelSelector = labels.map(([key, value]) => `${key}=${value}`).join();
  for (const { metadata } of await kube.list(pods, { namespace, labelSelector, metadataOnly: true }))
    simulation.overlay.put({ kind: pods, namespace, name: metadata.name, assumed: true });
}

function unschedulable(pod: Raw, nowMs: number): Raw {
  if ((pod.spec as JsonObject | undefined)?.nodeName) return pod;
  const since = timestamp(nowMs - PENDING_FOR_MS);
  const conditions = [
    { type: 'PodScheduled', status: 'False', reason: 'Unschedulable', lastTransitionTime: since },
  ];
  return {
    ...pod,
    metadata: { ...pod.metadata, creationTimestamp: since },
    status: { phase: 'Pending', conditions },
  };
}
