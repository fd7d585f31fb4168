import type { Operator } from '../shared/runtime/operator.ts';

/** A user's own operators. `runCli` fills it before any command reads the lists that include it. */
export const added: Operator[] = [];
