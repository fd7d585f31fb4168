import { describe, expect, it } from 'vitest';
import { isPending } from '../../../functions/karpenter/apis/pods.ts';
import { podsToPlace } from '../../../functions/karpenter/autoscaler/provision.ts';
import { overlaysOf, withOverlays, withoutConflicts } from '../../../functions/karpenter/cloud/overlays.ts';
import { DisruptionCandidates } from '../../../functions/karpenter/disruption/candidates.ts';
import { decide } from '../../../functions/karpenter/disruption/decide.ts';
import { surplusIn } from '../../../functions/karpenter/disruption/surplus.ts';
import { Cluster } from '../../../functions/karpenter/scheduling/cluster.ts';
import { placeholdersOf, replicasOf, withHeadroom } from '../../../functions/karpenter/capacity/headroom.ts';
import { plan } from '../../../functions/karpenter/scheduling/plan.ts';
import { fillStaticPools } from '../../../functions/karpenter/capacity/static-pools.ts';
import { candidatesOf, decided, drifted, HELD, on, poolWith } from '../../support/operators/disrupting.ts';
import {
  CLOUD,
  HOSTNAME,
  is,
  machineOf,
  metadataOf,
  planFor,
  podOf,
  podsOf,
  podSpecOf,
  poolOf,
  snapshotOf,
  spread,
  termFor,
  TYPE,
  TYPES,
  ZONE,
} from '../../support/operators/planning.ts';

const typesOf = (purchases) => purchases.map(({ offer }) => offer.type.name).sort();

describe('a static pool', () => {
  const pool = (replicas, rest) => poolWith({}, { replicas, ...rest });
  const filled = (parts) => fillStaticPools(new Cluster(snapshotOf(parts)));
  const machines = ['a', 'b', 'c'].map((name) => machineOf(name, 'cx23'));

  it('buys the cheapest nodes up to its replicas and its limit', () => {
    const limited = filled({ pools: pool(6, { limits: { nodes: 4 } }), machines });

    expect(typesOf(filled({ pools: pool(5), machines }).purchases)).toEqual(['cx23', 'cx23']);
    expect([limited.purchases.length, ...limited.short.values()]).toEqual([
      1,
      'would exceed its limit of 4 nodes',
    ]);
  });

  it('buys nothing for a pod, and is not consolidated', () => {
    const { purchases, unplaced } = planFor({ pools: pool(0), pods: [podOf()] });

    expect([purchases, ...unplaced.values()]).toEqual([[], 'NodePool main has a fixed number of nodes']);
    expect(decided({ pools: pool(3), machines })).toBeUndefined();
  });

  it('gives up its least used nodes, and never a held one', () => {
    const pods = [on('a', 1, { metadata: HELD }), on('b')];
    const at = (replicas) => {
      const { going, held } = surplusIn(candidatesOf({ pools: pool(replicas), machines, pods }));
      return [going, [...held.keys()]].map((each) => each.map(({ name }) => name));
    };

    expect([at(3), at(2), at(0)]).toEqual([
      [[], []],
      [['c'], []],
      [['c', 'b'], ['a']],
    ]);
  });

  it.each([
    ['an empty one', [], 'cx23'],
    ['one that holds its pods', [on('a', 3), on('a', 3)], 'cx43'],
  ])('replaces a drifted node by %s', (_, pods, type) => {
    const parts = {
      pools: [...pool(1), poolOf('other', { weight: 9 })],
      machines: [machineOf('a', 'cx43', drifted())],
      pods,
    };

    expect(decide(candidatesOf(parts)).decision.replacements).toMatchObject([
      { pool: { metadata: { name: 'main' } }, offer: { type: { name: type } } },
    ]);
  });
});

describe('a CapacityBuffer', () => {
  const shape = { spec: podSpecOf({ cpu: 1 }), replicas: 11 };
  const spare = (count) =>
    placeholdersOf({ metadata: metadataOf('spare', { namespace: 'default' }) }, shape, count);
  function clusterWith(parts, count) {
    const actual = new Cluster(snapshotOf({ pools: poolWith(), ...parts }));
    return withHeadroom(actual, podsToPlace(actual), spare(count));
  }
  const decisionIn = (cluster) => decide(new DisruptionCandidates(cluster, new Set())).decision;

  it.each([
    [{ replicas: 3 }, 3],
    [{ percentage: 20 }, 3],
    [{ percentage: 20, replicas: 5 }, 5],
    [{ percentage: 100, limits: { cpu: '4500m' } }, 4],
    [{ limits: { cpu: 7, memory: '1Gi' } }, 7],
    [{ limits: { 'example.com/gpu': 1 } }, 0],
  ])('of %j has %i spare pods', (spec, count) => {
    expect(replicasOf(spec, shape)).toBe(count);
  });

  it('gets only the room that real pods leave', () => {
    const real = podOf({ cpu: '900m' });
    const cluster = clusterWith({ machines: [machineOf('a', 'cx23')], pods: [on('a', '500m'), real] }, 1);

    const { placed, purchases } = plan(cluster, { pods: cluster.snapshot.pods.filter(isPending) });

    expect([[...placed.values()], purchases.map(({ pods }) => pods[0].kind)]).toEqual([
      [[real]],
      ['Placeholder'],
    ]);
  });

  it('keeps the node that holds it, but only one as large as it needs', () => {
    const machines = [machineOf('a', 'cx43')];

    expect(decisionIn(clusterWith({ machines }, 7))).toBeUndefined();
    expect(typesOf(decisionIn(clusterWith({ machines }, 3)).replacements)).toEqual(['cx33']);
  });
});

