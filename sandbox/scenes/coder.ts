import { namespaces } from '../../shared/kube/kinds.ts';
import { supplyControlPlane } from '../coder/fixture.ts';
import { planeCrd } from '../coder/plane-crd.ts';
import type { Scene } from './scene.ts';

export const coderScene: Scene = {
  crds: [planeCrd],
  examples: ['coder.yaml'],
  async start(sandbox) {
    await sandbox.admin.apply(namespaces, { metadata: { name: 'coder' } });
    await supplyControlPlane(sandbox, 'coder');
    return {};
  },
};
