import { describe, expect, it } from 'vitest';
import { nodeClasses } from '../../functions/hetzner/api/node-class.ts';
import { autoscalerOperator } from '../../functions/hetzner/autoscaler/operator.ts';
import { nodeClassOperator } from '../../functions/hetzner/node-class/reconciler.ts';
import { nodePoolOperator } from '../../functions/hetzner/node-pool/operator.ts';
import { sweepOperator } from '../../functions/hetzner/sweep/operator.ts';
import { nodeClaims } from '../../functions/karpenter/apis/kinds.ts';
import { HASH_VERSION, POOL_HASH, POOL_HASH_VERSION } from '../../functions/karpenter/apis/nodepool-hash.ts';
import { nodePools } from '../../functions/karpenter/apis/nodepool.ts';
import { INTENT_LOG_CONFIG_MAP } from '../../functions/karpenter/autoscaler/declaration.ts';
import { crdOf } from '../../infra/manifests/crds.ts';
import { claimManifest, classManifest } from '../../sandbox/fixtures/hetzner.ts';
import { configMaps, deployments, nodes } from '../../shared/kube/kinds.ts';
import { conditionOf, isTrue } from '../../shared/operator/status.ts';
import { MINUTE } from '../../shared/util/duration.ts';
import {
  admin,
  ALL_AT_ONCE,
  deploy,
  eventsOf,
  expectToReach,
  named,
  rig,
  running,
  scaledUp,
  shrink,
  tainted,
  typesIn,
  useAutoscaling,
  world,
} from '../support/operators/autoscaling-steps.ts';
import { PATIENCE, POOL } from '../support/operators/autoscaling.ts';
import { apart, HOSTNAME, poolManifest } from '../support/operators/planning.ts';
import { hasUpstream, upstream } from '../support/upstream.ts';
import { conditionsIn } from '../support/world.ts';

useAutoscaling();

/** Takes a node that is too large up to where its replacement is launched, but does not join. */
async function halfReplaced(prefix) {
  const pool = await scaledUp(prefix, 3, { cpu: 1 });
  await shrink(pool, 1);
  rig.machines.joins = () => false;
  await expectToReach(async () => [typesIn(pool), (await tainted()).length], [['cx23', 'cx33'], 1], {
    stepMs: 8000,
  });
  return pool;
}

describe('with the forwarder', { timeout: 300_000 }, () => {
  it('buys one node however many events arrive, and hears nothing of pods that only run', async () => {
    const pool = await rig.addPool('events', { disruption: { consolidateAfter: 'Never' } });
    await deploy(pool, 6, { cpu: 1 });
    await rig.refused(pool, 6);
    const outboard = await world.run();
    for (let each = 0; each < 5; each++) await outboard.runtime.sweep('autoscaler');
    await expect.poll(() => running(pool), PATIENCE).toBe(6);
    await expect
      .poll(async () => (await admin.get(nodePools, pool)).status, PATIENCE)
      .toMatchObject({ nodes: 1, resources: { cpu: '8', memory: '16Gi', nodes: '1' } });
    await world.quiet();
    const passes = () =>
      world.passes.filter((each) => each.function === 'hetzner-autoscaler' && each.cause.includes('Pod '))
        .length;
    const before = passes();

    await deploy(pool, 5, {}, 'small');
    await expect.poll(() => running(pool), PATIENCE).toBe(11);
    await world.quiet();

    expect(passes()).toBe(before);
    expect(typesIn(pool)).toEqual(['cx43']);
    expect(conditionsIn(await admin.get(nodePools, pool)).NodeRegistrationHealthy).toMatch(/^True/);
    await world.expectSoundStatus();
  });
});

describe('without the forwarder', { timeout: 300_000 }, () => {
  it('a cluster with no node gets its first from the scheduled sweeps', async () => {
    const pool = await world.namespace('first');
    await admin.applyAll([classManifest(pool), poolManifest(pool, pool)]);
    await deploy(pool, 1);
    await rig.refused(pool, 1);
    expect(await admin.list(nodes)).toEqual([]);

    const outboard = await world.run({ forwarder: false });
    await outboard.runtime.sweep('hetzner-classes');
    await expect
      .poll(async () => (await outboard.runtime.sweep('autoscaler'), running(pool)), {
        ...PATIENCE,
        interval: 500,
      })
      .toBe(1);

    expect(typesIn(pool)).toEqual(['cx23']);
  });
});

