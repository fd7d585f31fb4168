import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import {
  NETWORK_STATUS,
  networkDefinitions,
  NETWORKS,
  nodeSets,
  topologies,
} from '../../../functions/instanceha/instanceha/companions.ts';
import { dataPlaneHash } from '../../../functions/instanceha/instanceha/data-plane-hash.ts';
import { BUILT_IN_IMAGE } from '../../../functions/instanceha/instanceha/deployment.ts';
import { ROTATE } from '../../../functions/instanceha/instanceha/hmac.ts';
import { manifestsFor } from '../../../functions/instanceha/instanceha/manifests.ts';
import { ownerLabels } from '../../../functions/instanceha/instanceha/names.ts';
import { instanceHaOperator as operator } from '../../../functions/instanceha/instanceha/reconciler.ts';
import { clusterSettingsSchema } from '../../../functions/settings.ts';
import { companionCrd } from '../../../sandbox/stand-ins/companion-crd.ts';
import { HOLD } from '../../../sandbox/stand-ins/kubelet.ts';
import { injectFaults } from '../../../sandbox/testkit/faults.ts';
import { runWithMiddleware } from '../../../shared/controller/pass.ts';
import { Secrets } from '../../../shared/effects/secrets.ts';
import {
  configMaps,
  deployments,
  namespaces,
  pods,
  roleBindings,
  roles,
  secrets,
  serviceAccounts,
  services,
} from '../../../shared/kube/kinds.ts';
import { controllerOf, controllerReference, namespacedKind } from '../../../shared/kube/types.ts';
import {
  FULL_SPEC,
  goTemplate,
  hardenedTemplate,
  inputsFor,
  instanceHaIn,
  OPTIONAL_SECRETS,
} from '../../support/operators/instanceha.ts';
import { startWorld, STILL_FAILING } from '../../support/world.ts';

const replicaSets = namespacedKind('apps/v1', 'ReplicaSet');
const READY = 'True/Ready: Setup complete';
const PATIENTLY = { timeout: 60_000, interval: 100 };
const HMAC = 'ha-heartbeat-hmac';

let world;
beforeAll(async () => {
  world = await startWorld({ operators: [operator], rules: false });
});
afterAll(() => world?.stop());

function handle(namespace, name) {
  const ha = instanceHaIn(world.admin, namespace, name);
  return {
    ...ha,
    /** Again, as the queue would, if it lost a race with the Deployment controller's status writes. */
    async pass(overrides) {
      const result = await world.pass(operator, ha, overrides);
      const lost = /deployments.*has been modified/.test(result.outcome.message);
      return lost ? world.pass(operator, ha, overrides) : result;
    },
    /** One pass, in which `choose` may strike any call with a fault. */
    faultyPass: (choose, overrides) =>
      runWithMiddleware(world.request(operator, ha, overrides), [injectFaults(operator, choose)]),
    /** Each pod template that the Deployment has had leaves one. */
    starts: async () => (await world.admin.list(replicaSets, { namespace })).length,
    pods: () => world.admin.list(pods, { namespace }),
  };
}

async function newCase(spec = {}, ...withheld) {
  const ha = handle(await world.namespace());
  await ha.supply(...withheld);
  return { ...ha, object: await ha.create(spec) };
}

/** Runs passes until the agent is up. */
const settle = (ha) =>
  vi.waitFor(
    async () => expect([(await ha.pass()).changes, await ha.condition('Ready')]).toEqual([[], READY]),
    PATIENTLY,
  );

const deploymentOf = (service, template = goTemplate()) => ({
  strategy: { type: 'Recreate' },
  selector: { matchLabels: { service } },
  template: { ...template, metadata: { ...template.metadata, labels: { service } } },
});

async function installCompanions() {
  await world.admin.installCrds([topologies, nodeSets, networkDefinitions].map(companionCrd));
}

async function deployToHosts(ha, name = 'compute') {
  const hash = dataPlaneHash(new Secrets({ compute: ({ run }) => run() }), {
    type: 'Opaque',
    data: await ha.keys(),
  });
  const nodeSet = await world.admin.apply(nodeSets, { metadata: { name, namespace: ha.namespace } });
  await world.admin.patchStatus(nodeSets, nodeSet, { secretHashes: { [HMAC]: hash } });
}

