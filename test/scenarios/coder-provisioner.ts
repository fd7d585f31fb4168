import { h32 } from '../../functions/coder/common/names.ts';
import { provisionerOperator as operator } from '../../functions/coder/provisioner/reconciler.ts';
import { supplyControlPlane } from '../../sandbox/fixtures/coder.ts';
import { planeCrd } from '../../sandbox/stand-ins/coder/plane-crd.ts';
import type { Scenario } from '../../sandbox/testkit/scenario.ts';
import { deployments, secrets } from '../../shared/kube/kinds.ts';
import { conditionsIn, textOf } from '../support/world.ts';

const { kind } = operator.declaration;

export const scenario: Scenario = {
  operator,
  crds: [planeCrd],
  sandbox: { scheduler: false },
  start: async (sandbox) => ({ prepare: (namespace) => prepare(sandbox, namespace) }),
};

async function prepare(sandbox, namespace) {
  const { admin } = sandbox;
  const { coder, token } = await supplyControlPlane(sandbox, namespace);
  const metadata = { name: 'ci', namespace };
  const password = `hunter2-${namespace}-marker`;
  const spec = {
    controlPlaneRef: { name: 'coder' },
    replicas: 0,
    extraEnv: [{ name: 'DB_PASSWORD', value: password }],
  };
  const read = () => admin.get(kind, 'ci', namespace);

  return {
    manifests: [{ apiVersion: kind.apiVersion, kind: kind.kind, metadata, spec }],
    change: () =>
      admin.patch(kind, { metadata }, { spec: { key: { name: 'renamed' }, tags: { zone: 'eu' } } }),
    remove: () => admin.delete(kind, { metadata }),
    keys: async () => [{ operator, key: metadata }],
    async settled(step) {
      const object = await read();
      if (step === 'remove') return !object;
      const current = object.status?.observedGeneration === object.metadata.generation;
      return current && conditionsIn(object).Ready === 'False/NoReplicasReady';
    },
    async state() {
      const keys = coder.keys.all.map(({ name, tags }) => ({ name, tags }));
      const object = await read();
      if (!object) return { keys };
      const stored = textOf(await admin.get(secrets, 'ci-provisioner-key', namespace)).key ?? '';
      const { template } = (await admin.get(deployments, 'provisioner-ci', namespace)).spec;
      const live = coder.keys.all.find(({ key }) => key === stored);
      return {
        keys,
        conditions: conditionsIn(object),
        finalizers: object.metadata.finalizers,
        claims: JSON.parse(object.metadata.annotations['outboard.dev/keys']).claims.map(({ name }) => name),
        storedKey: live?.name,
        statusNamesIt: object.status.provisionerKeyID === live?.id,
        podsHaveIt: template.metadata.annotations['checksum/provisioner-key'] === h32(stored),
      };
    },
    outsideWrites: () => coder.calls.filter(({ method }) => method !== 'GET').length,
    secrets: async () => [
      token,
      password,
      ...coder.calls.flatMap(({ response }) => response?.body?.key ?? []),
    ],
  };
}
