import type { Operator } from '../../shared/index.ts';
import { instanceHaOperator } from './instanceha/reconciler.ts';

export const operators: Operator[] = [instanceHaOperator];
