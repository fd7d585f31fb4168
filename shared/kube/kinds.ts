import type * as k8s from '@kubernetes/client-node';
import type { Secret as SecretValue } from '../util/secret.ts';
import { clusterKind, namespacedKind, type KubeObject, type Stored } from './types.ts';

const RBAC = 'rbac.authorization.k8s.io/v1';
const STORAGE = 'storage.k8s.io/v1';

const namespaced = <Model>(...name: Parameters<typeof namespacedKind>) =>
  namespacedKind<Stored<Model>, Model>(...name);
const cluster = <Model>(...name: Parameters<typeof clusterKind>) =>
  clusterKind<Stored<Model>, Model>(...name);

/** As reconcilers see it: the values are handles, never base64. */
export interface SecretObject extends KubeObject {
  type?: string;
  immutable?: boolean;
  data?: Record<string, SecretValue>;
}

export const secrets = namespacedKind<SecretObject, k8s.V1Secret>('v1', 'Secret');
export const configMaps = namespaced<k8s.V1ConfigMap>('v1', 'ConfigMap');
export const services = namespaced<k8s.V1Service>('v1', 'Service');
export const serviceAccounts = namespaced<k8s.V1ServiceAccount>('v1', 'ServiceAccount');
export const pods = namespaced<k8s.V1Pod>('v1', 'Pod');
export const events = namespaced<k8s.CoreV1Event>('v1', 'Event');
export const nodes = cluster<k8s.V1Node>('v1', 'Node');
export const namespaces = cluster<k8s.V1Namespace>('v1', 'Namespace');
export const persistentVolumes = cluster<k8s.V1PersistentVolume>('v1', 'PersistentVolume');
export const persistentVolumeClaims = namespaced<k8s.V1PersistentVolumeClaim>('v1', 'PersistentVolumeClaim');
export const deployments = namespaced<k8s.V1Deployment>('apps/v1', 'Deployment');
export const daemonSets = namespaced<k8s.V1DaemonSet>('apps/v1', 'DaemonSet');
export const horizontalPodAutoscalers = namespaced<k8s.V2HorizontalPodAutoscaler>(
  'autoscaling/v2',
  'HorizontalPodAutoscaler',
);
export const roles = namespaced<k8s.V1Role>(RBAC, 'Role');
export const roleBindings = namespaced<k8s.V1RoleBinding>(RBAC, 'RoleBinding');
export const clusterRoles = cluster<k8s.V1ClusterRole>(RBAC, 'ClusterRole');
export const clusterRoleBindings = cluster<k8s.V1ClusterRoleBinding>(RBAC, 'ClusterRoleBinding');
export const leases = namespaced<k8s.V1Lease>('coordination.k8s.io/v1', 'Lease');
export const ingresses = namespaced<k8s.V1Ingress>('networking.k8s.io/v1', 'Ingress', 'ingresses');
export const endpointSlices = namespaced<k8s.V1EndpointSlice>('discovery.k8s.io/v1', 'EndpointSlice');
export const podDisruptionBudgets = namespaced<k8s.V1PodDisruptionBudget>('policy/v1', 'PodDisruptionBudget');
export const storageClasses = cluster<k8s.V1StorageClass>(STORAGE, 'StorageClass', 'storageclasses');
export const csiNodes = cluster<k8s.V1CSINode>(STORAGE, 'CSINode');
export const volumeAttachments = cluster<k8s.V1VolumeAttachment>(STORAGE, 'VolumeAttachment');
export const customResourceDefinitions = cluster<k8s.V1CustomResourceDefinition>(
  'apiextensions.k8s.io/v1',
  'CustomResourceDefinition',
);
export const resourceQuotas = namespaced<k8s.V1ResourceQuota>('v1', 'ResourceQuota');
export const limitRanges = namespaced<k8s.V1LimitRange>('v1', 'LimitRange');
export const statefulSets = namespaced<k8s.V1StatefulSet>('apps/v1', 'StatefulSet');
export const jobs = namespaced<k8s.V1Job>('batch/v1', 'Job');
export const cronJobs = namespaced<k8s.V1CronJob>('batch/v1', 'CronJob');
export const networkPolicies = namespaced<k8s.V1NetworkPolicy>(
  'networking.k8s.io/v1',
  'NetworkPolicy',
  'networkpolicies',
);
