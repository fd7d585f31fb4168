import { declarations } from '../../functions/declarations.ts';
import { clusterRolesOf, featuresOf } from '../../infra/manifests/rbac.ts';
import { InputError } from '../../shared/util/errors.ts';
import type { Define } from '../input/command.ts';
import { printsManifests } from '../output/manifests-command.ts';

const FEATURES = featuresOf(declarations);
const choices = FEATURES.join(', ') || 'none';

function chooseFeatures(flag: string | undefined): string[] {
  const chosen = flag?.split(',').map((name) => name.trim()) ?? [];
  const unknown = chosen.find((name) => !FEATURES.includes(name));
  if (unknown !== undefined)
    throw new InputError(`--enable: no permission depends on "${unknown}"; choose from ${choices}`);
  return chosen;
}

export const define: Define = (command) =>
  printsManifests(
    (chosen, { enable }) => clusterRolesOf(chosen, chooseFeatures(enable)),
    'outboard rbac --operators coder | kubectl apply --server-side -f -',
  )(
    command.option(
      '--enable <settings>',
      `also grant what these settings need, separated by commas (${choices})`,
    ),
  );
