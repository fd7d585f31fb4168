import { afterAll, beforeAll, describe, it } from 'vitest';
import { nodeClasses } from '../../../functions/hetzner/api/node-class.ts';
import { nodeClassOperator } from '../../../functions/hetzner/node-class/reconciler.ts';
import { connectHetzner } from '../../../functions/hetzner/provider/provider.ts';
import { teardown } from '../../../functions/hetzner/teardown.ts';
import { nodeClaims } from '../../../functions/karpenter/apis/kinds.ts';
import { instanceTypesFor } from '../../../functions/karpenter/cloud/observations.ts';
import { withCloud } from '../../../functions/karpenter/cloud/provider.ts';
import { classReference, plantServer } from '../../../sandbox/fixtures/hetzner.ts';
import { nodeFor } from '../../../sandbox/stand-ins/hetzner/machines.ts';
import { FIREWALL_ID, SSH_KEY_ID } from '../../../sandbox/stand-ins/hetzner/project.ts';
import { errorReply } from '../../../sandbox/stand-ins/hetzner/protocol.ts';
import { HOLD } from '../../../sandbox/stand-ins/kubelet.ts';
import { MemoryTable } from '../../../shared/effects/memory-table.ts';
import * as kinds from '../../../shared/kube/kinds.ts';
import { conditionOf } from '../../../shared/operator/status.ts';
import { HOUR, MINUTE, SECOND } from '../../../shared/util/duration.ts';
import { contractChecker } from '../../support/operators/hetzner-contract.ts';
import { Fleet, hetznerOperators, isReadyNow, notedMetrics, podOn } from '../../support/operators/hetzner.ts';
import { hasUpstream, upstream } from '../../support/upstream.ts';
import { conditionsIn, startWorld, STILL_FAILING } from '../../support/world.ts';

const { nodes, pods, secrets } = kinds;
const POST = /POST \/v1\/servers$/;
const GATEWAY_PAGE = '<html>Not here</html>';
const only = (key, ...values) => ({ requirements: [{ key, operator: 'In', values }] });
const ofType = (...names) => only('node.kubernetes.io/instance-type', ...names);
const inPool = (pool) => ({ labels: { 'karpenter.sh/nodepool': pool } });
const placeOf = (server) => `${server.server_type.name}@${server.location.name}`;

let world, admin;
beforeAll(async () => {
  world = await startWorld({ operators: hetznerOperators, scheduler: false, node: false });
  admin = world.admin;
});
afterAll(() => world?.stop());

