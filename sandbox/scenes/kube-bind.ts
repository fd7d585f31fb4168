import { clusterBindings, exportRequests, templates } from '../../functions/kube-bind/companions.ts';
import { request } from '../../functions/kube-bind/request/declaration.ts';
import type { Status } from '../../functions/kube-bind/request/schema.ts';
import { sameKind } from '../../shared/kube/types.ts';
import { companionCrd } from '../companion-crd.ts';
import type { Scene } from './scene.ts';

export const kubeBindScene: Scene = {
  crds: [clusterBindings, templates, exportRequests].map(companionCrd),
  examples: ['kube-bind.yaml'],
  start: async () => ({
    detail(object) {
      const { status } = object as { status?: Status };
      return sameKind(object, request.kind) ? `kubeconfig for namespace ${status?.namespace}` : undefined;
    },
  }),
};
