import type { Operator } from '../../shared/runtime/operator.ts';

export const operators: Operator[] = [];
