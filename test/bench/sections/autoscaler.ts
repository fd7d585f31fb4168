import pLimit from 'p-limit';
import { autoscalerOperator } from '../../../functions/hetzner/autoscaler/operator.ts';
import { nodeClaims } from '../../../functions/karpenter/apis/kinds.ts';
import { runPass } from '../../../shared/controller/pass.ts';
import { connectTo } from '../../../shared/kube/connect.ts';
import { nodes, pods } from '../../../shared/kube/kinds.ts';
import { timestamp } from '../../../shared/util/duration.ts';
import { startAutoscaling } from '../../support/operators/autoscaling.ts';
import { machineOf, podSpecOf, spread, ZONE, ZONES } from '../../support/operators/planning.ts';
import { DistantLink } from '../../support/network/distant-link.ts';
import { runScript } from '../child.ts';
import type { Section } from '../figure.ts';

// Whole passes on a real API server with 500 nodes and 10,000 pods of 200 Deployments, a quarter of them spread by
// zone. The nodes are full, which is the worst case: each is tried for consolidation, and none can go.
// The second pass also has 500 pending pods to buy for.

const [NODES, PODS, PENDING] = [500, 10_000, 500];

function podFor(index, namespace, nodeName) {
  const app = `app-${index % 200}`;
  const spec = podSpecOf({
    cpu: '390m',
    memory: '700Mi',
    nodeName,
    ...(index % 4 === 0 && spread(ZONE, app)),
  });
  spec.containers[0].env = Array.from({ length: 10 }, (_, each) => ({
    name: `SETTING_${each}`,
    value: 'x'.repeat(40),
  }));
  return { metadata: { name: `pod-${index}`, namespace, labels: { app } }, spec };
}

/** On the wire, beside the same pass with compression turned off. */
async function bytesOfAPass({ world }) {
  const link = await DistantLink.start(world.sandbox, 0);
  const connection = connectTo({ kubeconfig: link.kubeconfig(world.kubeconfig) });
  const plain = {
    send: (request, signal) =>
      connection.send({ ...request, headers: { ...request.headers, 'accept-encoding': 'identity' } }, signal),
  };
  const megabytes = async (through) => {
    const request = world.request(autoscalerOperator, undefined, { timeLimitMs: 120_000 });
    const { outcome } = await runPass({ ...request, world: { ...request.world, connection: through } });
    if (outcome.type !== 'done') throw new Error(`the pass ended with ${JSON.stringify(outcome)}`);
    const { sent, received } = link.take();
    return (sent + received) / 1e6;
  };
  const [packed, whole] = [await megabytes(connection), await megabytes(plain)];
  connection.close();
  const value = `${packed.toFixed(2)} MB of ${whole.toFixed(1)} MB, ${(packed / whole).toFixed(3)}`;
  return { name: 'its bytes', value, target: 'at most 0.1 of those uncompressed', met: packed <= whole / 10 };
}

const section: Section = async ({ profileFolder }) => {
  const rig = await startAutoscaling({ controllers: false, scheduler: false });
  try {
    const { admin, sandbox, kubeconfig } = rig.world;
    sandbox.kubelet.stop();
    const pool = await rig.addPool('bench');
    const limit = pLimit(32);
    const times = (count, make) =>
      Promise.all(Array.from({ length: count }, (_, index) => limit(() => make(index))));
    await times(NODES, async (index) => {
      const { claim, node } = machineOf(`node-${index}`, 'cx43', { pool, zone: ZONES[index % 3] });
      const metadata = { name: node.metadata.name, labels: node.metadata.labels };
      const spec = { ...claim.spec, nodeClassRef: { ...claim.spec.nodeClassRef, name: pool } };
      await admin.create(nodes, { ...node, metadata });
      await admin.patchStatus(nodeClaims, await admin.create(nodeClaims, { metadata, spec }), claim.status);
    });
    await times(PODS, (index) => admin.create(pods, podFor(index, pool, `node-${index % NODES}`)));

    const measure = async (name) => {
      const given = JSON.stringify({ kubeconfig, settings: rig.settings, credentials: rig.credentials });
      const { ms, mib, outcome } = await runScript('pass-once.ts', [given], profileFolder);
      if (outcome.type !== 'done') throw new Error(`the pass ended with ${JSON.stringify(outcome)}`);
      const [seconds, most] = [ms / 1000, autoscalerOperator.declaration.timeoutSeconds / 3];
      return [
        { name, value: `${seconds.toFixed(1)} s`, target: `at most ${most} s`, met: seconds <= most },
        {
          name: 'its peak memory',
          value: `${Math.round(mib)} MiB`,
          target: `at most ${autoscalerOperator.declaration.memoryMb}`,
          met: mib <= autoscalerOperator.declaration.memoryMb,
        },
      ];
    };
    const idle = await measure('a pass that tries each of 500 nodes for consolidation');
    const bytes = await bytesOfAPass(rig);
    const refused = {
      type: 'PodScheduled',
      status: 'False',
      reason: 'Unschedulable',
      lastTransitionTime: timestamp(0),
    };
    await times(PENDING, async (index) =>
      admin.patchStatus(pods, await admin.create(pods, podFor(PODS + index, pool)), {
        conditions: [refused],
      }),
    );
    const buying = await measure('a pass that buys for 500 more pods');
    if ((await admin.list(nodeClaims)).length <= NODES) throw new Error('the pass bought nothing');
    return [...idle, bytes, ...buying];
  } finally {
    await rig.world.stop();
  }
};
export default section;
