import { readFileSync } from 'node:fs';
import { afterAll, afterEach, beforeAll, describe, expect, it } from 'vitest';
import { provisionerOperator } from '../../functions/coder/provisioner/reconciler.ts';
import { autoscalerOperator } from '../../functions/hetzner/autoscaler/operator.ts';
import { sweepOperator } from '../../functions/hetzner/sweep/operator.ts';
import { supplyControlPlane } from '../../sandbox/fixtures/coder.ts';
import { planeCrd } from '../../sandbox/stand-ins/coder/plane-crd.ts';
import { createContext } from '../../shared/controller/context.ts';
import { Connection } from '../../shared/kube/connection.ts';
import { configMaps, deployments, secrets } from '../../shared/kube/kinds.ts';
import { loadKubeconfig } from '../../shared/kube/kubeconfig.ts';
import { parseYaml } from '../../shared/util/yaml.ts';
import { DistantLink } from '../support/network/distant-link.ts';
import { kind, provisionerCase } from '../support/operators/provisioner.ts';
import { hasUpstream, upstream } from '../support/upstream.ts';
import { CLUSTER, conditionsIn, startWorld } from '../support/world.ts';

let world;
beforeAll(async () => {
  world = await startWorld({ operators: [provisionerOperator], crds: [planeCrd] });
  await world.run();
});
afterEach(() => world.expectSoundStatus());
afterAll(() => world?.stop());

const readiness = async ({ read }) => conditionsIn(await read()).Ready;
async function ready(spec) {
  const given = await provisionerCase(world, spec);
  await expect.poll(() => readiness(given)).toBe('True/Ready');
  await world.quiet(300);
  return given;
}
/** The passes in a namespace that `act` causes. */
async function passesCausedBy(namespace, act) {
  const before = world.passes.length;
  await act();
  await world.quiet(300);
  return world.passes.slice(before).filter(({ key }) => key.namespace === namespace);
}

it('guarantee 1, level-triggered: repeated, late and forged events cost a pass and nothing else', async () => {
  const { namespace, read, coderWrites } = await ready();
  const before = await read();
  const detail = {
    schemaVersion: 1,
    apiVersion: kind.apiVersion,
    kind: kind.kind,
    namespace,
    name: 'ci',
    uid: before.metadata.uid,
  };
  const forged = [
    {},
    {},
    { resourceVersion: '2' },
    { deleted: true },
    { name: 'nobody' },
    { name: '../secrets' },
    { namespace: undefined },
  ];

  const passes = await passesCausedBy(namespace, async () => {
    for (const each of forged) {
      await world.outboard.runtime.put({
        source: `outboard.cluster.${CLUSTER}`,
        'detail-type': 'ObjectChanged',
        detail: { ...detail, ...each },
      });
    }
  });

  expect(passes.map(({ key }) => key.name)).toContain('ci');
  expect(passes.flatMap(({ changes }) => changes)).toEqual([]);
  expect([await read(), coderWrites().length]).toEqual([before, 1]);
});

it("guarantee 4, coalescing: a pass's own writes cause no other", async () => {
  const given = await ready();

  // It rewrites the object, its status, the Secret and nothing that another controller answers.
  await given.edit({ replicas: 0 });
  await expect.poll(() => readiness(given)).toBe('False/NoReplicasReady');
  await world.quiet(300);
  const passes = await passesCausedBy(given.namespace, async () => {
    await given.edit({ tags: { a: 'b' } });
    await expect.poll(() => given.coder.keys.all[0]?.tags).toEqual({ a: 'b' });
  });

  expect(passes.map(({ cause }) => cause)).toEqual(['CoderProvisioner ci changed']);
});

it('guarantee 6, isolation: a Coder that hangs for many provisioners holds up no other', async () => {
  const hung = await ready();
  hung.coder.fail({ when: /provisionerkeys/, answer: 'stall' });
  const calls = hung.coder.calls.length;
  const many = await Promise.all(Array.from({ length: 40 }, (_, index) => hung.another(`hung-${index}`)));
  await expect.poll(() => hung.coder.calls.length - calls).toBeGreaterThanOrEqual(32);

  const other = await provisionerCase(world);
  await expect.poll(() => other.get(deployments, 'provisioner-ci')).toBeDefined();

  expect(world.passes.filter(({ key }) => key.name.startsWith('hung-'))).toEqual([]);
  hung.coder.stop();
  await Promise.all(many.map(({ remove }) => remove()));
  await hung.removePlane();
  await hung.remove();
  await expect.poll(() => world.admin.list(kind, { namespace: hung.namespace })).toEqual([]);
});

it('a sweep for an operator whose CRDs and permissions are absent has nothing to do', async () => {
  for (const operator of [autoscalerOperator, sweepOperator])
    expect(await world.pass(operator)).toMatchObject({ outcome: { type: 'done' }, changes: [] });
});

it('guarantee 8, the table is disposable: a sweep repairs what was missed, with no table and no forwarder', async () => {
  const given = await ready();
  world.outboard.stopForwarder();
  world.table.partitions.clear();
  given.coder.keys.all = [];
  await given.edit({ replicas: 2 });

  await world.outboard.runtime.sweep('resync');

  await expect.poll(async () => (await given.get(deployments, 'provisioner-ci')).spec.replicas).toBe(2);
  await expect
    .poll(async () => given.coder.keys.all.map(({ key }) => key))
    .toEqual([await given.storedKey()]);
  await world.run();
});

