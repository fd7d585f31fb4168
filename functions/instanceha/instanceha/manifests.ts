import type { Manifest } from '../../../shared/index.ts';
import { AGENT_RULES, type InstanceHa } from './declaration.ts';
import { namesFor, ownerLabels } from './names.ts';
import { METRICS_PORT } from './pod.ts';

/** The children that depend on nothing but the object's name. */
export function manifestsFor(object: InstanceHa) {
  const { name, namespace } = object.metadata;
  const names = namesFor(name);
  return {
    serviceAccount: { metadata: { name: names.serviceAccount } },
    role: { metadata: { name: names.role }, rules: AGENT_RULES },
    roleBinding: {
      metadata: { name: names.roleBinding },
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: names.role },
      subjects: [{ kind: 'ServiceAccount', name: names.serviceAccount, namespace }],
    },
    service: {
      metadata: {
        name: names.service,
        labels: { ...ownerLabels(object), service: 'instanceha', metrics: 'enabled' },
      },
      spec: {
        type: 'ClusterIP',
        selector: { service: name },
        ports: [{ name: 'metrics', port: METRICS_PORT, protocol: 'TCP' }],
      },
    },
  } satisfies Record<string, Manifest>;
}
