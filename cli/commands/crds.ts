import { crdsOf } from '../../infra/manifests/crds.ts';
import { printsManifests } from '../output/manifests-command.ts';

export const define = printsManifests(
  crdsOf,
  'outboard crds --operators coder | kubectl apply --server-side -f -',
);
