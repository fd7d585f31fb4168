import { describe, expect, it } from 'vitest';
import { isClear, progressOf } from '../../../functions/karpenter/autoscaler/commands.ts';
import { trimNode, trimPod, trimVolume } from '../../../functions/karpenter/autoscaler/trim.ts';
import { decide } from '../../../functions/karpenter/disruption/decide.ts';
import { drainDeadlineMsOf } from '../../../functions/karpenter/disruption/expiry.ts';
import { planDrain } from '../../../functions/karpenter/nodeclaim/drain.ts';
import { Cluster } from '../../../functions/karpenter/scheduling/cluster.ts';
import { HOUR, MINUTE, timestamp } from '../../../shared/util/duration.ts';
import {
  candidatesOf,
  decided,
  drifted,
  HELD,
  on,
  poolWith,
  refusals,
} from '../../support/operators/disrupting.ts';
import {
  apart,
  HOSTNAME,
  is,
  machineOf,
  metadataOf,
  NOW,
  planFor,
  podOf,
  snapshotOf,
  ZONE,
} from '../../support/operators/planning.ts';

const EXPIRED = { spec: { expireAfter: '100s' } };
const ONE_AT_A_TIME = poolWith({ budgets: [{ nodes: '1' }] });

describe('local volumes', () => {
  const pinnedBy = (term) => ({ nodeAffinity: { required: { nodeSelectorTerms: [term] } } });
  const pinnedTo = (key, value) => pinnedBy({ matchExpressions: [is(key, 'In', value)] });
  const LOCAL = { local: { path: '/var/ledger' }, ...pinnedTo(HOSTNAME, 'a') };
  const storageWith = (spec, claim) => ({
    claims: [
      { metadata: metadataOf('ledger', { namespace: 'default', ...claim }), spec: { volumeName: 'disk' } },
    ],
    volumes: [trimVolume({ metadata: metadataOf('disk'), spec })],
    classes: [],
    csiNodes: [],
  });
  const mounting = { volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'ledger' } }] };
  const storage = storageWith(LOCAL);
  const deadline = { terminationGracePeriod: '1m' };

  it.each([
    ['is too large', {}, [on('a', '500m', mounting)]],
    ['is idle while the volume is not mounted', {}, []],
    ['has drifted', { ...drifted(), spec: deadline }, [on('a', '500m', mounting)]],
    ['has expired', { spec: { ...EXPIRED.spec, ...deadline } }, [on('a', '500m', mounting)]],
  ])('guarantee 14: keep a node that %s, and say so', (_, state, pods) => {
    const parts = { machines: [machineOf('a', 'cx43', state)], pods, storage };

    expect(decide(candidatesOf(parts))).toMatchObject({
      decision: undefined,
      refusals: [{ type: 'LocalVolume', volume: 'disk', claim: 'default/ledger' }],
    });
    expect(refusals(parts)[0]).toContain('kubectl annotate node a outboard.dev/allow-volume-loss=true');
  });

  it.each([
    ['a hostPath that names the node', { hostPath: { path: '/d' }, ...pinnedTo(HOSTNAME, 'a') }, true],
    ['matchFields', { ...LOCAL, ...pinnedBy({ matchFields: [is('metadata.name', 'In', 'a')] }) }, true],
    ['a label that only this node has', { ...LOCAL, ...pinnedTo('disk', 'ssd-1') }, true],
    ["a CSI driver's own node label", { csi: { driver: 'lvm' }, ...pinnedTo('lvm/node', 'a') }, true],
    ['a network volume in its zone', { csi: { driver: 'net' }, ...pinnedTo(ZONE, 'nbg1') }, false],
    ['a node that is gone', { ...LOCAL, ...pinnedTo(HOSTNAME, 'gone') }, false],
  ])('are recognised by where their data is: %s', (_, spec, kept) => {
    const machines = [machineOf('a', 'cx23'), machineOf('b', 'cx23', { zone: 'fsn1' })];
    Object.assign(machines[0].node.metadata.labels, { disk: 'ssd-1', 'lvm/node': 'a' });

    expect(decided({ machines, storage: storageWith(spec) })).toMatch(kept ? /^remove b / : /^remove a, b /);
  });

  it('without node affinity keep the node that mounts them', () => {
    const parts = { machines: [machineOf('a', 'cx43')], storage: storageWith({ hostPath: { path: '/d' } }) };
    expect(decided({ ...parts, pods: [on('a', 1, mounting)] })).toBeUndefined();
    expect(decided({ ...parts, pods: [on('a')] })).toContain('replace a');
  });

  it('keep nothing while unclaimed, or when they end with their pod', () => {
    const machines = [machineOf('a', 'cx43')];
    const ephemeral = storageWith(LOCAL, { ownerReferences: [{ kind: 'Pod' }] });
    expect(decided({ machines, storage: { ...storage, claims: [] } })).toContain('remove a');
    expect(decided({ machines, storage: ephemeral, pods: [on('a', 1, mounting)] })).toContain('replace a');
  });

  it('let the node go once it is annotated, and buy nothing for a pod that cannot follow', () => {
    const { claim, node } = machineOf('a', 'cx43');
    node.metadata.annotations = { 'outboard.dev/allow-volume-loss': 'true' };
    node.spec.taints = [{ key: 'karpenter.sh/disrupted', effect: 'NoSchedule' }];
    const parts = { machines: [{ claim, node: trimNode(node) }], pods: [on('a', 1, mounting)], storage };
    const command = { reason: 'Underutilized', claims: ['a'] };

    expect(decided(parts)).toMatch(/^remove a /);
    expect(isClear(command, new Cluster(snapshotOf(parts)), new Set(parts.pods))).toBe(true);
  });

  it('roll back a removal that began before the volume was made', () => {
    const command = { reason: 'Drifted', claims: ['a'], replacements: [], startedMs: NOW };
    const machines = [machineOf('a', 'cx43', { spec: deadline })];

    expect(progressOf(command, snapshotOf({ machines, storage }), false)).toEqual({
      step: 'roll back',
      why: expect.stringContaining('local PersistentVolume disk'),
    });
  });

  it('on a node that is gone get their pod no server, and hold no other node', () => {
    const parts = { pods: [podOf(mounting)], storage };
    const { purchases, unplaced } = planFor(parts);

    expect([purchases, [...unplaced.values()]]).toEqual([
      [],
      [expect.stringContaining('the disk of node a')],
    ]);
    expect(planFor({ ...parts, machines: [machineOf('b', 'cx23')] }).placed.size).toBe(0);
  });
});

