import { afterAll, beforeAll, expect, it } from 'vitest';
import { provisionerOperator } from '../../functions/coder/provisioner/reconciler.ts';
import { supplyControlPlane } from '../../sandbox/coder/fixture.ts';
import { planeCrd } from '../../sandbox/coder/plane-crd.ts';
import { deployments, secrets } from '../../shared/kube/kinds.ts';
import { conditionsIn, startWorld, textOf } from '../support/world.ts';

const { kind } = provisionerOperator.declaration;
let world;
beforeAll(async () => {
  world = await startWorld({ operators: [provisionerOperator], crds: [planeCrd] });
});
afterAll(() => world?.stop());

it('goes from an event to a ready Deployment, rotates, stays quiet and revokes', async () => {
  const namespace = await world.namespace();
  const { coder } = await supplyControlPlane(world.sandbox, namespace);
  await world.run();
  const object = await world.admin.apply(kind, {
    metadata: { name: 'ci', namespace },
    spec: { controlPlaneRef: { name: 'coder' }, resources: { limits: { cpu: '0.5' } } },
  });
  await expect
    .poll(async () => conditionsIn(await world.admin.get(kind, 'ci', namespace)).Ready, { timeout: 15000 })
    .toBe('True/Ready');
  const stored = async () => textOf(await world.admin.get(secrets, 'ci-provisioner-key', namespace)).key;
  expect(coder.keys.all).toMatchObject([{ name: 'ci', key: await stored() }]);

  await world.admin.patch(kind, object, { spec: { tags: { zone: 'eu' } } });
  await expect.poll(() => coder.keys.all).toMatchObject([{ tags: { zone: 'eu' } }]);
  await world.quiet();
  expect((await world.pass(provisionerOperator, object)).changes).toEqual([]);
  await world.admin.patch(
    deployments,
    { metadata: { name: 'provisioner-ci', namespace } },
    { spec: { replicas: 5 } },
  );
  await expect
    .poll(async () => (await world.admin.get(deployments, 'provisioner-ci', namespace)).spec.replicas)
    .toBe(1);

  await world.admin.delete(kind, object);
  await expect.poll(() => world.admin.get(deployments, 'provisioner-ci', namespace)).toBeUndefined();
  expect(coder.keys.all).toEqual([]);
});
