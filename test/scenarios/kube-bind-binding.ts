import { clusterBindingOperator as operator } from '../../functions/kube-bind/cluster-binding/reconciler.ts';
import type { Scenario } from '../../sandbox/testkit/scenario.ts';
import { HOUR, timestamp } from '../../shared/util/duration.ts';
import { EXPORTS_ON, manifestOf } from '../support/operators/kube-bind.ts';
import { conditionsIn } from '../support/world.ts';

const { kind } = operator.declaration;

export const scenario: Scenario = {
  operator,
  sandbox: { scheduler: false },
  start: async ({ admin }) => ({
    settings: EXPORTS_ON,
    prepare: async (namespace) => prepare(admin, namespace),
  }),
};

/** A konnector starts once the binding waits for it. The change is that it has been silent for too long. */
function prepare(admin, namespace) {
  const metadata = { name: 'cluster', namespace };
  const spec = { providerPrettyName: 'Acme', kubeconfigSecretRef: { name: 'kubeconfig', key: 'kubeconfig' } };
  const read = () => admin.get(kind, 'cluster', namespace);
  let silentMs = 0;
  const report = () =>
    admin.patchStatus(
      kind,
      { metadata },
      { lastHeartbeatTime: timestamp(Date.now() - silentMs), heartbeatInterval: '1h0m0s' },
    );

  return {
    manifests: [manifestOf(kind, metadata, spec)],
    async change() {
      silentMs = 3 * HOUR;
      await report();
    },
    remove: () => admin.delete(kind, { metadata }),
    keys: async () => [{ operator, key: metadata }],
    async settled(step) {
      const object = await read();
      if (step === 'remove') return !object;
      const { Ready = '' } = conditionsIn(object);
      if (Ready === 'False/FirstHeartbeatPending') await report();
      return Ready.startsWith(step === 'create' ? 'True' : 'False/HeartbeatTimeout');
    },
    state: async () => conditionsIn(await read()),
    outsideWrites: () => 0,
    secrets: async () => [],
  };
}
