import { clusterRolesOf } from '../../infra/manifests/rbac.ts';
import type { Define } from '../input/command.ts';
import { chooseFeatures, enableOption } from '../input/features.ts';
import { printsManifests } from '../output/manifests-command.ts';

export const define: Define = (command) =>
  printsManifests(
    (chosen, { enable }) => clusterRolesOf(chosen, chooseFeatures(enable)),
    'outboard rbac --operators coder | kubectl apply --server-side -f -',
  )(command.addOption(enableOption('also grant what these settings need')));
