import { execFile, spawnSync } from 'node:child_process';
import { promisify } from 'node:util';
import { describe, expect, it, onTestFinished } from 'vitest';
import { HetznerError } from '../../../functions/hetzner/api/errors.ts';
import { spec as classSpec } from '../../../functions/hetzner/api/node-class.ts';
import { pickImages } from '../../../functions/hetzner/node-class/images.ts';
import { instanceTypesOf } from '../../../functions/hetzner/provider/instance-types.ts';
import { serverRequestOf } from '../../../functions/hetzner/provider/order.ts';
import { HETZNER } from '../../../functions/hetzner/provider/profile.ts';
import { connectHetzner } from '../../../functions/hetzner/provider/provider.ts';
import { serverLabelProblem } from '../../../functions/hetzner/provider/server-labels.ts';
import { serverIdOf } from '../../../functions/hetzner/provider/servers.ts';
import { hetznerFromEnvironment, hetznerSettings } from '../../../functions/hetzner/settings.ts';
import { withObservations } from '../../../functions/karpenter/cloud/observations.ts';
import { choicesFor } from '../../../functions/karpenter/cloud/offerings.ts';
import { planDrain } from '../../../functions/karpenter/nodeclaim/drain.ts';
import { launchAnnotation } from '../../../functions/karpenter/nodeclaim/launch-record.ts';
import { registrationPatch, whyUninitialized } from '../../../functions/karpenter/nodeclaim/register.ts';
import { EMPTY_BUDGET, nextBudget } from '../../../functions/karpenter/sweep/deletion-budget.ts';
import { driftOf } from '../../../functions/karpenter/sweep/drift.ts';
import { clusterSettingsSchema } from '../../../functions/settings.ts';
import { classManifest, plantServer } from '../../../sandbox/fixtures/hetzner.ts';
import { imageWith, serverTypes } from '../../../sandbox/stand-ins/hetzner/catalogue.ts';
import { Project } from '../../../sandbox/stand-ins/hetzner/project.ts';
import { errorReply, selects } from '../../../sandbox/stand-ins/hetzner/protocol.ts';
import { StandInHetzner } from '../../../sandbox/stand-ins/hetzner/server.ts';
import { HOUR, MINUTE, SECOND, timestamp } from '../../../shared/util/duration.ts';

const NOW = Date.parse('2026-06-01T12:00:00Z');
const MI = 2 ** 20;
const supply = { nowMs: NOW, reserve: { cpu: 100, memory: 100 * MI }, locations: ['hel1', 'nbg1'] };
const holds = (type) => ({ type, status: 'True', observedGeneration: 1 });
const aClass = (spec = {}) => ({
  metadata: { name: 'default', generation: 1 },
  spec: classSpec.parse(classManifest('default', spec).spec),
  status: { conditions: [holds('ImagesReady')], resolvedImages: [{ architecture: 'x86', imageID: 2404 }] },
});

describe('instance types', () => {
  const typeWith = (change = () => {}, more = {}) => {
    const type = serverTypes().find(({ name }) => name === 'cx43');
    change(type, type.prices[2], type.locations[2]);
    return withObservations(instanceTypesOf([type], { ...supply, ...more }), { nowMs: NOW, ...more })[0];
  };

  it('derive capacity, allocatable and labels from the server type', () => {
    expect(typeWith()).toMatchObject({
      capacity: { cpu: 8000, memory: 16_384 * MI, pods: 110 },
      allocatable: { cpu: 7900, memory: 16_284 * MI },
      labels: { 'kubernetes.io/os': 'linux', 'karpenter.hetzner.cloud/server-family': 'cx' },
      offerings: [{ zone: 'hel1', price: 0.0152, available: true }, { zone: 'nbg1' }],
    });
    expect(typeWith(undefined, { locations: ['ash'] })).toBeUndefined();
  });

  it('fall back to the monthly price', () => {
    const type = typeWith((_, price) =>
      Object.assign(price, { price_hourly: { net: '' }, price_monthly: { net: '73' } }),
    );
    expect(type.offerings[0].price).toBe(0.1);
  });

  it.each([
    ['is not supplied there', (type) => type.locations.pop()],
    ['is flagged by Hetzner', (_, __, place) => (place.available = false)],
    ['is retired', (_, __, place) => (place.deprecation = { unavailable_after: timestamp(NOW) })],
    ['has no price', (_, price) => Object.assign(price, { price_hourly: null, price_monthly: null })],
    ['has no image', undefined, { architectures: ['arm'] }],
    ['sold out lately', undefined, { soldOutUntilMs: { 'cx43@hel1': NOW + 1 } }],
  ])('keep an offering listed but unavailable if it %s', (_, change, more = {}) => {
    expect(typeWith(change, more).offerings[0]).toMatchObject({ zone: 'hel1', available: false });
  });

  it('are chosen by price, then name, then the order of locations', () => {
    const claim = { metadata: {}, spec: { requirements: [], resources: { requests: { cpu: '4' } } } };
    const choices = choicesFor(claim, instanceTypesOf(serverTypes(), supply), HETZNER.labels);
    expect(choices.slice(0, 3).map(({ type, offering }) => `${type.name}@${offering.zone}`)).toEqual([
      'cx43@hel1',
      'cx43@nbg1',
      'cax31@hel1',
    ]);
  });
});

