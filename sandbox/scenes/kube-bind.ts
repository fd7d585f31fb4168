import { clusterKind, namespacedKind } from '../../shared/kube/types.ts';
import { companionCrd } from '../stand-ins/companion-crd.ts';
import type { Scene } from './scene.ts';

const API_VERSION = 'kube-bind.io/v1alpha2';

export const kubeBindScene: Scene = {
  crds: [
    namespacedKind(API_VERSION, 'ClusterBinding'),
    namespacedKind(API_VERSION, 'APIServiceExportRequest'),
    clusterKind(API_VERSION, 'APIServiceExportTemplate'),
  ].map(companionCrd),
  examples: ['kube-bind.yaml'],
  start: async () => ({
    detail(object) {
      const { status } = object as { status?: { namespace?: string } };
      return object.apiVersion === API_VERSION ? `kubeconfig for namespace ${status?.namespace}` : undefined;
    },
  }),
};
