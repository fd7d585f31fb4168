import { declarations } from '../../../functions/declarations.ts';
import { planeCrd } from '../../../sandbox/stand-ins/coder/plane-crd.ts';
import { crdsWith } from '../../../sandbox/testkit/test-cluster.ts';
import { shareControlPlane } from '../../support/world.ts';

shareControlPlane(
  { crds: crdsWith(declarations, [planeCrd]), scheduler: false, node: false },
  {
    provisioner: () => import('./provisioner.suite.ts'),
    'hetzner-sweep': () => import('./hetzner-sweep.suite.ts'),
  },
);