describe('provisioning', { timeout: 300_000 }, () => {
  it('buys once when passes overlap', async () => {
    const pool = await rig.addPool('overlap');
    await deploy(pool, 2, apart(HOSTNAME, 'app'));
    await rig.refused(pool, 2);

    await Promise.all([rig.autoscale(), rig.autoscale(), rig.autoscale()]);
    await Promise.all([rig.autoscale(), rig.autoscale()]);

    expect(await rig.claims(pool)).toHaveLength(2);
  });

  it('tells a pod what ruled each pool out, once, and serves the others', async () => {
    const pool = await rig.addPool('hopeless');
    await deploy(pool, 1, { cpu: 64 }, 'huge');
    await deploy(pool, 1);
    await rig.refused(pool, 2);
    world.clockOffsetMs += 5 * MINUTE - ((Date.now() + world.clockOffsetMs) % (5 * MINUTE));

    await expectToReach(() => running(pool), 1);

    expect(await eventsOf('FailedScheduling', pool)).toEqual([
      `NodePool ${pool} has no available server type with 64 cpu free (the most is 15900m)`,
    ]);
  });

  it('stops at the hourly price ceiling, and goes on when it is raised', async () => {
    rig.configure({ hetzner: { maxHourlyPrice: 0.012 } });
    const pool = await rig.addPool('ceiling');
    await deploy(pool, 3, apart(HOSTNAME, 'app'));
    await rig.refused(pool, 3);

    await expectToReach(() => running(pool), 2);
    await rig.autoscale();
    expect(await rig.claims(pool)).toHaveLength(2);
    expect(await eventsOf('FailedScheduling', pool)).toContain(
      `NodePool ${pool} would exceed hetzner.maxHourlyPrice, €0.0120 an hour`,
    );

    rig.configure({ hetzner: { maxHourlyPrice: 0.02 } });
    await expectToReach(() => running(pool), 3);
  });

  it('backs a pool off after three failed registrations in a row, then tries one node', async () => {
    const pool = await rig.addPool('backoff');
    rig.machines.joins = () => false;
    await deploy(pool, 3, apart(HOSTNAME, 'app'));
    await rig.refused(pool, 3);
    await expectToReach(() => rig.servers(pool).length, 3);
    world.clockOffsetMs += 16 * MINUTE;
    await expect
      .poll(
        async () => (await rig.reconcileClaims(), (world.clockOffsetMs += 1000), rig.claims(pool)),
        PATIENCE,
      )
      .toEqual([]);

    await rig.check(pool);
    await rig.autoscale();
    expect(await rig.claims(pool)).toEqual([]);
    expect(await eventsOf('FailedScheduling', pool)).toContain(
      `NodePool ${pool} is backing off after 3 failed registrations in a row`,
    );
    expect(conditionsIn(await admin.get(nodePools, pool)).NodeRegistrationHealthy).toBe(
      'False/RegistrationFailed',
    );

    world.clockOffsetMs += 5 * MINUTE;
    await rig.autoscale();
    await rig.autoscale();
    expect(await rig.claims(pool)).toHaveLength(1);
    rig.machines.joins = () => true;
    await expectToReach(() => running(pool), 3);
  });
});

