import { clusterRolesOf } from '../../infra/rbac.ts';
import { printsManifests } from '../manifests-command.ts';

export const define = printsManifests(
  clusterRolesOf,
  'outboard rbac --operators coder | kubectl apply --server-side -f -',
);
