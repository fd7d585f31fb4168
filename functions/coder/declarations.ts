import type { Declaration } from '../../shared/runtime/declaration.ts';
import { controlPlane } from './control-plane/declaration.ts';
import { provisioner } from './provisioner/declaration.ts';
import { workspaceProxy } from './workspace-proxy/declaration.ts';

export const declarations: Declaration[] = [controlPlane, provisioner, workspaceProxy];
