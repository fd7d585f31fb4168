import { nodeSets, topologies } from '../../functions/instanceha/instanceha/companions.ts';
import { ROTATE } from '../../functions/instanceha/instanceha/hmac.ts';
import { instanceHaOperator as operator } from '../../functions/instanceha/instanceha/reconciler.ts';
import { companionCrd } from '../../sandbox/stand-ins/companion-crd.ts';
import type { Scenario } from '../../sandbox/testkit/scenario.ts';
import { configMaps, secrets } from '../../shared/kube/kinds.ts';
import { inputsFor, instanceHaIn, kind } from '../support/operators/instanceha.ts';
import { conditionsIn } from '../support/world.ts';

export const scenario: Scenario = {
  operator,
  crds: [topologies, nodeSets].map(companionCrd),
  sandbox: { scheduler: false },
  start: async ({ admin }) => ({ prepare: (namespace) => prepare(admin, namespace) }),
};

/** The change is a key rotation and a move to another Topology. A NodeSet that lags keeps the previous key in view. */
async function prepare(admin, namespace) {
  const ha = instanceHaIn(admin, namespace);
  const { metadata } = ha;
  await ha.supply();
  for (const name of ['east', 'west']) {
    const spread = { maxSkew: 1, topologyKey: name, whenUnsatisfiable: 'ScheduleAnyway' };
    await admin.create(topologies, {
      metadata: { name, namespace },
      spec: { topologySpreadConstraints: [spread] },
    });
  }
  const nodeSet = await admin.create(nodeSets, { metadata: { name: 'compute', namespace } });
  await admin.patchStatus(nodeSets, nodeSet, { secretHashes: { 'ha-heartbeat-hmac': 'older' } });
  // No node has this label, so the status is the same with and without a scheduler.
  const spec = { topologyRef: { name: 'east' }, nodeSelector: { 'example.com/absent': 'true' } };
  const seen = new Set();
  const keys = async () => {
    const now = await ha.keys();
    for (const key of Object.values(now)) if (key) seen.add(key);
    return now;
  };
  let first;

  return {
    manifests: [{ apiVersion: kind.apiVersion, kind: kind.kind, metadata, spec }],
    async change() {
      first = { key: (await keys())['hmac-key'], hash: (await ha.env()).CONFIG_HASH };
      const annotations = { [ROTATE]: 'now' };
      await admin.patch(
        kind,
        { metadata },
        { metadata: { annotations }, spec: { topologyRef: { name: 'west' } } },
      );
    },
    remove: () => ha.remove(),
    keys: async () => [{ operator, key: metadata }],
    async settled(step) {
      const object = await ha.read();
      if (step === 'remove') return !object;
      const { Ready, NetworkAttachmentsReady } = conditionsIn(object);
      const current = object.status?.observedGeneration === object.metadata.generation;
      return current && Ready === 'False/Requested' && NetworkAttachmentsReady === 'True/Ready';
    },
    async state() {
      const held = (await admin.list(topologies, { namespace })).map(
        (each) => each.metadata.finalizers ?? [],
      );
      const object = await ha.read();
      if (!object) return { held };
      const now = await keys();
      return {
        held,
        conditions: conditionsIn(object),
        finalizers: object.metadata.finalizers,
        sync: object.status.hmacKeyRotationSynced,
        request: object.metadata.annotations?.[ROTATE],
        marks: Object.keys((await ha.get(secrets, 'ha-heartbeat-hmac')).metadata.annotations ?? {}),
        rotatedOnce: !!first && now['hmac-key-previous'] === first.key && now['hmac-key'] !== first.key,
        restarted: !!first && (await ha.env()).CONFIG_HASH !== first.hash,
        spread: (await ha.template()).spec.topologySpreadConstraints,
        configOwners: (await ha.get(configMaps, 'instanceha-config')).metadata.ownerReferences.length,
      };
    },
    outsideWrites: () => 0,
    async secrets() {
      await keys();
      const supplied = Object.values(inputsFor(namespace)).filter(([of]) => of === secrets);
      return [...seen, ...supplied.flatMap(([, entries]) => Object.values(entries))];
    },
  };
}
