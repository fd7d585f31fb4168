import type { Operator } from '../../shared/index.ts';
import { autoscalerOperator } from './autoscaler/operator.ts';
import { nodeClaimOperator } from './node-claim/operator.ts';
import { nodeClassOperator } from './node-class/reconciler.ts';
import { nodePoolOperator } from './node-pool/operator.ts';
import { sweepOperator } from './sweep/operator.ts';

export const operators: Operator[] = [
  nodeClassOperator,
  nodeClaimOperator,
  sweepOperator,
  nodePoolOperator,
  autoscalerOperator,
];
