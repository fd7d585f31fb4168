import type { Operator } from '../../shared/index.ts';
import { controlPlaneOperator } from './control-plane/reconciler.ts';
import { provisionerOperator } from './provisioner/reconciler.ts';
import { workspaceProxyOperator } from './workspace-proxy/reconciler.ts';

export const operators: Operator[] = [controlPlaneOperator, provisionerOperator, workspaceProxyOperator];
