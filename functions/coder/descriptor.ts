import { describeOperator } from '../../shared/index.ts';
import { controlPlane } from './control-plane/declaration.ts';
import { provisioner } from './provisioner/declaration.ts';
import { coderSettings } from './settings.ts';
import { workspaceProxy } from './workspace-proxy/declaration.ts';

export const descriptor = describeOperator({
  name: 'coder',
  declarations: [controlPlane, provisioner, workspaceProxy],
  load: async () => (await import('./operators.ts')).operators,
  settings: { schema: coderSettings },
  upstreamLeases: ['coder-k8s-controller.coder.com'],
  // Keys and proxies are revoked through their control plane.
  deleteLast: [controlPlane.kind],
});
