import { describe, expect, it } from 'vitest';
import { sweepOperator } from '../../functions/hetzner/sweep/operator.ts';
import { capacityBuffers } from '../../functions/karpenter/apis/capacity-buffer.ts';
import { nodeOverlays } from '../../functions/karpenter/apis/node-overlay.ts';
import { nodePools } from '../../functions/karpenter/apis/nodepool.ts';
import { deployments, nodes, pods } from '../../shared/kube/kinds.ts';
import { conditionOf, isTrue } from '../../shared/operator/status.ts';
import {
  admin,
  ALL_AT_ONCE,
  deploy,
  expectToReach,
  named,
  rig,
  running,
  scaledUp,
  shrink,
  typesIn,
  useAutoscaling,
  world,
} from '../support/operators/autoscaling-steps.ts';
import { POOL } from '../support/operators/autoscaling.ts';
import { is, podSpecOf, TYPE } from '../support/operators/planning.ts';
import { conditionsIn } from '../support/world.ts';

useAutoscaling();

const upIn = async (pool) => (await rig.claims(pool)).filter((claim) => isTrue(claim, 'Initialized')).length;

async function expectRest() {
  for (let round = 0; round < 3; round++) await expectToReach(() => true, true, { stepMs: 20_000 });
  expect((await rig.autoscale()).changes).toEqual([]);
}

describe('a static pool', { timeout: 300_000 }, () => {
  it('follows kubectl scale, rolls at its size, and keeps the node that is in use', async () => {
    const pool = await rig.addPool('static', { replicas: 3 });
    await Promise.all([rig.autoscale(), rig.autoscale()]);
    await expectToReach(async () => [typesIn(pool).length, await upIn(pool)], [3, 3]);
    await deploy(pool, 1);
    await expectToReach(() => running(pool), 1);
    await expectRest();
    const [{ spec }] = await admin.list(pods, { namespace: pool });

    await world.sandbox.kubectl(['scale', 'nodepool', pool, '--replicas=1']);
    await rig.check(pool);
    await expectToReach(() => rig.servers(pool).map(({ name }) => name), [spec.nodeName], { stepMs: 3000 });

    await admin.patch(nodePools, named(pool), {
      spec: { template: { metadata: { labels: { tier: 'web' } } } },
    });
    await rig.check(pool);
    await world.pass(sweepOperator);
    const tiers = async () => (await admin.list(nodes)).map(({ metadata }) => metadata.labels.tier);
    await expectToReach(async () => [await tiers(), await running(pool)], [['web'], 1], { stepMs: 3000 });

    await world.sandbox.kubectl(['scale', 'nodepool', pool, '--replicas=0']);
    await rig.check(pool);
    await expectToReach(() => typesIn(pool), [], { stepMs: 3000 });
  });
});

describe('a CapacityBuffer', { timeout: 300_000 }, () => {
  const bufferIn = (namespace) => admin.get(capacityBuffers, 'spare', namespace);
  const held = async (namespace) => conditionsIn(await bufferIn(namespace)).Provisioning;
  const FITS = 'True/FitsExistingCapacity';

  it('keeps room that a new pod gets at once, buys it again, and gives it up', async () => {
    const pool = await rig.addPool('buffer', ALL_AT_ONCE);
    const metadata = { name: 'spare', namespace: pool };
    await admin.create(capacityBuffers, {
      metadata,
      spec: { podTemplateRef: { name: 'spare' }, replicas: 3 },
    });
    await rig.autoscale();
    expect(conditionsIn(await bufferIn(pool)).ReadyForProvisioning).toBe('False/PodTemplateNotFound');

    const template = { spec: podSpecOf({ cpu: 1, nodeSelector: { [POOL]: pool } }) };
    await admin.applyAll([{ apiVersion: 'v1', kind: 'PodTemplate', metadata, template }]);
    await expectToReach(async () => [await held(pool), typesIn(pool)], [FITS, ['cx33']]);
    await expectRest();

    await deploy(pool, 1, { cpu: 1 });
    await expect.poll(() => running(pool)).toBe(1);
    await expectToReach(async () => [await held(pool), typesIn(pool)], [FITS, ['cx23', 'cx33']]);
    await expectRest();

    await admin.delete(capacityBuffers, { metadata });
    await expectToReach(async () => [typesIn(pool), await running(pool)], [['cx23'], 1], { stepMs: 4000 });
  });

  it("follows a Deployment's replicas, and says what keeps it short", async () => {
    const pool = await scaledUp(
      'share',
      2,
      { cpu: '900m' },
      { limits: { nodes: 1 }, disruption: { consolidateAfter: 'Never' } },
    );
    const scalableRef = { apiGroup: 'apps', kind: deployments.kind, name: 'app' };
    await admin.create(capacityBuffers, {
      metadata: { name: 'spare', namespace: pool },
      spec: { scalableRef, percentage: 50 },
    });

    await rig.autoscale();

    expect(conditionOf(await bufferIn(pool), 'Provisioning').message).toBe(
      `1 of 1 spare pods have no room: NodePool ${pool} would exceed its limit of 1 nodes`,
    );
    await shrink(pool, 1);
    await expectToReach(() => held(pool), FITS);
  });

  it('guarantee 13: stops buying nodes that are of no use to it', async () => {
    rig.machines.alter = (node) => (node.spec.taints.push({ key: 'bad', effect: 'NoSchedule' }), node);
    const pool = await rig.addPool('useless');
    await deploy(pool, 0);
    const spec = { scalableRef: { apiGroup: 'apps', kind: deployments.kind, name: 'app' }, replicas: 1 };
    await admin.create(capacityBuffers, { metadata: { name: 'spare', namespace: pool }, spec });
    const health = async () => (
      await rig.check(pool),
      conditionsIn(await admin.get(nodePools, pool)).PurchasesHealthy
    );

    await expectToReach(health, 'False/WastedPurchases', { stepMs: 3000 });
    await expectToReach(() => typesIn(pool), [], { stepMs: 5000 });
  });
});

