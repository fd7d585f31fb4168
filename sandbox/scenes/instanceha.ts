import { networkDefinitions, nodeSets, topologies } from '../../functions/instanceha/companions.ts';
import { instanceHa } from '../../functions/instanceha/instanceha/declaration.ts';
import type { Status } from '../../functions/instanceha/instanceha/schema.ts';
import { sameKind } from '../../shared/kube/types.ts';
import { companionCrd } from '../companion-crd.ts';
import type { Scene } from './scene.ts';

export const instanceHaScene: Scene = {
  crds: [topologies, nodeSets, networkDefinitions].map(companionCrd),
  examples: ['instanceha.yaml'],
  start: async () => ({
    detail(object) {
      const { status } = object as { status?: Status };
      return sameKind(object, instanceHa.kind)
        ? `heartbeat key in Secret ${status?.heartbeatHMACSecret}`
        : undefined;
    },
  }),
};
