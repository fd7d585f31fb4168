import {
  clusterBindings,
  exportRequests,
  serviceExports,
  templates,
} from '../../functions/kube-bind/apis/kinds.ts';
import { CLAIM } from '../../functions/kube-bind/apis/names.ts';
import { identityHash } from '../../functions/kube-bind/request/namespace.ts';
import { requestOperator as operator } from '../../functions/kube-bind/request/reconciler.ts';
import { companionCrd } from '../../sandbox/stand-ins/companion-crd.ts';
import type { Scenario } from '../../sandbox/testkit/scenario.ts';
import { namespaces, roleBindings, secrets } from '../../shared/kube/kinds.ts';
import { conditionsIn, textOf } from '../support/world.ts';

const { kind } = operator.declaration;

export const scenario: Scenario = {
  operator,
  crds: [clusterBindings, templates, exportRequests, serviceExports].map(companionCrd),
  sandbox: { scheduler: false },
  async start({ admin }) {
    const spec = { scope: 'Namespaced', resources: [{ group: 'example.com', resource: 'queues' }] };
    await admin.apply(templates, { metadata: { name: 'queues' }, spec });
    return { prepare: async (namespace) => prepare(admin, namespace) };
  },
};

/** The change deletes the response, which must come back. The removal is by TTL, and revokes nothing. */
function prepare(admin, namespace) {
  const metadata = { name: 'join', namespace };
  const response = { name: 'join-binding-response', namespace };
  const consumer = `cluster-${identityHash(namespace)}`;
  const spec = { author: 'test', clusterIdentity: { identity: namespace }, templateRef: { name: 'queues' } };
  const read = () => admin.get(kind, 'join', namespace);
  const entries = async (name, where = consumer) => textOf(await admin.get(secrets, name, where));
  const names = async (of) =>
    (await admin.list(of, { namespace: consumer })).map((each) => each.metadata.name);

  return {
    manifests: [{ apiVersion: kind.apiVersion, kind: kind.kind, metadata, spec }],
    change: () => admin.delete(secrets, { metadata: response }),
    remove: () => admin.patch(kind, { metadata }, { spec: { ttlAfterFinished: '-1h' } }),
    keys: async () => [{ operator, key: metadata }],
    async settled(step) {
      const object = await read();
      if (step === 'remove') return !object;
      return (
        conditionsIn(object).Ready === 'True/SecretReady' &&
        !!(await admin.get(secrets, response.name, namespace))
      );
    },
    async state() {
      const { kubeconfig } = await entries('kubeconfig');
      const provisioned = {
        claim: (await admin.get(namespaces, consumer))?.metadata.annotations[CLAIM],
        objects: await Promise.all([secrets, clusterBindings].map(names)),
        bound: (await names(roleBindings)).includes('kube-binder'),
        // Where the other functions run too, the export request becomes an export and expires.
        asked: [...new Set([...(await names(exportRequests)), ...(await names(serviceExports))])],
        hasToken: kubeconfig?.includes((await entries('kube-binder')).token),
      };
      const object = await read();
      if (!object) return provisioned;
      const sent = JSON.parse((await entries(response.name, namespace))['binding-response']).kubeconfig;
      return {
        ...provisioned,
        phase: object.status.phase,
        conditions: conditionsIn(object),
        statusNamesIt: object.status.namespace === consumer,
        responseHasIt: Buffer.from(sent, 'base64').toString() === kubeconfig,
      };
    },
    outsideWrites: () => 0,
    async secrets() {
      const [{ token }, { kubeconfig }] = [await entries('kube-binder'), await entries('kubeconfig')];
      return [token, kubeconfig && Buffer.from(kubeconfig).toString('base64')].filter(Boolean);
    },
  };
}