describe.concurrent('a class', () => {
  it('resolves an image for each architecture, and is then quiet', async ({ expect }) => {
    const fleet = await Fleet.start(world, { firewallIDs: [FIREWALL_ID], sshKeyIDs: [SSH_KEY_ID] });

    const { status } = await fleet.nodeClass();

    expect(status.resolvedImages).toEqual([
      { architecture: 'x86', imageID: 2404 },
      { architecture: 'arm', imageID: 2405 },
    ]);
    expect(await fleet.checkClass()).toMatchObject({ outcome: { type: 'done' }, changes: [] });
  });

  const ref = (name, key) => ({ userDataSecretRef: { namespace: 'default', name, key }, userData: 'unused' });
  it.for([
    ['LocationNotFound', 'ResourcesReady', { locations: ['nbg1', 'mars1'] }],
    ['NetworkNotFound', 'NetworkReady', { networkID: 9 }],
    ['FirewallNotFound', 'ResourcesReady', { firewallIDs: [9], sshKeyIDs: [9] }],
    ['SSHKeyNotFound', 'ResourcesReady', { sshKeyIDs: [9] }],
    ['InvalidLabels', 'ResourcesReady', { labels: { team: 'a b' } }],
    ['ImageResolutionFailed', 'ImagesReady', { imageSelector: { family: 'ubuntu', version: '4.0' } }],
    [
      'ImageResolutionFailed',
      'ImagesReady',
      { imageSelector: { family: 'talos', selector: { os: 'talos,os' } } },
    ],
    ['UserDataTooLarge', 'UserDataReady', { userData: 'é'.repeat(16_385) }],
    ['UserDataSecretNotFound', 'UserDataReady', ref('absent', 'data')],
    ['UserDataKeyMissing', 'UserDataReady', ref('blank', 'data')],
  ])('shows %s before anything is launched', async ([reason, type, spec], { expect }) => {
    await admin.apply(secrets, { metadata: { name: 'blank', namespace: 'default' }, data: { data: '' } });
    const fleet = await Fleet.start(world, spec);

    const name = await fleet.ask('a');
    await fleet.pass(name);

    expect(conditionsIn(await fleet.nodeClass())).toMatchObject({
      [type]: `False/${reason}`,
      Ready: `False/${reason}`,
    });
    expect(await fleet.eventsOf(fleet.id)).toEqual([expect.stringContaining(reason)]);
    expect(await fleet.isDeleting(name)).toBe(true);
    expect(fleet.callsLike(/POST/)).toEqual([]);
  });

  it('keeps its images through an outage, while claims wait', async ({ expect }) => {
    const fleet = await Fleet.start(world);
    fleet.hetzner.fail({ when: /images/, answer: { status: 502, body: GATEWAY_PAGE } });

    await fleet.checkClass(STILL_FAILING);
    const name = await fleet.launch('a');

    expect(conditionsIn(await fleet.nodeClass()).Ready).toBe('Unknown/ImageCheckFailed');
    expect((await fleet.nodeClass()).status.resolvedImages).toHaveLength(2);
    expect(conditionsIn(await fleet.claim(name)).Launched).toBe('Unknown/NodeClassReadinessUnknown');
    expect(await fleet.isDeleting(name)).toBe(false);
  });

  it('reports a bad token once for each object, retries slowly, and tells doctor', async ({ expect }) => {
    const fleet = await Fleet.start(world);
    const name = await fleet.ask('a');
    const probe = () => fleet.within(nodeClassOperator.probe);
    expect(await probe()).toEqual([{ name: expect.stringContaining('Hetzner token') }]);
    fleet.token = 'a-revoked-token';

    const outcomes = [];
    for (const run of [() => fleet.pass(name), fleet.checkClass]) {
      outcomes.push((await run()).outcome);
      fleet.aheadMs += 2 * MINUTE;
      outcomes.push((await run()).outcome);
    }

    for (const { ms } of outcomes) expect(ms).toBeGreaterThan(MINUTE);
    for (const each of [fleet.id, name])
      expect(await fleet.eventsOf(each)).toEqual([
        expect.stringMatching(/^HetznerRefused: .*check the token/),
      ]);
    expect((await probe())[0].problem).toMatch(/401 unauthorized/);
  });

  it('says which setting is missing', async ({ expect }) => {
    const fleet = await Fleet.start(world);
    fleet.hetznerSettings = { clusterName: undefined };

    await fleet.checkClass();

    expect(conditionOf(await fleet.nodeClass(), 'Ready').message).toMatch(
      /hetzner.clusterName.*CLUSTER_NAME/,
    );
  });

  it('sends no firewall to a server without a public interface, and warns', async ({ expect }) => {
    const fleet = await Fleet.start(world, {
      firewallIDs: [FIREWALL_ID],
      enablePublicIPv4: false,
      enablePublicIPv6: false,
    });

    const name = await fleet.launch('a');

    expect(isReadyNow(await fleet.claim(name))).toBe(true);
    expect(await fleet.eventsOf(fleet.id)).toEqual([expect.stringContaining('FirewallsIgnored')]);
  });

  it.skipIf(!hasUpstream)("takes upstream's samples and keeps every field", async ({ expect }) => {
    const samples = upstream('hetzner/samples').filter(({ kind }) => kind === 'HCloudNodeClass');
    expect(samples.length).toBeGreaterThan(2);
    for (const sample of samples)
      expect((await admin.apply(nodeClasses, sample)).spec).toMatchObject(sample.spec);
  });
});

