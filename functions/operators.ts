import { loadOperators } from '../shared/operator/assemble.ts';
import type { Operator } from '../shared/operator/operator.ts';
import { descriptors } from './descriptors.ts';

export const operators: readonly Operator[] = await loadOperators(descriptors);
