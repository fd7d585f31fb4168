import { declarations } from '../../../functions/declarations.ts';
import { crdsOf } from '../../../infra/manifests/crds.ts';
import { declaration as gadget } from '../../support/operators/gadget.ts';
import { shareControlPlane } from '../../support/world.ts';

shareControlPlane(
  // The API server may take 30 s to accept owner references to a kind that is installed later.
  { crds: crdsOf([...declarations, gadget]) },
  {
    'coder-control-plane': () => import('./coder-control-plane.suite.ts'),
    'coder-neighbours': () => import('./coder-neighbours.suite.ts'),
    instanceha: () => import('./instanceha.suite.ts'),
    runtime: () => import('./runtime.suite.ts'),
  },
);
