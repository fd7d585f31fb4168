import { declareKind, isPrivate, isTrue, kinds, watch } from '../../../shared/index.ts';
import { workloadColumns } from '../common/fields.ts';
import { planes, proxies } from '../common/plane.ts';
import { spec, status } from './schema.ts';
import { generatedRefOf } from './wanted.ts';

export const REGISTERED = 'Registered';

export const workspaceProxy = declareKind({
  name: 'coder-workspace-proxy',
  family: 'coder',
  description: 'A regional proxy for workspace traffic, and its registration in Coder.',
  kind: proxies,
  spec,
  unknownFields: 'stall',
  status,
  columns: workloadColumns,
  finalizer: 'outboard.dev/proxy-registration',
  needsFinalizer: ({ spec }) => !!spec.bootstrap,
  expectsReady: ({ spec }) => spec.replicas !== 0,
  children: [
    watch(kinds.deployments, { view: ({ status }) => status?.readyReplicas ?? 0 }),
    watch(kinds.services),
    watch(kinds.secrets),
  ],
  references: [
    {
      kind: kinds.secrets,
      ignores: isPrivate,
      usedBy: ({ metadata, spec: { bootstrap, proxySessionTokenSecretRef } }, { name }) =>
        (bootstrap
          ? [bootstrap.credentialsSecretRef, generatedRefOf(metadata.name, bootstrap)]
          : [proxySessionTokenSecretRef]
        ).some((ref) => ref?.name.trim() === name),
    },
    {
      // A proxy that waits for a Coder in this cluster to start, or to get its licence, is woken as soon as it does.
      ...watch(planes, { view: ({ status }) => [status?.phase, status?.licenseTier] }),
      usedBy: (proxy) => !!proxy.spec.bootstrap && !isTrue(proxy, REGISTERED),
    },
  ],
  rights: [
    // To see whether another object uses the entry that the token goes in.
    { apiGroups: ['coder.com'], resources: ['codercontrolplanes', 'coderprovisioners'], verbs: ['list'] },
    { apiGroups: [''], resources: ['services/proxy'], verbs: ['get', 'create', 'patch', 'delete'] },
    { apiGroups: [''], resources: ['namespaces'], verbs: ['get'] },
  ],
});
