import { boundSchemas, serviceExports, serviceNamespaces } from '../../functions/kube-bind/apis/kinds.ts';
import { APPROVED, UPDATE_POLICY } from '../../functions/kube-bind/apis/names.ts';
import { exportRequestOperator as operator } from '../../functions/kube-bind/export-request/reconciler.ts';
import { companionCrd } from '../../sandbox/stand-ins/companion-crd.ts';
import type { Scenario } from '../../sandbox/testkit/scenario.ts';
import { namespaces } from '../../shared/kube/kinds.ts';
import { controllerOf } from '../../shared/kube/types.ts';
import { MINUTE } from '../../shared/util/duration.ts';
import {
  claimOf,
  EXPORTS_ON,
  manifestOf,
  providerCrds,
  queues,
  resourceOf,
} from '../support/operators/kube-bind.ts';
import { conditionsIn } from '../support/world.ts';

const { kind } = operator.declaration;

export const scenario: Scenario = {
  operator,
  crds: [...[serviceExports, serviceNamespaces].map(companionCrd), ...providerCrds],
  sandbox: { scheduler: false },
  start: async ({ admin }) => ({ settings: EXPORTS_ON, prepare: (namespace) => prepare(admin, namespace) }),
};

/** The change asks again with another policy, and meets the export. The removal is by expiry, and revokes nothing. */
async function prepare(admin, namespace) {
  const annotations = { [APPROVED]: 'queues.example.com,secrets' };
  await admin.patch(namespaces, { metadata: { name: namespace } }, { metadata: { annotations } });
  const metadata = { name: 'queues', namespace };
  const spec = {
    resources: [resourceOf(queues)],
    permissionClaims: [claimOf('secrets')],
    namespaces: [{ name: 'shared' }],
  };
  const read = () => admin.get(kind, 'queues', namespace);
  const list = (of) => admin.list(of, { namespace });

  return {
    manifests: [manifestOf(kind, metadata, spec)],
    async change() {
      await admin.delete(kind, { metadata });
      await admin.create(kind, { metadata, spec: { ...spec, schemaUpdatePolicy: 'Always' } });
    },
    async remove() {
      this.roundMs = 11 * MINUTE;
    },
    keys: async () => [{ operator, key: metadata }],
    settled: async (step) =>
      step === 'remove' ? !(await read()) : (await read()).status?.phase === 'Succeeded',
    state: async () => ({
      conditions: conditionsIn(await read()),
      schemas: (await list(boundSchemas)).map(({ spec }) => spec),
      exports: (await list(serviceExports)).map((each) => [
        each.spec,
        each.metadata.annotations[UPDATE_POLICY],
      ]),
      namespaces: (await list(serviceNamespaces)).map((each) => [
        each.metadata.name,
        controllerOf(each)?.name,
      ]),
    }),
    outsideWrites: () => 0,
    secrets: async () => [],
  };
}
