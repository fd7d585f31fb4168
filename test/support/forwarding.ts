import { operators } from '../../functions/operators.ts';
import { planeCrd } from '../../sandbox/coder/plane-crd.ts';
import { startWorld } from './world.ts';

/** An API server with the CRDs of every kind and the rights that we generate, and nothing else running. */
export const startWorldForForwarder = () =>
  startWorld({ operators, crds: [planeCrd], controllers: false, scheduler: false, node: false });
