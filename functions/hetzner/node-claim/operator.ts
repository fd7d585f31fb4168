import { defineNodeClaim } from '../../karpenter/nodeclaim/reconciler.ts';
import { HETZNER } from '../provider/profile.ts';
import { connectHetzner } from '../provider/provider.ts';

export const nodeClaimOperator = defineNodeClaim(HETZNER, connectHetzner);
