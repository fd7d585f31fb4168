import { customResourceDefinitions } from '../../shared/kube/kinds.ts';
import { groupOf, type Kind } from '../../shared/kube/types.ts';
import type { Document } from '../control-plane/admin.ts';

/** Stands in for another project's CRD: the same names, a status subresource, and no schema. */
export function companionCrd({ apiVersion, kind, plural, namespaced }: Kind): Document {
  const group = groupOf({ apiVersion });
  const version = {
    name: apiVersion.slice(group.length + 1),
    served: true,
    storage: true,
    subresources: { status: {} },
    schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
  };
  return {
    apiVersion: customResourceDefinitions.apiVersion,
    kind: customResourceDefinitions.kind,
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: namespaced ? 'Namespaced' : 'Cluster',
      names: { kind, plural },
      versions: [version],
    },
  };
}