// First, while the cluster has no companion CRD and no other InstanceHa.
describe('by events alone', () => {
  beforeAll(() => world.run());
  afterAll(() => world.halt());
  const becomes = (ha, text, type = 'Ready') =>
    vi.waitFor(async () => expect(await ha.condition(type)).toContain(text), PATIENTLY);

  it('works without the companion CRDs, and picks each up when it is installed', async () => {
    const ha = await newCase();
    await becomes(ha, READY);
    const first = (await ha.keys())['hmac-key'];
    await ha.askForRotation();
    await expect
      .poll(ha.keys)
      .toEqual({ 'hmac-key': expect.not.stringMatching(first), 'hmac-key-previous': '' });

    await ha.edit({ topologyRef: { name: 'zones' }, networkAttachments: ['api'] });
    await becomes(ha, 'False/Error/Warning: NetworkAttachment resources missing: api');
    await installCompanions();
    const network = await world.admin.create(networkDefinitions, {
      metadata: { ...ha.metadata, name: 'api' },
    });
    await becomes(ha, 'False/Error/Warning: Topology config create error occurred Topology zones not found');
    const topology = await world.admin.create(topologies, { metadata: { ...ha.metadata, name: 'zones' } });
    await becomes(ha, 'not all pods have interfaces with ips as configured in NetworkAttachments: [api]');

    const attached = [
      { name: 'default', ips: ['192.0.2.8'] },
      { name: `${ha.namespace}/api`, ips: ['192.0.2.9'] },
    ];
    await expect
      .poll(async () => (await ha.pods()).map(({ metadata }) => metadata.annotations[NETWORKS]))
      .toEqual([expect.stringContaining('api')]);
    const [pod] = await ha.pods();
    await ha.change(pods, pod.metadata.name, {
      metadata: { annotations: { [NETWORK_STATUS]: JSON.stringify(attached) } },
    });
    await becomes(ha, READY);
    expect((await ha.read()).status).toMatchObject({
      networkAttachments: { default: ['192.0.2.8'], [`${ha.namespace}/api`]: ['192.0.2.9'] },
      lastAppliedTopology: { name: 'zones', namespace: ha.namespace },
    });

    await world.admin.patch(networkDefinitions, network, {
      spec: { config: '{"ipam":{"gateway":"192.0.2.1"}}' },
    });
    await expect
      .poll(async () => (await ha.template()).metadata.annotations[NETWORKS])
      .toContain('192.0.2.1');
    const spread = { maxSkew: 1, topologyKey: 'zone', whenUnsatisfiable: 'ScheduleAnyway' };
    await world.admin.patch(topologies, topology, { spec: { topologySpreadConstraints: [spread] } });
    await expect
      .poll(async () => (await ha.template()).spec.topologySpreadConstraints)
      .toEqual([{ ...spread, labelSelector: { matchLabels: { service: 'ha' } } }]);
    await ha.edit({ networkAttachments: null });

    await deployToHosts(ha);
    await ha.askForRotation();
    await expect
      .poll(async () => (await ha.read()).status.hmacKeyRotationSynced)
      .toBe('WaitingForDeployment');
    await becomes(ha, READY);
    await deployToHosts(ha);
    await expect.poll(async () => (await ha.keys())['hmac-key-previous']).toBe('');
  });

  it.concurrent(
    'restarts the pod once for a change to any input, and not for a label',
    async ({ expect }) => {
      const ha = handle(await world.namespace());
      await Promise.all([ha.supply(), ha.supplyOptional()]);
      await ha.create({ ...FULL_SPEC, containerImage: '' });
      await becomes(ha, READY);
      const edit = (name, key) => [secrets, name, { stringData: { [key]: 'changed' } }];
      const changes = [
        [configMaps, 'openstack-config', { data: { other: 'changed' } }],
        [configMaps, 'instanceha-config', { data: { 'config.yaml': 'config: {}' } }],
        [configMaps, 'instanceha-agent', { data: { 'instanceha.py': 'changed' } }],
        edit('openstack-config-secret', 'secure.yaml'),
        edit('fencing-secret', 'fencing.yaml'),
        edit('credential', 'AC_SECRET'),
        edit('ca', 'tls-ca-bundle.pem'),
        edit('cert-instanceha-metrics', 'tls.key'),
        edit(HMAC, 'hmac-key'),
      ];
      let starts = 1;

      for (const [of, name, patch] of changes) {
        await ha.change(of, name, patch);
        await expect.poll(ha.starts, { message: name }).toBe(++starts);
      }
      await becomes(ha, READY);
      const before = await ha.template();
      for (const [of, name] of changes)
        await ha.change(of, name, { metadata: { labels: { team: 'a' }, annotations: { a: 'b' } } });
      await ha.change(...edit('ca', 'unused.pem'));
      await ha.pass();

      expect([await ha.template(), await ha.starts()]).toEqual([before, starts]);
      await ha.put(configMaps, 'infra-instanceha-config', { 'instanceha-image': 'example.com/new' });
      await expect.poll(async () => (await ha.template()).spec.containers[0].image).toBe('example.com/new');
    },
  );

  it.concurrent('lets a duplicate go ahead once the first is deleted', async ({ expect }) => {
    const ha = await newCase();
    await becomes(ha, READY);
    const second = handle(ha.namespace, 'second');
    await second.create();
    await becomes(
      second,
      'False/Error/Error: Input data error occurred spec.openStackCloud: InstanceHa ha already',
    );
    expect(await second.get(serviceAccounts, 'instanceha-second')).toBeUndefined();

    await ha.remove();

    await becomes(second, READY);
    await expect.poll(() => ha.get(secrets, HMAC)).toBeUndefined();
  });

  it('falls quiet', async () => {
    await world.quiet();
    const passes = world.passes.length;
    await world.outboard.runtime.sweep('resync');
    await world.quiet();

    expect(world.passes.length).toBeGreaterThan(passes);
    expect(world.passes.slice(passes).flatMap(({ changes }) => changes)).toEqual([]);
    await world.expectSoundStatus();
  });
});

