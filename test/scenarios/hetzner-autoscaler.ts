import { nodeClasses } from '../../functions/hetzner/api/node-class.ts';
import { autoscalerOperator as operator } from '../../functions/hetzner/autoscaler/operator.ts';
import { nodeClaimOperator } from '../../functions/hetzner/node-claim/operator.ts';
import { nodeClassOperator } from '../../functions/hetzner/node-class/reconciler.ts';
import { nodePoolOperator } from '../../functions/hetzner/node-pool/operator.ts';
import { nodeClaims } from '../../functions/karpenter/apis/kinds.ts';
import { nodePools } from '../../functions/karpenter/apis/nodepool.ts';
import { INTENT_LOG_CONFIG_MAP } from '../../functions/karpenter/autoscaler/declaration.ts';
import { classManifest, supplyHetzner } from '../../sandbox/fixtures/hetzner.ts';
import type { Scenario } from '../../sandbox/testkit/scenario.ts';
import { configMaps, nodes, pods } from '../../shared/kube/kinds.ts';
import { isTrue } from '../../shared/operator/status.ts';
import { timestamp } from '../../shared/util/duration.ts';
import { isReadyNow, writesAbout } from '../support/operators/hetzner.ts';
import { podSpecOf, poolManifest } from '../support/operators/planning.ts';
import { conditionsIn } from '../support/world.ts';

const POOL = 'karpenter.sh/nodepool';

export const scenario: Scenario = {
  operator,
  supporting: [nodeClassOperator, nodePoolOperator, nodeClaimOperator],
  sandbox: { scheduler: false, controllers: false },
  async start(sandbox) {
    const standIn = await supplyHetzner(sandbox);
    return { ...standIn, serial: true, prepare: async (id) => prepare(sandbox.admin, standIn, id) };
  },
};

/**
 * A pending pod buys a node; a smaller pod takes its place, so the node is replaced by a cheaper one; that pod goes,
 * and so does the node. The case plays scheduler itself, so that it is quick and the same every time.
 */
function prepare(admin, { hetzner, project, machines }, id) {
  hetzner.refill();
  const userData = `join-token-${id}-marker`;
  const taint = { key: 'example.com/scenario', value: id, effect: 'NoSchedule' };
  const made = new Set();
  const claims = async () => {
    const all = await admin.list(nodeClaims, { labelSelector: `${POOL}=${id}` });
    for (const { metadata } of all) made.add(metadata.name);
    return all;
  };
  const ownPods = () => admin.list(pods, { namespace: id });
  const podFor = (cpu, nodeName) => ({
    metadata: { name: `${cpu}-cpu-on-${nodeName ?? 'none'}`, namespace: id },
    spec: podSpecOf({
      cpu,
      nodeName,
      nodeSelector: { [POOL]: id },
      tolerations: [taint],
      schedulerName: 'scenario',
    }),
  });
  const clear = async () => {
    for (const pod of await ownPods()) await admin.delete(pods, pod, { gracePeriodSeconds: 0 });
  };
  const typeOf = (claim) => claim.metadata.labels['node.kubernetes.io/instance-type'];
  const ledger = async () =>
    JSON.parse(
      (await admin.get(configMaps, INTENT_LOG_CONFIG_MAP.name, INTENT_LOG_CONFIG_MAP.namespace))?.data?.[
        'ledger.json'
      ] ?? '{}',
    );
  let [wanted, removedEarly] = [undefined, false];

  return {
    manifests: [
      classManifest(id, { userData, placementGroupStrategy: 'none' }),
      poolManifest(id, id, { template: { taints: [taint] } }),
    ],
    async change() {
      await clear();
      wanted = '1';
      await admin.create(pods, podFor(wanted, (await claims())[0].metadata.name));
    },
    remove: clear,
    async keys() {
      await machines.sync();
      const [nodeClass, pool, all] = await Promise.all([
        admin.get(nodeClasses, id),
        admin.get(nodePools, id),
        claims(),
      ]);
      if (!wanted && pool) {
        wanted = '3';
        const refused = {
          type: 'PodScheduled',
          status: 'False',
          reason: 'Unschedulable',
          lastTransitionTime: timestamp(0),
        };
        await admin.patchStatus(pods, await admin.create(pods, podFor(wanted)), { conditions: [refused] });
      }
      const going = ({ metadata }) => metadata.deletionTimestamp;
      const staying = all.filter((claim) => !going(claim) && isTrue(claim, 'Initialized'));
      removedEarly ||= all.some((claim) => going(claim) && typeOf(claim) === 'cx33') && staying.length === 0;
      return [
        ...(nodeClass && !isReadyNow(nodeClass) ? [{ operator: nodeClassOperator, key: { name: id } }] : []),
        ...(pool && !isReadyNow(pool) ? [{ operator: nodePoolOperator, key: { name: id } }] : []),
        ...all
          .filter((each) => !staying.includes(each))
          .map(({ metadata: { name } }) => ({ operator: nodeClaimOperator, key: { name } })),
        { operator, key: {} },
      ];
    },
    async settled(step) {
      const all = await claims();
      if (step === 'remove') {
        if (all.length > 0) return false;
        for (const kind of [nodePools, nodeClasses]) await admin.delete(kind, { metadata: { name: id } });
        return true;
      }
      const target = all.find(
        (claim) => isReadyNow(claim) && typeOf(claim) === (step === 'create' ? 'cx33' : 'cx23'),
      );
      const leaving = all.some(({ metadata }) => metadata.deletionTimestamp);
      const bound = (await ownPods()).some(({ spec }) => spec.nodeName === target?.metadata.name);
      if (target && !bound && (step === 'create' || leaving || all.length === 1)) {
        await clear();
        await admin.create(pods, podFor(wanted, target.metadata.name));
      }
      // A node that was empty for a moment is proposed for removal, until the check 15 s later finds the pod.
      return !!target && bound && all.length === 1 && !(await ledger()).proposal;
    },
    roundMs: 16_000,
    async state() {
      const { orders = [], commands = [], proposal } = await ledger();
      const servers = [...project.servers.values()].filter(({ name }) => name.startsWith(id));
      return {
        made: made.size,
        removedEarly,
        servers: servers.map(({ server_type }) => server_type.name),
        claims: (await claims()).map((claim) => conditionsIn(claim)),
        taints: (await admin.list(nodes, { labelSelector: `${POOL}=${id}` })).map(({ spec }) => spec.taints),
        unfinished: [...orders, ...commands, ...(proposal ? [proposal] : [])].length,
      };
    },
    outsideWrites: () => writesAbout(hetzner, id),
    secrets: async () => [hetzner.token, userData],
  };
}