describe('images', () => {
  const images = [
    { id: 1, description: 'Talos V1.1.0', created: '2026-01-01T00:00:00Z' },
    { id: 2, description: 'talos v1.13.0', created: '2026-03-01T00:00:00Z' },
    { id: 3, description: 'talos v1.13.1', created: '2026-03-01T00:00:00Z' },
    { id: 4, description: 'Ubuntu 9.10', os_version: '9.10' },
    { id: 5, description: 'Ubuntu 24.04', os_version: '24.04' },
  ].map(imageWith);

  it.each([
    [{ family: 'talos', version: '1.1' }, [1]],
    [{ family: 'talos', version: 'V1.13' }, [2]],
    [{ family: 'talos', version: '1.3' }, []],
    [{ family: 'talos', version: '(.*' }, []],
    [{ family: 'ubuntu' }, [5]],
  ])('%j picks %j', (selector, ids) => {
    expect(pickImages(images, selector).map(({ imageID }) => imageID)).toEqual(ids);
  });
});

describe('input', () => {
  it.each([
    { 'a b': 'c' },
    { a: 'b:c' },
    { a: 'x'.repeat(64) },
    { 'A/b': '' },
    { 'hetzner.cloud/a': '' },
    { 'karpenter.sh/cluster': 'a' },
  ])('refuses the server label %j', (labels) => expect(serverLabelProblem(labels)).toBeTruthy());

  it('accepts prefixed keys and empty values', () => {
    expect(serverLabelProblem({ 'example.com/a_b': '', 'managed-by': 'karpenter' })).toBeUndefined();
  });

  it.each(['', 'aws://7', 'hcloud://', 'hcloud://7/../8', 'hcloud://99999999999999999999'])(
    'refuses the provider ID "%s"',
    (id) => expect(() => serverIdOf(id)).toThrow(/provider ID/),
  );

  it('reads the environment, and never sends the token in the clear to another machine', () => {
    const parse = (env) =>
      hetznerSettings.safeParse(hetznerFromEnvironment({ HCLOUD_TOKEN: 'value', ...env }));
    expect(parse({ CLUSTER_NAME: ' prod ' }).data).toMatchObject({
      token: { env: 'HCLOUD_TOKEN' },
      clusterName: 'prod',
    });
    expect(parse({ CLUSTER_NAME: 'prod-' }).success).toBe(false);
    expect(parse({ HCLOUD_ENDPOINT: 'http://example.com/v1' }).success).toBe(false);
  });
});

it.each([
  [412, 'resource_unavailable', '', 'no-capacity'],
  [422, 'placement_error', '', 'no-capacity'],
  [422, 'invalid_input', 'Unsupported location', 'no-capacity'],
  [422, 'invalid_input', 'bad name', 'other'],
  [403, 'resource_limit_exceeded', '', 'quota'],
  [422, 'service_error', 'group contains already 10 servers', 'group-full'],
  [409, 'uniqueness_error', '', 'name-taken'],
  [404, 'not_found', '', 'gone'],
  [502, 'not_found', '', 'other'],
  [403, 'maintenance', '', 'other'],
  [401, 'token_readonly', '', 'needs-person'],
])('%i %s "%s" means %s', (status, code, message, meaning) => {
  expect(new HetznerError('ask', errorReply(status, code, message)).meaning).toBe(meaning);
});

it('pins what is sent for a server and recorded on its claim', () => {
  const [type] = instanceTypesOf(serverTypes(), supply);
  const claim = { metadata: { name: 'web-1', labels: { 'karpenter.sh/nodepool': 'web' } } };
  const nodeClass = aClass({
    firewallIDs: [1],
    sshKeyIDs: [2],
    labels: { team: 'a' },
    enablePublicIPv6: false,
  });
  const order = { claim, nodeClass, type, offering: type.offerings[0], userData: 'data', group: 3 };

  expect(serverRequestOf({ clusterName: 'prod' }, order)).toEqual({
    name: 'web-1',
    server_type: 'ccx13',
    location: 'hel1',
    image: '2404',
    networks: [4711],
    firewalls: [{ firewall: 1 }],
    ssh_keys: [2],
    labels: {
      team: 'a',
      'karpenter.sh/managed-by': 'karpenter',
      'karpenter.sh/cluster': 'prod',
      'karpenter.sh/nodepool': 'web',
      'karpenter.sh/nodeclaim': 'web-1',
    },
    user_data: 'data',
    placement_group: 3,
    public_net: { enable_ipv4: true, enable_ipv6: false },
  });
  expect(launchAnnotation({ type: 'cx23', zone: 'hel1', actions: [7] })).toEqual({
    'outboard.dev/launch': '{"version":1,"type":"cx23","zone":"hel1","actions":[7]}',
  });
});

