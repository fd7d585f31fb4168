import type { OperatorDescriptor } from '../shared/operator/descriptor.ts';
import { InputError } from '../shared/util/errors.ts';
import { descriptor as coder } from './coder/descriptor.ts';
import { descriptor as hetzner } from './hetzner/descriptor.ts';
import { descriptor as instanceHa } from './instanceha/descriptor.ts';
import { descriptor as kubeBind } from './kube-bind/descriptor.ts';

export const BUILT_IN: readonly OperatorDescriptor[] = [coder, hetzner, instanceHa, kubeBind];

/** All of them, when no names are given. */
export function builtInNamed(names: readonly string[] | undefined): OperatorDescriptor[] {
  const known = BUILT_IN.map(({ name }) => name);
  const unknown = names?.find((name) => !known.includes(name));
  if (unknown !== undefined)
    throw new InputError(`there is no built-in operator "${unknown}"; choose from ${known.join(', ')}`);
  return BUILT_IN.filter(({ name }) => names?.includes(name) ?? true);
}
