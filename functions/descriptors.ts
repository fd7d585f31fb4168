import { withOperators, type OperatorDescriptor } from '../shared/operator/descriptor.ts';
import { added } from './added.ts';
import { descriptor as coder } from './coder/descriptor.ts';
import { descriptor as hetzner } from './hetzner/descriptor.ts';
import { descriptor as instanceHa } from './instanceha/descriptor.ts';
import { descriptor as kubeBind } from './kube-bind/descriptor.ts';

/** Every operator of this installation. Nothing outside `functions/` names one. */
export const descriptors: readonly OperatorDescriptor[] = withOperators(
  [coder, hetzner, instanceHa, kubeBind],
  added,
);
