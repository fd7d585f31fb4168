import { operators } from '../../functions/operators.ts';
import { startWorld } from './world.ts';

/** An API server with the CRDs of every kind and the permissions that we generate, and nothing else running. */
export const startWorldForForwarder = () =>
  startWorld({ operators, controllers: false, scheduler: false, node: false });
