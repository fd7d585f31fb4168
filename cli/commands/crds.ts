import { crdsOf } from '../../infra/crds.ts';
import { printsManifests } from '../manifests-command.ts';

export const define = printsManifests(
  crdsOf,
  'outboard crds --operators coder | kubectl apply --server-side -f -',
);
