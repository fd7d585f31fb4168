import { clusterKind, namespacedKind, type KubeObject } from '../../../shared/index.ts';
import type { JsonObject } from '../../../shared/util/json.ts';

// Other projects' kinds, as far as we read them. A cluster may lack any of their CRDs.

export interface Topology extends KubeObject {
  spec?: { affinity?: JsonObject; topologySpreadConstraints?: JsonObject[] };
}

export interface NodeSet extends KubeObject {
  /** By Secret name: the hash of what was last deployed to the compute hosts. */
  status?: { secretHashes?: Record<string, string> };
}

export interface NetworkDefinition extends KubeObject {
  spec?: { config?: string };
}

export const topologies = namespacedKind<Topology>(
  'topology.openstack.org/v1beta1',
  'Topology',
  'topologies',
);
export const nodeSets = namespacedKind<NodeSet>(
  'dataplane.openstack.org/v1beta1',
  'OpenStackDataPlaneNodeSet',
);
export const networkDefinitions = namespacedKind<NetworkDefinition>(
  'k8s.cni.cncf.io/v1',
  'NetworkAttachmentDefinition',
  'network-attachment-definitions',
);

/** Only OpenShift has it. */
export const securityContextConstraints = clusterKind(
  'security.openshift.io/v1',
  'SecurityContextConstraints',
  'securitycontextconstraints',
);

/** Multus reads the first from a pod, and answers in the second. */
export const NETWORKS = 'k8s.v1.cni.cncf.io/networks';
export const NETWORK_STATUS = 'k8s.v1.cni.cncf.io/network-status';
