import { Option } from 'commander';
import { declarations } from '../../functions/declarations.ts';
import { featuresOf } from '../../infra/manifests/rbac.ts';
import { InputError } from '../../shared/util/errors.ts';

const FEATURES = featuresOf(declarations);
const choices = FEATURES.join(', ') || 'none';

export const enableOption = (purpose: string): Option =>
  new Option('--enable <settings>', `${purpose}, separated by commas (${choices})`);

export function chooseFeatures(flag: string | undefined): string[] {
  const chosen = flag?.split(',').map((name) => name.trim()) ?? [];
  const unknown = chosen.find((name) => !FEATURES.includes(name));
  if (unknown !== undefined)
    throw new InputError(`--enable: no permission depends on "${unknown}"; choose from ${choices}`);
  return chosen;
}
