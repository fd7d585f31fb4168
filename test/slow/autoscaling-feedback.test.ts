import { describe, expect, it, onTestFinished } from 'vitest';
import { nodePools } from '../../functions/karpenter/apis/nodepool.ts';
import { daemonSets, nodes, pods } from '../../shared/kube/kinds.ts';
import { conditionOf, isTrue } from '../../shared/operator/status.ts';
import { MINUTE } from '../../shared/util/duration.ts';
import {
  admin,
  deploy,
  eventsOf,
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
import { PATIENCE } from '../support/operators/autoscaling.ts';
import { apart, HOSTNAME, near, podSpecOf, spread, ZONE } from '../support/operators/planning.ts';

// Where nodes and the real scheduler do not do as planned.

useAutoscaling();

const bought = (pool) =>
  rig.hetzner.calls.filter(
    ({ body, response }) => body?.server_type && body.name.startsWith(pool) && response?.status === 201,
  ).length;

const startAgent = (namespace, spec) =>
  admin.apply(daemonSets, {
    metadata: { name: 'agent', namespace },
    spec: {
      selector: { matchLabels: { app: 'agent' } },
      template: { metadata: { labels: { app: 'agent' } }, spec: podSpecOf({ cpu: '600m', ...spec }) },
    },
  });

describe('guarantee 13, bounded effects', { timeout: 300_000 }, () => {
  it('a pool whose nodes have a taint backs off after three, names it, and goes on once edited', async () => {
    const taint = { key: 'example.com/image', value: 'bad', effect: 'NoSchedule' };
    rig.machines.alter = (node) => (node.spec.taints.push(taint), node);
    const pool = await rig.addPool('tainted');
    await deploy(pool, 1);
    const health = async () => conditionOf(await admin.get(nodePools, pool), 'PurchasesHealthy');

    await expectToReach(async () => (await health()).status, 'False', {
      stepMs: 3000,
      each: () => rig.check(pool),
    });
    await expectToReach(() => typesIn(pool), [], { stepMs: 5000 });

    expect(bought(pool)).toBe(3);
    expect((await health()).message).toMatch(/example.com\/image=bad:NoSchedule.*one node after 5 minutes/);
    expect(isTrue(await admin.get(nodePools, pool), 'Ready')).toBe(false);
    expect((await eventsOf('WastedPurchase')).join()).toContain('example.com/image');

    rig.machines.alter = (node) => node;
    await admin.patch(nodePools, named(pool), { spec: { weight: 1 } });
    await rig.check(pool);
    await expectToReach(() => running(pool), 1);
    expect((await health()).status).toBe('True');
  });

  it('leaves room for a DaemonSet that selects a late label', async () => {
    const pool = await rig.addPool('late');
    await startAgent(pool, { nodeSelector: { 'karpenter.sh/registered': 'true' } });
    await deploy(pool, 1, { cpu: '1500m' });

    await expectToReach(() => running(pool), 2, { stepMs: 2000 });

    expect([typesIn(pool), bought(pool)]).toEqual([['cx33'], 1]);
  });
});

describe('a pod that cannot run', { timeout: 300_000 }, () => {
  it("is told of the control plane's zone, and never that there is room", async () => {
    await admin.create(nodes, {
      metadata: {
        name: 'control-1',
        labels: { [HOSTNAME]: 'control-1', 'topology.kubernetes.io/region': 'nbg1', [ZONE]: 'nbg1-dc3' },
      },
      spec: {
        providerID: 'hcloud://1',
        taints: [{ key: 'node-role.kubernetes.io/control-plane', effect: 'NoSchedule' }],
      },
      status: {
        allocatable: { cpu: '2', memory: '4Gi', pods: '110' },
        conditions: [{ type: 'Ready', status: 'True' }],
      },
    });
    const pool = await rig.addPool('zones');
    await deploy(pool, 6, { ...spread(ZONE, 'app'), nodeSelector: undefined });
    await rig.refused(pool, 6);

    await expectToReach(async () => [await running(pool), typesIn(pool).length], [3, 3], { stepMs: 2000 });
    await rig.autoscale();

    expect((await eventsOf('FailedScheduling', pool)).join()).toMatch(
      /counts nbg1-dc3 .*nodeTaintsPolicy: Honor/,
    );
    expect([await eventsOf('Nominated', pool), bought(pool)]).toEqual([[], 3]);
  });

  it('of a DaemonSet that came later gets an event', async () => {
    const pool = await scaledUp('full', 1, { cpu: '1500m' }, { disruption: { consolidateAfter: 'Never' } });

    await startAgent(pool);

    await expectToReach(
      () => eventsOf('DaemonSetPodDoesNotFit', pool),
      [expect.stringContaining('600m cpu')],
    );
  });
});

describe('uptime', { timeout: 300_000 }, () => {
  it('holds while nodes that were bought together expire', async () => {
    const pool = await scaledUp(
      'expiry',
      3,
      { cpu: 1, ...apart(HOSTNAME, 'app') },
      {
        template: { expireAfter: '10h' },
        disruption: { consolidateAfter: '0s', budgets: [{ nodes: '1' }] },
      },
    );
    const old = new Set(rig.servers(pool).map(({ name }) => name));
    const [offsetMs, seen] = [world.clockOffsetMs, []];
    onTestFinished(() => void (world.clockOffsetMs = offsetMs));
    // The API server dates new claims by the real clock, so they must not expire.
    await admin.patch(nodePools, named(pool), { spec: { template: { spec: { expireAfter: 'Never' } } } });
    await rig.check(pool);
    world.clockOffsetMs += 600 * MINUTE;

    const left = async () => [
      rig.servers(pool).filter(({ name }) => old.has(name)).length,
      await running(pool),
    ];
    await expectToReach(left, [0, 3], { stepMs: 2000, each: async () => seen.push(await running(pool)) });

    expect([Math.min(...seen) >= 2, bought(pool)]).toEqual([true, 6]);
  });

  it('holds when steering meets a webhook that is down', async () => {
    rig.configure({ hetzner: { steerPods: true } });
    const pool = await rig.addPool('webhook');
    await deploy(pool, 1, { cpu: 1, ...apart(HOSTNAME, 'right') }, 'left');
    await deploy(pool, 1, { cpu: '1200m' }, 'right');
    await rig.refused(pool, 2);
    const webhook = {
      name: 'rules.example.com',
      admissionReviewVersions: ['v1'],
      sideEffects: 'None',
      clientConfig: { service: { namespace: 'default', name: 'not-running' } },
      namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': pool } },
      rules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['UPDATE'], resources: ['pods'] }],
    };
    const [made] = await admin.applyAll([
      {
        apiVersion: 'admissionregistration.k8s.io/v1',
        kind: 'ValidatingWebhookConfiguration',
        metadata: { name: pool },
        webhooks: [webhook],
      },
    ]);
    const [
      {
        metadata: { name },
      },
    ] = await admin.list(pods, { namespace: pool });
    const touch = () => admin.patch(pods, { metadata: { name, namespace: pool } }, {}).then(() => '', String);
    await expect.poll(touch, PATIENCE).toContain('rules.example.com');

    await expectToReach(() => running(pool), 2);

    expect((await eventsOf('SteeringRefused', pool)).join()).toContain('rules.example.com');
    await admin.delete(await admin.kindOf(made), made);
  });

  it('is reached for groups that must each share a host', async () => {
    const pool = await rig.addPool('groups');
    for (const app of ['a', 'b', 'c', 'd']) await deploy(pool, 4, { cpu: 2, ...near(HOSTNAME, app) }, app);
    await rig.refused(pool, 16);

    await expectToReach(async () => [await running(pool), typesIn(pool)], [16, Array(4).fill('cx53')], {
      stepMs: 2000,
    });
  });
});

