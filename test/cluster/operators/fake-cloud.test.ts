import { afterAll, beforeAll, expect, it } from 'vitest';
import { nodeClaims } from '../../../functions/karpenter/apis/kinds.ts';
import { UNREGISTERED_TAINT } from '../../../functions/karpenter/apis/labels.ts';
import { nodePools } from '../../../functions/karpenter/apis/nodepool.ts';
import { defineAutoscaler } from '../../../functions/karpenter/autoscaler/reconciler.ts';
import { defineNodeClaim } from '../../../functions/karpenter/nodeclaim/reconciler.ts';
import { defineNodePool } from '../../../functions/karpenter/nodepool/reconciler.ts';
import { defineSweep } from '../../../functions/karpenter/sweep/reconciler.ts';
import { companionCrd } from '../../../sandbox/stand-ins/companion-crd.ts';
import { events, nodes, pods } from '../../../shared/kube/kinds.ts';
import { formatResources } from '../../../shared/kube/quantity.ts';
import { MINUTE, SECOND } from '../../../shared/util/duration.ts';
import { fakeClasses, FakeCloud, NIMBUS, TIER } from '../../support/operators/fake-cloud.ts';
import { holds, podOf, podSpecOf } from '../../support/operators/planning.ts';
import { conditionsIn, startWorld } from '../../support/world.ts';

const cloud = new FakeCloud();
const [claimOperator, poolOperator, autoscaler, sweep] = [
  defineNodeClaim(NIMBUS, cloud.connect),
  defineNodePool(NIMBUS),
  defineAutoscaler(NIMBUS, cloud.connect),
  defineSweep(NIMBUS, cloud.connect),
];
const named = (name) => ({ metadata: { name } });
const nodeClassRef = { group: 'nimbus.example.com', kind: 'NimbusClass', name: 'default' };

let world, admin;
beforeAll(async () => {
  const operators = [claimOperator, poolOperator, autoscaler, sweep];
  world = await startWorld({
    operators,
    crds: [companionCrd(fakeClasses)],
    controllers: false,
    scheduler: false,
    node: false,
  });
  ({ admin } = world);
  world.clockOffsetMs = 11 * SECOND;
  await setImage('one');
  await admin.apply(nodePools, {
    ...named('main'),
    spec: { template: { spec: { nodeClassRef, requirements: [] } } },
  });
  await world.pass(poolOperator, named('main'));
});
afterAll(() => world?.stop());

async function setImage(image) {
  const { metadata } = await admin.apply(fakeClasses, { ...named('default'), spec: { image } });
  const ready = { ...holds('Ready'), observedGeneration: metadata.generation };
  await admin.patchStatus(fakeClasses, named('default'), { conditions: [ready] });
}

/** Does what the new server's kubelet would. */
function join({ name, providerID, type }, conditions = []) {
  const sizes = formatResources(type.capacity);
  const status = { capacity: sizes, allocatable: sizes, conditions: [holds('Ready'), ...conditions] };
  return admin.create(nodes, { ...named(name), spec: { providerID, taints: [UNREGISTERED_TAINT] }, status });
}

async function passUntilGone(claim) {
  for (let passes = 0; passes < 20 && (await admin.get(nodeClaims, claim.metadata.name)); passes++) {
    await world.pass(claimOperator, claim);
    world.clockOffsetMs += MINUTE;
  }
  expect([await admin.list(nodeClaims), await admin.list(nodes), cloud.instances.size]).toEqual([[], [], 0]);
}

it("buys for a pod that selects the cloud's own labels, in its currency, and removes the node when it is idle", async () => {
  const nodeSelector = { [TIER]: 'large', 'disk.nimbus.example.com/site': 'south' };
  const pod = await admin.create(pods, {
    metadata: { name: 'web', namespace: 'default' },
    spec: podSpecOf({ nodeSelector }),
  });
  await admin.patchStatus(pods, pod, podOf().status);

  const { changes } = await world.pass(autoscaler);
  const [claim] = await admin.list(nodeClaims);
  await world.pass(claimOperator, claim);
  await join([...cloud.instances.values()][0]);
  await world.pass(claimOperator, claim);

  expect(changes).toContainEqual(expect.stringMatching(/^create a large in south at 0\.0900 CHF an hour/));
  expect(conditionsIn(await admin.get(nodeClaims, claim.metadata.name)).Ready).toBe('True/Ready');
  expect((await admin.get(nodes, claim.metadata.name)).metadata.labels).toMatchObject({
    [TIER]: 'large',
    'nimbus.example.com/nimbusclass': 'default',
  });
  expect(world.metrics.render()).toContain('karpenter_nimbus_hourly_price');

  await admin.delete(pods, pod, { gracePeriodSeconds: 0 });
  for (let passes = 0; passes < 4; passes++, world.clockOffsetMs += 16 * SECOND) await world.pass(autoscaler);
  expect((await admin.list(events)).map(({ message }) => message)).toContainEqual(
    expect.stringMatching(/saving 0\.0900 CHF/),
  );
  await passUntilGone(claim);
});

it("falls back from a sold-out offering, and follows the cloud's drift and repair rules", async () => {
  cloud.soldOut.add('small@north');
  const claim = await admin.create(nodeClaims, {
    ...named('manual'),
    spec: { nodeClassRef, requirements: [] },
  });
  await world.pass(claimOperator, claim);
  const [instance] = cloud.instances.values();
  await join(instance, [holds('DiskFailing')]);
  await world.pass(claimOperator, claim);
  await setImage('two');
  await world.pass(sweep);

  expect(instance).toMatchObject({
    type: { name: 'small' },
    labels: { 'topology.kubernetes.io/zone': 'south' },
  });
  expect(conditionsIn(await admin.get(nodeClaims, 'manual'))).toMatchObject({
    Ready: 'True/Ready',
    Drifted: 'True/OtherImage',
  });

  cloud.repairPolicies = [{ conditionType: 'DiskFailing', conditionStatus: 'True', tolerationMs: MINUTE }];
  await passUntilGone(claim);
});

it('collects a server that has no claim', async () => {
  cloud.add('orphan', { createdAtMs: 0 });

  await world.pass(sweep);
  await world.pass(sweep);

  expect(cloud.instances.size).toBe(0);
});

it("leaves another cloud's claim alone", async () => {
  const foreign = { ...nodeClassRef, group: 'karpenter.hetzner.cloud', kind: 'HCloudNodeClass' };
  const claim = await admin.create(nodeClaims, {
    ...named('foreign'),
    spec: { nodeClassRef: foreign, requirements: [] },
  });

  expect((await world.pass(claimOperator, claim)).changes).toEqual([]);
});
