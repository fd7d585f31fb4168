import { h32 } from '../../functions/coder/common/names.ts';
import { workspaceProxyOperator as operator } from '../../functions/coder/workspace-proxy/reconciler.ts';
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
  coder.features.workspace_proxy = 'entitled';
  // So that the change takes over a registration, where the creation makes one.
  coder.proxies.add('renamed');
  const metadata = { name: 'eu', namespace };
  const bootstrap = { coderURL: 'http://coder', credentialsSecretRef: { name: 'coder-operator-token' } };
  const read = () => admin.get(kind, 'eu', namespace);

  return {
    manifests: [{ apiVersion: kind.apiVersion, kind: kind.kind, metadata, spec: { replicas: 0, bootstrap } }],
    change: () =>
      admin.patch(
        kind,
        { metadata },
        { spec: { bootstrap: { proxyName: 'renamed', displayName: 'Europe' } } },
      ),
    remove: () => admin.delete(kind, { metadata }),
    keys: async () => [{ operator, key: metadata }],
    async settled(step) {
      const object = await read();
      if (step === 'remove') return !object;
      const { Registered, Ready } = conditionsIn(object);
      const current = object.status?.observedGeneration === object.metadata.generation;
      return current && Registered === 'True/Registered' && Ready === 'False/NoReplicasReady';
    },
    async state() {
      const proxies = coder.proxies.all.map(({ name }) => name);
      const object = await read();
      if (!object) return { proxies };
      const stored = textOf(await admin.get(secrets, 'eu-proxy-token', namespace)).token ?? '';
      const { template } = (await admin.get(deployments, 'wsproxy-eu', namespace)).spec;
      return {
        proxies,
        conditions: conditionsIn(object),
        finalizers: object.metadata.finalizers,
        status: [object.status.registered, object.status.proxyTokenSecretRef],
        claims: JSON.parse(object.metadata.annotations['outboard.dev/registrations']).claims.map(
          ({ name }) => name,
        ),
        storedToken: coder.proxies.all.find((each) => each.token === stored)?.name,
        podsHaveIt: template.metadata.annotations['checksum/proxy-token'] === h32(stored),
      };
    },
    outsideWrites: () => coder.calls.filter(({ method }) => method !== 'GET').length,
    secrets: async () => [token, ...coder.calls.flatMap(({ response }) => response?.body?.proxy_token || [])],
  };
}