describe('the bill', { timeout: 300_000 }, () => {
  it('falls as a small pool merges, one node at a time', async () => {
    rig.configure({ disruptionPaused: true });
    const pool = await scaledUp('small', 1, { cpu: '1500m' }, {});
    for (let replicas = 2; replicas <= 10; replicas++) {
      await shrink(pool, replicas);
      await expectToReach(() => running(pool), replicas, { stepMs: 1000 });
    }
    expect(typesIn(pool)).toEqual(Array(10).fill('cx23'));
    rig.configure();
    const going = [];
    const look = async () =>
      going.push(
        (await rig.claims(pool)).filter(
          (claim) => isTrue(claim, 'DisruptionReason') && !isTrue(claim, 'InstanceTerminating'),
        ).length,
      );

    await expectToReach(async () => [typesIn(pool), await running(pool)], [['cx53'], 10], {
      stepMs: 4000,
      each: look,
    });

    expect([bought(pool), Math.max(...going) <= 2]).toEqual([11, true]);
  });

  it('has an idle node kept for its paid hour, with an event that says until when', async () => {
    rig.configure({ hetzner: { keepPaidHour: true } });
    const pool = await scaledUp('paid', 1);
    await shrink(pool, 0);

    const { outcome } = await rig.autoscale();

    expect(outcome).toMatchObject({ reason: 'KeptForPaidHour', ms: expect.closeTo(55 * MINUTE, -5) });
    expect((await eventsOf('KeptForPaidHour')).join()).toMatch(/it is idle, but it is paid for until 2/);
    world.clockOffsetMs += outcome.ms;
    await expectToReach(() => typesIn(pool), [], { stepMs: 4000 });
  });
});
