import { afterAll, afterEach, beforeAll, describe, expect, it } from 'vitest';
import { autoscalerOperator } from '../../functions/hetzner/autoscaler/operator.ts';
import { RESERVED_WITH } from '../../functions/karpenter/apis/labels.ts';
import { isReserved } from '../../functions/karpenter/scheduling/reservations.ts';
import { FAULTS, injectFaults } from '../../sandbox/testkit/faults.ts';
import { runWithMiddleware } from '../../shared/controller/pass.ts';
import { events, nodes, pods } from '../../shared/kube/kinds.ts';
import { isTrue } from '../../shared/operator/status.ts';
import { MINUTE } from '../../shared/util/duration.ts';
import { PATIENCE, POOL, startAutoscaling } from '../support/operators/autoscaling.ts';
import { apart, HOSTNAME, is, TYPE } from '../support/operators/planning.ts';
import { deploymentsFor, podsIn } from '../support/operators/workloads.ts';
import { seededRandom } from '../support/random.ts';

const SEEDS = Number(process.env.OUTBOARD_RUNS ?? 10);
const SEEDS_AT_ONCE = 10;

let rig, admin;
beforeAll(async () => {
  rig = await startAutoscaling({ controllers: false });
  admin = rig.world.admin;
  configure();
});
afterEach(() => configure());
afterAll(() => rig?.world.stop());

function configure(hetzner) {
  // Enough for the stand-in's servers of up to 16 GB, so that no node turns out smaller than planned.
  rig.configure({
    hetzner: { steerPods: true, reserve: { memory: '1100Mi' }, ...hetzner },
    disruptionPaused: true,
  });
}

/** Buys the nodes for some workloads, each in a pool of its own. None joins until it is named in `joining`. */
async function buyFor(prefix, workloads) {
  const joining = new Set();
  rig.machines.joins = ({ name }) => joining.has(name);
  const pools = [];
  for (const deployments of workloads) {
    const template = { requirements: [is(TYPE, 'NotIn', 'cx53', 'ccx33')] };
    const pool = await rig.addPool(prefix, { template });
    const all = podsIn(deployments);
    await Promise.all(
      all.map(({ metadata: { name, labels }, spec }) =>
        admin.create(pods, {
          metadata: { name, labels, namespace: pool },
          spec: { ...spec, nodeSelector: { ...spec.nodeSelector, [POOL]: pool } },
        }),
      ),
    );
    await rig.refused(pool, all.length);
    pools.push(pool);
  }
  await expect.poll(async () => (await rig.autoscale()).outcome.type, PATIENCE).toBe('done');
  const claims = async () => (await Promise.all(pools.map(rig.claims))).flat();
  const all = async () =>
    (await Promise.all(pools.map((namespace) => admin.list(pods, { namespace })))).flat();
  return {
    joining,
    bought: namesOf(await claims()),
    claims,
    pods: all,
    unbound: async () => namesOf((await all()).filter(({ spec }) => !spec.nodeName)),
    unfinished: async () => namesOf((await claims()).filter((claim) => !isTrue(claim, 'Initialized'))),
  };
}

const namesOf = (objects) => objects.map(({ metadata }) => metadata.name);

const seeded = (from, to) =>
  Array.from({ length: to - from }, (_, index) =>
    deploymentsFor(`judge ${from + index}`, { count: 7, mostReplicas: 6, ruled: 0.7 }),
  );

/** Runs rounds of passes until `read` finds nothing left. */
const expectNoneLeft = (read, beforeRound = () => {}) =>
  expect
    .poll(async () => {
      beforeRound();
      await rig.reconcileClaims();
      await rig.autoscale();
      return read();
    }, PATIENCE)
    .toEqual([]);

const rounds = Array.from({ length: Math.ceil(SEEDS / SEEDS_AT_ONCE) }, (_, index) => [
  index * SEEDS_AT_ONCE,
  Math.min(SEEDS, (index + 1) * SEEDS_AT_ONCE),
]);

it.each(rounds)(
  'binds every pod of seeds %i to %i, in whatever order the nodes join, and nothing more is bought',
  { timeout: 300_000 },
  async (from, to) => {
    const { joining, bought, claims, unbound, unfinished } = await buyFor('steered', seeded(from, to));
    const random = seededRandom(`joining ${from}`);
    const someJoin = () => bought.forEach((name) => random.chance(0.3) && joining.add(name));

    await expectNoneLeft(async () => [...(await unbound()), ...(await unfinished())], someJoin);

    await rig.autoscale();
    expect(namesOf(await claims())).toEqual(bought);
    expect((await admin.list(nodes)).filter((node) => isReserved({ node }))).toEqual([]);
  },
);

