import { PROBLEM, SERVES } from '../../functions/kube-bind/apis/names.ts';
import { serviceNamespaceOperator as operator } from '../../functions/kube-bind/service-namespace/reconciler.ts';
import type { Scenario } from '../../sandbox/testkit/scenario.ts';
import { namespaces } from '../../shared/kube/kinds.ts';
import { EXPORTS_ON, manifestOf, namespaceStands } from '../support/operators/kube-bind.ts';

const { kind } = operator.declaration;

export const scenario: Scenario = {
  operator,
  sandbox: { scheduler: false },
  start: async ({ admin }) => ({
    settings: EXPORTS_ON,
    prepare: async (namespace) => prepare(admin, namespace),
  }),
};

/** The change adds an object whose namespace is someone else's. The removal deletes only the one that we made. */
function prepare(admin, namespace) {
  const names = ['shop', 'taken'];
  const at = (name) => ({ metadata: { name, namespace } });
  const read = () => Promise.all(names.map((name) => admin.get(kind, name, namespace)));

  return {
    manifests: [manifestOf(kind, at('shop').metadata, {})],
    async change() {
      await admin.create(namespaces, { metadata: { name: `${namespace}-taken` } });
      await admin.create(kind, { ...at('taken'), spec: {} });
    },
    async remove() {
      for (const name of names) await admin.delete(kind, at(name));
    },
    keys: async () => names.map((name) => ({ operator, key: { name, namespace } })),
    async settled(step) {
      const [shop, taken] = await read();
      if (step === 'remove') return !shop && !taken;
      return !!shop.status?.namespace && (step === 'create' || !!taken.metadata.annotations?.[PROBLEM]);
    },
    async state() {
      const stands = await Promise.all(names.map((name) => namespaceStands(admin, `${namespace}-${name}`)));
      return {
        objects: (await read()).map((each) => each && [each.status, each.metadata.annotations?.[PROBLEM]]),
        stands,
        serves: stands[0] && (await admin.get(namespaces, `${namespace}-shop`)).metadata.annotations[SERVES],
      };
    },
    outsideWrites: () => 0,
    secrets: async () => [],
  };
}
