import { afterAll, afterEach, beforeAll, describe, expect, it } from 'vitest';
import { declarations } from '../../../functions/declarations.ts';
import { nodeClasses } from '../../../functions/hetzner/api/node-class.ts';
import { autoscalerOperator } from '../../../functions/hetzner/autoscaler/operator.ts';
import { nodePoolOperator } from '../../../functions/hetzner/node-pool/operator.ts';
import { HETZNER, IMAGE_APPROVAL } from '../../../functions/hetzner/provider/profile.ts';
import { connectHetzner } from '../../../functions/hetzner/provider/provider.ts';
import { teardown } from '../../../functions/hetzner/teardown.ts';
import { nodeClaims } from '../../../functions/karpenter/apis/kinds.ts';
import { nodePools } from '../../../functions/karpenter/apis/nodepool.ts';
import { budgetConfigMap } from '../../../functions/karpenter/sweep/declaration.ts';
import { crdsOf } from '../../../infra/manifests/crds.ts';
import { classReference, plantServer } from '../../../sandbox/fixtures/hetzner.ts';
import { imageWith } from '../../../sandbox/stand-ins/hetzner/catalogue.ts';
import { errorReply } from '../../../sandbox/stand-ins/hetzner/protocol.ts';
import { grantPermissions } from '../../../sandbox/testkit/test-cluster.ts';
import { runPass } from '../../../shared/controller/pass.ts';
import { MemoryTable } from '../../../shared/effects/memory-table.ts';
import { configMaps, nodes, pods } from '../../../shared/kube/kinds.ts';
import { conditionOf } from '../../../shared/operator/status.ts';
import { HOUR, MINUTE, SECOND, timestamp } from '../../../shared/util/duration.ts';
import { Fleet, hetznerOperators, isReadyNow, notedMetrics, podOn } from '../../support/operators/hetzner.ts';
import { upstream } from '../../support/upstream.ts';
import { conditionsIn, startWorld } from '../../support/world.ts';

// The sweep sees the whole cluster, so these run one at a time. They use upstream's CRDs where those are at hand.

let world, admin, fleet;
beforeAll(async () => {
  const crds = [...crdsOf(declarations), ...upstream('hetzner/crds')];
  world = await startWorld({
    operators: hetznerOperators,
    crds,
    scheduler: false,
    controllers: false,
    node: false,
  });
  admin = world.admin;
});
afterAll(() => world?.stop());

const start = async (classSpec) => (fleet = await Fleet.start(world, classSpec));

afterEach(async () => {
  await world.halt();
  fleet.machines.stop();
  await fleet.machines.sync();
  if (fleet.isLast) return;
  await admin.delete(configMaps, { metadata: budgetConfigMap(HETZNER) });
  for (const kind of [nodeClaims, nodeClasses, nodePools, nodes]) {
    for (const object of await admin.list(kind)) {
      await admin.delete(kind, object);
      await admin.patch(kind, object, { metadata: { finalizers: null } }).catch(() => {});
    }
  }
});

const serverNames = () =>
  [...fleet.project.servers.values()].map(({ name }) => name.replace(`${fleet.id}-`, ''));
const orphan = (suffix, ageMs) =>
  plantServer(fleet.project, `${fleet.id}-${suffix}`, fleet.labelsFor(`${fleet.id}-${suffix}`), ageMs);
const driftOf = async (name) => conditionOf(await fleet.claim(name), 'Drifted')?.reason;
const newImage = () =>
  fleet.project.images.unshift(imageWith({ id: 2499, description: 'Ubuntu 24.04', os_version: '24.04' }));

