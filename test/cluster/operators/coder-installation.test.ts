import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { operators } from '../../../functions/coder/operators.ts';
import { StandInImages } from '../../../sandbox/fixtures/coder-images.ts';
import { deployments, namespaces, secrets } from '../../../shared/kube/kinds.ts';
import { MINUTE } from '../../../shared/util/duration.ts';
import { supplyDatabase } from '../../support/operators/coder.ts';
import { hasUpstream, upstream } from '../../support/upstream.ts';
import { conditionsIn, startWorld, textOf } from '../../support/world.ts';

const [planes, provisioners, proxies] = operators.map(({ declaration }) => declaration.kind);
const example = readFileSync('examples/coder.yaml', 'utf8');
const exampleLogin = { user: 'coder', password: 'change-me', database: 'coder' };

let world, admin, images;
beforeAll(async () => {
  world = await startWorld({ operators });
  admin = world.admin;
  images = await StandInImages.start(world.sandbox);
  await world.run();
});
afterAll(() => world?.stop());

const objectsIn = async (namespace) =>
  (await Promise.all([planes, provisioners, proxies].map((kind) => admin.list(kind, { namespace })))).flat();
const readiness = async (namespace) => (await objectsIn(namespace)).map((each) => conditionsIn(each).Ready);
const ALL_READY = ['True/Ready', 'True/Ready', 'True/Ready'];

async function install(namespace) {
  const manifests = example.replace(
    /(namespace: |Namespace\nmetadata:\n  name: |coder\.)coder(?=\n|\.svc)/g,
    `$1${namespace}`,
  );
  await admin.applyAll(manifests);
  await vi.waitFor(async () => expect(await readiness(namespace)).toEqual(ALL_READY), {
    timeout: 120_000,
    interval: 100,
  });
  return images.coderOf(namespace, 'coder');
}

describe('the example file', () => {
  let coder;
  beforeAll(async () => {
    coder = await install('whole');
  });

  it('gives a licensed Coder, a provisioner key and a proxy, through a token that only the database vouches for', async () => {
    const stored = async (name) => textOf(await admin.get(secrets, name, 'whole'));

    expect(coder.tokens.size).toBe(0);
    expect(coder.licenses.all).toHaveLength(1);
    expect(coder.keys.all.map(({ key }) => key)).toEqual([(await stored('ci-provisioner-key')).key]);
    expect(coder.proxies.all).toMatchObject([
      { name: 'europe', display_name: 'Europe', ...(await stored('europe-proxy-token')) },
    ]);
    expect((await admin.get(planes, 'coder', 'whole')).status).toMatchObject({
      url: 'http://coder.whole.svc.cluster.local:80',
      licenseTier: 'premium',
      externalProvisionerDaemonsEntitlement: 'entitled',
    });
    await world.expectSoundStatus('whole');
  });

  it('then writes only entitlementsLastChecked, opens no database connection and wakes nothing else', async () => {
    await world.quiet(1000);
    const { tunnels } = images.portForward;
    const before = { tunnels: tunnels.length, status: (await admin.get(planes, 'coder', 'whole')).status };
    world.passes.length = 0;
    coder.calls.length = 0;

    world.clockOffsetMs += 2 * MINUTE;
    await world.outboard.runtime.sweep('entitlements');
    await expect.poll(() => world.passes.length).toBeGreaterThan(0);
    await world.quiet(1000);

    expect(world.passes.map((pass) => [pass.function, pass.changes])).toEqual([
      ['coder-control-plane', ['update the status of CoderControlPlane whole/coder']],
    ]);
    const { entitlementsLastChecked, ...rest } = (await admin.get(planes, 'coder', 'whole')).status;
    expect({ ...rest, entitlementsLastChecked: before.status.entitlementsLastChecked }).toEqual(
      before.status,
    );
    expect(entitlementsLastChecked).not.toBe(before.status.entitlementsLastChecked);

    world.passes.length = 0;
    await world.outboard.runtime.sweep('resync');
    await expect.poll(() => world.passes.length).toBe(3);
    expect(world.passes.flatMap(({ changes }) => changes)).toEqual([]);
    expect(coder.calls.filter(({ method }) => method !== 'GET')).toEqual([]);
    expect(tunnels).toHaveLength(before.tunnels);
    expect(tunnels.filter(({ open }) => open)).toEqual([]);
    world.clockOffsetMs = 0;
  });

  it('replaces a deleted operator token without rotating the key or the proxy token', async () => {
    const token = async () => textOf(await admin.get(secrets, 'coder-operator-token', 'whole')).token;
    const [old, others] = [await token(), JSON.stringify([coder.keys.all, coder.proxies.all])];

    await admin.delete(secrets, { metadata: { name: 'coder-operator-token', namespace: 'whole' } });

    await expect.poll(async () => (await token()) ?? old).not.toBe(old);
    await world.quiet();
    await expect.poll(() => readiness('whole')).toEqual(ALL_READY);
    expect(JSON.stringify([coder.keys.all, coder.proxies.all])).toBe(others);
  });

  it('leaves nothing in Coder when the three are deleted, the control plane first', async () => {
    for (const object of await objectsIn('whole')) await admin.delete(await admin.kindOf(object), object);

    await expect.poll(() => objectsIn('whole')).toEqual([]);
    expect([coder.keys.all, coder.proxies.all]).toEqual([[], []]);
    expect(await images.postgres.query(exampleLogin, 'SELECT id FROM api_keys')).toEqual([]);
  });
});

