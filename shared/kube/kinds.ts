import type * as k8s from '@kubernetes/client-node';
import type { Secret as SecretValue } from '../secret.ts';
import { clusterKind, namespacedKind, type KubeObject, type Stored } from './types.ts';

const RBAC = 'rbac.authorization.k8s.io/v1';
const STORAGE = 'storage.k8s.io/v1';

/** As reconcilers see it: the values are handles, never base64. */
export interface SecretObject extends KubeObject {
  type?: string;
  immutable?: boolean;
  data?: Record<string, SecretValue>;
}

export const secrets = namespacedKind<SecretObject>('v1', 'Secret');
export const configMaps = namespacedKind<Stored<k8s.V1ConfigMap>>('v1', 'ConfigMap');
export const services = namespacedKind<Stored<k8s.V1Service>>('v1', 'Service');
export const serviceAccounts = namespacedKind<Stored<k8s.V1ServiceAccount>>('v1', 'ServiceAccount');
export const pods = namespacedKind<Stored<k8s.V1Pod>>('v1', 'Pod');
export const events = namespacedKind<Stored<k8s.CoreV1Event>>('v1', 'Event');
export const nodes = clusterKind<Stored<k8s.V1Node>>('v1', 'Node');
export const namespaces = clusterKind<Stored<k8s.V1Namespace>>('v1', 'Namespace');
export const persistentVolumes = clusterKind<Stored<k8s.V1PersistentVolume>>('v1', 'PersistentVolume');
export const persistentVolumeClaims = namespacedKind<Stored<k8s.V1PersistentVolumeClaim>>(
  'v1',
  'PersistentVolumeClaim',
);
export const deployments = namespacedKind<Stored<k8s.V1Deployment>>('apps/v1', 'Deployment');
export const daemonSets = namespacedKind<Stored<k8s.V1DaemonSet>>('apps/v1', 'DaemonSet');
export const roles = namespacedKind<Stored<k8s.V1Role>>(RBAC, 'Role');
export const roleBindings = namespacedKind<Stored<k8s.V1RoleBinding>>(RBAC, 'RoleBinding');
export const clusterRoles = clusterKind<Stored<k8s.V1ClusterRole>>(RBAC, 'ClusterRole');
export const clusterRoleBindings = clusterKind<Stored<k8s.V1ClusterRoleBinding>>(RBAC, 'ClusterRoleBinding');
export const leases = namespacedKind<Stored<k8s.V1Lease>>('coordination.k8s.io/v1', 'Lease');
export const ingresses = namespacedKind<Stored<k8s.V1Ingress>>(
  'networking.k8s.io/v1',
  'Ingress',
  'ingresses',
);
export const endpointSlices = namespacedKind<Stored<k8s.V1EndpointSlice>>(
  'discovery.k8s.io/v1',
  'EndpointSlice',
);
export const podDisruptionBudgets = namespacedKind<Stored<k8s.V1PodDisruptionBudget>>(
  'policy/v1',
  'PodDisruptionBudget',
);
export const storageClasses = clusterKind<Stored<k8s.V1StorageClass>>(
  STORAGE,
  'StorageClass',
  'storageclasses',
);
export const csiNodes = clusterKind<Stored<k8s.V1CSINode>>(STORAGE, 'CSINode');
export const volumeAttachments = clusterKind<Stored<k8s.V1VolumeAttachment>>(STORAGE, 'VolumeAttachment');
export const customResourceDefinitions = clusterKind<Stored<k8s.V1CustomResourceDefinition>>(
  'apiextensions.k8s.io/v1',
  'CustomResourceDefinition',
);