describe('garbage collection', () => {
  it("drains and deletes an orphan, and touches no server that is young, claimed or another's", async () => {
    await start();
    await fleet.launch('claimed');
    const { name } = orphan('orphan');
    orphan('young', 4 * MINUTE);
    await fleet.ask('unrecorded');
    orphan('unrecorded');
    plantServer(fleet.project, 'unlabelled', {});
    plantServer(fleet.project, 'neighbour', {
      ...fleet.labelsFor('neighbour'),
      'karpenter.sh/cluster': 'other',
    });
    await fleet.machines.sync();
    const annotations = { 'karpenter.sh/do-not-disrupt': 'true' };
    const pod = await admin.create(pods, podOn(name, await world.namespace(), 'work', { annotations }));

    expect((await fleet.sweep()).outcome.message).toMatch(/draining .*do-not-disrupt/);
    expect(serverNames()).toContain('orphan');
    await admin.delete(pods, pod, { gracePeriodSeconds: 0 });
    fleet.project.deleteMs = 20 * SECOND;
    await fleet.sweep();
    fleet.aheadMs = 20 * SECOND;
    await fleet.sweep();

    expect(serverNames()).toEqual(['claimed', 'young', 'unrecorded', 'unlabelled', 'neighbour']);
    expect(await fleet.node(name)).toBeUndefined();
  });

  it('deletes a claim whose server is gone, but not while it is paused or its Node Ready, nor on the word of a listing', async () => {
    await start();
    const [gone, ready, skipped] = [
      await fleet.inherit('gone'),
      await fleet.inherit('ready'),
      await fleet.inherit('skipped'),
    ];
    const paused = await fleet.inherit('paused', { annotations: { 'outboard.dev/paused': 'true' } });
    for (const name of [gone, ready, paused]) fleet.project.deleteServer(fleet.project.serverNamed(name).id);
    for (const name of [gone, skipped, paused]) await fleet.machines.setReady(name, 'Unknown');
    const body = { servers: [], meta: { pagination: { next_page: null } } };
    fleet.hetzner.fail({ when: /GET \/v1\/servers$/, answer: { status: 200, body } });

    await fleet.sweep();

    expect(await Promise.all([gone, ready, skipped, paused].map(fleet.isDeleting))).toEqual([
      true,
      false,
      false,
      false,
    ]);
  });

  it('deletes nothing after a failed or partial listing, or while disruption is paused', async () => {
    await start();
    fleet.machines.joins = () => false;
    const claim = await fleet.inherit('gone');
    fleet.project.deleteServer(fleet.project.serverNamed(claim).id);
    await fleet.machines.setReady(claim, 'Unknown');
    const server = orphan('orphan');
    const firstPage = { servers: [server], meta: { pagination: { next_page: 2 } } };
    const answers = [
      [{ status: 502, body: '<html>Bad Gateway</html>' }],
      [{ status: 200, body: '<html>Sign in</html>' }],
      [{ status: 200, body: { servers: [] } }],
      [{ status: 200, body: firstPage }, errorReply(503, 'unavailable', 'try later')],
      [errorReply(429, 'rate_limit_exceeded', 'slow down')],
      // A read on a socket that was kept alive is tried again on each other one.
      Array(8).fill('drop'),
    ];

    for (const sequence of answers) {
      for (const answer of sequence) fleet.hetzner.fail({ when: /servers/, answer, times: 1 });
      const { outcome, changes } = await fleet.sweep();
      expect([outcome.reason, changes]).toEqual([expect.stringMatching(/ListingFailed|RateLimited/), []]);
      fleet.hetzner.heal();
      fleet.aheadMs += 7 * MINUTE;
    }
    fleet.settings = { disruptionPaused: true };
    expect(await fleet.sweep()).toMatchObject({ outcome: { reason: 'DisruptionPaused' }, changes: [] });
    fleet.settings = {};
    await fleet.sweep();

    expect([serverNames(), await fleet.isDeleting(claim)]).toEqual([[], true]);
  });

  it('goes on without the catalogue, and says that it is missing', async () => {
    await start();
    fleet.machines.joins = () => false;
    orphan('orphan');
    fleet.table = new MemoryTable();
    fleet.hetzner.fail({ when: /server_types/, answer: errorReply(503, 'unavailable', 'try later') });

    const { outcome } = await fleet.sweep();

    expect([serverNames(), outcome.reason]).toEqual([[], 'ListingFailed']);
  });

  it('stalls past its hourly limit, also after the loss of the table, until those very servers are approved', async () => {
    await start();
    fleet.machines.joins = () => false;
    const approve = ({ message }) => world.sandbox.kubectl(message.split('run: kubectl ')[1].split(' '));
    for (const suffix of ['a', 'b', 'c']) orphan(suffix);
    await fleet.sweep();
    expect(serverNames()).toEqual([]);

    orphan('d');
    fleet.table = new MemoryTable();
    const { outcome: first } = await fleet.sweep();
    expect(first).toMatchObject({ type: 'stalled', reason: 'GarbageCollectionNeedsApproval' });
    expect((await fleet.sweep()).changes).toEqual([]);
    orphan('e');
    const { outcome: second } = await fleet.sweep();
    await approve(first);
    await fleet.sweep();
    expect(serverNames()).toEqual(['d', 'e']);

    await approve(second);
    orphan('f');
    await fleet.sweep();
    expect(serverNames()).toEqual(['f']);
    await fleet.sweep();
    fleet.aheadMs = HOUR;
    expect((await fleet.sweep()).outcome.type).toBe('done');
    expect(serverNames()).toEqual([]);
  });

  it('removes the empty placement groups of pools that are gone, and no others', async () => {
    await start();
    await admin.create(nodePools, poolManifest('kept'));
    const labels = (pool) => ({ ...fleet.labelsFor('x'), 'karpenter.sh/nodepool': pool });
    for (const name of ['kept', 'gone'])
      fleet.project.createGroup({ name, type: 'spread', labels: labels(name) });
    fleet.project.createGroup({ name: 'unlabelled', type: 'spread' });

    await fleet.sweep();

    expect([...fleet.project.groups.values()].map(({ name }) => name)).toEqual(['kept', 'unlabelled']);
  });
});

