import { afterAll, beforeAll, expect, it } from 'vitest';
import { nodeClaims } from '../../functions/hetzner/kinds.ts';
import { BOUGHT_FOR } from '../../functions/hetzner/planner/hosts.ts';
import { nodes, pods } from '../../shared/kube/kinds.ts';
import { isTrue } from '../../shared/runtime/status.ts';
import { PATIENCE, POOL, startAutoscaling } from '../support/autoscaling.ts';
import { is, TYPE } from '../support/planning.ts';
import { deploymentsFor, podsIn } from '../support/workloads.ts';

const SEEDS = Number(process.env.OUTBOARD_RUNS ?? 5);
const HELD = { key: 'example.com/held', effect: 'NoSchedule' };

let rig, admin;
beforeAll(async () => {
  rig = await startAutoscaling({ controllers: false });
  admin = rig.world.admin;
  // Enough for the stand-in's servers of up to 16 GB, so that no node turns out smaller than planned.
  rig.configure({ hetzner: { reserve: { memory: '1100Mi' } }, disruptionPaused: true });
});
afterAll(() => rig?.world.stop());

/** Buys the nodes for seeded workloads, a pool each, and holds them behind a startup taint until all are up. */
async function buyFor(prefix) {
  const workloads = [];
  for (let seed = 0; seed < SEEDS; seed++) {
    const pool = await rig.addPool(prefix, {
      template: { startupTaints: [HELD], requirements: [is(TYPE, 'NotIn', 'cx53', 'ccx33')] },
    });
    const all = podsIn(deploymentsFor(`judge ${seed}`, { count: 7, mostReplicas: 6, ruled: 0.7 }));
    await Promise.all(
      all.map(({ metadata: { name, labels }, spec }) =>
        admin.create(pods, {
          metadata: { name, labels, namespace: pool },
          spec: { ...spec, nodeSelector: { ...spec.nodeSelector, [POOL]: pool } },
        }),
      ),
    );
    await rig.refused(pool, all.length);
    workloads.push(pool);
  }
  await expect.poll(async () => (await rig.autoscale()).outcome.type, PATIENCE).toBe('done');
  const claims = async () => (await Promise.all(workloads.map(rig.claims))).flat();
  const bought = await claims();
  await expectNothingMoreBought();
  await expect
    .poll(
      async () => (await rig.tendClaims(), (await claims()).every((each) => isTrue(each, 'Registered'))),
      PATIENCE,
    )
    .toBe(true);
  await expectNothingMoreBought();
  const all = async () =>
    (await admin.list(pods)).filter(({ metadata }) => workloads.includes(metadata.namespace));
  return { bought, all, claims };
}

async function expectNothingMoreBought() {
  const before = (await admin.list(nodeClaims)).length;
  await rig.autoscale();
  expect((await admin.list(nodeClaims)).length).toBe(before);
}

const unbound = (all) =>
  all
    .filter(({ spec }) => !spec.nodeName)
    .map(({ metadata }) => `${metadata.namespace}/${metadata.labels.app}`);

it('binds every pod on the very node that it was planned for', { timeout: 600_000 }, async () => {
  const { bought, all } = await buyFor('seated');
  const seats = new Map(
    bought.flatMap(({ metadata }) =>
      JSON.parse(metadata.annotations[BOUGHT_FOR]).pods.map((uid) => [uid, metadata.name]),
    ),
  );

  // A taint per node confines each pod without changing what its spread and affinity rules count.
  await Promise.all(
    (await all()).map((pod) =>
      admin.patch(pods, pod, {
        spec: {
          tolerations: [...(pod.spec.tolerations ?? []), { key: 'seat', value: seats.get(pod.metadata.uid) }],
        },
      }),
    ),
  );
  await Promise.all(
    bought.map((claim) =>
      admin.patch(nodes, claim, {
        spec: { taints: [{ key: 'seat', value: claim.metadata.name, effect: 'NoSchedule' }] },
      }),
    ),
  );

  await expect.poll(async () => unbound(await all()), PATIENCE).toEqual([]);
  await rig.tendClaims();
  await expectNothingMoreBought();
});

it(
  'binds every pod when left to seat them its own way, on few more nodes than were planned',
  { timeout: 600_000 },
  async () => {
    const { bought, all, claims } = await buyFor('free');
    const release = async () => {
      const held = (await admin.list(nodes)).filter(
        ({ spec }) => spec.taints?.length === 1 && spec.taints[0].key === HELD.key,
      );
      await Promise.all(held.map((node) => admin.patch(nodes, node, { spec: { taints: [] } })));
    };

    await expect
      .poll(async () => {
        await release();
        await rig.tendClaims();
        await rig.autoscale();
        return unbound(await all());
      }, PATIENCE)
      .toEqual([]);

    expect((await claims()).length).toBeLessThanOrEqual(bought.length * 1.25);
    await expectNothingMoreBought();
  },
);
