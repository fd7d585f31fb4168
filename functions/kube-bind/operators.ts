import type { Operator } from '../../shared/runtime/operator.ts';
import { requestOperator } from './request/reconciler.ts';

export const operators: Operator[] = [requestOperator];