describe.concurrent('a launch', () => {
  it('buys the cheapest server that fits, and hands its Node the labels and taints', async ({ expect }) => {
    await admin.apply(secrets, {
      metadata: { name: 'join', namespace: 'default' },
      stringData: { data: '#cloud-config\né' },
    });
    const userDataSecretRef = { namespace: 'default', name: 'join', key: 'data' };
    const fleet = await Fleet.start(world, { labels: { team: 'a' }, userDataSecretRef });
    const [taint, startup] = ['own', 'starting'].map((key) => ({ key, effect: 'NoSchedule' }));
    const spec = { resources: { requests: { memory: '6Gi' } }, taints: [taint], startupTaints: [startup] };

    const name = await fleet.launch(
      'a',
      { ...spec, ...only('csi.hetzner.cloud/location', 'fsn1') },
      inPool('web'),
    );

    const server = fleet.project.serverNamed(name);
    expect(placeOf(server)).toBe('cx33@fsn1');
    expect(server.labels).toEqual({ team: 'a', ...fleet.labelsFor(name), 'karpenter.sh/nodepool': 'web' });
    expect(fleet.callsLike(POST)[0].body.user_data).toBe('#cloud-config\né');
    const [claim, node] = [await fleet.claim(name), await fleet.node(name)];
    expect(claim.status).toMatchObject({
      providerID: `hcloud://${server.id}`,
      imageID: '2404',
      allocatable: { cpu: '3900m', memory: '8092Mi' },
    });
    expect(conditionsIn(claim).Ready).toBe('Unknown/StartupTaintsExist');
    expect(node.spec.taints).toEqual([taint, startup]);
    expect(node.metadata).toMatchObject({
      finalizers: ['karpenter.sh/termination'],
      ownerReferences: [{ uid: claim.metadata.uid }],
      labels: { ...claim.metadata.labels, 'failure-domain.beta.kubernetes.io/zone': 'fsn1' },
    });

    await admin.patch(nodes, node, { spec: { taints: [taint] } });
    await fleet.pass(name);
    expect(isReadyNow(await fleet.claim(name))).toBe(true);
    expect((await fleet.pass(name)).changes).toEqual([]);
  });

  it('gives one server when it is stopped between the create call and the status write', async ({
    expect,
  }) => {
    const fleet = await Fleet.start(world);
    const name = await fleet.ask('a');
    let dead = false;
    const call = async (operation, next) => {
      if (dead) throw new Error('stopped');
      dead = operation.target === 'POST /servers';
      return next(operation);
    };

    await fleet.pass(name, { taps: [{ call }] });
    expect((await fleet.claim(name)).status?.providerID).toBeUndefined();
    fleet.table = new MemoryTable();
    await fleet.follow(name, async () => isReadyNow(await fleet.claim(name)));

    expect(fleet.callsLike(POST)).toHaveLength(1);
  });

  it('deletes the server of a claim that went before its ID was known', async ({ expect }) => {
    const fleet = await Fleet.start(world);
    fleet.hetzner.fail({ when: POST, answer: 'drop', afterEffect: true });
    const name = await fleet.ask('a');
    await fleet.pass(name);
    expect(fleet.project.servers.size).toBe(1);

    await fleet.remove(name);
    await fleet.follow(name);

    expect(fleet.project.servers.size).toBe(0);
  });

  it("neither adopts nor deletes another cluster's server of the same name", async ({ expect }) => {
    const fleet = await Fleet.start(world);
    fleet.machines.joins = () => false;
    const name = await fleet.ask('a');
    plantServer(fleet.project, name, { ...fleet.labelsFor(name), 'karpenter.sh/cluster': 'other' });

    await fleet.pass(name);
    expect(conditionsIn(await fleet.claim(name)).Launched).toBe('Unknown/LaunchFailed');
    fleet.aheadMs = 5 * MINUTE;
    await fleet.follow(name);

    expect(await fleet.eventsOf(name)).toContainEqual(expect.stringContaining('LaunchTimeout'));
    expect(fleet.callsLike(/POST|DELETE/)).toEqual([]);
  });

  it('places the eleventh server of a pool, also when all launch at once', async ({ expect }) => {
    const fleet = await Fleet.start(world);
    fleet.machines.joins = () => false;
    const names = await Promise.all(
      Array.from({ length: 11 }, (_, index) => fleet.ask(index, {}, inPool('web'))),
    );

    await Promise.all(names.map((name) => fleet.pass(name)));

    expect([...fleet.project.groups.values()].map(({ name, servers }) => [name, servers.length])).toEqual([
      [`karpenter-${fleet.id}-web`, 10],
      [`karpenter-${fleet.id}-web-2`, 1],
    ]);
  });

  it("uses the Go provider's group, and launches without one when the project can hold no more", async ({
    expect,
  }) => {
    const fleet = await Fleet.start(world);
    const inherited = fleet.project.createGroup({ name: `karpenter-${fleet.id}-web`, type: 'spread' });
    fleet.project.groupLimit = 1;

    await fleet.launch('a', {}, inPool('web'));
    const name = await fleet.launch('b', {}, inPool('batch'));

    expect(inherited.servers).toHaveLength(1);
    expect(isReadyNow(await fleet.claim(name))).toBe(true);
    expect(await fleet.eventsOf(name)).toEqual([expect.stringContaining('NoPlacementGroup')]);
  });

  it('falls back from a sold-out type to the next cheapest, for five minutes', async ({ expect }) => {
    const fleet = await Fleet.start(world);
    fleet.project.soldOut.add('cx23');

    const first = await fleet.launch('a');
    const orders = fleet.callsLike(POST).length;
    const hopeless = await fleet.launch('b', ofType('cx23'));
    expect(fleet.callsLike(POST)).toHaveLength(orders);
    fleet.project.soldOut.clear();
    fleet.aheadMs = 5 * MINUTE;
    const later = await fleet.launch('c');

    expect([first, later].map((name) => placeOf(fleet.project.serverNamed(name)))).toEqual([
      'cax11@nbg1',
      'cx23@nbg1',
    ]);
    expect(await fleet.claim(hopeless)).toBeUndefined();
  });

  it('names a spent quota, and orders nothing for a minute', async ({ expect }) => {
    const fleet = await Fleet.start(world);
    fleet.project.serverLimit = 0;

    const [first, second] = [await fleet.launch('a'), await fleet.launch('b')];

    expect(await fleet.eventsOf(first)).toEqual([
      expect.stringMatching(/^InsufficientCapacityError.*server_limit/),
    ]);
    expect(conditionsIn(await fleet.claim(second)).Launched).toBe('Unknown/QuotaExceeded');
    expect(fleet.callsLike(POST)).toHaveLength(1);
  });

  it('ends the claim and its server when the create action fails', async ({ expect }) => {
    const fleet = await Fleet.start(world);
    fleet.project.failingActions.push({ code: 'placement_error', message: 'no host has room' });

    await fleet.follow(await fleet.ask('a'));

    expect(fleet.project.servers.size).toBe(0);
    expect(placeOf(fleet.project.serverNamed(await fleet.launch('b')))).toBe('cx23@fsn1');
  });

  it('gives up on a server that never joins, and is not hurried by events', async ({ expect }) => {
    const fleet = await Fleet.start(world);
    fleet.project.bootMs = HOUR;
    const name = await fleet.launch('a');

    const nowMs = fleet.now() + MINUTE;
    const before = fleet.callsLike(/actions/).length;
    for (let event = 0; event < 3; event++) await fleet.pass(name, { now: () => nowMs });
    expect(fleet.callsLike(/actions/)).toHaveLength(before + 1);
    fleet.aheadMs = 14 * MINUTE;
    await fleet.pass(name);
    expect(await fleet.isDeleting(name)).toBe(false);
    fleet.aheadMs = 15 * MINUTE;
    await fleet.follow(name);

    expect(fleet.project.servers.size).toBe(0);
  });

  it('does not buy a second node for a pod that fits only the advertised memory', async ({ expect }) => {
    const fleet = await Fleet.start(world);
    const spec = { resources: { requests: { memory: '3900Mi' } }, ...ofType('cx23', 'cx33') };

    const names = [await fleet.launch('a', spec), await fleet.launch('b', spec)];

    expect(names.map((name) => fleet.project.serverNamed(name).server_type.name)).toEqual(['cx23', 'cx33']);
    const types = await fleet.within(async (context) =>
      instanceTypesFor(withCloud(context, connectHetzner), await fleet.nodeClass()),
    );
    expect(types.find(({ name }) => name === 'cx23').allocatable.memory).toBe(3691 * 2 ** 20);
  });

  it('serves a stale catalogue through an outage, and counts hits and misses', async ({ expect }) => {
    const fleet = await Fleet.start(world);
    const { metrics, like } = notedMetrics();
    const read = () =>
      fleet.within(async (context) =>
        instanceTypesFor(withCloud({ ...context, metrics }, connectHetzner), await fleet.nodeClass()),
      );
    const fresh = await read();
    fleet.project.types.splice(
      fleet.project.types.findIndex(({ name }) => name === 'cx23'),
      1,
    );
    fleet.aheadMs = 6 * HOUR;
    fleet.hetzner.fail({ when: /server_types/, answer: { status: 502, body: GATEWAY_PAGE } });

    expect(await read()).toEqual(fresh);

    fleet.hetzner.heal();
    expect(await read()).toEqual(fresh.filter(({ name }) => name !== 'cx23'));
    await read();
    expect(like(/^karpenter_hetzner_instance_type_cache_total/).map((line) => line.split(' ')[1])).toEqual([
      'hit',
      'miss',
      'miss',
      'hit',
    ]);
  });

  it('counts and times each order', async ({ expect }) => {
    const fleet = await Fleet.start(world);
    const { metrics, like } = notedMetrics();
    fleet.project.soldOut.add('cx23@nbg1');

    await fleet.pass(await fleet.ask('a'), { metrics });

    expect(like(/server_create/)).toEqual([
      'karpenter_hetzner_server_create_total error',
      'karpenter_hetzner_server_create_duration_seconds',
      'karpenter_hetzner_server_create_total success',
      'karpenter_hetzner_server_create_duration_seconds',
    ]);
  });

  it('notices, and only reports, a Node that falls short in a requested resource', async ({ expect }) => {
    const fleet = await Fleet.start(world);
    const name = await fleet.launch('a', { resources: { requests: { memory: '1Gi' } } });
    const [{ view }] = hetznerOperators[1].declaration.references;
    async function conditionsWith(capacity) {
      const before = await fleet.node(name);
      await admin.patchStatus(nodes, { metadata: { name } }, { capacity });
      expect(view(await fleet.node(name))).not.toEqual(view(before));
      await fleet.pass(name);
      return conditionsIn(await fleet.claim(name));
    }

    expect((await conditionsWith({ cpu: '1', memory: '3687Mi' })).ConsistentStateFound).toMatch(/^True/);
    expect(await conditionsWith({ memory: '3686Mi' })).toMatchObject({
      ConsistentStateFound: 'False/ConsistencyCheckFailed',
      Ready: 'True/Ready',
    });
    expect(await fleet.isDeleting(name)).toBe(false);
  });

  it('puts off checks when the shared allowance is low, and launches too after a 429', async ({ expect }) => {
    const fleet = await Fleet.start(world);
    fleet.hetzner.remaining = 100;
    await fleet.launch('a');
    const calls = fleet.hetzner.calls.length;
    fleet.hetznerSettings = { clusterName: 'neighbour' };
    const neighbour = { key: { cluster: 'neighbour' } };

    expect((await fleet.sweep(neighbour)).outcome.reason).toBe('RateLimited');
    expect(await fleet.checkClass()).toMatchObject({ outcome: { reason: 'RateLimited' }, changes: [] });
    expect(fleet.hetzner.calls).toHaveLength(calls);

    fleet.hetzner.remaining = -60;
    const name = await fleet.launch('b');
    expect(fleet.hetzner.calls.slice(calls).map(({ response }) => response.status)).toEqual([429]);
    expect(conditionsIn(await fleet.claim(name)).Launched).toBe('Unknown/RateLimited');
  });

  it('registers a Node of another name and without the taint, but not one of two', async ({ expect }) => {
    const fleet = await Fleet.start(world);
    fleet.machines.joins = () => false;
    const name = await fleet.launch('a');
    const { spec, status } = nodeFor(fleet.project.serverNamed(name), fleet.now());
    const join = (suffix) =>
      admin.create(nodes, { metadata: { name: name + suffix }, spec: { ...spec, taints: [] }, status });
    const [, twin] = [await join('-x'), await join('-y')];

    await fleet.pass(name);
    expect(conditionsIn(await fleet.claim(name)).Registered).toBe('False/MultipleNodesFound');
    await admin.delete(nodes, twin);
    await fleet.pass(name);

    expect((await fleet.claim(name)).status.nodeName).toBe(`${name}-x`);
    expect(await fleet.eventsOf(name)).toEqual([expect.stringContaining('UnregisteredTaintMissing')]);
  });

  it("leaves another provider's claim alone", async ({ expect }) => {
    const fleet = await Fleet.start(world);
    const name = await fleet.ask('a', { nodeClassRef: { ...classReference('x'), kind: 'EC2NodeClass' } });

    expect((await fleet.pass(name)).changes).toEqual([]);
  });

  it.skipIf(!hasUpstream)(
    "makes calls, and gets replies, that follow Hetzner's API description",
    async ({ expect }) => {
      const fleet = await Fleet.start(world, {
        firewallIDs: [FIREWALL_ID],
        sshKeyIDs: [SSH_KEY_ID],
        userData: 'x',
      });
      Object.assign(fleet.project, { bootMs: 20 * SECOND, deleteMs: 3 * SECOND }).soldOut.add('cx23');
      const name = await fleet.ask('a');
      await fleet.follow(name, async () => isReadyNow(await fleet.claim(name)));
      await fleet.remove(name);
      await fleet.follow(name);
      await fleet.within((context) => teardown.destroy(context, { clusterReachable: false }));

      const { calls } = fleet.hetzner;
      const check = contractChecker();
      expect(new Set(calls.map(({ method, path }) => method + path.replace(/\d+$/, ''))).size).toBe(14);
      expect(check(calls)).toEqual([]);
      expect(check([{ ...fleet.callsLike(POST)[0], body: { name } }])).not.toEqual([]);
    },
  );
});