describe('registration', () => {
  const taint = (key, value) => ({ key, value, effect: 'NoSchedule' });
  const claim = {
    metadata: { name: 'a', annotations: { note: 'kept', 'outboard.dev/launch': '{}' } },
    spec: { taints: [taint('a', 'claim'), taint('b')], resources: { requests: { 'example.com/gpu': 1 } } },
  };

  it("keeps the Node's own taint of the same key, and our annotations off it", () => {
    const patch = registrationPatch(claim, { metadata: {}, spec: { taints: [taint('a', 'node')] } });
    expect(patch.spec.taints).toEqual([taint('a', 'node'), taint('b')]);
    expect(patch.metadata.annotations).toEqual({ note: 'kept' });
  });

  it('adds no taint to a Node that asks for none', () => {
    const metadata = { labels: { 'karpenter.sh/do-not-sync-taints': 'true' } };
    expect(registrationPatch(claim, { metadata }).spec.taints).toEqual([]);
  });

  it.each([
    ['NodeNotReady', { status: {} }],
    ['KnownEphemeralTaintsExist', { spec: { taints: [taint('readiness.k8s.io/cni')] } }],
    ['ResourceNotRegistered', {}],
  ])('waits while %s', (reason, node) => {
    expect(whyUninitialized(claim, { status: { conditions: [holds('Ready')] }, ...node })[0]).toBe(reason);
  });
});

describe('a drain', () => {
  const pod = (name, metadata = {}, spec = {}, status = {}) => ({
    metadata: { name, ...metadata },
    spec,
    status,
  });
  const owned = (kind) => ({ ownerReferences: [{ kind }] });
  const critical = { priorityClassName: 'system-node-critical' };
  const names = (pods) => pods.map(({ metadata }) => metadata.name);
  const ending = (inMs, grace) => ({
    deletionTimestamp: timestamp(NOW + inMs),
    deletionGracePeriodSeconds: grace,
  });

  it('goes in four waves', () => {
    const waves = [
      pod('a'),
      pod('b', owned('DaemonSet')),
      pod('c', {}, critical),
      pod('d', owned('DaemonSet'), critical),
    ];
    expect(waves.map((_, from) => names(planDrain(waves.slice(from), NOW, Infinity).evict))).toEqual([
      ['a'],
      ['b'],
      ['c'],
      ['d'],
    ]);
  });

  it('waits for a terminating pod, but not for one that is stuck, static or finished', () => {
    const pods = [
      pod('ending', ending(0, 30)),
      pod('stuck', ending(-61 * SECOND, 30)),
      pod('static', owned('Node')),
      pod('done', {}, {}, { phase: 'Failed' }),
      pod('next', owned('DaemonSet')),
    ];
    const { remaining, evict } = planDrain(pods, NOW, Infinity);
    expect([names(remaining), evict]).toEqual([['ending', 'next'], []]);
  });

  it('shortens the grace of a pod that would outlast the deadline, once', () => {
    const step = planDrain(
      [pod('slow', ending(HOUR, 3600)), pod('cut', ending(SECOND, 1))],
      NOW,
      NOW - MINUTE,
    );
    expect([names(step.force), step.graceSeconds]).toEqual([['slow'], 1]);
  });
});

