import type { Kube } from '../../effects/kube.ts';
import { horizontalPodAutoscalers } from '../../kube/kinds.ts';
import { hasStatus } from '../../kube/request.ts';
import { sameKind, type KubeObject, type Manifest } from '../../kube/types.ts';
import type { PodTemplate } from '../../operator/children.ts';
import { mapLeaves, sameJson, type JsonObject } from '../../util/json.ts';
import { Secret, unseal } from '../../util/secret.ts';
import { appliedFields, ownsPath } from './managed-fields.ts';

export const specOf = (object: object): JsonObject & { replicas?: number; template?: PodTemplate } =>
  (object as { spec?: JsonObject }).spec ?? {};

export const withSpec = (manifest: Manifest, fields: JsonObject): Manifest => ({
  ...manifest,
  spec: { ...specOf(manifest), ...fields },
});

/** Whether the manifest would change the number of replicas. */
export function rescales(live: KubeObject, wanted: Manifest): boolean {
  const { replicas } = specOf(wanted);
  return typeof replicas === 'number' && replicas !== specOf(live).replicas;
}

/** Whether a write has changed the pod template. It compares secrets directly, as the answer decides no call. */
export function restarts(before: KubeObject, after: KubeObject): boolean {
  const templateOf = (object: KubeObject): unknown =>
    mapLeaves(specOf(object).template, (leaf) => (leaf instanceof Secret ? unseal(leaf) : leaf));
  return specOf(before).replicas !== 0 && !sameJson(templateOf(before), templateOf(after));
}

/** Whether a HorizontalPodAutoscaler decides the replicas of this workload. */
export async function isAutoscaled(kube: Kube, live: KubeObject): Promise<boolean> {
  const { name, namespace, managedFields = [] } = live.metadata;
  // An autoscaler never starts a workload that we have scaled to zero.
  if (specOf(live).replicas === 0 && appliedFields(live)?.['f:spec']?.['f:replicas']) return false;
  try {
    const all = await kube.list(horizontalPodAutoscalers, { namespace });
    return all.some(({ spec }) => {
      const target = spec && { apiVersion: live.apiVersion, ...spec.scaleTargetRef };
      return target?.name === name && sameKind(target, live);
    });
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    // The permissions of an earlier release do not allow that list. Who scaled last is the next best evidence.
    return managedFields.some(
      (entry) => entry.manager === 'kube-controller-manager' && ownsPath(entry, 'spec', 'replicas'),
    );
  }
}
