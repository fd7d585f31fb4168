import { clusterRolesOf } from '../../infra/manifests/rbac.ts';
import { printsManifests } from '../output/manifests-command.ts';

export const define = printsManifests(
  clusterRolesOf,
  'outboard rbac --operators coder | kubectl apply --server-side -f -',
);
