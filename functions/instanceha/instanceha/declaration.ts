import {
  declareKind,
  isPrivate,
  isTrue,
  kinds,
  namespacedKind,
  watch,
  type PassOf,
  type Resource,
} from '../../../shared/index.ts';
import { NETWORK_STATUS, networkDefinitions, nodeSets, topologies } from './companions.ts';
import { DEFAULT_METRICS_SECRET, HMAC_SUFFIX, IMAGE_CONFIG_MAP, namesFor } from './names.ts';
import { rules } from './rules.ts';
import { spec, status, type Spec, type Status } from './schema.ts';

export type InstanceHa = Resource<Spec, Status>;

const kind = namespacedKind('instanceha.openstack.org/v1beta1', 'InstanceHa');

/** What the agent may do. We must hold these permissions to grant them. */
export const AGENT_RULES = [{ apiGroups: [''], resources: ['events'], verbs: ['create', 'patch'] }];

export const instanceHa = declareKind({
  name: 'instanceha',
  family: 'instanceha',
  description: 'The agent that fences dead OpenStack compute hosts, with its inputs and its heartbeat key.',
  kind,
  spec,
  unknownFields: 'stall',
  status,
  rules,
  columns: [
    { name: 'Status', type: 'string', jsonPath: '.status.conditions[0].status' },
    { name: 'Message', type: 'string', jsonPath: '.status.conditions[0].message' },
  ],
  finalizer: 'openstack.org/instanceha',
  children: [
    watch(kinds.serviceAccounts),
    watch(kinds.roles),
    watch(kinds.roleBindings),
    watch(kinds.configMaps),
    watch(kinds.secrets),
    watch(kinds.services),
    watch(kinds.deployments, {
      view: ({ status }) => [
        status?.observedGeneration,
        status?.replicas,
        status?.updatedReplicas,
        status?.readyReplicas,
      ],
    }),
  ],
  references: [
    {
      kind: kinds.configMaps,
      ignores: isPrivate,
      usedBy: ({ metadata, spec }, { name }, settings) =>
        [
          spec.openStackConfigMap,
          spec.instanceHaConfigMap,
          settings.instanceha.agentConfigMap,
          IMAGE_CONFIG_MAP,
          namesFor(metadata.name).script,
        ].includes(name),
    },
    {
      kind: kinds.secrets,
      ignores: isPrivate,
      usedBy: ({ metadata, spec }, { name }) =>
        [
          spec.openStackConfigSecret,
          spec.fencingSecret,
          spec.auth?.applicationCredentialSecret,
          spec.caBundleSecretName,
          spec.metricsTLS.secretName || DEFAULT_METRICS_SECRET,
          namesFor(metadata.name).hmacSecret,
        ].includes(name),
    },
    {
      ...watch(topologies, { view: ({ metadata }) => metadata.generation }),
      usedBy: ({ spec }, { name }) => spec.topologyRef?.name === name,
    },
    {
      ...watch(networkDefinitions, { view: ({ spec }) => spec?.config ?? '' }),
      usedBy: ({ spec }, { name }) => !!spec.networkAttachments?.includes(name),
    },
    {
      ...watch(nodeSets, {
        view: ({ status }) =>
          Object.entries(status?.secretHashes ?? {}).filter(([name]) => name.endsWith(HMAC_SUFFIX)),
      }),
      // Objects that do not yet say that they are waiting are woken too, because one may be about to save that
      // status.
      usedBy: () => true,
    },
    {
      ...watch(kinds.pods, {
        labelSelector: 'service',
        view: ({ metadata }) => metadata.annotations?.[NETWORK_STATUS],
      }),
      usedBy: ({ metadata, spec }, { name }) =>
        !!spec.networkAttachments?.length && name.startsWith(`${metadata.name}-`),
    },
    {
      // Another InstanceHa may have released the cloud that this one is waiting for.
      kind,
      usedBy: (object, { name, deleted }) =>
        name !== object.metadata.name && (!!deleted || !isTrue(object, 'InputReady')),
    },
  ],
  rights: [
    ...AGENT_RULES,
    { apiGroups: [''], resources: ['pods'], verbs: ['list'] },
    { apiGroups: ['topology.openstack.org'], resources: [topologies.plural], verbs: ['list', 'patch'] },
    { apiGroups: ['dataplane.openstack.org'], resources: [nodeSets.plural], verbs: ['list'] },
  ],
});

export type Pass = PassOf<typeof instanceHa>;