const hashed = (hash) => ({ 'karpenter.sh/nodepool-hash': hash, 'karpenter.sh/nodepool-hash-version': 'v3' });
const poolManifest = (name, annotations) => ({
  metadata: { name, annotations },
  spec: { template: { spec: { nodeClassRef: classReference(fleet.id), requirements: [] } } },
});

describe('drift', () => {
  it('comes and goes with the class, and stays as it is through an outage', async () => {
    await start();
    const name = await fleet.launch('a');
    newImage();
    await fleet.checkClass();

    await fleet.sweep();
    expect(await driftOf(name)).toBe('ImageDrift');
    fleet.project.images.shift();
    await fleet.checkClass();
    fleet.hetzner.fail({ when: /./, answer: errorReply(503, 'unavailable', 'try later'), times: 1 });
    await fleet.sweep();
    expect(await driftOf(name)).toBe('ImageDrift');
    await fleet.sweep();

    expect(await driftOf(name)).toBeUndefined();
  });

  it('is counted once for each finding', async () => {
    await start();
    await fleet.inherit('a');
    fleet.project.serverNamed(`${fleet.id}-a`).private_net = [];
    const { metrics, like } = notedMetrics();

    await fleet.sweep({ metrics });
    await fleet.sweep({ metrics });

    expect(like(/drift/)).toEqual(['karpenter_hetzner_drift_detected_total NetworkDrift']);
  });

  it("follows the pool's hash without Hetzner", async () => {
    await start();
    await admin.create(nodePools, poolManifest('web', hashed('2')));
    const name = await fleet.inherit('a', {
      labels: { 'karpenter.sh/nodepool': 'web' },
      annotations: hashed('1'),
    });
    fleet.token = 'a-revoked-token';

    await fleet.sweep();

    expect(await driftOf(name)).toBe('NodePoolDrifted');
  });
});

