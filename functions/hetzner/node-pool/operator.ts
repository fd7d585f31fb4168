import { defineNodePool } from '../../karpenter/nodepool/reconciler.ts';
import { HETZNER } from '../provider/profile.ts';

export const nodePoolOperator = defineNodePool(HETZNER);