describe('a NodeOverlay', () => {
  const overlay = (name, spec) => ({
    metadata: metadataOf(name),
    spec: { requirements: [is(TYPE, 'In', 'cx23')], ...spec },
  });
  const catalogue = { types: TYPES, labels: { team: 'red' } };
  const checked = (...all) => withoutConflicts(overlaysOf(all), [catalogue], CLOUD.labels);
  const typesUnder = (...all) => withOverlays(catalogue, checked(...all), CLOUD.labels);
  const cx23 = (types) => types.find(({ name }) => name === 'cx23');

  it.each([
    [{ price: '0.5' }, 0.5],
    [{ priceAdjustment: '+0.001' }, 0.0066],
    [{ priceAdjustment: '-50%' }, 0.0028],
    [{ priceAdjustment: '-1' }, 0],
    [{ price: '0.5', requirements: [is('team', 'In', 'blue')] }, 0.0056],
    [{ price: '0.5', requirements: [is(ZONE, 'In', 'hel1')] }, 0.0056],
  ])('with %j makes the price %f', (spec, price) => {
    expect(cx23(typesUnder(overlay('a', spec))).offerings[0].price).toBeCloseTo(price, 5);
  });

  it('yields to a heavier one, and is set aside whole where it meets its equal', () => {
    const [a, b] = [
      overlay('a', { price: '1', capacity: { 'example.com/a': 1 } }),
      overlay('b', { price: '2' }),
    ];
    const heavy = overlay('c', { price: '3', weight: 2 });

    expect(checked(a, b).map(({ problem }) => problem?.message)).toEqual([
      undefined,
      'NodeOverlay b also sets the price of cx23 in nbg1; give them different weights',
    ]);
    expect(cx23(typesUnder(a, b)).capacity).toEqual(cx23(TYPES).capacity);
    expect(cx23(typesUnder(a, heavy))).toMatchObject({
      capacity: { 'example.com/a': 1 },
      offerings: [{ price: 3 }, { price: 3 }, { price: 3 }],
    });
  });

  it.each([
    [{ capacity: { cpu: 4 } }, 'cpu is not an extended resource'],
    [{ price: '1', priceAdjustment: '+1' }, 'not both'],
    [{ price: '1,5' }, 'spec.price'],
    [{ newer: true }, 'newer'],
  ])('with %j is refused', (spec, message) => {
    expect(checked(overlay('a', spec))[0].problem.message).toContain(message);
  });

  it('changes the choice, but the ceiling counts what the cloud charges', () => {
    const types = typesUnder(overlay('a', { price: '0.001', requirements: [is(TYPE, 'In', 'cx53')] }));
    const parts = { pools: [poolOf('main', { types })], pods: [podOf()] };

    expect(typesOf(planFor(parts).purchases)).toEqual(['cx53']);
    expect(planFor({ ...parts, maxHourlyPrice: 0.006 }).purchases).toMatchObject([{ types: ['cx23'] }]);
  });
});

it.each([
  [
    'anti-affinity',
    {
      affinity: {
        podAntiAffinity: {
          preferredDuringSchedulingIgnoredDuringExecution: [
            { weight: 1, podAffinityTerm: termFor(HOSTNAME, 'app') },
          ],
        },
      },
    },
    1,
  ],
  ['a soft spread', spread(ZONE, 'app', { whenUnsatisfiable: 'ScheduleAnyway' }), 1],
  ['a hard spread', spread(ZONE, 'app'), 3],
])('preferencePolicy: Ignore, for %s', (_, rules, nodes) => {
  const bought = (ignorePreferences) =>
    planFor({ pods: podsOf(3, rules), ignorePreferences }).purchases.length;

  expect([bought(false), bought(true)]).toEqual([3, nodes]);
});
