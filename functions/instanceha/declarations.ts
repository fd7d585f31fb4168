import type { Declaration } from '../../shared/runtime/declaration.ts';

export const declarations: Declaration[] = [];
