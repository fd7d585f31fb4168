import { withOperators } from '../shared/operator/assemble.ts';
import type { OperatorDescriptor } from '../shared/operator/descriptor.ts';
import { added } from './added.ts';
import { builtInNamed } from './built-in.ts';
import { included } from './included.ts';

/** Every operator of this installation. Nothing outside `functions/` names one. */
export const descriptors: readonly OperatorDescriptor[] = withOperators(
  builtInNamed(included.builtIn),
  added,
);
