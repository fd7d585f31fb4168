import { declareKind } from '../../../shared/index.ts';
import { READY_COLUMNS, WITH_EXPORTS } from '../apis/declaring.ts';
import { clusterBindings } from '../apis/kinds.ts';
import { clusterBindingSpec, clusterBindingStatus } from '../apis/schemas.ts';

export const clusterBinding = declareKind({
  ...WITH_EXPORTS,
  name: 'kube-bind-binding',
  handler: 'functions/kube-bind/cluster-binding/handler.handler',
  description: "A kube-bind consumer's link to this cluster, and the health of its konnector.",
  kind: clusterBindings,
  spec: clusterBindingSpec,
  status: clusterBindingStatus,
  rules: [{ rule: "self.metadata.name == 'cluster'", message: 'its name must be cluster' }],
  columns: [
    { name: 'Konnector Version', type: 'string', jsonPath: '.status.konnectorVersion' },
    { name: 'Last Heartbeat', type: 'date', jsonPath: '.status.lastHeartbeatTime' },
    ...READY_COLUMNS,
  ],
});
