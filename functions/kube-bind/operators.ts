import type { Operator } from '../../shared/index.ts';
import { requestOperator } from './request/reconciler.ts';

export const operators: Operator[] = [requestOperator];
