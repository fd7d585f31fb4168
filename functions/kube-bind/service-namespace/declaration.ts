import { declareKind, kinds, watch } from '../../../shared/index.ts';
import { rule, WITH_EXPORTS } from '../apis/declaring.ts';
import { serviceNamespaces } from '../apis/kinds.ts';
import { SERVES } from '../apis/names.ts';
import { serviceNamespaceSpec, serviceNamespaceStatus } from '../apis/schemas.ts';
import { providerNamespaceOf } from '../common/provider-namespace.ts';

export const serviceNamespace = declareKind({
  ...WITH_EXPORTS,
  name: 'kube-bind-namespace',
  handler: 'functions/kube-bind/service-namespace/handler.handler',
  description: "A namespace on this cluster for the objects in one of a kube-bind consumer's namespaces.",
  kind: serviceNamespaces,
  spec: serviceNamespaceSpec,
  status: serviceNamespaceStatus,
  columns: [{ name: 'Namespace', type: 'string', jsonPath: '.status.namespace' }],
  finalizer: 'outboard.dev/provider-namespace',
  references: [
    {
      ...watch(kinds.namespaces, {
        view: ({ metadata: { annotations, deletionTimestamp } }) =>
          annotations?.[SERVES] && [annotations[SERVES], deletionTimestamp],
      }),
      usedBy: (object, { name }, settings) => providerNamespaceOf(object, settings) === name,
    },
  ],
  rights: [rule('', 'namespaces', 'create delete')],
});
