import type { Operator } from '../../shared/runtime/operator.ts';
import { nodeClaimOperator } from './node-claim/reconciler.ts';
import { nodeClassOperator } from './node-class/reconciler.ts';
import { sweepOperator } from './sweep/reconciler.ts';

export const operators: Operator[] = [nodeClassOperator, nodeClaimOperator, sweepOperator];
