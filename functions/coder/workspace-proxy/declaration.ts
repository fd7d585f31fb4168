import { deployments, secrets, services } from '../../../shared/kube/kinds.ts';
import { namespacedKind } from '../../../shared/kube/types.ts';
import { declareKind, watch } from '../../../shared/runtime/declaration.ts';
import { isTrue } from '../../../shared/runtime/status.ts';
import { workloadColumns } from '../fields.ts';
import { planes } from '../plane.ts';
import { spec, status } from './schema.ts';
import { generatedRefOf } from './wanted.ts';

export const REGISTERED = 'Registered';

export const workspaceProxy = declareKind({
  name: 'coder-workspace-proxy',
  family: 'coder',
  description: 'A regional proxy for workspace traffic, and its registration in Coder.',
  kind: namespacedKind('coder.com/v1alpha1', 'CoderWorkspaceProxy', 'coderworkspaceproxies'),
  spec,
  status,
  columns: workloadColumns,
  finalizer: 'outboard.dev/proxy-registration',
  needsFinalizer: ({ spec }) => !!spec.bootstrap,
  children: [
    watch(deployments, { view: ({ status }) => status?.readyReplicas ?? 0 }),
    watch(services),
    watch(secrets),
  ],
  references: [
    {
      kind: secrets,
      usedBy: ({ metadata, spec: { bootstrap, proxySessionTokenSecretRef } }, { name }) =>
        (bootstrap
          ? [bootstrap.credentialsSecretRef, generatedRefOf(metadata.name, bootstrap)]
          : [proxySessionTokenSecretRef]
        ).some((ref) => ref?.name.trim() === name),
    },
    {
      // A proxy that waits for a neighbouring Coder to start, or to get its licence, need not wait for its timer.
      ...watch(planes, { view: ({ status }) => [status?.phase, status?.licenseTier] }),
      usedBy: (proxy) => !!proxy.spec.bootstrap && !isTrue(proxy, REGISTERED),
    },
  ],
  rights: [
    { apiGroups: [''], resources: ['services/proxy'], verbs: ['get', 'create', 'patch', 'delete'] },
    { apiGroups: [''], resources: ['namespaces'], verbs: ['get'] },
  ],
});