describe.concurrent('the end of a node', () => {
  async function nodeWithPods(spec, podsByName) {
    const fleet = await Fleet.start(world);
    const [name, namespace] = [await fleet.launch('a', spec), await world.namespace()];
    for (const [pod, shape] of Object.entries(podsByName))
      await admin.create(pods, podOn(name, namespace, pod, shape));
    const left = async () => (await admin.list(pods, { namespace })).map(({ metadata }) => metadata.name);
    const afterPass = () => fleet.pass(name).then(left);
    return { fleet, name, namespace, left, afterPass };
  }
  const protectedPod = { annotations: { 'karpenter.sh/do-not-disrupt': 'true' } };

  async function guard(namespace, expect) {
    const spec = { minAvailable: 1, selector: { matchLabels: { app: 'guarded' } } };
    const budget = await admin.create(kinds.podDisruptionBudgets, {
      metadata: { name: 'guard', namespace },
      spec,
    });
    const read = () => admin.get(kinds.podDisruptionBudgets, 'guard', namespace);
    await expect.poll(async () => (await read()).status.currentHealthy).toBe(1);
    return budget;
  }

  it('honours a PodDisruptionBudget and do-not-disrupt, and evicts critical pods last', async ({
    expect,
  }) => {
    const { fleet, name, namespace, afterPass } = await nodeWithPods(
      {},
      {
        critical: { spec: { priorityClassName: 'system-cluster-critical' } },
        guarded: { labels: { app: 'guarded' } },
        plain: {},
        protected: protectedPod,
        tolerant: { spec: { tolerations: [{ operator: 'Exists' }] } },
      },
    );
    const budget = await guard(namespace, expect);

    await fleet.remove(name);
    fleet.aheadMs = 10 * SECOND;
    await expect.poll(afterPass).toEqual(['critical', 'guarded', 'protected', 'tolerant']);
    fleet.aheadMs = 30 * SECOND;
    expect(await afterPass()).toEqual(['critical', 'guarded', 'protected', 'tolerant']);
    expect(conditionOf(await fleet.claim(name), 'Drained').message).toMatch(/guarded.*disruption budget/);
    const node = await fleet.node(name);
    expect(node.spec.taints).toEqual([{ key: 'karpenter.sh/disrupted', effect: 'NoSchedule' }]);
    expect(node.metadata.labels['node.kubernetes.io/exclude-from-external-load-balancers']).toBe('karpenter');

    await admin.delete(kinds.podDisruptionBudgets, budget);
    await expect.poll(afterPass).toEqual(['critical', 'protected', 'tolerant']);
    expect(fleet.callsLike(/DELETE/)).toEqual([]);

    await admin.delete(pods, { metadata: { name: 'protected', namespace } });
    await expect.poll(() => fleet.pass(name).then(() => fleet.claim(name))).toBeUndefined();
    expect([fleet.project.servers.size, await fleet.node(name)]).toEqual([0, undefined]);
  });

  it('overrides both in time for the grace period, giving each pod its own', async ({ expect }) => {
    const { fleet, name, namespace, afterPass } = await nodeWithPods(
      { terminationGracePeriod: '1h' },
      {
        guarded: { labels: { app: 'guarded' }, spec: { terminationGracePeriodSeconds: 1800 } },
        protected: {
          annotations: { ...protectedPod.annotations, [HOLD]: 'true' },
          spec: { terminationGracePeriodSeconds: 600 },
        },
      },
    );
    await guard(namespace, expect);
    const graceOf = async () =>
      (await admin.get(pods, 'protected', namespace)).metadata.deletionGracePeriodSeconds;

    await fleet.remove(name);
    expect(await afterPass()).toEqual(['guarded', 'protected']);
    fleet.aheadMs = 31 * MINUTE;
    await expect.poll(afterPass).toEqual(['protected']);
    expect(await graceOf()).toBeUndefined();
    fleet.aheadMs = 55 * MINUTE;
    await fleet.pass(name);

    expect(await graceOf()).toBeGreaterThan(200);
    expect(await graceOf()).toBeLessThanOrEqual(300);
    await fleet.follow(name);
    expect(fleet.project.servers.size).toBe(0);
  });

  it('waits for volumes to detach, until the deadline', async ({ expect }) => {
    const { fleet, name } = await nodeWithPods({ terminationGracePeriod: '10m' }, {});
    const spec = { attacher: 'csi.hetzner.cloud', nodeName: name, source: { persistentVolumeName: 'data' } };
    await admin.create(kinds.volumeAttachments, { metadata: { name }, spec });

    await fleet.remove(name);
    await fleet.follow(name, async () => conditionsIn(await fleet.claim(name)).VolumesDetached);
    await fleet.pass(name);
    expect(conditionsIn(await fleet.claim(name)).VolumesDetached).toBe('Unknown/AwaitingVolumeDetachment');
    fleet.aheadMs = 11 * MINUTE;
    await fleet.pass(name);

    expect(await fleet.claim(name)).toBeUndefined();
  });

  it('does not wait for the volumes of pods that stay through the drain', async ({ expect }) => {
    const staying = (volume) => ({
      spec: { tolerations: [{ operator: 'Exists' }], volumes: [{ name: 'data', ...volume }] },
    });
    const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
    const { fleet, name, namespace } = await nodeWithPods({}, {});
    const attach = (volume) =>
      admin.create(kinds.volumeAttachments, {
        metadata: { name: `${name}-${volume}` },
        spec: { attacher: 'csi.hetzner.cloud', nodeName: name, source: { persistentVolumeName: volume } },
      });
    for (const volumeName of ['kept', 'scratch-data', 'left'])
      await admin.create(kinds.persistentVolumeClaims, {
        metadata: { name: volumeName, namespace },
        spec: { ...spec, volumeName },
      });
    for (const [pod, shape] of Object.entries({
      agent: staying({ persistentVolumeClaim: { claimName: 'kept' } }),
      scratch: staying({ ephemeral: { volumeClaimTemplate: { spec } } }),
    }))
      await admin.create(pods, podOn(name, namespace, pod, shape));
    const [left] = await Promise.all(['left', 'kept', 'scratch-data'].map(attach));
    const volumes = async () => conditionOf(await fleet.claim(name), 'VolumesDetached');

    await fleet.remove(name);
    await fleet.follow(name, volumes);
    expect((await volumes()).message).toBe('still attached: left');
    await admin.delete(kinds.volumeAttachments, left);
    await fleet.pass(name);

    expect([fleet.project.servers.size, await fleet.claim(name)]).toEqual([0, undefined]);
  });

  it('drains a Node that has lost its registered label', async ({ expect }) => {
    const { fleet, name } = await nodeWithPods({}, { protected: protectedPod });
    await admin.patch(
      nodes,
      { metadata: { name } },
      { metadata: { labels: { 'karpenter.sh/registered': null } } },
    );

    await fleet.remove(name);
    const { outcome } = await fleet.pass(name);

    expect([outcome.reason, fleet.project.servers.size]).toEqual(['Draining', 1]);
  });

  it('follows a Node that was removed by force', async ({ expect }) => {
    const { fleet, name } = await nodeWithPods({}, {});
    await admin.delete(
      nodes,
      await admin.patch(nodes, { metadata: { name } }, { metadata: { finalizers: null } }),
    );
    const { metrics, seen: counted } = notedMetrics();

    await fleet.pass(name);
    await fleet.pass(name, { metrics });

    expect([fleet.project.servers.size, await fleet.claim(name)]).toEqual([0, undefined]);
    expect(counted).toContain('karpenter_hetzner_server_delete_total success');
    expect(counted).toContain('karpenter_hetzner_hcloud_api_calls_total DELETE /servers/{id},success');
  });

  it('skips the drain when the server is already gone', async ({ expect }) => {
    const { fleet, name } = await nodeWithPods({}, { protected: protectedPod });
    fleet.project.deleteServer(fleet.project.serverNamed(name).id);
    await fleet.machines.sync();

    await fleet.remove(name);
    await fleet.pass(name);

    expect([await fleet.claim(name), await fleet.node(name)]).toEqual([undefined, undefined]);
  });

  it.for([
    ["a gateway's 404 page", { status: 404, body: GATEWAY_PAGE }],
    ['a 429', errorReply(429, 'rate_limit_exceeded', 'slow down')],
    ['an empty 200', { status: 200, body: {} }],
    ['a dropped connection', 'drop'],
  ])('does not take %s for "gone"', async ([, answer], { expect }) => {
    const { fleet, name } = await nodeWithPods({}, {});
    await fleet.machines.setReady(name, 'Unknown');
    fleet.hetzner.fail({ when: /servers/, answer });

    await fleet.remove(name);
    for (let round = 0; round < 3; round++, fleet.aheadMs += MINUTE) await fleet.pass(name);

    expect([await fleet.claim(name), await fleet.node(name)]).not.toContain(undefined);
    fleet.hetzner.heal();
    await fleet.follow(name);
    expect(fleet.project.servers.size).toBe(0);
  });

  it.for([
    ['has lost our labels', (server) => (server.labels = {}), 'False/ForeignServer'],
    ['is protected', (server) => (server.protection.delete = true), 'False/HetznerRefused'],
  ])('keeps the claim, and says why, when its server %s', async ([, change, ready], { expect }) => {
    const { fleet, name } = await nodeWithPods({}, {});
    change(fleet.project.serverNamed(name));

    await fleet.remove(name);
    await fleet.follow(name, async () => conditionsIn(await fleet.claim(name)).Ready === ready);

    expect(fleet.project.serverNamed(name).status).toBe('running');
  });

  it('expires a claim on time, unless disruption is paused', async ({ expect }) => {
    const { fleet, name } = await nodeWithPods({ expireAfter: '2h' }, {});
    const { wakes } = hetznerOperators[1].declaration.sweeps.find((each) => each.name === 'hetzner-expiry');
    const claim = await fleet.claim(name);
    expect([HOUR, 1.9 * HOUR].map((ms) => wakes(claim, Date.now() + ms))).toEqual([false, true]);
    fleet.aheadMs = 1.9 * HOUR;
    fleet.aheadMs += (await fleet.pass(name)).outcome.ms;

    fleet.settings = { disruptionPaused: true };
    expect((await fleet.pass(name)).outcome.reason).toBe('DisruptionPaused');
    expect(await fleet.isDeleting(name)).toBe(false);
    fleet.settings = {};
    await fleet.pass(name);

    expect(await fleet.isDeleting(name)).toBe(true);
  });

  it('repairs a dead node only when switched on, not paused, and few others are dead', async ({ expect }) => {
    const fleet = await Fleet.start(world);
    const [name, peer] = [
      await fleet.launch('a', {}, inPool(fleet.id)),
      await fleet.launch('b', {}, inPool(fleet.id)),
    ];
    await admin.create(pods, podOn(name, await world.namespace(), 'protected', protectedPod));
    for (const each of [name, peer]) await fleet.machines.setReady(each, 'Unknown');
    const verdict = async () => (await fleet.pass(name)).outcome.reason;

    expect(await verdict()).toBeUndefined();
    fleet.hetznerSettings = { repair: true };
    expect(await verdict()).toBe('NodeUnhealthy');
    fleet.aheadMs = 5 * MINUTE;
    expect(await verdict()).toBe('NodeRepairBlocked');
    await fleet.machines.setReady(peer, 'True');
    fleet.settings = { disruptionPaused: true };
    expect(await verdict()).toBe('DisruptionPaused');
    expect(await fleet.isDeleting(name)).toBe(false);
    fleet.settings = {};
    await fleet.follow(name);

    expect([...fleet.project.servers.values()].map((server) => server.name)).toEqual([peer]);
  });

  it("refuses a change to a claim's spec", async ({ expect }) => {
    const name = await (await Fleet.start(world)).ask('a');

    const edit = admin.patch(nodeClaims, { metadata: { name } }, { spec: { expireAfter: '1h' } });

    await expect(edit).rejects.toThrow(/immutable/);
  });
});

it('leaves every status sound', () => world.expectSoundStatus());