it(
  'buys the type that a NodeOverlay makes cheapest, and one with its resource',
  { timeout: 300_000 },
  async () => {
    const overlay = (name, type, spec) =>
      admin.create(nodeOverlays, { ...named(name), spec: { requirements: [is(TYPE, 'In', type)], ...spec } });
    await overlay('arm', 'cax11', { priceAdjustment: '-50%' });
    await overlay('again', 'cax11', { price: '1' });
    await overlay('fuse', 'cpx22', { capacity: { 'example.com/fuse': 2 } });
    rig.machines.alter = (node) => {
      if (node.metadata.labels[TYPE] === 'cpx22')
        for (const sizes of [node.status.capacity, node.status.allocatable]) sizes['example.com/fuse'] = '2';
      return node;
    };

    const pool = await scaledUp('overlay', 1, {}, { disruption: { consolidateAfter: 'Never' } });
    const containers = [
      { name: 'main', image: 'example.com/app', resources: { limits: { 'example.com/fuse': 1 } } },
    ];
    await deploy(pool, 1, { containers }, 'fuse');
    await expectToReach(() => running(pool), 2);

    expect(typesIn(pool)).toEqual(['cax11', 'cpx22']);
    expect((await admin.list(nodeOverlays)).map((each) => conditionsIn(each).Ready)).toEqual([
      'False/Conflict',
      'True/Ready',
      'True/Ready',
    ]);
    await expect.poll(() => world.metrics.render()).toMatch(/karpenter_hetzner_hourly_price 0.0165/);
  },
);

it(
  "has the series of Karpenter's dashboards, and drops those of a node that has gone",
  { timeout: 300_000 },
  async () => {
    const pool = await scaledUp('metrics', 1, { cpu: '500m' }, { ...ALL_AT_ONCE, limits: { cpu: 10 } });
    await rig.check(pool);
    await rig.autoscale();
    const valuesOf = (name, ...labels) =>
      world.metrics
        .render()
        .split('\n')
        .filter(
          (line) => line.startsWith(`karpenter_${name}{`) && labels.every((each) => line.includes(each)),
        )
        .map((line) => Number(line.split(' ').at(-1)));
    const [inPool, cpu] = [`nodepool="${pool}"`, 'resource_type="cpu"'];
    const onNode = [
      inPool,
      'arch="amd64"',
      'capacity_type="on-demand"',
      'instance_type="cx23"',
      'zone="nbg1"',
    ];

    const perNode = ['allocatable', 'total_pod_requests'].map((name) =>
      valuesOf(`nodes_${name}`, ...onNode, cpu),
    );
    expect(perNode).toEqual([[1.9], [0.5]]);
    expect(['usage', 'limit'].map((name) => valuesOf(`nodepools_${name}`, inPool, cpu))).toEqual([[2], [10]]);
    expect([
      valuesOf('pods_state', ...onNode, 'phase="Running"'),
      valuesOf('nodes_created_total', inPool),
    ]).toEqual([[1], [1]]);

    await shrink(pool, 0);
    await expectToReach(() => rig.claims(pool), [], { stepMs: 4000 });
    await rig.autoscale();

    expect(valuesOf('nodes_allocatable')).toEqual([]);
    expect(
      ['nodes_terminated_total', 'nodeclaims_disrupted_total'].map((name) => valuesOf(name, inPool)),
    ).toEqual([[1], [1]]);
    expect(valuesOf('nodes_termination_duration_seconds', inPool)).toHaveLength(5);
    expect(valuesOf('voluntary_disruption_decisions_total', 'consolidation_type="empty"')).toHaveLength(1);
  },
);
