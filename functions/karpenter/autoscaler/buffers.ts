import type * as k8s from '@kubernetes/client-node';
import {
  hasStatus,
  namespacedKind,
  type Context,
  type Kube,
  type KubeObject,
  type Outcome,
  type Wire,
} from '../../../shared/index.ts';
import { inParallel } from '../../../shared/util/concurrency.ts';
import {
  ACTIVE_CAPACITY,
  capacityBuffer,
  type BufferSpec,
  type BufferStatus,
  type CapacityBuffer,
} from '../apis/capacity-buffer.ts';
import { listOptional, parseSpec } from '../apis/optional-kinds.ts';
import { isPending, isPlaceholder, type Pod } from '../apis/pods.ts';
import type { Cluster } from '../scheduling/cluster.ts';
import { MAX_PLACEHOLDERS, placeholdersOf, replicasOf, type PodShape } from '../capacity/headroom.ts';
import type { Plan } from '../scheduling/plan.ts';
import { saveStatuses } from './statuses.ts';
import { trimSpec } from './trim.ts';

const SCALABLE = ['Deployment', 'StatefulSet', 'ReplicaSet'];

type Template = Wire<k8s.V1PodTemplateSpec>;

/** A PodTemplate or a workload. */
interface Source extends KubeObject {
  template?: Template;
  spec?: { replicas?: number; template?: Template };
}

export interface Buffer {
  object: CapacityBuffer;
  placeholders: Pod[];
  status: BufferStatus;
  problem?: { reason: string; message: string };
}

/** It is a list of one, because only a list can be trimmed before it is recorded. */
async function shapeOf(kube: Kube, kind: string, name: string, namespace: string | undefined) {
  const of = namespacedKind<Source>(kind === 'PodTemplate' ? 'v1' : 'apps/v1', kind);
  const keep = ({ metadata, spec, template = spec?.template }: Source) => ({
    metadata: { name: metadata.name, generation: metadata.generation },
    labels: template?.metadata?.labels,
    spec: template?.spec && trimSpec(template.spec),
    replicas: spec && (spec.replicas ?? 1),
  });
  const fieldSelector = `metadata.name=${name.replace(/[\\,=]/g, '\\$&')}`;
  return (await kube.list(of, { namespace, fieldSelector, keep }))[0];
}

function specProblem({ podTemplateRef, scalableRef, provisioningStrategy }: BufferSpec): string | undefined {
  if (provisioningStrategy !== ACTIVE_CAPACITY)
    return `spec.provisioningStrategy: only ${ACTIVE_CAPACITY} is supported`;
  if (!podTemplateRef === !scalableRef) return 'spec: give either podTemplateRef or scalableRef';
  if (scalableRef && (!SCALABLE.includes(scalableRef.kind) || (scalableRef.apiGroup || 'apps') !== 'apps'))
    return `spec.scalableRef: only ${SCALABLE.join(', ')} of the group apps are supported`;
  return undefined;
}

async function resolve(kube: Kube, object: CapacityBuffer): Promise<Buffer> {
  const unresolved = (message: string, reason = 'ResolutionFailed'): Buffer => ({
    object,
    placeholders: [],
    status: { replicas: undefined },
    problem: { reason, message },
  });
  const spec = parseSpec(capacityBuffer.spec, object.spec);
  if (typeof spec === 'string') return unresolved(spec);
  const { podTemplateRef, scalableRef, provisioningStrategy } = spec;
  const problem = specProblem(spec);
  if (problem) return unresolved(problem);

  const { kind = 'PodTemplate', name = '' } = { ...podTemplateRef, ...scalableRef };
  let shape: (PodShape & { metadata: { generation?: number } }) | undefined;
  try {
    shape = await shapeOf(kube, kind, name, object.metadata.namespace);
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    return unresolved(error.message);
  }
  if (!shape?.spec)
    return unresolved(
      `${kind} ${name} does not exist`,
      podTemplateRef ? 'PodTemplateNotFound' : 'ScalableRefNotFound',
    );
  const replicas = replicasOf(spec, shape);
  if (replicas > MAX_PLACEHOLDERS)
    return unresolved(`it asks for ${replicas} spare pods, and the most is ${MAX_PLACEHOLDERS}`);
  const podTemplateGeneration = podTemplateRef && shape.metadata.generation;
  return {
    object,
    placeholders: placeholdersOf(object, shape, replicas),
    status: { replicas, podTemplateRef, podTemplateGeneration, provisioningStrategy },
  };
}

export async function readBuffers({ kube }: Context): Promise<Buffer[]> {
  const all = await listOptional(kube, capacityBuffer.kind);
  return inParallel(
    all.filter(({ metadata }) => !metadata.deletionTimestamp),
    (object) => resolve(kube, object),
  );
}

export function reportBuffers(
  context: Context,
  buffers: readonly Buffer[],
  { snapshot }: Cluster,
  unplaced: Plan['unplaced'],
): Promise<Outcome> {
  const pending =
    buffers.length > 0 ? snapshot.pods.filter((pod) => isPlaceholder(pod) && isPending(pod)) : [];
  return saveStatuses(
    context,
    capacityBuffer.kind,
    buffers,
    ({ object, status, problem, placeholders }, draft) => {
      draft.set(status);
      draft.condition('ReadyForProvisioning', !problem, problem?.reason ?? 'Resolved', problem?.message);
      const own = pending.filter(({ metadata }) => metadata.uid.startsWith(`${object.metadata.uid}/`));
      const why = own.map((pod) => unplaced.get(pod)).find(Boolean) ?? 'nodes are being bought';
      const lacking = `${own.length} of ${placeholders.length} spare pods have no room: ${why}`;
      if (problem) draft.condition('Provisioning', false, 'NotReadyForProvisioning');
      else if (placeholders.length === 0) draft.condition('Provisioning', false, 'BufferEmpty');
      else if (own.length > 0) draft.condition('Provisioning', false, 'RequiresNewCapacity', lacking);
      else draft.condition('Provisioning', true, 'FitsExistingCapacity');
    },
  );
}