describe('taking over from the Go provider', () => {
  it('writes only its price to a claim, nothing to a Node or a server, and can end them', async () => {
    await start();
    await admin.create(nodePools, poolManifest('web', hashed('1')));
    const name = await fleet.inherit('a', {
      labels: { 'karpenter.sh/nodepool': 'web' },
      annotations: hashed('1'),
    });
    fleet.aheadMs = 2 * HOUR;

    expect((await fleet.sweep()).changes).toEqual([`note the price of ${name}`]);
    expect([(await fleet.pass(name)).changes, (await fleet.sweep()).changes]).toEqual([[], []]);

    await fleet.remove(name);
    await fleet.follow(name);
    expect([serverNames(), await fleet.node(name)]).toEqual([[], undefined]);
  });

  it('lets an inherited node with an older image wait for approval, unlike one of ours', async () => {
    await start();
    const [inherited, ours] = [await fleet.inherit('a'), await fleet.launch('b')];
    newImage();
    await fleet.checkClass();

    await fleet.sweep();
    expect([await driftOf(inherited), await driftOf(ours)]).toEqual([undefined, 'ImageDrift']);
    const { message } = conditionOf(await fleet.claim(inherited), 'DriftAwaitsApproval');
    expect(message).toContain(IMAGE_APPROVAL);
    await world.sandbox.kubectl(message.split('run: kubectl ')[1].split(' '));
    await fleet.sweep();

    expect(await driftOf(inherited)).toBe('ImageDrift');
    expect(conditionsIn(await fleet.claim(inherited))).not.toHaveProperty('DriftAwaitsApproval');
  });

  it('can hand back: what we launch has all that the Go provider looks at', async () => {
    await start({ labels: { team: 'a' } });
    const pool = { 'karpenter.sh/nodepool': 'web' };
    const theirs = await fleet.inherit('a', { labels: pool });

    const name = await fleet.launch('b', {}, { labels: pool });

    const [claim, node, server] = [
      await fleet.claim(name),
      await fleet.node(name),
      fleet.project.serverNamed(name),
    ];
    const model = { claim: await fleet.claim(theirs), node: await fleet.node(theirs) };
    expect(conditionsIn(claim)).toEqual(conditionsIn(model.claim));
    expect(claim.metadata.labels).toMatchObject(model.claim.metadata.labels);
    expect([claim.metadata.finalizers, node.metadata.finalizers]).toEqual([
      model.claim.metadata.finalizers,
      model.node.metadata.finalizers,
    ]);
    expect(node.metadata.labels).toMatchObject({
      'karpenter.sh/registered': 'true',
      'karpenter.sh/initialized': 'true',
    });
    expect(claim.status).toMatchObject({
      providerID: `hcloud://${server.id}`,
      imageID: String(server.image.id),
    });
    expect(server.labels).toEqual({ ...fleet.labelsFor(name), ...pool, team: 'a' });
  });
});

it('learns again what nodes can allocate, after the loss of the table', async () => {
  await start();
  await fleet.launch('a');
  fleet.table = new MemoryTable();

  await fleet.sweep();

  const name = await fleet.launch('b', { resources: { requests: { memory: '3900Mi' } } });
  // By its advertised memory, the cheaper cx23 would do.
  expect(fleet.project.serverNamed(name).server_type.name).toBe('cx33');
});

