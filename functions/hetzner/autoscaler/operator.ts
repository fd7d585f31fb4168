import { defineAutoscaler } from '../../karpenter/autoscaler/reconciler.ts';
import { capacityReporter } from '../../karpenter/reports/reporter.ts';
import { HETZNER } from '../provider/profile.ts';
import { connectHetzner } from '../provider/provider.ts';

export const autoscalerOperator = {
  ...defineAutoscaler(HETZNER, connectHetzner),
  reporter: capacityReporter(connectHetzner),
};
