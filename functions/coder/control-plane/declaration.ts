import { declareKind, isPrivate, kinds, namespacedKind, watch } from '../../../shared/index.ts';
import { ENTITLEMENTS_SWEEP } from '../api/entitlements.ts';
import { workloadColumns } from '../common/fields.ts';
import { planes } from '../common/plane.ts';
import { configMapsUsedBy, secretsUsedBy } from './inputs.ts';
import { spec, status } from './schema.ts';

export const httpRoutes = namespacedKind('gateway.networking.k8s.io/v1', 'HTTPRoute');

const verbs = ['get', 'list', 'watch', 'create', 'update', 'patch', 'delete', 'deletecollection'];

/**
 * What Coder needs to run workspaces. We hold these permissions in order to grant them, and never ask for
 * `escalate` or `bind`: the API server then refuses any `extraRules` beyond what the installer gave us.
 */
export const WORKSPACE_RULES = {
  pods: { apiGroups: [''], resources: ['pods'], verbs },
  claims: { apiGroups: [''], resources: ['persistentvolumeclaims'], verbs },
  deployments: { apiGroups: ['apps'], resources: ['deployments'], verbs },
};

export const controlPlane = declareKind({
  name: 'coder-control-plane',
  family: 'coder',
  description: 'A Coder server, with its workspace permissions, an operator token and a licence.',
  kind: planes,
  spec,
  unknownFields: 'stall',
  status,
  columns: [...workloadColumns, { name: 'Licence', type: 'string', jsonPath: '.status.licenseTier' }],
  finalizer: 'coder.com/workspace-rbac-cleanup',
  expectsReady: ({ spec }) => spec.replicas !== 0,
  children: [
    watch(kinds.deployments, { view: ({ status }) => status?.readyReplicas ?? 0 }),
    watch(kinds.services),
    watch(kinds.ingresses),
    watch(httpRoutes),
    watch(kinds.serviceAccounts),
    watch(kinds.roles),
    watch(kinds.roleBindings),
    watch(kinds.secrets),
  ],
  references: [
    {
      kind: kinds.secrets,
      ignores: isPrivate,
      usedBy: ({ metadata, spec }, { name }) => secretsUsedBy(metadata.name, spec).includes(name),
    },
    {
      kind: kinds.configMaps,
      ignores: isPrivate,
      usedBy: ({ spec }, { name }) => configMapsUsedBy(spec).includes(name),
    },
  ],
  sweeps: [
    {
      ...ENTITLEMENTS_SWEEP,
      // Also for what no watch reports: Roles in other namespaces, and the Gateway API being installed.
      wakes: ({ spec, status }) =>
        (status?.phase === 'Ready' && !!status.operatorAccessReady) ||
        !!spec.rbac?.workspaceNamespaces?.length ||
        !!spec.expose?.gateway,
    },
  ],
  rights: [
    ...Object.values(WORKSPACE_RULES),
    { apiGroups: ['rbac.authorization.k8s.io'], resources: ['roles', 'rolebindings'], verbs: ['list'] },
    { apiGroups: [''], resources: ['serviceaccounts'], verbs: ['list'] },
    { apiGroups: [''], resources: ['services/proxy', 'pods/portforward'], verbs: ['get', 'create'] },
    { apiGroups: ['discovery.k8s.io'], resources: ['endpointslices'], verbs: ['list'] },
    { apiGroups: ['coder.com'], resources: ['coderprovisioners', 'coderworkspaceproxies'], verbs: ['list'] },
    { apiGroups: [''], resources: ['namespaces'], verbs: ['get'] },
  ],
});
