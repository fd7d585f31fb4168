import { crdsOf } from '../../infra/manifests/crds.ts';
import { enabledBy } from '../../infra/manifests/rbac.ts';
import type { Define } from '../input/command.ts';
import { chooseFeatures, enableOption } from '../input/features.ts';
import { printsManifests } from '../output/manifests-command.ts';

export const define: Define = (command) =>
  printsManifests(
    (chosen, { enable }) => crdsOf(enabledBy(chosen, chooseFeatures(enable))),
    'outboard crds --operators coder | kubectl apply --server-side -f -',
  )(command.addOption(enableOption('also print the kinds that these settings turn on')));
