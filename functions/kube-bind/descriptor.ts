import { describeOperator } from '../../shared/index.ts';
import { PROBLEM } from './apis/names.ts';
import { clusterBinding } from './cluster-binding/declaration.ts';
import { exportRequest } from './export-request/declaration.ts';
import { serviceExport } from './export/declaration.ts';
import { request } from './request/declaration.ts';
import { serviceNamespace } from './service-namespace/declaration.ts';
import { kubeBindSettings } from './settings.ts';

export const descriptor = describeOperator({
  name: 'kube-bind',
  declarations: [request, exportRequest, serviceExport, serviceNamespace, clusterBinding],
  load: async () => (await import('./operators.ts')).operators,
  // No `upstreamLeases`: upstream's backend holds no Lease.
  settings: { schema: kubeBindSettings },
  onboarding: {
    settings: () => ({ exports: true }),
    notes: () => [
      "kube-bind.exports is on: stop kube-bind's own backend, if one runs. docs/kube-bind.md lists the CRDs to install.",
    ],
  },
  reports: { why: ({ metadata }) => [metadata.annotations?.[PROBLEM] ?? []].flat() },
});
