import { expect, it, onTestFinished } from 'vitest';
import { events, nodes, pods } from '../../shared/kube/kinds.ts';
import { HOUR, SECOND, timestamp } from '../../shared/util/duration.ts';
import { startAutoscaling } from '../support/operators/autoscaling.ts';
import { podSpecOf } from '../support/operators/planning.ts';
import { feasibleNodes, KUBELET_FAULTS, SCHEDULER_FAULTS } from '../support/operators/wayward.ts';
import { deploymentsFor } from '../support/operators/workloads.ts';
import { seededRandom } from '../support/random.ts';

const SEEDS = Number(process.env.OUTBOARD_RUNS ?? 6);
const FIRST_SEED = Number(process.env.OUTBOARD_SEED ?? 0);
/** Longer than any backoff, so that what does not happen in this time is not going to. */
const REST_MS = 24 * HOUR;
const MAX_ROUNDS = 1500;

/** Plays the ReplicaSet controller and a scheduler that picks any node. Says whether it did anything. */
async function runWorkloads({ admin, clockOffsetMs }, namespace, deployments, random, filter) {
  const [existing, all] = [await admin.list(pods, { namespace }), await admin.list(nodes)];
  let acted = false;
  for (const { app, replicas, ...size } of deployments) {
    const own = existing.filter(({ metadata }) => metadata.labels.app === app && !metadata.deletionTimestamp);
    const ownerReferences = [
      { apiVersion: 'apps/v1', kind: 'ReplicaSet', name: app, uid: app, controller: true },
    ];
    const metadata = { generateName: `${app}-`, namespace, labels: { app }, ownerReferences };
    for (let count = own.length; count < replicas; count++)
      existing.push(await admin.create(pods, { metadata, spec: podSpecOf(size) }));
  }
  for (const pod of existing.filter(({ spec }) => !spec.nodeName)) {
    const node = random.pick(feasibleNodes(pod, all, existing, filter));
    if (node) {
      const { name } = pod.metadata;
      const body = { metadata: { name }, target: { kind: 'Node', name: node.metadata.name } };
      await admin.connection.json({
        method: 'POST',
        path: `/api/v1/namespaces/${namespace}/pods/${name}/binding`,
        body,
      });
      pod.spec.nodeName = node.metadata.name;
    } else if (!pod.status.conditions) {
      const refusal = {
        type: 'PodScheduled',
        status: 'False',
        reason: 'Unschedulable',
        message: 'no node suits it',
      };
      const lastTransitionTime = timestamp(Date.now() + clockOffsetMs);
      await admin.patchStatus(pods, pod, { conditions: [{ ...refusal, lastTransitionTime }] });
    } else continue;
    acted = true;
  }
  return acted;
}

it.each(Array.from({ length: SEEDS }, (_, index) => FIRST_SEED + index))(
  'guarantee 13, bounded effects: an unchanging workload comes to rest, with seed %i',
  { timeout: 600_000 },
  async (seed) => {
    const random = seededRandom(`rest ${seed}`);
    const rig = await startAutoscaling({ scheduler: false, controllers: false });
    const { world } = rig;
    onTestFinished(() => world.stop());
    const [kubelet, scheduler] = [KUBELET_FAULTS, SCHEDULER_FAULTS].map((all) =>
      random.chance(0.7) ? random.pick(Object.keys(all)) : undefined,
    );
    const share = random.pick([0.3, 0.6, 1]);
    rig.machines.alter = (node) => (random.chance(share) && KUBELET_FAULTS[kubelet]?.(node), node);
    rig.configure({ hetzner: { keepPaidHour: random.chance(0.5) } });
    const deployments = deploymentsFor(`rest ${seed}`, { count: 3, mostReplicas: 3, ruled: 0 });
    const pool = await rig.addPool('rest', { template: { expireAfter: 'Never' } });
    const story = `a kubelet that ${kubelet} (${share}), a scheduler that ${scheduler}`;

    let [quietMs, stepMs, rounds] = [0, 0, 0];
    for (; quietMs < REST_MS; rounds++) {
      expect(rounds, story).toBeLessThan(MAX_ROUNDS);
      rig.hetzner.refill();
      const acted = await runWorkloads(world, pool, deployments, random, SCHEDULER_FAULTS[scheduler]);
      await rig.check(pool);
      const { changes, outcome } = await rig.autoscale();
      const claims = JSON.stringify(await rig.claims(pool));
      await rig.reconcileClaims();
      const busy =
        acted ||
        changes.some((each) => !each.startsWith('report ')) ||
        claims !== JSON.stringify(await rig.claims(pool));
      const timerMs = outcome.type === 'wait' ? outcome.ms : Infinity;
      stepMs = Math.max(8 * SECOND, busy ? 0 : Math.min(stepMs * 4, 7 * HOUR, timerMs));
      quietMs = busy ? 0 : quietMs + stepMs;
      world.clockOffsetMs += stepMs;
    }

    const all = await world.admin.list(pods, { namespace: pool });
    const bought = rig.hetzner.calls.filter(
      ({ body, response }) => body?.server_type && response?.status === 201,
    );
    // Three wasted purchases and 18 waits for each workload, and a few tries for each pod.
    expect(bought.length, story).toBeLessThanOrEqual(21 * deployments.length + 3 * all.length);
    const told = await world.admin.list(events, {
      namespace: pool,
      fieldSelector: 'reason=FailedScheduling',
    });
    for (const { metadata } of all.filter(({ spec }) => !spec.nodeName))
      expect(
        told.map(({ involvedObject }) => involvedObject.name),
        story,
      ).toContain(metadata.name);
    expect(rig.servers(pool).length, story).toBeLessThanOrEqual(all.length + 2);
  },
);
