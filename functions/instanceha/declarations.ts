import type { Declaration } from '../../shared/runtime/declaration.ts';
import { instanceHa } from './instanceha/declaration.ts';

export const declarations: Declaration[] = [instanceHa];
