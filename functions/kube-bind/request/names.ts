import type { SecretKeyRef } from './companions.ts';

/** Of a consumer's ServiceAccount, token Secret and RoleBinding, and of the ClusterRole that all share. */
export const BINDER = 'kube-binder';
export const BINDING = 'cluster';
export const KUBECONFIG: SecretKeyRef = { name: 'kubeconfig', key: 'kubeconfig' };

export const IDENTITY = 'backend.kube-bind.io/identity';
export const OLD_IDENTITY = 'example-backend.kube-bind.io/identity';
export const AUTHOR = 'backend.kube-bind.io/author';
export const PRETTY_NAME = 'backend.kube-bind.io/cluster-pretty-name';
/**
 * On a consumer namespace: the one namespace whose requests may have its credential.
 * Administrators type it, so the value is a bare name and the format's version is in the key.
 */
export const CLAIM = 'outboard.dev/request-namespace.v1';
