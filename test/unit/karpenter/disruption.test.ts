import { classReference } from '../../../sandbox/fixtures/hetzner.ts';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { hashAnnotations, poolHash } from '../../../functions/karpenter/apis/nodepool-hash.ts';
import { progressOf, replacementsIn } from '../../../functions/karpenter/autoscaler/commands.ts';
import { declareAutoscaler } from '../../../functions/karpenter/autoscaler/declaration.ts';
import { allowedBy, budgetProblem } from '../../../functions/karpenter/disruption/budgets.ts';
import { DisruptionCandidates } from '../../../functions/karpenter/disruption/candidates.ts';
import { POD_SET } from '../../../functions/karpenter/disruption/consolidatability.ts';
import { decide, proposalOf, turnsOf, validate } from '../../../functions/karpenter/disruption/decide.ts';
import { poolProblem } from '../../../functions/karpenter/nodepool/validation.ts';
import { Cluster } from '../../../functions/karpenter/scheduling/cluster.ts';
import { HOUR, MINUTE } from '../../../shared/util/duration.ts';
import {
  apart,
  CLOUD,
  holds,
  HOSTNAME,
  is,
  machineOf,
  metadataOf,
  NOW,
  podOf,
  poolOf,
  snapshotOf,
  SYMBOL,
  termFor,
} from '../../support/operators/planning.ts';
import {
  candidatesOf,
  decided,
  drifted,
  HELD,
  on,
  poolWith,
  refusals,
} from '../../support/operators/disrupting.ts';

describe('budgets', () => {
  const allowed = (budgets, nowMs = NOW, reason = 'Empty') =>
    allowedBy(budgets, reason, { nodes: 25, disrupted: 1 }, nowMs);

  it('round a percentage up, take the smallest that applies, and count what is down already', () => {
    expect(allowed([{ nodes: '10%' }])).toBe(2);
    expect(allowed([{ nodes: '20' }, { nodes: '5' }, { nodes: '0', reasons: ['Drifted'] }])).toBe(4);
    expect(allowed([])).toBe(Infinity);
  });

  it('apply from the instant that the schedule fires, in UTC, until the duration is over', () => {
    const noon = [{ nodes: '0', schedule: '0 12 * * mon-fri', duration: '1h' }];
    const times = [NOW - 1, NOW, NOW + HOUR - 1, NOW + HOUR, NOW + 72 * HOUR];
    expect(times.map((time) => allowed(noon, time))).toEqual([Infinity, 0, 0, Infinity, Infinity]);
    expect(allowed([{ nodes: '0', schedule: '@midnight', duration: '13h' }])).toBe(0);
  });

  it.each([
    { schedule: '61 * * * *', duration: '1h' },
    { schedule: '0 0 0 * * *', duration: '1h' },
    { schedule: '@daily' },
    { nodes: '150%' },
  ])('allow nothing if one is malformed, whatever its reasons: %j', (fields) => {
    const budgets = [{ nodes: '9' }, { nodes: '9', reasons: ['Drifted'], ...fields }];
    expect(budgetProblem(budgets)).toMatch(/^spec\.disruption\.budgets\[1\]\.(schedule|nodes): /);
    expect(allowed(budgets)).toBe(0);
  });

  it('are never exceeded, and no decision but drift costs more, in any cluster', () => {
    const node = fc.record({
      type: fc.constantFrom('cx23', 'cx33', 'cpx32'),
      pods: fc.nat(1),
      state: fc.constantFrom('up', 'up', 'up', 'drifted', 'down', 'leaving'),
    });
    fc.assert(
      fc.property(fc.array(node, { minLength: 1, maxLength: 10 }), fc.nat(100), (all, percent) => {
        const machines = all.map(({ type, state }, index) =>
          machineOf(`n${index}`, type, {
            ready: state === 'down' ? 'False' : 'True',
            ...(state === 'drifted' && drifted()),
          }),
        );
        const pods = all.flatMap((each, index) => (each.pods ? [on(`n${index}`)] : []));
        const disrupting = all.flatMap(({ state }, index) => (state === 'leaving' ? [`n${index}`] : []));
        const disruptable = candidatesOf({
          machines,
          pods,
          disrupting,
          pools: poolWith({ budgets: [{ nodes: `${percent}%` }] }),
        });
        const { decision } = decide(disruptable);
        if (!decision) return;
        const out = all.filter(({ state }) => state === 'down' || state === 'leaving').length;
        expect(turnsOf(disruptable, decision).claims.length + out).toBeLessThanOrEqual(
          Math.ceil((all.length * percent) / 100),
        );
        const before =
          decision.reason === 'Drifted'
            ? Infinity
            : decision.candidates.reduce((sum, { stateNode }) => sum + stateNode.price, 0);
        expect(decision.replacements.reduce((sum, { offer }) => sum + offer.price, 0)).toBeLessThan(before);
      }),
      { numRuns: 60 },
    );
  });
});