it(
  'without steering, touches no pod, and binds them all on few more nodes',
  { timeout: 300_000 },
  async () => {
    configure({ steerPods: false });
    const workload = await buyFor('free', seeded(0, 3));
    rig.machines.joins = () => true;

    await expectNoneLeft(async () => [...(await workload.unbound()), ...(await workload.unfinished())]);

    expect((await workload.claims()).length).toBeLessThanOrEqual(workload.bought.length + 3);
    expect(JSON.stringify(await workload.pods())).not.toContain('outboard.dev');
  },
);

describe('a reserved node', { timeout: 300_000 }, () => {
  const TWO_NODES = [
    { app: 'apart', replicas: 2, ...apart(HOSTNAME, 'apart') },
    { app: 'small', replicas: 1 },
  ];
  const reserved = async (name) => isReserved({ node: await admin.get(nodes, name) });

  /** Of two nodes bought together, only the first has joined. */
  async function halfUp(prefix) {
    const workload = await buyFor(prefix, [TWO_NODES]);
    expect((await workload.claims()).map(({ metadata }) => !!metadata.annotations[RESERVED_WITH])).toEqual([
      true,
      true,
    ]);
    const [first] = workload.bought;
    workload.joining.add(first);
    await expect.poll(async () => (await rig.reconcileClaims(), reserved(first)), PATIENCE).toBe(true);
    return { ...workload, first };
  }

  async function finish({ unbound, unfinished }) {
    rig.machines.joins = () => true;
    await expectNoneLeft(async () => [...(await unbound()), ...(await unfinished())]);
  }

  it('takes its own pods at once, and opens after two minutes if the other node is late', async () => {
    const workload = await halfUp('late');
    const onFirst = async () => (await workload.pods()).some(({ spec }) => spec.nodeName === workload.first);
    await expect.poll(async () => (await rig.autoscale(), onFirst()), PATIENCE).toBe(true);
    expect((await rig.autoscale()).outcome).toMatchObject({ type: 'wait', reason: 'Reserved' });
    expect(await reserved(workload.first)).toBe(true);

    rig.world.clockOffsetMs += 2 * MINUTE;
    await rig.autoscale();

    expect(await reserved(workload.first)).toBe(false);
    await finish(workload);
  });

  it.each(FAULTS)('gets its pods and opens, when each write for that meets the fault %s', async (fault) => {
    const { bought, claims, unbound, unfinished } = await buyFor('faults', [TWO_NODES]);
    rig.machines.joins = () => true;
    const struck = new Set();
    const once = ({ name, writes }) =>
      writes && /\/(pods|nodes)\//.test(name) && !struck.has(name) && struck.add(name) ? fault : undefined;
    const round = async () => {
      await rig.reconcileClaims();
      await runWithMiddleware(rig.world.request(autoscalerOperator), [
        injectFaults(autoscalerOperator, once),
      ]);
      return [...(await unbound()), ...(await unfinished())];
    };

    await expect.poll(round, PATIENCE).toEqual([]);

    expect([...struck].join()).toMatch(/\/pods\/.*\/nodes\//);
    expect(namesOf(await claims())).toEqual(bought);
  });

  it('opens when steering is switched off', async () => {
    const workload = await halfUp('off');
    configure({ steerPods: false });

    await rig.autoscale();

    expect(await reserved(workload.first)).toBe(false);
    await finish(workload);
  });

  it('opens at once, with a warning, where a policy forbids changing pods', async () => {
    const workload = await halfUp('policy');
    const [sample] = await workload.pods();
    const { namespace } = sample.metadata;
    const admission = { apiVersion: 'admissionregistration.k8s.io/v1', metadata: { name: namespace } };
    const rule = { apiGroups: [''], apiVersions: ['v1'], resources: ['pods'], operations: ['UPDATE'] };
    await admin.applyAll([
      {
        ...admission,
        kind: 'ValidatingAdmissionPolicy',
        spec: {
          matchConstraints: { resourceRules: [rule] },
          validations: [{ expression: `request.namespace != "${namespace}"`, message: 'pods are frozen' }],
        },
      },
      {
        ...admission,
        kind: 'ValidatingAdmissionPolicyBinding',
        spec: { policyName: namespace, validationActions: ['Deny'] },
      },
    ]);
    const touch = () => admin.patch(pods, { metadata: { name: sample.metadata.name, namespace } }, {});
    await expect.poll(() => touch().then(() => 'allowed', String), PATIENCE).toContain('pods are frozen');

    await rig.autoscale();

    expect(await reserved(workload.first)).toBe(false);
    const warnings = await admin.list(events, { namespace, fieldSelector: 'reason=SteeringRefused' });
    expect(warnings[0].message).toContain('pods are frozen');
    await finish(workload);
  });
});
