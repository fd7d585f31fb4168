import type { Metadata } from '../../../shared/index.ts';
import type { Node } from '../apis/kinds.ts';
import { SAFE_TO_EVICT, type Pod, type PodSpec } from '../apis/pods.ts';
import { NODE_HOLDS } from '../disruption/candidates.ts';
import { ALLOW_VOLUME_LOSS } from '../disruption/local-volumes.ts';
import type { DaemonSet, Storage } from '../scheduling/snapshot.ts';
import { trimStatus } from './trim-status.ts';

// Lists are cut down to what planning reads. It saves memory, and keeps commands and environments out of recordings.

const ANNOTATIONS = [
  ...NODE_HOLDS,
  SAFE_TO_EVICT,
  ALLOW_VOLUME_LOSS,
  'controller.kubernetes.io/pod-deletion-cost',
];

function pick<T extends object, K extends keyof T>(from: T, keys: readonly K[]): Pick<T, K> {
  const picked = {} as Pick<T, K>;
  for (const key of keys) if (from[key] !== undefined) picked[key] = from[key];
  return picked;
}

const trimMetadata = ({ annotations, ...rest }: Metadata): Metadata => ({
  ...rest,
  annotations: annotations && pick(annotations, ANNOTATIONS),
});

const trimContainer = (container: PodSpec['containers'][number]) => ({
  ...pick(container, ['name', 'resources', 'restartPolicy']),
  ports: container.ports?.map((port) => pick(port, ['containerPort', 'hostPort', 'hostIP', 'protocol'])),
});

export const trimSpec = (spec: PodSpec): PodSpec => ({
  ...pick(spec, [
    'nodeName',
    'nodeSelector',
    'affinity',
    'tolerations',
    'topologySpreadConstraints',
    'priority',
    'overhead',
    'resources',
    'resourceClaims',
    'hostNetwork',
  ]),
  containers: spec.containers.map(trimContainer),
  initContainers: spec.initContainers?.map(trimContainer),
  volumes: spec.volumes
    ?.filter(({ persistentVolumeClaim, ephemeral }) => persistentVolumeClaim ?? ephemeral)
    .map(({ name, persistentVolumeClaim, ephemeral }) => ({
      name,
      persistentVolumeClaim,
      ephemeral: ephemeral && {},
    })),
});

export const trimPod = ({ apiVersion, kind, metadata, spec, status }: Pod): Pod => ({
  apiVersion,
  kind,
  metadata: trimMetadata(metadata),
  spec: spec && trimSpec(spec),
  status: trimStatus({ apiVersion, kind, metadata, spec, status }),
});

export const trimNode = ({ apiVersion, kind, metadata, spec, status }: Node): Node => ({
  apiVersion,
  kind,
  metadata: trimMetadata(metadata),
  spec: spec && pick(spec, ['providerID', 'taints', 'unschedulable']),
  status: {
    allocatable: status?.allocatable,
    conditions: status?.conditions?.filter(({ type }) => type === 'Ready'),
  },
});

export const trimDaemonSet = ({ apiVersion, kind, metadata, spec }: DaemonSet): DaemonSet => ({
  apiVersion,
  kind,
  metadata: trimMetadata(metadata),
  spec: spec && {
    selector: spec.selector,
    template: { spec: spec.template.spec && trimSpec(spec.template.spec) },
  },
});

type Volume = Storage['volumes'][number];

export const trimVolume = ({ apiVersion, kind, metadata, spec }: Volume): Volume => ({
  apiVersion,
  kind,
  metadata: trimMetadata(metadata),
  spec: spec && {
    ...pick(spec, ['nodeAffinity', 'local', 'hostPath']),
    csi: spec.csi && pick(spec.csi, ['driver', 'volumeHandle']),
  },
});

type StorageClass = Storage['classes'][number];

/** Its `parameters` may hold credentials. */
export const trimStorageClass = (storageClass: StorageClass): StorageClass =>
  pick(storageClass, [
    'apiVersion',
    'kind',
    'metadata',
    'provisioner',
    'volumeBindingMode',
    'allowedTopologies',
  ]);