describe('disruption', () => {
  it('removes empty nodes before it looks at drift, and drifted ones before it consolidates', () => {
    const [empty, old, older, large] = [
      machineOf('empty', 'cx23'),
      machineOf('old', 'cx23', drifted()),
      machineOf('older', 'cx23', drifted(2 * HOUR)),
      machineOf('large', 'cx53'),
    ];
    const daemon = on('empty', 1, { metadata: { ownerReferences: [{ kind: 'DaemonSet' }] } });
    const pods = [on('old'), on('older'), on('large'), daemon];
    expect(decided({ machines: [empty, old, older, large], pods })).toBe(
      `remove empty (Empty), saving ${SYMBOL}0.0056 an hour`,
    );
    expect(decided({ machines: [old, older, large], pods })).toBe('remove older (ImageDrift)');
    expect(decided({ machines: [large], pods })).toBe(
      `replace large with a cx23 (Underutilized), saving ${SYMBOL}0.0224 an hour`,
    );
  });

  it('merges small nodes into one that costs less than they do together', () => {
    const names = ['a', 'b', 'c'];
    const parts = {
      machines: names.map((name) => machineOf(name, 'cx23')),
      pods: names.map((name) => on(name)),
    };
    expect(decided(parts)).toBe(
      `replace a, b, c with a cx33 (Underutilized), saving ${SYMBOL}0.0080 an hour`,
    );
    expect(
      decided({ ...parts, pods: names.map((name) => on(name, 1, apart(HOSTNAME, 'app'))) }),
    ).toBeUndefined();
    expect(decided({ ...parts, pools: poolWith({ consolidationPolicy: 'WhenEmpty' }) })).toBeUndefined();
  });

  it('keeps one of several like nodes, and does not buy its twin', () => {
    const parts = {
      machines: [machineOf('a', 'cx23'), machineOf('b', 'cx23')],
      pods: [on('a', '100m'), on('b', '100m')],
    };
    expect(decided(parts)).toBe(`remove a (Underutilized), saving ${SYMBOL}0.0056 an hour`);
  });

  it('does not save by dropping a preference that the next pass would buy a node for', () => {
    const wishing = (rule, app) => ({
      affinity: {
        [rule]: {
          preferredDuringSchedulingIgnoredDuringExecution: [
            { weight: 1, podAffinityTerm: termFor(HOSTNAME, app) },
          ],
        },
      },
    });
    const withPods = (wish) =>
      decided({
        machines: [machineOf('a', 'cx23'), machineOf('b', 'cx23')],
        pods: [on('a', '100m', wish), on('b', '100m', wish)],
      });
    expect(withPods(wishing('podAntiAffinity', 'app'))).toBeUndefined();
    expect(withPods(wishing('podAffinity', 'absent'))).toContain('remove a');
  });

  it('under Balanced, does not move many pods for a small saving', () => {
    const parts = { machines: [machineOf('a', 'cax11')], pods: [on('a')] };
    expect(decided(parts)).toContain('with a cx23');
    expect(refusals({ ...parts, pools: poolWith({ consolidationPolicy: 'Balanced' }) })).toEqual([
      'the saving is too small for the pods that it would move',
    ]);
  });

  it('is held back by do-not-disrupt and by a PodDisruptionBudget', () => {
    const machines = [machineOf('a', 'cx53')];
    const budget = (disruptionsAllowed, spec) => ({
      metadata: metadataOf('pdb', { namespace: 'default' }),
      spec: { selector: {}, ...spec },
      status: { disruptionsAllowed },
    });
    const under = (...disruptionBudgets) =>
      refusals({ machines, pods: [on('a', 1, { name: 'p' })], disruptionBudgets });
    expect(decided({ machines, pods: [on('a', 1, { metadata: HELD })] })).toBeUndefined();
    expect(decided({ machines: [machineOf('a', 'cx53', HELD)] })).toBeUndefined();
    expect(under(budget(0))).toEqual(['PodDisruptionBudget default/pdb allows no eviction']);
    expect(under(budget(1), budget(1))).toEqual(['pod default/p is under several PodDisruptionBudgets']);
    expect([...under(budget(1)), ...under(budget(0, { unhealthyPodEvictionPolicy: 'AlwaysAllow' }))]).toEqual(
      [],
    );
  });

  it('lets drift, and only drift, override a pod when the drain has a deadline', () => {
    const [spec, pods] = [{ terminationGracePeriod: '1h' }, [on('a', 1, { metadata: HELD })]];
    expect(decided({ machines: [machineOf('a', 'cx53', { spec, ...drifted() })], pods })).toBe(
      'remove a (ImageDrift)',
    );
    expect(decided({ machines: [machineOf('a', 'cx53', { spec })], pods })).toBeUndefined();
    expect(decided({ machines: [machineOf('a', 'cx53', drifted())], pods })).toBeUndefined();
  });

  it('keeps a drifted node whose pod would have no place', () => {
    const parts = {
      machines: [machineOf('a', 'cx23', drifted())],
      pods: [on('a', 1, { nodeSelector: { team: 'gone' } })],
    };
    expect(decided(parts)).toBeUndefined();
    expect(refusals(parts)[0]).toContain(
      'would have no place: NodePool main offers no node with team In [gone]',
    );
  });

  it('waits for consolidateAfter, counted from a pod that has left no trace too', () => {
    const pools = poolWith({ consolidateAfter: '5m' });
    const disruptable = candidatesOf({
      pools,
      machines: [machineOf('a', 'cx23', { annotations: { [POD_SET]: '1:other' } })],
    });
    expect([...disruptable.consolidatability.values()]).toMatchObject([
      { fromMs: NOW + 5 * MINUTE, lastPodEventMs: NOW },
    ]);
    expect(decide(disruptable).decision).toBeUndefined();
    expect(decided({ pools, machines: [machineOf('a', 'cx23')] })).toContain('remove a');
    expect(
      decided({ pools: poolWith({ consolidateAfter: 'Never' }), machines: [machineOf('a', 'cx23')] }),
    ).toBeUndefined();
  });

  it('checks a decision again: emptiness goes on with what is left, consolidation with all or nothing', () => {
    const machines = [machineOf('a', 'cx53'), machineOf('b', 'cx53')];
    const proposal = (pods) => proposalOf(decide(candidatesOf({ machines, pods })).decision);
    const after = (proposed, pods) => validate(candidatesOf({ machines, pods }), proposed);
    expect(proposalOf(after(proposal([]), [on('a')])).claims).toEqual(['b']);
    const light = [on('a'), on('b')];
    expect(after(proposal(light), light)).toBeDefined();
    expect(after(proposal(light), [...light, on('a', 5)])).toBeUndefined();
  });

  it('removes nothing until every replacement is up, and gives up when one is gone or time is', () => {
    const command = { claims: ['a'], replacements: ['b'], startedMs: NOW - MINUTE };
    const step = (replacement, rest) =>
      progressOf(
        { ...command, ...rest },
        snapshotOf({ machines: [machineOf('a', 'cx53'), ...replacement] }),
        false,
      ).step;
    const down = [machineOf('b', 'cx23', { ready: 'False' })];
    expect([
      step([machineOf('b', 'cx23')]),
      step(down),
      step([]),
      step(down, { startedMs: NOW - 10 * MINUTE }),
    ]).toEqual(['remove', 'wait', 'roll back', 'roll back']);
  });

  it.each([
    ['drift', drifted()],
    ['consolidation', {}],
  ])('buys no second replacement for %s while the first has not come up', (_, state) => {
    const [old, first] = [machineOf('a', 'cx53', state), machineOf('b', 'cx23')];
    first.claim.status.conditions = [holds('Launched'), holds('Registered')];
    const parts = { machines: [old, first], pods: [on('a')] };
    expect(decided(parts)).toBeUndefined();
    expect(refusals(parts)[0]).toContain('its pods would go to b, which is not initialized');

    // One that other pods are headed for holds nothing up.
    const cluster = new Cluster(snapshotOf({ pools: poolWith(), ...parts }));
    expect(
      decide(new DisruptionCandidates(cluster, new Set([cluster.stateNodes[1]]))).decision.replacements,
    ).toHaveLength(1);
  });

  it('does not take the replacement of an open command for an idle node', () => {
    const machines = [machineOf('a', 'cx53'), machineOf('b', 'cx23')];
    const cluster = new Cluster(snapshotOf({ pools: poolWith(), machines, disrupting: ['a'] }));
    const under = (...commands) =>
      decide(new DisruptionCandidates(cluster, new Set(replacementsIn(commands, cluster)))).decision;
    expect([under()?.reason, under({ replacements: ['b'] })]).toEqual(['Empty', undefined]);
  });

  it('gives up when the node or a pod on it has since asked not to be disrupted', () => {
    const step = (reason, machine, ...pods) =>
      progressOf(
        { reason, claims: ['a'], replacements: [], startedMs: NOW },
        snapshotOf({
          machines: [machineOf('a', 'cx53', { spec: { terminationGracePeriod: '1h' }, ...machine })],
          pods,
        }),
        false,
      ).step;
    const held = (node) => on(node, 1, { metadata: HELD });
    expect([step('Empty', {}, held('a')), step('Drifted', HELD)]).toEqual(['roll back', 'roll back']);
    expect([step('Empty', {}, held('other')), step('Drifted', {}, held('a'))]).toEqual(['remove', 'remove']);
  });

  it('is woken by a pending pod, and not by one that runs', () => {
    const { view } = declareAutoscaler(CLOUD).watches.find(({ kind }) => kind.kind === 'Pod');
    expect([view(podOf()), view(on('a'))]).toEqual([[], undefined]);
  });
});

