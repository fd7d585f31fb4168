import type { OperatorDescriptor } from '../shared/operator/descriptor.ts';
import type { Operator } from '../shared/operator/operator.ts';

/** A user's own operators. `runCli` fills it before any command reads `descriptors`. */
export const added: (Operator | OperatorDescriptor)[] = [];
