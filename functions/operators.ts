import type { Operator } from '../shared/operator/operator.ts';
import { descriptors } from './descriptors.ts';

export const operators: readonly Operator[] = (
  await Promise.all(descriptors.map((each) => each.load()))
).flat();
