import type { Operator } from '../../shared/runtime/operator.ts';
import { instanceHaOperator } from './instanceha/reconciler.ts';

export const operators: Operator[] = [instanceHaOperator];
