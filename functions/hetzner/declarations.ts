import type { Declaration } from '../../shared/runtime/declaration.ts';
import { nodeClaim } from './node-claim/declaration.ts';
import { nodeClass } from './node-class/declaration.ts';
import { sweep } from './sweep/declaration.ts';

export const declarations: Declaration[] = [nodeClass, nodeClaim, sweep];