describe("the Cluster Autoscaler's annotations", () => {
  const KEY = 'cluster-autoscaler.kubernetes.io/safe-to-evict';
  const podWith = (value, rest) =>
    trimPod(on('a', 1, { name: 'p', metadata: { annotations: { [KEY]: value }, ...rest } }));
  const machines = [machineOf('a', 'cx53')];

  it('keep the node of a pod that is not safe to evict, and keep the pod through a drain', () => {
    const pods = [podWith('false')];
    expect(decided({ machines, pods })).toBeUndefined();
    expect(refusals({ machines, pods })).toEqual([`pod default/p has the annotation ${KEY}`]);
    expect(planDrain(pods, NOW, Infinity)).toMatchObject({ evict: [], held: pods });
    expect(decided({ machines, pods: [podWith('true')] })).toContain('replace a');
  });

  it('do not let a DaemonSet keep every node', () => {
    const pods = [podWith('false', { ownerReferences: [{ kind: 'DaemonSet' }] })];
    expect(decided({ machines, pods })).toContain('remove a');
  });

  it('keep a node whose scale-down is disabled', () => {
    const annotations = { 'cluster-autoscaler.kubernetes.io/scale-down-disabled': 'true' };
    expect(decided({ machines: [machineOf('a', 'cx53', { annotations })] })).toBeUndefined();
  });
});

describe('expiry', () => {
  const names = ['a', 'b', 'c'];
  const together = {
    pools: ONE_AT_A_TIME,
    machines: names.map((name) => machineOf(name, 'cx23', EXPIRED)),
    pods: names.map((name) => on(name, 1, apart(HOSTNAME, 'app'))),
  };

  it('replaces nodes that were bought together one at a time, each after its replacement', () => {
    expect(decided(together)).toBe('replace a with a cx23 (Expired)');
    expect(decided({ ...together, disrupting: ['a'] })).toBeUndefined();
  });

  it('obeys the budget for drift, and goes on under consolidateAfter: Never', () => {
    const frozen = poolWith({ budgets: [{ nodes: '0', reasons: ['Drifted'] }] });
    expect(decided({ ...together, pools: frozen })).toBeUndefined();
    expect(decided({ ...together, pools: poolWith({ consolidateAfter: 'Never' }) })).toContain('(Expired)');
  });

  it('does not let a node that is down wait for itself', () => {
    const machines = [machineOf('a', 'cx23', { ...EXPIRED, ready: 'Unknown' })];
    expect(decided({ pools: ONE_AT_A_TIME, machines })).toBe('remove a (Expired)');
  });

  it('takes the wait out of the grace period', () => {
    const deadlineAfter = (deletedAfterMs) =>
      drainDeadlineMsOf({
        metadata: { creationTimestamp: timestamp(0), deletionTimestamp: timestamp(deletedAfterMs) },
        spec: { expireAfter: '10h', terminationGracePeriod: '2h' },
      }) / HOUR;
    expect([1, 10, 11, 20].map((hours) => deadlineAfter(hours * HOUR))).toEqual([3, 12, 12, 22]);
  });
});

