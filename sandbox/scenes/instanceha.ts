import { namespacedKind } from '../../shared/kube/types.ts';
import { companionCrd } from '../stand-ins/companion-crd.ts';
import type { Scene } from './scene.ts';

export const instanceHaScene: Scene = {
  crds: [
    namespacedKind('topology.openstack.org/v1beta1', 'Topology', 'topologies'),
    namespacedKind('dataplane.openstack.org/v1beta1', 'OpenStackDataPlaneNodeSet'),
    namespacedKind('k8s.cni.cncf.io/v1', 'NetworkAttachmentDefinition', 'network-attachment-definitions'),
  ].map(companionCrd),
  examples: ['instanceha.yaml'],
  start: async () => ({
    detail(object) {
      const { status } = object as { status?: { heartbeatHMACSecret?: string } };
      return object.kind === 'InstanceHa'
        ? `heartbeat key in Secret ${status?.heartbeatHMACSecret}`
        : undefined;
    },
  }),
};
