import { clusterKind, namespacedKind, type KubeObject } from '../../../shared/index.ts';

// The kinds that kube-bind's own backend and konnector reconcile, as far as we read them.

export const API_VERSION = 'kube-bind.io/v1alpha2';

export interface SecretKeyRef {
  name: string;
  key: string;
}

export interface ClusterBinding extends KubeObject {
  spec?: { kubeconfigSecretRef?: SecretKeyRef };
}

/** A template, or the export request that is made from it. */
export interface Exportable extends KubeObject {
  spec?: {
    resources?: unknown[];
    permissionClaims?: unknown[];
    namespaces?: unknown[];
    schemaUpdatePolicy?: string;
  };
}

export const clusterBindings = namespacedKind<ClusterBinding>(API_VERSION, 'ClusterBinding');
export const templates = clusterKind<Exportable>(API_VERSION, 'APIServiceExportTemplate');
export const exportRequests = namespacedKind<Exportable>(API_VERSION, 'APIServiceExportRequest');
