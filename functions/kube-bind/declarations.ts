import type { Declaration } from '../../shared/runtime/declaration.ts';
import { request } from './request/declaration.ts';

export const declarations: Declaration[] = [request];