describe('disruption', { timeout: 300_000 }, () => {
  it('consolidates to a cheaper node, is then quiet, and scales down to zero', async () => {
    const pool = await scaledUp('cheaper', 6, { cpu: 1 });
    expect(typesIn(pool)).toEqual(['cx43']);

    await shrink(pool, 1);
    await expectToReach(
      async () => [typesIn(pool), await running(pool), (await rig.claims(pool)).length],
      [['cx23'], 1, 1],
      { stepMs: 4000 },
    );
    await rig.autoscale();
    expect((await rig.autoscale()).changes).toEqual([]);

    await shrink(pool, 0);
    await expectToReach(async () => [typesIn(pool), await admin.list(nodes)], [[], []], { stepMs: 4000 });
  });

  it('waits out consolidateAfter and the validation, and keeps a node that is used again', async () => {
    const pool = await scaledUp('lull', 1, {}, { disruption: { consolidateAfter: '10m' } });
    await rig.autoscale();
    await shrink(pool, 0);
    await rig.autoscale();
    const [{ status }] = await rig.claims(pool);
    expect(Date.parse(status.lastPodEventTime)).toBeGreaterThan(Date.now() + world.clockOffsetMs - MINUTE);

    world.clockOffsetMs += 9 * MINUTE;
    expect((await rig.autoscale()).outcome.reason).toBe('Settling');
    world.clockOffsetMs += MINUTE;
    expect((await rig.autoscale()).outcome.reason).toBe('Validating');
    expect(isTrue((await rig.claims(pool))[0], 'Consolidatable')).toBe(true);

    await shrink(pool, 1);
    await expect.poll(() => running(pool), PATIENCE).toBe(1);
    world.clockOffsetMs += 16_000;
    await rig.autoscale();
    expect(await tainted()).toEqual([]);
    expect(isTrue((await rig.claims(pool))[0], 'Consolidatable')).toBe(false);
  });

  it('rolls a pool after an image change, within its budget, each new node before the old one goes', async () => {
    const pool = await scaledUp('roll', 3, apart(HOSTNAME, 'app'), {
      disruption: { consolidateAfter: 'Never', budgets: [{ nodes: '2' }] },
    });
    await admin.patch(nodeClasses, named(pool), { spec: { imageSelector: { version: '22.04' } } });
    await rig.check(pool);
    await world.pass(sweepOperator);
    const seen = [];
    const look = async () => {
      const claims = await rig.claims(pool);
      const going = claims.filter(
        (claim) => claim.metadata.deletionTimestamp || isTrue(claim, 'DisruptionReason'),
      );
      const up = claims.filter((claim) => isTrue(claim, 'Initialized') && !claim.metadata.deletionTimestamp);
      seen.push({ going: going.length, up: up.length });
    };

    const images = () => rig.servers(pool).map(({ image }) => image.id);
    await expectToReach(async () => [images(), await running(pool)], [[2204, 2204, 2204], 3], {
      stepMs: 3000,
      each: look,
    });

    expect(Math.max(...seen.map(({ going }) => going))).toBe(2);
    expect(Math.min(...seen.map(({ up }) => up))).toBe(3);
  });

  it('rolls back when the replacement never comes', async () => {
    const pool = await halfReplaced('timeout');

    world.clockOffsetMs += 10 * MINUTE;
    await rig.autoscale();

    expect(await tainted()).toEqual([]);
    expect(
      (await rig.claims(pool)).filter(
        (claim) => claim.metadata.deletionTimestamp || conditionOf(claim, 'DisruptionReason'),
      ),
    ).toEqual([]);
    expect((await eventsOf('DisruptionRolledBack')).join()).toContain('not finished within 10 minutes');
  });

  it('does nothing while paused but undo what it had begun, still buys, and catches up afterwards', async () => {
    const pool = await halfReplaced('paused');
    rig.configure({ disruptionPaused: true });
    rig.machines.joins = () => true;

    await deploy(pool, 1, { cpu: 6 }, 'large');
    await expectToReach(() => running(pool), 2);
    await admin.delete(deployments, { metadata: { name: 'large', namespace: pool } });
    for (let round = 0; round < 4; round++) await expectToReach(tainted, [], { stepMs: 20_000 });
    expect(typesIn(pool)).toEqual(['cx23', 'cx33', 'cx43']);
    expect((await rig.claims(pool)).filter(({ metadata }) => metadata.deletionTimestamp)).toEqual([]);

    rig.configure();
    await expectToReach(() => typesIn(pool), ['cx23'], { stepMs: 6000 });
  });

  it('allows nothing under a malformed budget, and says so', async () => {
    const budgets = [{ nodes: '100%', schedule: '0 25 * * *', duration: '1h' }];
    const pool = await scaledUp('budget', 1, {}, { disruption: { consolidateAfter: '0s', budgets } });
    await shrink(pool, 0);

    for (let round = 0; round < 3; round++) await expectToReach(tainted, [], { stepMs: 20_000 });

    expect(typesIn(pool)).toEqual(['cx23']);
    expect(conditionOf(await admin.get(nodePools, pool), 'BudgetsValid').message).toContain(
      'budgets[0].schedule: "0 25 * * *" is not',
    );
    expect((await eventsOf('MalformedBudget')).join()).toContain('no node is disrupted');
  });

  it('stalls on a ledger that it cannot read, and names the fix', async () => {
    await admin.apply(configMaps, {
      metadata: INTENT_LOG_CONFIG_MAP,
      data: { 'ledger.json': '{"version":2}' },
    });
    const { outcome, changes } = await world.pass(autoscalerOperator);
    expect([outcome.reason, changes]).toEqual(['LedgerUnreadable', []]);
  });
});