it('is woken by the fields of the control plane that it uses, and not by the entitlement timestamp', async () => {
  const { namespace, setPlaneStatus, editPlane, get } = await ready();
  const touch = () => setPlaneStatus({ entitlementsLastChecked: new Date().toISOString() });

  expect(await passesCausedBy(namespace, touch)).toEqual([]);

  await editPlane({ image: 'newer' });
  await expect
    .poll(async () => (await get(deployments, 'provisioner-ci')).spec.template.spec.containers[0].image)
    .toBe('newer');
});

it('is woken by its token Secret, and not by another', async () => {
  const { namespace } = await ready({});
  const write = (name) =>
    world.admin.apply(secrets, { metadata: { name, namespace }, stringData: { token: 'x' } });
  expect(await passesCausedBy(namespace, () => write('unrelated'))).toEqual([]);

  const waiting = await provisionerCase(world, { bootstrap: { credentialsSecretRef: { name: 'mine' } } });
  await expect.poll(() => readiness(waiting)).toBe('False/BootstrapSecretUnavailable');
  await world.quiet(300);
  await world.admin.apply(secrets, {
    metadata: { name: 'mine', namespace: waiting.namespace },
    stringData: { token: waiting.token },
  });

  await expect.poll(() => readiness(waiting)).toBe('True/Ready');
  await expect.poll(() => world.passes.map(({ cause }) => cause)).toContain('Secret mine changed');
});

it('has the entitlement sweep wake only provisioners that are not entitled', async () => {
  const given = await ready();
  given.coder.features = {};
  const refused = await given.another('refused');
  await expect.poll(() => readiness(refused)).toBe('False/NotEntitled');
  await world.quiet(300);
  given.coder.features = { external_provisioner_daemons: 'grace_period' };
  const before = world.passes.length;

  await world.outboard.runtime.sweep('entitlements');

  await expect.poll(() => readiness(refused)).toBe('True/Ready');
  const swept = world.passes.slice(before).filter(({ cause }) => cause === 'entitlements sweep');
  expect(swept.map(({ key }) => key.name)).toEqual(['refused']);
});

describe("guarantee 12, drop-in: another operator's CRDs and samples", () => {
  const ours = parseYaml(readFileSync('test/fixtures/narrow-provisioner.yaml', 'utf8'), 'fixture').map(
    ({ value }) => value,
  );
  const upstreams = [
    ["upstream's current schema", upstream('coder/crds'), upstream('coder/samples')],
    ["upstream's first schema", upstream('coder/crds-seed'), upstream('coder/samples/seed')],
  ];

  it.each([['a schema with fewer fields than ours', ours, ours], ...(hasUpstream ? upstreams : [])])(
    'converge on %s',
    async (_, crds, samples) => {
      // Objects from earlier tests would not fit the older schema.
      for (const each of await world.admin.list(kind)) await world.admin.delete(kind, each);
      await expect.poll(() => world.admin.list(kind)).toEqual([]);
      await world.admin.installCrds(crds.filter(({ spec }) => spec.names?.kind === kind.kind));
      const namespace = await world.namespace();
      const { token } = await supplyControlPlane(world.sandbox, namespace, 'codercontrolplane-sample');
      await world.admin.apply(secrets, {
        metadata: { name: 'coder-bootstrap-token', namespace },
        stringData: { token },
      });
      const sample = samples.find((each) => each.kind === kind.kind);
      const { name } = sample.metadata;

      // The API server takes a moment to serve a changed schema.
      await expect
        .poll(() => world.admin.apply(kind, { ...sample, metadata: { name, namespace } }))
        .toBeDefined();

      await expect
        .poll(async () => conditionsIn(await world.admin.get(kind, name, namespace)).Ready)
        .toBe('True/Ready');
      await world.quiet(300);
      expect((await world.pass(provisionerOperator, { metadata: { name, namespace } })).changes).toEqual([]);
      const { annotations } = (await world.admin.get(kind, name, namespace)).metadata;
      expect(Object.keys(annotations).filter((key) => !key.startsWith('outboard.dev/'))).toEqual([]);
    },
  );
});

it.each([
  [false, 0, 30_000],
  [true, 300_000, Infinity],
])('reads a large list with disable-compression: %s', async (disabled, least, most) => {
  const namespace = await world.namespace();
  const data = { text: 'x'.repeat(300_000) };
  await world.admin.create(configMaps, { metadata: { name: 'large', namespace }, data });
  const link = await DistantLink.start(world.sandbox, 0);
  const { cluster, user } = loadKubeconfig({ kubeconfig: link.kubeconfig(world.sandbox.kubeconfig) });
  const connection = new Connection(() => ({
    cluster: { ...cluster, 'disable-compression': disabled },
    user,
  }));
  const { kube } = createContext({ cluster: CLUSTER, settings: {}, world: { connection } });

  const found = await kube.list(configMaps, { namespace, fieldSelector: 'metadata.name=large' });
  connection.close();

  const { received } = link.take();
  expect([found[0].data, received > least && received < most]).toEqual([data, true]);
});
