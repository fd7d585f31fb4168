import { describeOperator } from '../../shared/index.ts';
import { request } from './request/declaration.ts';
import { kubeBindSettings } from './settings.ts';

export const descriptor = describeOperator({
  name: 'kube-bind',
  declarations: [request],
  load: async () => (await import('./operators.ts')).operators,
  // No `upstreamLeases`: upstream shares its Lease with controllers that we do not replace.
  settings: { schema: kubeBindSettings },
});