describe('drift', () => {
  const evidence = () => ({
    nowMs: NOW,
    claim: {
      metadata: {
        creationTimestamp: timestamp(NOW),
        labels: { 'node.kubernetes.io/instance-type': 'cx23', 'topology.kubernetes.io/zone': 'nbg1' },
        annotations: { 'karpenter.sh/nodepool-hash': '1', 'karpenter.sh/nodepool-hash-version': 'v3' },
      },
      status: { imageID: '2404', conditions: [holds('Registered')] },
    },
    pool: { metadata: { annotations: {} }, spec: { template: { spec: { requirements: [] } } } },
    nodeClass: aClass(),
    server: plantServer(new Project(), 'a', { extra: 'fine' }),
  });
  const cloud = connectHetzner({ settings: clusterSettingsSchema.parse({}) });
  function verdict({ claim, server, ...all }) {
    const instanceTypes = instanceTypesOf(serverTypes(), {
      ...supply,
      locations: all.nodeClass?.spec.locations,
    });
    return driftOf(claim, { ...all, instance: { server }, instanceTypes }, cloud);
  }

  it('gives the first reason in order', () => {
    const all = evidence();
    const { nodeClass, server, pool, claim } = all;
    const lastFirst = {
      LabelsDrift: () => (nodeClass.spec.labels = { team: 'a' }),
      LocationDrift: () => (nodeClass.spec.locations = ['fsn1']),
      ServerTypeDrift: () => (server.server_type = { ...server.server_type, name: 'cx33' }),
      FirewallDrift: () => (nodeClass.spec.firewallIDs = [1]),
      NetworkDrift: () => (nodeClass.spec.networkID = 1),
      ImageDrift: () => (server.image = { id: 1 }),
      InstanceTypeNotFound: () => (all.nowMs += HOUR + SECOND),
      RequirementsDrifted: () => pool.spec.template.spec.requirements.push({ key: 'a', operator: 'Exists' }),
      NodePoolDrifted: () =>
        (pool.metadata.annotations = { ...claim.metadata.annotations, 'karpenter.sh/nodepool-hash': '2' }),
    };
    expect(verdict(all).type).toBe('not-drifted');
    expect(Object.values(lastFirst).map((change) => (change(), verdict(all).reason))).toEqual(
      Object.keys(lastFirst),
    );
  });

  it.each([
    [
      'not-drifted',
      'an architecture with no image',
      (all) => (all.nodeClass.status.resolvedImages = [{ architecture: 'arm', imageID: 1 }]),
    ],
    [
      'not-drifted',
      'a firewall that cannot be applied',
      (all) =>
        (all.nodeClass = aClass({ firewallIDs: [1], enablePublicIPv4: false, enablePublicIPv6: false })),
    ],
    [
      'not-drifted',
      'images of an older generation',
      ({ nodeClass }) => {
        nodeClass.metadata.generation++;
        nodeClass.status.resolvedImages[0].imageID++;
      },
    ],
    ['unknown', 'a missing class', (all) => delete all.nodeClass],
    [
      'unknown',
      'a server that is still being built',
      (all) => (all.claim.status.conditions = all.server.private_net = []),
    ],
  ])('is %s for %s', (type, _, change) => {
    const all = evidence();
    change(all);
    expect(verdict(all).type).toBe(type);
  });
});

it.each([
  [3, 3, 3],
  [4, 4, 0],
  [24, 4, 4],
  [24, 5, 0],
  [100, 20, 20],
  [100, 21, 0],
])('of %i servers with %i orphans, garbage collection admits %i', (size, count, admitted) => {
  const servers = Array.from({ length: size }, (_, id) => ({ id, name: `s${id}` }));
  const census = {
    nowMs: NOW,
    listed: new Set(servers.keys()),
    orphans: servers.slice(0, count),
    approved: false,
  };
  expect(nextBudget(EMPTY_BUDGET, census).admitted).toHaveLength(admitted);
});

describe('the stand-in', () => {
  it('reads every kind of selector, and enforces unique names and label rules', () => {
    const terms = ['a=1,!b', 'a in (1,2),b notin (1)', 'a!=1', 'b'];
    expect(terms.map((term) => selects(term, { a: '1' }))).toEqual([true, true, false, false]);
    const project = new Project();
    plantServer(project, 'a', {});
    expect(() => plantServer(project, 'a', {})).toThrow(/already used/);
    expect(() => plantServer(project, 'b', { time: '12:00' })).toThrow(/labels/);
  });

  const hasCli = !spawnSync('hcloud', ['version']).error;
  if (!hasCli) console.warn("SKIPPED: the test with Hetzner's own client. Install hcloud-cli to run it.");

  it.skipIf(!hasCli)("lists its servers to Hetzner's own client, over several pages", async () => {
    const hetzner = await new StandInHetzner().start();
    onTestFinished(() => hetzner.stop());
    const servers = Array.from({ length: 60 }, (_, index) => plantServer(hetzner.project, `s${index}`, {}));
    const env = {
      PATH: process.env.PATH,
      HCLOUD_ENDPOINT: hetzner.endpoint,
      HCLOUD_TOKEN: hetzner.token,
      HCLOUD_CONFIG: '/nonexistent',
    };

    const { stdout } = await promisify(execFile)(
      'hcloud',
      ['server', 'list', '-o', 'noheader', '-o', 'columns=name,type'],
      { env },
    );

    expect(stdout.trim().split(/\s+/)).toEqual(servers.flatMap(({ name }) => [name, 'cx23']));
  });
});