describe('pass by pass', () => {
  beforeAll(installCompanions);

  it.concurrent('makes the children', async () => {
    const ha = await newCase();
    await settle(ha);
    const labels = ownerLabels(ha.object);
    const ownerReferences = [controllerReference(ha.object)];

    expect((await ha.read()).metadata.finalizers).toEqual(['openstack.org/instanceha']);
    expect(await ha.condition('TopologyReady')).toBeUndefined();
    expect((await ha.get(roles, 'instanceha-ha-role')).rules.map(({ resources }) => resources[0])).toEqual([
      'events',
    ]);
    expect((await ha.get(roleBindings, 'instanceha-ha-rolebinding')).subjects[0].name).toBe('instanceha-ha');
    expect(await ha.get(services, 'ha-metrics')).toMatchObject({
      metadata: { ownerReferences, labels: { ...labels, service: 'instanceha', metrics: 'enabled' } },
      spec: { selector: { service: 'ha' }, ports: [{ name: 'metrics', port: 8080 }] },
    });
    expect((await ha.get(secrets, HMAC)).metadata).toMatchObject({
      ownerReferences,
      labels: { ...labels, 'backup.openstack.org/restore': 'true' },
    });
    expect(await ha.keys()).toEqual({
      'hmac-key': expect.stringMatching(/^[0-9a-f]{64}$/),
      'hmac-key-previous': '',
    });
    expect((await ha.get(deployments, 'ha')).spec).toMatchObject({
      replicas: 1,
      strategy: { type: 'Recreate' },
    });
    expect((await ha.template()).spec.containers[0].readinessProbe.httpGet.scheme).toBe('HTTP');
  });

  it.concurrent("reverts edits to the agent's copy, with no restart", async () => {
    const ha = await newCase();
    await ha.pass();
    const before = await ha.template();
    await ha.change(configMaps, 'ha-sh', { data: { 'instanceha.py': 'edited', extra: 'x' } });

    await ha.pass();

    expect((await ha.get(configMaps, 'ha-sh')).data).toEqual(inputsFor('')['instanceha-agent'][1]);
    expect(await ha.template()).toEqual(before);
  });

  const waiting = (what) => `Instance HA waiting for ${what}`;
  it.concurrent.for([
    ['openstack-config', 'InputReady', 'wait', `False/Requested/Info: ${waiting('OpenStack ConfigMap')}`],
    [
      'openstack-config-secret',
      'InputReady',
      'wait',
      `False/Error/Warning: ${waiting('OpenStack Config Secret')}`,
    ],
    ['fencing-secret', 'InputReady', 'wait', `False/Error/Warning: ${waiting('Fencing secret')}`],
    ['credential', 'InputReady', 'wait', `False/Requested/Info: ${waiting('Application Credential secret')}`],
    [
      'instanceha-agent',
      'InputReady',
      'wait',
      `False/Error/Warning: ${waiting('agent ConfigMap instanceha-agent with key instanceha.py')}`,
    ],
    ['ca', 'TLSInputReady', 'stalled', 'False/Error/Warning: TLSInput is missing: ca'],
    [
      'cert-instanceha-metrics',
      'TLSInputReady',
      'stalled',
      'False/Requested/Info: TLSInput is missing: secrets "cert-instanceha-metrics" not found',
    ],
  ])('reports %s as incomplete or missing, and changes nothing', async ([name, type, ends, text]) => {
    const ha = await newCase({ ...FULL_SPEC, metricsTLS: { secretName: 'cert-instanceha-metrics' } });
    await ha.supplyOptional();
    await ha.pass();
    const before = await ha.template();
    const [of, entries] = inputsFor('')[name] ?? [secrets, OPTIONAL_SECRETS[name]];
    const key = Object.keys(entries).at(-1);
    await ha.edit({ containerImage: 'example.com/not-yet' });

    await ha.change(of, name, { data: { [key]: null } });
    await ha.pass();
    expect(await ha.condition(type)).toMatch(
      new RegExp(`^False/Error/Warning: .*${of.kind} ${name} .*key ${key}$`),
    );

    await ha.remove(of, name);
    await ha.pass();
    expect([await ha.condition(type), await ha.condition('Ready')]).toEqual([text, text]);
    expect(await ha.pass()).toMatchObject({ outcome: { type: ends }, changes: [] });
    expect(await ha.template()).toEqual(before);
  });

  it.concurrent('grants the permissions while inputs are missing', async () => {
    const ha = await newCase({}, 'openstack-config');

    expect((await ha.pass()).outcome).toMatchObject({ type: 'wait', ms: 10_000 });
    expect(await ha.condition('RoleBindingReady')).toBe('True/Ready: RoleBinding created');
    expect(await ha.condition('DeploymentReady')).toBe('Unknown/Init: Deployment not started');
  });

  it.concurrent('does not take an unreadable ConfigMap for an empty one', async () => {
    const ha = await newCase();
    await ha.pass();
    const before = await ha.template();

    const { outcome } = await ha.faultyPass(
      ({ name }) => (name.includes('configmaps/openstack-config') ? '500' : undefined),
      STILL_FAILING,
    );

    expect([outcome.type, await ha.template()]).toEqual(['failed', before]);
    expect(await ha.condition('InputReady')).toContain('False/Error/Warning: Input data error occurred');
  });

  it.concurrent('retries a pod template that the API server refuses', async () => {
    const ha = await newCase({ nodeSelector: { 'not a label': 'x' } });

    expect((await ha.pass()).outcome.type).toBe('failed');
    expect(await ha.condition('Ready')).toMatch(
      /^False\/Error\/Warning: Deployment error occurred .*nodeSelector/,
    );
  });

  it.concurrent.for([
    ['services', 'Create service in progress'],
    ['deployments', 'Deployment in progress'],
  ])('comes back in 5 s when a write to %s meets not-found', async ([plural, message]) => {
    const ha = await newCase();
    const vanish = {
      call: async (operation, next) =>
        operation.writes && operation.target.includes(`/${plural}/`)
          ? { status: 404, body: '' }
          : next(operation),
    };

    expect((await ha.pass({ taps: [vanish] })).outcome).toMatchObject({ type: 'wait', ms: 5000 });
    expect(await ha.condition('Ready')).toBe(`False/Requested/Info: ${message}`);
  });

  it.concurrent('stops waiting for the hosts on deletion, and needs no input for it', async () => {
    const ha = await newCase({}, 'fencing-secret');
    await world.admin.patch(operator.declaration.kind, ha, {
      metadata: { finalizers: ['example.com/hold'] },
    });
    await ha.pass();
    await world.admin.patchStatus(operator.declaration.kind, ha, {
      hmacKeyRotationSynced: 'WaitingForDeployment',
    });
    await ha.remove();

    await ha.pass();

    const { metadata, status } = await ha.read();
    expect([metadata.finalizers, status.hmacKeyRotationSynced]).toEqual([['example.com/hold'], undefined]);
  });

  it.concurrent('refuses another cloud, and leaves the agent alone', async () => {
    const ha = await newCase();
    await ha.pass();
    await ha.edit({ openStackCloud: 'other' });

    expect((await ha.pass()).outcome.type).toBe('stalled');
    expect(await ha.condition('Ready')).toMatch(
      /^False\/Error\/Error: .*spec.openStackCloud: cannot be changed/,
    );
    expect((await ha.env()).OS_CLOUD).toBe('default');
  });

  it.concurrent('starts one agent when a twin appears in the middle of the pass', async () => {
    const ha = await newCase();
    const twin = handle(ha.namespace, 'twin');
    const overtake = {
      async call(operation, next) {
        if (operation.writes && operation.target.includes('/services/')) {
          const ownerReferences = [controllerReference(await twin.create())];
          await world.admin.create(deployments, {
            metadata: { ...twin.metadata, ownerReferences },
            spec: deploymentOf('twin'),
          });
        }
        return next(operation);
      },
    };

    await ha.pass({ taps: [overtake] });

    expect(await ha.condition('Ready')).toContain('InstanceHa twin already has "default"');
    expect(await ha.template()).toBeUndefined();
  });

  it.concurrent('takes the image from the spec, the namespace, the settings, or its own', async () => {
    const ha = await newCase();
    const settings = clusterSettingsSchema.parse({ instanceha: { defaultImage: 'from-settings' } });
    const image = async (overrides) => (
      await ha.pass(overrides),
      (await ha.template()).spec.containers[0].image
    );

    expect(await image()).toBe(BUILT_IN_IMAGE);
    expect(await image({ settings })).toBe('from-settings');
    await ha.put(configMaps, 'infra-instanceha-config', { 'instanceha-image': 'from-namespace' });
    expect(await image({ settings })).toBe('from-namespace');
    await ha.edit({ containerImage: 'from-spec' });
    expect(await image({ settings })).toBe('from-spec');
  });

  it.concurrent(
    "shares a generated config among its users, and never adopts a user's",
    async ({ expect }) => {
      const ha = await newCase();
      const [second, third] = ['second', 'third'].map((name) => handle(ha.namespace, name));
      const mine = await ha.put(configMaps, 'mine', { 'config.yaml': 'config: {}' });
      await second.create({ openStackCloud: 'second', fencingSecret: 'not-there-yet' });
      await third.create({ openStackCloud: 'third', instanceHaConfigMap: 'mine' });
      for (const each of [ha, second, third]) await each.pass();
      const owners = async () =>
        (await ha.get(configMaps, 'instanceha-config')).metadata.ownerReferences.map(({ name }) => name);
      expect(await owners()).toEqual(['ha', 'second']);

      await ha.remove();
      await ha.pass();

      await expect.poll(owners).toEqual(['second']);
      expect(await ha.get(configMaps, 'mine')).toEqual(mine);
    },
  );

  it.concurrent.for([
    ['ServiceAccountReady', serviceAccounts, 'instanceha-ha', {}],
    ['RoleReady', roles, 'instanceha-ha-role', {}],
    ['InputReady', configMaps, 'ha-sh', { data: { mine: 'x' } }],
    ['CreateServiceReady', services, 'ha-metrics', { spec: { ports: [{ port: 1 }] } }],
    ['DeploymentReady', deployments, 'ha', { spec: { ...deploymentOf('other'), replicas: 0 } }],
  ])(
    "reports in %s a name that is someone else's, and leaves that object",
    async ([type, of, name, content], { expect }) => {
      const ha = await newCase();
      await world.admin.create(of, { metadata: { ...ha.metadata, name }, ...content });

      expect((await ha.pass()).outcome).toMatchObject({ type: 'stalled', lookAgainMs: expect.any(Number) });
      expect(await ha.condition(type)).toMatch(/^False\/Error\/Warning: .* exists and is not ours/);
      expect(
        (await ha.get(of, name)).metadata.managedFields?.map(({ manager }) => manager) ?? [],
      ).not.toContain('outboard');
      await expect.poll(async () => (await ha.pass()).changes).toEqual([]);
    },
  );

  it.concurrent('replaces a Deployment with a stale selector once its agent has gone', async ({ expect }) => {
    const ha = await newCase();
    const metadata = { ...ha.metadata, ownerReferences: [controllerReference(ha.object)] };
    await world.admin.create(deployments, { metadata, spec: deploymentOf('instanceha') });
    await expect.poll(async () => (await ha.pods())[0]?.status.phase).toBe('Running');
    const { name } = (await ha.pods())[0].metadata;
    await ha.change(pods, name, { metadata: { annotations: { [HOLD]: 'true' } } });

    expect((await ha.pass()).outcome).toMatchObject({ type: 'wait', ms: 1000 });
    await ha.pass();
    expect(await ha.get(deployments, 'ha')).toBeUndefined();

    await ha.change(pods, name, { metadata: { annotations: { [HOLD]: null } } });
    await settle(ha);
    expect((await ha.pods()).map((pod) => pod.metadata.labels.service)).toEqual(['ha']);
  });

  it.concurrent('waits, and reports no error, while a pod with attachments is not up', async () => {
    const ha = await newCase({ networkAttachments: ['api'], nodeSelector: { absent: 'true' } });
    await world.admin.create(networkDefinitions, { metadata: { ...ha.metadata, name: 'api' } });

    expect((await ha.pass()).outcome.type).toBe('done');
    expect(await ha.condition('NetworkAttachmentsReady')).toContain('False/Requested/Info');
    expect(await ha.condition('DeploymentReady')).toBe('False/Requested/Info: Deployment in progress');
  });

  it.concurrent('holds only the Topology in use, whatever the status says', async () => {
    const ha = await newCase({ topologyRef: { name: 'east' } });
    const term = { matchExpressions: [{ key: 'zone', operator: 'Exists' }] };
    const affinity = {
      nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 1, preference: term }] },
    };
    const ours = 'openstack.org/instanceha-ha';
    await world.admin.create(topologies, { metadata: { ...ha.metadata, name: 'east' }, spec: { affinity } });
    await world.admin.create(topologies, {
      metadata: { ...ha.metadata, name: 'west', finalizers: [ours, 'example.com/x'] },
    });
    const held = async () =>
      (await world.admin.list(topologies, { namespace: ha.namespace })).map(
        ({ metadata }) => metadata.finalizers,
      );

    await ha.pass();
    expect([await held(), (await ha.template()).spec.affinity]).toEqual([
      [[ours], ['example.com/x']],
      affinity,
    ]);

    await ha.edit({ topologyRef: null });
    await ha.pass();
    expect(await held()).toEqual([undefined, ['example.com/x']]);
    expect((await ha.template()).spec).not.toHaveProperty('affinity');
    expect((await ha.read()).status).not.toHaveProperty('lastAppliedTopology');
    expect(await ha.condition('TopologyReady')).toBeUndefined();
  });

  it.concurrent('holds a second rotation back until every host has the first key', async () => {
    const ha = await newCase();
    await ha.pass();
    await Promise.all([deployToHosts(ha), deployToHosts(ha, 'more')]);
    await world.admin.create(nodeSets, { metadata: { ...ha.metadata, name: 'unrelated' } });
    const first = await ha.keys();
    await ha.askForRotation();
    await ha.pass();
    const second = await ha.keys();
    expect(second['hmac-key-previous']).toBe(first['hmac-key']);

    await ha.askForRotation('again');
    await deployToHosts(ha);
    await settle(ha);
    expect([await ha.keys(), (await ha.read()).metadata.annotations[ROTATE]]).toEqual([second, 'again']);

    await deployToHosts(ha, 'more');
    const blind = await ha.faultyPass(({ name }) => (name.includes(nodeSets.plural) ? '500' : undefined));
    expect([blind.outcome.ms, await ha.keys(), await ha.condition('Ready')]).toEqual([30_000, second, READY]);

    await ha.pass();
    expect((await ha.keys())['hmac-key-previous']).toBe(second['hmac-key']);
    expect((await ha.read()).metadata.annotations?.[ROTATE]).toBeUndefined();
  });

  // With no NodeSet the previous key goes at once, so nothing but the mark keeps a second rotation away.
  it.concurrent.for([1, 2, 3, 4, 5])('rotates exactly once when stopped after write %i', async (nth) => {
    const ha = await newCase();
    await ha.pass();
    const seen = new Set([(await ha.keys())['hmac-key']]);
    await ha.askForRotation();
    let writes = 0;

    await ha.faultyPass((site) => (site.writes && ++writes === nth ? 'stop after' : undefined));
    for (let round = 0; round < 3; round++) {
      seen.add((await ha.keys())['hmac-key']);
      await ha.pass();
    }

    expect([writes, seen.size, (await ha.keys())['hmac-key-previous']]).toEqual([nth, 2, '']);
    expect((await ha.read()).metadata.annotations?.[ROTATE]).toBeUndefined();
  });

  it.concurrent('uses a restored key Secret as it is, and fills in one without a key', async () => {
    const ha = await newCase();
    const restored = await ha.put(secrets, HMAC, { 'hmac-key': 'restored' });
    await ha.pass();
    expect(await ha.get(secrets, HMAC)).toEqual(restored);

    await ha.change(secrets, HMAC, { data: null });
    await ha.pass();
    expect(await ha.keys()).toEqual({
      'hmac-key': expect.stringMatching(/^[0-9a-f]{64}$/),
      'hmac-key-previous': '',
    });
  });

  const restrict = ({ namespace }) =>
    world.admin.patch(
      namespaces,
      { metadata: { name: namespace } },
      { metadata: { labels: { 'pod-security.kubernetes.io/enforce': 'restricted' } } },
    );

  async function leftByGo(template = goTemplate(), spec = {}) {
    const ha = await newCase({ ...FULL_SPEC, ...spec });
    await ha.supplyOptional();
    const leave = (of, { metadata, ...content }) => {
      const owned = { ...ha.metadata, ...metadata, ownerReferences: [controllerReference(ha.object)] };
      return world.admin.create(of, { metadata: owned, ...content }, 'go-manager');
    };
    const labels = ownerLabels(ha.object);
    const { serviceAccount, role, roleBinding, service } = manifestsFor(ha.object);
    await leave(serviceAccounts, serviceAccount);
    await leave(roles, role);
    await leave(roleBindings, roleBinding);
    await leave(services, service);
    await leave(configMaps, {
      metadata: { name: 'ha-sh', labels },
      data: inputsFor('')['instanceha-agent'][1],
    });
    await leave(configMaps, {
      metadata: { name: 'instanceha-config', labels },
      data: { 'config.yaml': '# old' },
    });
    const stringData = { 'hmac-key': 'a'.repeat(64), 'hmac-key-previous': '' };
    const key = await leave(secrets, { metadata: { name: HMAC, labels }, stringData });
    const deployment = await leave(deployments, { spec: deploymentOf('ha', template) });
    return { ...ha, key, before: deployment.spec.template };
  }

  it.concurrent(
    'guarantee 12, drop-in: takes over from the Go operator with no restart and no rotation',
    async () => {
      const ha = await leftByGo();
      // The Go operator was stopped between serving a rotation and removing the request.
      await ha.askForRotation(ha.key.metadata.resourceVersion);

      await settle(ha);

      expect([await ha.template(), await ha.starts(), await ha.get(secrets, HMAC)]).toEqual([
        ha.before,
        1,
        ha.key,
      ]);
      expect((await ha.read()).metadata.annotations[ROTATE]).toBeUndefined();
      const config = await ha.get(configMaps, 'instanceha-config');
      expect([config.data['config.yaml'], config.metadata.ownerReferences[0].controller]).toEqual([
        '# old',
        undefined,
      ]);

      await ha.change(secrets, 'fencing-secret', { stringData: { 'fencing.yaml': 'changed' } });
      expect((await ha.pass()).changes).toContainEqual(expect.stringMatching(/^restart the agent/));
      await settle(ha);
      expect(await ha.starts()).toBe(2);

      await ha.edit({ nodeSelector: null, auth: null });
      await ha.pass();
      expect((await ha.template()).spec).not.toHaveProperty('nodeSelector');
      expect(await ha.env()).not.toHaveProperty('AC_ENABLED');
    },
  );

  it.concurrent('starts the agent in a restricted namespace, as a user other than root', async () => {
    const ha = await newCase();
    await restrict(ha);

    await settle(ha);

    const [{ spec }] = await ha.pods();
    expect([spec.containers[0].securityContext.runAsUser, spec.securityContext.fsGroup]).toEqual([
      42_401, 42_401,
    ]);
  });

  it.concurrent('leaves the user to OpenShift, which refuses a pod that names one', async () => {
    const ha = await newCase();
    const openShift = {
      call: async (operation, next) =>
        operation.target.includes('/security.openshift.io/')
          ? {
              status: 200,
              body: {
                resources: [{ name: 'securitycontextconstraints', kind: 'SecurityContextConstraints' }],
              },
            }
          : next(operation),
    };

    await ha.pass({ taps: [openShift] });

    expect(JSON.stringify(await ha.template())).not.toMatch(/runAsUser|runAsGroup|fsGroup/);
  });

  it.concurrent(
    'takes over a hardened agent in a restricted namespace, and can restart it there',
    async () => {
      const ha = await leftByGo(hardenedTemplate());
      await restrict(ha);

      await settle(ha);
      expect([await ha.template(), await ha.starts(), await ha.condition('TemplateHeld')]).toEqual([
        ha.before,
        1,
        undefined,
      ]);

      await ha.edit({ disabled: 'True' });
      await settle(ha);
      expect([await ha.starts(), (await ha.template()).spec.securityContext]).toEqual([
        2,
        ha.before.spec.securityContext,
      ]);
    },
  );

  it.concurrent(
    'gives up an older template once Kubernetes can no longer start its pod',
    async ({ expect }) => {
      const ha = await leftByGo();
      await settle(ha);
      await restrict(ha);
      expect(await ha.condition('TemplateHeld')).toContain('True');

      await ha.remove(pods, (await ha.pods())[0].metadata.name);

      await expect.poll(async () => (await ha.pass(), ha.starts())).toBe(2);
      await settle(ha);
      expect(await ha.condition('TemplateHeld')).toBeUndefined();
    },
  );

  it.concurrent(
    'tells the agent a kdump port that is not the default, and restarts none for it',
    async () => {
      const template = hardenedTemplate();
      template.spec.containers[0].ports[1].containerPort = 7500;
      const ha = await leftByGo(template, { instanceHaKdumpPort: 7500 });
      await settle(ha);
      expect(await ha.template()).toEqual(ha.before);
      expect(await ha.condition('TemplateHeld')).toContain('instanceha ha -n');

      await world.admin.patch(operator.declaration.kind, ha, {
        metadata: { annotations: { 'outboard.dev/roll-pods': '2' } },
      });
      await settle(ha);
      expect([(await ha.env()).UDP_PORT, await ha.condition('TemplateHeld')]).toEqual(['7500', undefined]);

      await ha.edit({ instanceHaKdumpPort: null });
      await ha.pass();
      expect(await ha.env()).not.toHaveProperty('UDP_PORT');
    },
  );

  it.concurrent("stops the fencing of a Go operator's agent that has lost its owner", async () => {
    const ha = await leftByGo();
    const children = [
      [deployments, 'ha'],
      [serviceAccounts, 'instanceha-ha'],
      [roles, 'instanceha-ha-role'],
      [roleBindings, 'instanceha-ha-rolebinding'],
      [services, 'ha-metrics'],
      [configMaps, 'ha-sh'],
      [secrets, HMAC],
    ];
    for (const [of, name] of children) await ha.change(of, name, { metadata: { ownerReferences: null } });
    await ha.remove();
    const { metadata } = await ha.create({ ...FULL_SPEC, disabled: 'True' });

    await settle(ha);

    expect((await ha.env()).INSTANCEHA_DISABLED).toBe('True');
    expect((await ha.get(secrets, HMAC)).data).toEqual(ha.key.data);
    for (const [of, name] of children)
      expect(controllerOf(await ha.get(of, name))?.uid, name).toBe(metadata.uid);
  });

  it.concurrent('restarts on takeover if the source holds another agent, also after a stop', async () => {
    const ha = await leftByGo();
    await ha.put(configMaps, 'instanceha-agent', { 'instanceha.py': 'newer' });

    await ha.faultyPass(({ name, writes }) =>
      writes && name.includes('deployments/') ? 'stop before' : undefined,
    );
    expect([(await ha.get(configMaps, 'ha-sh')).data, await ha.template()]).toEqual([
      { 'instanceha.py': 'newer' },
      ha.before,
    ]);
    await ha.pass();

    expect((await ha.env()).CONFIG_HASH).toMatch(/^[0-9a-f]{64}$/);
  });
});
