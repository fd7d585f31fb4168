import { defineSweep } from '../../karpenter/sweep/reconciler.ts';
import { HETZNER } from '../provider/profile.ts';
import { connectHetzner } from '../provider/provider.ts';

export const sweepOperator = defineSweep(HETZNER, (context) => connectHetzner(context, 'routine'));