describe('a pool', { timeout: 300_000 }, () => {
  it('guarantee 12, drop-in: taken over from the Go operator replaces no node, until its template is edited', async () => {
    const pool = await world.namespace('takeover');
    const annotations = { [POOL_HASH]: '6821555240594823858', [POOL_HASH_VERSION]: 'v3' };
    await admin.applyAll([classManifest(pool)]);
    const {
      metadata: { uid },
    } = await admin.create(
      nodePools,
      { ...poolManifest(pool, pool, ALL_AT_ONCE), metadata: { name: pool, annotations } },
      'go-manager',
    );
    const ownerReferences = [
      { apiVersion: 'karpenter.sh/v1', kind: 'NodePool', name: pool, uid, blockOwnerDeletion: true },
    ];
    const inherited = claimManifest(
      `${pool}-go`,
      pool,
      {},
      { labels: { [POOL]: pool }, annotations, ownerReferences },
    );
    await admin.create(nodeClaims, inherited, 'go-manager');
    await deploy(pool, 1);
    await world.pass(nodeClassOperator, named(pool));
    await expect.poll(async () => (await rig.reconcileClaims(), running(pool)), PATIENCE).toBe(1);
    const round = async () => {
      await world.pass(sweepOperator);
      await rig.check(pool);
      await world.pass(sweepOperator);
    };
    const names = () => rig.servers(pool).map(({ name }) => name);

    for (let each = 0; each < 3; each++) await expectToReach(tainted, [], { stepMs: 20_000, each: round });
    const [claim] = await rig.claims(pool);
    expect([names(), claim.metadata.annotations[POOL_HASH_VERSION], conditionOf(claim, 'Drifted')]).toEqual([
      [`${pool}-go`],
      HASH_VERSION,
      undefined,
    ]);

    await admin.patch(nodePools, named(pool), {
      spec: { template: { metadata: { labels: { tier: 'web' } } } },
    });
    await round();
    await expectToReach(
      async () => (await admin.list(nodes)).map(({ metadata }) => metadata.labels.tier),
      ['web'],
      { stepMs: 3000 },
    );
  });

  it('says why it is not Ready, and leaves the pools of other providers alone', async () => {
    const foreign = {
      template: { nodeClassRef: { group: 'karpenter.k8s.aws', kind: 'EC2NodeClass', name: 'x' } },
    };
    const [orphan, other] = await admin.applyAll([
      poolManifest('orphan', 'missing'),
      poolManifest('other', 'x', foreign),
    ]);

    await world.pass(nodePoolOperator, orphan);

    expect(conditionsIn(await admin.get(nodePools, 'orphan')).Ready).toBe('False/NodeClassNotFound');
    expect((await world.pass(nodePoolOperator, other)).changes).toEqual([]);
  });

  it.skipIf(!hasUpstream)("from upstream's samples is stored the same under our CRD", async () => {
    const samples = upstream('hetzner/samples').filter(({ kind }) => kind === 'NodePool');
    const stored = async (suffix) =>
      (
        await admin.applyAll(
          samples.map((each, index) => ({ ...each, metadata: { name: `sample-${index}-${suffix}` } })),
        )
      ).map(({ spec }) => spec);
    const theirs = await stored('theirs');

    await admin.installCrds([crdOf(nodePoolOperator.declaration)]);

    await expect
      .poll(() => world.sandbox.kubectl(['get', 'nodepools', '-o', 'wide']), PATIENCE)
      .toMatch(/MEMORY\s+AGE/);
    expect(samples.length).toBeGreaterThan(0);
    expect(await stored('ours')).toEqual(theirs);
  });
});
