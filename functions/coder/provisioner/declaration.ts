import { conditionOf, conditionsOf, declareKind, kinds, watch } from '../../../shared/index.ts';
import { ENTITLEMENTS_SWEEP } from '../api/entitlements.ts';
import { addressOf, planes, provisioners } from '../common/plane.ts';
import { spec, status } from './schema.ts';

/** What the daemons need to run workspaces. We must hold these permissions to grant them. */
export const WORKSPACE_RULE = {
  apiGroups: [''],
  resources: ['pods', 'persistentvolumeclaims'],
  verbs: ['get', 'list', 'watch', 'create', 'update', 'patch', 'delete'],
};

const NEED_A_TOKEN = ['OperatorAccessReady', 'ProvisionerKeyReady'];

export const provisioner = declareKind({
  name: 'coder-provisioner',
  family: 'coder',
  description: 'A pool of external provisioner daemons for a Coder control plane, with their key.',
  kind: provisioners,
  spec,
  unknownFields: 'stall',
  status,
  columns: [
    { name: 'Phase', type: 'string', jsonPath: '.status.phase' },
    { name: 'Replicas', type: 'integer', jsonPath: '.status.readyReplicas' },
    { name: 'Reason', type: 'string', jsonPath: '.status.conditions[?(@.type=="Ready")].reason' },
  ],
  finalizer: 'coder.com/provisioner-key-cleanup',
  expectsReady: ({ spec }) => spec.replicas !== 0,
  children: [
    watch(kinds.secrets),
    watch(kinds.serviceAccounts),
    watch(kinds.roles),
    watch(kinds.roleBindings),
    watch(kinds.deployments, { view: ({ status }) => status?.readyReplicas ?? 0 }),
  ],
  references: [
    {
      // `entitlementsLastChecked` is left out, because it changes every two minutes and each invocation costs money.
      ...watch(planes, {
        view: (plane) => [
          plane.metadata.deletionTimestamp,
          plane.spec?.image,
          addressOf(plane).port,
          plane.spec?.tls,
          plane.status?.url,
          plane.status?.operatorAccessReady,
          plane.status?.operatorTokenSecretRef,
          plane.status?.externalProvisionerDaemonsEntitlement,
        ],
      }),
      usedBy: ({ spec, status }, { name }) =>
        [spec.controlPlaneRef.name, status?.controlPlaneRefName].includes(name),
    },
    {
      kind: kinds.secrets,
      usedBy: ({ spec, status }, { name, owner }) =>
        name === spec.bootstrap?.credentialsSecretRef.name ||
        name === status?.secretRef?.name ||
        (owner?.kind === planes.kind && owner.name === spec.controlPlaneRef.name) ||
        // Only the control plane knows the name of a token Secret that it does not own.
        conditionsOf(status).some((each) => NEED_A_TOKEN.includes(each.type) && each.status === 'False'),
    },
  ],
  sweeps: [
    {
      ...ENTITLEMENTS_SWEEP,
      wakes: (object) => conditionOf(object, 'ExternalProvisionersEntitled')?.status === 'False',
    },
  ],
  rights: [
    WORKSPACE_RULE,
    // To see whether another object keeps its token in the key's Secret.
    { apiGroups: ['coder.com'], resources: ['codercontrolplanes', 'coderworkspaceproxies'], verbs: ['list'] },
    { apiGroups: [''], resources: ['services/proxy'], verbs: ['get', 'create', 'delete'] },
    // For a control plane with `spec.tls.operatorAccess`.
    { apiGroups: [''], resources: ['configmaps'], verbs: ['get'] },
    { apiGroups: [''], resources: ['pods/portforward'], verbs: ['get', 'create'] },
    { apiGroups: ['discovery.k8s.io'], resources: ['endpointslices'], verbs: ['list'] },
    { apiGroups: [''], resources: ['namespaces'], verbs: ['get'] },
  ],
});
