import { defineAutoscaler } from '../../karpenter/autoscaler/reconciler.ts';
import { HETZNER } from '../provider/profile.ts';
import { connectHetzner } from '../provider/provider.ts';

export const autoscalerOperator = defineAutoscaler(HETZNER, connectHetzner);