it('has the autoscaler buy no second node for a pod that fits only the advertised memory', async () => {
  await grantPermissions(world.sandbox, declarations);
  await start();
  const pool = poolManifest('small');
  Object.assign(pool.spec.template.spec, {
    requirements: [{ key: 'node.kubernetes.io/instance-type', operator: 'In', values: ['cx23'] }],
    startupTaints: [{ key: 'starting', effect: 'NoSchedule' }],
  });
  await admin.create(nodePools, pool);
  await expect
    .poll(async () => {
      await runPass(fleet.request(nodePoolOperator, 'small'));
      return isReadyNow(await admin.get(nodePools, 'small'));
    })
    .toBe(true);
  const containers = [
    { name: 'main', image: 'example.com/app', resources: { requests: { memory: '3900Mi' } } },
  ];
  const pod = await admin.create(
    pods,
    podOn(undefined, await world.namespace(), 'large', { spec: { containers } }),
  );
  await admin.patchStatus(pods, pod, {
    conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable' }],
  });
  async function round() {
    fleet.aheadMs += 30 * SECOND;
    await runPass(fleet.request(autoscalerOperator));
    await fleet.machines.sync();
    const claims = await admin.list(nodeClaims);
    for (const { metadata } of claims) await fleet.pass(metadata.name);
    return claims.map(({ metadata }) => metadata.name);
  }

  const [name] = await round();
  await fleet.follow(name, async () => (await fleet.claim(name)).status.nodeName);
  // The Node reports its real size for a while before it initializes.
  expect([await round(), await round()]).toEqual([[name], [name]]);
  expect(conditionsIn(await fleet.claim(name)).Initialized).toBe('Unknown/StartupTaintsExist');
  await admin.patch(nodes, { metadata: { name } }, { spec: { taints: [] } });
  await expect.poll(round).toEqual([]);
  expect(await round()).toEqual([]);

  expect(fleet.callsLike(/POST \/v1\/servers$/)).toHaveLength(1);
  expect(await fleet.eventsOf('large')).toContainEqual(expect.stringMatching(/^FailedScheduling: .*memory/));
  await admin.delete(pods, pod);
});

it('lists and destroys the servers that still bill, with no cluster to ask', async () => {
  await start();
  await fleet.launch('a');
  orphan('off').status = 'off';
  orphan('protected').protection.delete = true;
  plantServer(fleet.project, 'unlabelled', {});
  const noCluster = (request) => ({ ...request, world: { ...request.world, connection: undefined } });

  const billed = await fleet.within(teardown.list, noCluster);
  const destroying = fleet.within(
    (context) => teardown.destroy(context, { clusterReachable: false }),
    noCluster,
  );
  await expect(destroying).rejects.toThrow(/delete protection/);
  const deletingForeign = fleet.within(async (context) => {
    const cloud = connectHetzner(context);
    await cloud.delete(await cloud.findByName('unlabelled'));
  }, noCluster);

  await expect(deletingForeign).rejects.toThrow(/left alone/);
  expect(billed.rows.map((row) => row.at(-1))).toEqual(['running', 'off', 'running']);
  expect(billed.summary).toBe('3 servers, €0.0168 an hour, net');
  expect([serverNames(), fleet.project.groups.size]).toEqual([['protected', 'unlabelled'], 0]);
});

it('runs on events alone, ignores heartbeats, and ends a claim whose Node is deleted', async () => {
  await start();
  world.configure({ hetzner: fleet.account });
  world.credentials = { [fleet.account.token.env]: fleet.token };
  await world.run();
  const name = await fleet.ask('a');
  await expect.poll(async () => isReadyNow(await fleet.claim(name))).toBe(true);
  await admin.patch(nodeClasses, await fleet.nodeClass(), { spec: { labels: { team: 'a' } } });
  await expect.poll(() => driftOf(name)).toBe('LabelsDrift');
  await world.quiet();

  const node = await fleet.node(name);
  const seen = world.passes.length;
  const conditions = [{ ...node.status.conditions[0], lastHeartbeatTime: timestamp(Date.now()) }];
  await admin.patchStatus(nodes, node, { conditions });
  await world.quiet();
  expect(world.passes.slice(seen).filter(({ cause }) => cause.startsWith('Node '))).toEqual([]);

  await admin.delete(nodes, node);
  await expect.poll(() => fleet.claim(name)).toBeUndefined();
  expect(world.passes.slice(seen).some(({ cause }) => cause.startsWith('Node '))).toBe(true);
  expect([serverNames(), await fleet.node(name)]).toEqual([[], undefined]);
  await world.expectSoundStatus();
});

it('keeps 300 idle nodes well inside the hourly allowance', async () => {
  await start();
  fleet.isLast = true;

  expect(await fleet.callsInAnIdleHour(300, 10 * MINUTE)).toBeLessThan(360);
});
