import { declarations } from '../../../functions/declarations.ts';
import { crdsOf } from '../../../infra/manifests/crds.ts';
import { shareControlPlane } from '../../support/world.ts';

shareControlPlane(
  { crds: crdsOf(declarations) },
  {
    'coder-control-plane': () => import('./coder-control-plane.suite.ts'),
    'coder-neighbours': () => import('./coder-neighbours.suite.ts'),
    instanceha: () => import('./instanceha.suite.ts'),
    runtime: () => import('./runtime.suite.ts'),
  },
);
