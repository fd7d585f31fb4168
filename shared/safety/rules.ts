import type { PolicyRule } from '../operator/declaration.ts';

/** The ConfigMap that says which Outboard drives a cluster. */
export const RECORD = { namespace: 'kube-system', name: 'outboard-driver' };

/** What every function needs for the checks that come before a pass. */
export const SAFETY_RULES: PolicyRule[] = [
  { apiGroups: [''], resources: ['namespaces'], resourceNames: [RECORD.namespace], verbs: ['get'] },
  // `create` can be limited by name here, because the record is made by server-side apply.
  {
    apiGroups: [''],
    resources: ['configmaps'],
    resourceNames: [RECORD.name],
    verbs: ['get', 'create', 'patch'],
  },
  { apiGroups: ['coordination.k8s.io'], resources: ['leases'], verbs: ['list'] },
];
