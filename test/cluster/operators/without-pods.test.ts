import { declarations } from '../../../functions/declarations.ts';
import { planeCrd } from '../../../sandbox/stand-ins/coder/plane-crd.ts';
import { crdsWith } from '../../../sandbox/testkit/test-cluster.ts';
import { shareControlPlane } from '../../support/world.ts';

shareControlPlane(
  { crds: crdsWith(declarations, [planeCrd]), scheduler: false, node: false },
  {
    'coder-workspace-proxy': () => import('./coder-workspace-proxy.suite.ts'),
    'kube-bind': () => import('./kube-bind.suite.ts'),
    'kube-bind-exports': () => import('./kube-bind-exports.suite.ts'),
    'hetzner-launch': () => import('./hetzner-launch.suite.ts'),
    'hetzner-orders': () => import('./hetzner-orders.suite.ts'),
  },
);
