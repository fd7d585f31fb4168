import type { Operator } from '../../shared/runtime/operator.ts';
import { provisionerOperator } from './provisioner/reconciler.ts';

export const operators: Operator[] = [provisionerOperator];