describe('a pool', () => {
  const taints = [
    { key: 'a', value: 'b', effect: 'NoSchedule' },
    { key: 'c', effect: 'NoExecute' },
  ];
  const specOf = (template, rest) =>
    poolOf('main', {
      labels: { tier: 'web', team: 'red' },
      template: { taints, terminationGracePeriod: '1h', ...template },
      ...rest,
    }).pool.spec;

  it('has the hash that earlier releases gave it, so that an upgrade replaces no node', () => {
    expect(hashAnnotations(specOf({ nodeClassRef: classReference('default') }))).toEqual({
      'karpenter.sh/nodepool-hash': '107f7d972191dbbe',
      'karpenter.sh/nodepool-hash-version': 'outboard-1',
    });
  });

  it('keeps its hash when only order, spelling, requirements or limits change', () => {
    const template = {
      taints: taints.toReversed(),
      startupTaints: [],
      terminationGracePeriod: '60m0s',
      requirements: [is('a', 'Exists')],
    };
    expect(
      poolHash(specOf(template, { labels: { team: 'red', tier: 'web' }, weight: 3, limits: { cpu: 1 } })),
    ).toBe(poolHash(specOf()));
    const edits = [
      {},
      { taints: [] },
      { startupTaints: taints },
      { expireAfter: 'Never' },
      { terminationGracePeriod: '2h' },
    ];
    expect(new Set(edits.map((edit) => poolHash(specOf(edit)))).size).toBe(edits.length);
  });

  it.each([
    [{}, undefined],
    [{ startupTaints: taints }, 'spec.template.spec.startupTaints: a:NoSchedule is given twice'],
    [
      { requirements: [is('karpenter.sh/mine', 'Exists')] },
      'spec.template.spec.requirements[0]: karpenter.sh/mine is reserved; remove it',
    ],
    [{ requirements: [is('a b', 'Exists')] }, 'spec.template.spec.requirements[0]: "a b" is not a valid key'],
    [
      { requirements: [is('a', 'Gt', 'x')] },
      'spec.template.spec.requirements[0]: Gt needs one integer, 0 or more',
    ],
    [
      { requirements: [is('a', 'In', 'x'), is('a', 'In', 'y')] },
      'spec.template.spec.requirements: those on a contradict each other',
    ],
  ])('with %j has the problem %s', (template, problem) =>
    expect(poolProblem('main', specOf(template), CLOUD.labels)).toBe(problem),
  );
});
