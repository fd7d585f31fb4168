export const GROUP = 'kube-bind.io';
export const API_VERSION = `${GROUP}/v1alpha2`;
export const RBAC = 'rbac.authorization.k8s.io';

/** The setting that turns on every function but the request's. */
export const EXPORTS_FEATURE = 'kube-bind.exports';

/** Of a consumer's ServiceAccount, token Secret and RoleBinding, and of the ClusterRole that all share. */
export const BINDER = 'kube-binder';
export const BINDING = 'cluster';
export const KUBECONFIG = { name: 'kubeconfig', key: 'kubeconfig' };

export const IDENTITY = 'backend.kube-bind.io/identity';
export const OLD_IDENTITY = 'example-backend.kube-bind.io/identity';
export const AUTHOR = 'backend.kube-bind.io/author';
export const PRETTY_NAME = 'backend.kube-bind.io/cluster-pretty-name';
/** The label with which a provider offers a CRD. */
export const EXPORTED = 'kube-bind.io/exported';
export const SPEC_HASH = 'kube-bind.io/source-spec-hash';
/** On an APIServiceNamespace. With the value `provider`, the konnector creates the namespace on the consumer. */
export const OWNER = 'kube-bind.io/owner';
/** On a provider namespace: `NAMESPACE/NAME` of the APIServiceNamespace that it serves. */
export const SERVES = 'kube-bind.io/api-service-namespace';

// Administrators type and read these, so each value is plain text and the format's version is in the key.

/** On a consumer namespace: the one namespace whose requests may have its credential. */
export const CLAIM = 'outboard.dev/request-namespace.v1';
/** On a consumer namespace, where the consumer cannot write: the resources and claims that it may ask for. */
export const APPROVED = 'outboard.dev/approved.v1';
/** On an export, since the request that holds the policy is deleted after ten minutes. */
export const UPDATE_POLICY = 'outboard.dev/schema-update-policy.v1';
/** On an APIServiceNamespace, whose status has no room for conditions. */
export const PROBLEM = 'outboard.dev/problem.v1';
/** The label of an export's roles and bindings. Its value is a digest of the export's namespace and name. */
export const GRANTED_FOR = 'outboard.dev/export.v1';