const guarding = (app, status) => ({
  metadata: metadataOf(app, { namespace: 'default' }),
  spec: { minAvailable: 1, selector: { matchLabels: { app } } },
  status: { disruptionsAllowed: 0, desiredHealthy: 1, expectedPods: 1, ...status },
});

describe('a drifted node with a held pod', () => {
  const machines = [machineOf('a', 'cx53', { ...drifted(), spec: { terminationGracePeriod: '24h' } })];

  it.each([
    ['an annotation', { pods: [on('a', 5, { metadata: HELD })] }],
    ['a PodDisruptionBudget', { pods: [on('a', 5, { app: 'one' })], disruptionBudgets: [guarding('one')] }],
  ])('buys nothing for a pod that %s holds, before or during the drain', (_, parts) => {
    expect(decided({ machines, ...parts })).toBe('remove a (ImageDrift)');
    expect(planFor({ machines, ...parts, disrupting: ['a'] }).purchases).toEqual([]);
    expect(decided({ machines, ...parts, pods: [...parts.pods, on('a')] })).toContain('with a cx23');
  });

  it('buys for a pod whose PodDisruptionBudget only waits for another replica', () => {
    const parts = { pods: [on('a')], disruptionBudgets: [guarding('app', { expectedPods: 2 })] };
    expect(decided({ machines, ...parts })).toContain('with a cx23');
  });
});

describe('a spent budget', () => {
  const idle = ['x', 'y', 'z'].map((name) => machineOf(name, 'cx43'));
  const beside = (machine, rest) => ({
    pools: ONE_AT_A_TIME,
    machines: [machine, ...idle],
    pods: [on('a', 1, { app: 'one' })],
    ...rest,
  });
  function draining(agoMs) {
    const machine = machineOf('a', 'cx23');
    machine.claim.metadata.deletionTimestamp = timestamp(NOW - agoMs);
    return machine;
  }
  function down(agoMs) {
    const machine = machineOf('a', 'cx23', { ready: 'Unknown' });
    machine.node.status.conditions[0].lastTransitionTime = timestamp(NOW - agoMs);
    return machine;
  }

  it('does not keep idle nodes for a drain that cannot end, or a node that stays down', () => {
    const stuck = [
      beside(draining(0), { disruptionBudgets: [guarding('one')] }),
      beside(draining(11 * MINUTE)),
      beside(down(11 * MINUTE)),
    ];
    expect(stuck.map((parts) => decided(parts).split(' (')[0])).toEqual(['remove x', 'remove x', 'remove x']);
  });

  it.each([
    [draining, 'being removed'],
    [down, 'not Ready'],
  ])('names the node that has spent it', (make, state) => {
    expect(decided(beside(make(MINUTE)))).toBeUndefined();
    expect(refusals(beside(make(MINUTE)))).toContain(
      `the disruption budget of NodePool main for Empty nodes is spent by a (${state})`,
    );
  });

  it('still protects nodes with pods, and says why', () => {
    const parts = beside(down(HOUR), { pods: ['a', 'x', 'y', 'z'].map((name) => on(name)) });
    const { decision, refusals: all } = decide(candidatesOf(parts));

    expect(decision).toBeUndefined();
    expect(all[0]).toMatchObject({ type: 'DisruptionBudget', reason: 'Underutilized', usedBy: ['a'] });
  });
});

describe('guarantee 14: a spec that we only partly understand', () => {
  const stall = { type: 'Ready', status: 'False', reason: 'UnknownField' };
  const [state] = poolWith();

  it.each([
    ['nothing', {}, {}, true],
    [
      'its pool has an unknown field',
      { pool: { ...state.pool, status: { conditions: [stall] } } },
      {},
      false,
    ],
    ['its pool has an edit that is not checked yet', { unchecked: true }, {}, false],
    ['its claim has an unknown field', {}, { conditions: [stall] }, false],
  ])('an empty node, where %s', (_, pool, claim, removed) => {
    const parts = { pools: [{ ...state, ...pool }], machines: [machineOf('a', 'cx43', claim)] };

    expect(!!decided(parts)).toBe(removed);
  });
});
