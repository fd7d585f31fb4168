import { boundSchemas, serviceNamespaces } from '../../functions/kube-bind/apis/kinds.ts';
import { exportOperator as operator } from '../../functions/kube-bind/export/reconciler.ts';
import { serviceNamespaceOperator } from '../../functions/kube-bind/service-namespace/reconciler.ts';
import type { Scenario } from '../../sandbox/testkit/scenario.ts';
import { roleBindings } from '../../shared/kube/kinds.ts';
import { controllerReference, controls } from '../../shared/kube/types.ts';
import {
  EXPORTS_ON,
  exportSpec,
  grantsOf,
  manifestOf,
  namespaceStands,
  providerCrds,
} from '../support/operators/kube-bind.ts';
import { conditionsIn } from '../support/world.ts';

const { kind } = operator.declaration;

export const scenario: Scenario = {
  operator,
  supporting: [serviceNamespaceOperator],
  crds: providerCrds,
  sandbox: { scheduler: false },
  start: async ({ admin }) => ({
    settings: EXPORTS_ON,
    prepare: async (namespace) => prepare(admin, namespace),
  }),
};

/** The change adds a namespace as the konnector does, and deletes a binding. The removal takes that namespace along. */
function prepare(admin, namespace) {
  const metadata = { name: 'queues', namespace };
  const shop = { name: 'shop', namespace };
  const read = () => admin.get(kind, 'queues', namespace);

  return {
    manifests: [manifestOf(kind, metadata, exportSpec())],
    async change() {
      const ownerReferences = [controllerReference(await read())];
      await admin.create(serviceNamespaces, { metadata: { ...shop, ownerReferences }, spec: {} });
      await admin.delete(roleBindings, { metadata: { name: 'kube-binder-owner-queues', namespace } });
    },
    remove: () => admin.delete(kind, { metadata }),
    keys: async () => [
      { operator, key: metadata },
      { operator: serviceNamespaceOperator, key: shop },
    ],
    async settled(step) {
      const object = await read();
      if (step === 'remove') return !object && !(await admin.get(serviceNamespaces, 'shop', namespace));
      const grants = await grantsOf(admin, namespace);
      return conditionsIn(object).Ready?.startsWith('True') && grants.length === (step === 'create' ? 4 : 7);
    },
    async state() {
      const object = await read();
      const schemas = object ? await admin.list(boundSchemas, { namespace }) : [];
      return {
        conditions: conditionsIn(object),
        annotations: Object.entries(object?.metadata.annotations ?? {}).filter(([key]) =>
          key.startsWith('kube-bind'),
        ),
        schemas: schemas.map((each) => [each.metadata.name, controls(object, each)]),
        grants: await grantsOf(admin, namespace),
        shop: await namespaceStands(admin, `${namespace}-shop`),
      };
    },
    outsideWrites: () => 0,
    secrets: async () => [],
  };
}
