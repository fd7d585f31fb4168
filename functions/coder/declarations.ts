import type { Declaration } from '../../shared/runtime/declaration.ts';
import { provisioner } from './provisioner/declaration.ts';

export const declarations: Declaration[] = [provisioner];