it('lets a namespace be deleted with everything in it', async () => {
  await install('doomed');

  await admin.delete(namespaces, { metadata: { name: 'doomed' } });

  await expect.poll(() => admin.get(namespaces, 'doomed'), { timeout: 120_000 }).toBeUndefined();
});

describe.skipIf(!hasUpstream)("upstream's samples", () => {
  const samples = [
    ...upstream('coder/samples'),
    ...upstream('coder/samples/cloudnativepg/codercontrolplane.yaml'),
  ];

  async function expectSamplesToConverge(namespace) {
    await admin.apply(namespaces, { metadata: { name: namespace } });
    // What CloudNativePG and the user would provide.
    const { urlWith } = await supplyDatabase(admin, images, namespace);
    await admin.apply(secrets, {
      metadata: { name: 'coder-db-app', namespace },
      stringData: { uri: urlWith(`db.${namespace}:5432`) },
    });
    await admin.apply(secrets, {
      metadata: { name: 'coderworkspaceproxy-token', namespace },
      stringData: { token: 'given' },
    });
    const ours = samples.filter(({ kind }) => kind !== provisioners.kind);

    await admin.applyAll(ours.map((each) => ({ ...each, metadata: { ...each.metadata, namespace } })));

    await expect.poll(() => readiness(namespace)).toEqual(ALL_READY);
    const [withDatabase, plain, proxy] = await objectsIn(namespace);
    expect(withDatabase.status).toMatchObject({
      phase: 'Ready',
      operatorAccessReady: true,
      licenseTier: 'none',
    });
    expect(conditionsIn(plain)).toMatchObject({
      OperatorAccessReady: 'False/DatabaseURLMissing',
      LicenseApplied: 'Unknown/Pending',
    });
    expect(proxy.status.phase).toBe('Ready');
    await world.expectSoundStatus(namespace);
    return (await admin.list(deployments, { namespace })).map(({ metadata }) => metadata.generation);
  }

  it("converge on our CRDs and on upstream's, with no second rollout", async () => {
    expect(await expectSamplesToConverge('our-crds')).toEqual([1, 1, 1]);
    await admin.installCrds(upstream('coder/crds'));
    await expect.poll(async () => (await admin.get(planes, 'coder', 'our-crds')).spec.image).toBeDefined();
    expect(await expectSamplesToConverge('their-crds')).toEqual([1, 1, 1]);
  });
});
