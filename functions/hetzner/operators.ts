import type { Operator } from '../../shared/runtime/operator.ts';
import { autoscalerOperator } from './autoscaler/reconciler.ts';
import { nodeClaimOperator } from './node-claim/reconciler.ts';
import { nodeClassOperator } from './node-class/reconciler.ts';
import { nodePoolOperator } from './node-pool/reconciler.ts';
import { sweepOperator } from './sweep/reconciler.ts';

export const operators: Operator[] = [
  nodeClassOperator,
  nodeClaimOperator,
  sweepOperator,
  nodePoolOperator,
  autoscalerOperator,
];
