import { quota } from './quota.ts';

export const operators = [quota];

/** Those of Outboard's own operators that are deployed beside yours. */
export const builtIn: string[] = [];
