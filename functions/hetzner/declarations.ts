import type { Declaration } from '../../shared/runtime/declaration.ts';
import { autoscaler } from './autoscaler/declaration.ts';
import { nodeClaim } from './node-claim/declaration.ts';
import { nodeClass } from './node-class/declaration.ts';
import { nodePool } from './node-pool/declaration.ts';
import { sweep } from './sweep/declaration.ts';

export const declarations: Declaration[] = [nodeClass, nodeClaim, sweep, nodePool, autoscaler];
