import { added } from '../functions/added.ts';
import type { OperatorDescriptor } from '../shared/operator/descriptor.ts';
import type { Operator } from '../shared/operator/operator.ts';

/** Runs the `outboard` command on this process's arguments, with these operators beside the built-in ones. */
export async function runCli(operators: readonly (Operator | OperatorDescriptor)[]): Promise<void> {
  added.push(...operators.filter((operator) => !added.includes(operator)));
  await import('./main.ts');
}
