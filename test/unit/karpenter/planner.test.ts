import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { requestsOf } from '../../../functions/karpenter/apis/pods.ts';
import { batchRemainsMs, bindingRemainsMs } from '../../../functions/karpenter/autoscaler/provision.ts';
import { Cluster } from '../../../functions/karpenter/scheduling/cluster.ts';
import { boughtForAnnotation } from '../../../functions/karpenter/scheduling/state-node.ts';
import { fits, sumResources } from '../../../shared/kube/quantity.ts';
import { timestamp } from '../../../shared/util/duration.ts';
import {
  apart,
  catalogue,
  claimsOf,
  CLOUD,
  holds,
  HOSTNAME,
  is,
  machineOf,
  metadataOf,
  near,
  NOW,
  onNodes,
  planFor,
  podOf,
  podsOf,
  podSpecOf,
  poolOf,
  priceOf,
  snapshotOf,
  spread,
  SYMBOL,
  termFor,
  TYPE,
  TYPES,
  VOLUME_DRIVER,
  VOLUME_ZONE,
  ZONE,
} from '../../support/operators/planning.ts';
import { deploymentsFor, lowerBound, podsIn } from '../../support/operators/workloads.ts';
import { seededRandom } from '../../support/random.ts';

const bought = (parts) =>
  planFor(parts)
    .purchases.map(({ offer }) => `${offer.type.name}@${offer.zone}`)
    .sort();
const whyNot = (parts) => [...planFor(parts).unplaced.values()];
const poolsOf = (parts) =>
  planFor(parts)
    .purchases.map(({ pool }) => pool.metadata.name)
    .sort();
const requiring = (...requirements) => ({ template: { requirements } });
const allowedIn = (claim, key) => claim.spec.requirements.find((each) => each.key === key).values;
const daemonSet = (spec) => ({
  metadata: metadataOf('agent'),
  spec: { template: { spec: podSpecOf(spec) } },
});

describe('buying', () => {
  it('goes by price, not by fit', () => {
    expect(bought({ pods: [podOf({ cpu: 1 })] })).toEqual(['cx23@nbg1']);
    // Six pods would fit six cx23, or two cx33, more snugly.
    expect(bought({ pods: podsOf(6, { cpu: 1 }) })).toEqual(['cx43@nbg1']);
  });

  it('passes over what is sold out', () => {
    const types = catalogue({ soldOutUntilMs: { 'cx23@nbg1': NOW + 1 } });
    expect(bought({ pods: [podOf()], pools: [poolOf('main', { types })] })).toEqual(['cx23@fsn1']);
  });

  it('uses room that is paid for first, but not on a node that is cordoned, down or leaving', () => {
    const [good, cordoned, leaving] = ['good', 'cordoned', 'leaving'].map((name) => machineOf(name, 'cx33'));
    cordoned.node.spec.unschedulable = true;
    const machines = [good, cordoned, leaving, machineOf('down', 'cx33', { ready: 'Unknown' })];
    const pods = [podOf({ cpu: 2, nodeName: 'good' }), ...podsOf(2, { cpu: '1500m' })];

    const { placed, purchases } = planFor({ machines, pods, disrupting: ['leaving'] });

    expect([...placed].map(([{ name }, each]) => [name, each.length])).toEqual([['good', 1]]);
    expect(purchases).toHaveLength(1);
  });

  it('plans for the pods of a node that is leaving, except those that will never be evicted', () => {
    const held = { annotations: { 'karpenter.sh/do-not-disrupt': 'true' } };
    const pods = [podOf({ name: 'moves', nodeName: 'a' }), podOf({ nodeName: 'a', metadata: held })];
    const { purchases } = planFor({ machines: [machineOf('a', 'cx23')], pods, disrupting: ['a'] });
    expect(purchases.flatMap((each) => each.pods)).toEqual([pods[0]]);
  });

  it('goes by the expected size of a node until its claim is registered', () => {
    const machine = machineOf('a', 'cx23');
    machine.node.status.allocatable = { ...machine.node.status.allocatable, memory: '3Gi' };
    const boughtWhen = (...conditions) => {
      machine.claim.status.conditions = conditions.map((each) => holds(each));
      return bought({ machines: [machine], pods: [podOf({ memory: '3500Mi' })] }).length;
    };
    expect([boughtWhen('Launched'), boughtWhen('Launched', 'Registered')]).toEqual([0, 1]);
  });

  it('leaves room for the DaemonSets that would run on the node', () => {
    const pods = [podOf({ cpu: '1500m' })];
    expect(
      bought({ pods, daemonSets: [daemonSet({ cpu: 1, nodeSelector: { 'kubernetes.io/arch': 'amd64' } })] }),
    ).toEqual(['cax11@nbg1']);
    const plan = planFor({ pods, daemonSets: [daemonSet({ cpu: 1 })] });
    expect(claimsOf(plan)[0].spec.resources.requests).toEqual({ cpu: '2500m', memory: '200Mi', pods: '2' });
  });

  it('tries pools by weight, then by name from Z, and keeps a pod with the heaviest that can take it', () => {
    const pools = [
      poolOf('a'),
      poolOf('b'),
      poolOf('arm', { weight: 5, ...requiring(is('kubernetes.io/arch', 'In', 'arm64')) }),
    ];
    const pods = [
      podOf({ cpu: '1500m', nodeSelector: { 'kubernetes.io/arch': 'amd64' } }),
      podOf({ cpu: 1 }),
    ];
    expect(poolsOf({ pools, pods })).toEqual(['arm', 'b']);
  });

  it("labels the claim with a value for each of the pool's own keys", () => {
    const pools = [poolOf('main', requiring(is('team', 'In', 'red', 'blue'), is('rack', 'Gt', '4')))];
    const [claim] = claimsOf(planFor({ pools, pods: [podOf({ nodeSelector: { team: 'red' } })] }));
    expect(claim.metadata.labels).toMatchObject({ team: 'red', rack: '5', 'karpenter.sh/nodepool': 'main' });
  });

  it('waits for a second of quiet, for ten at most, and not for a clock that is far ahead', () => {
    const pendingFor = (ms) =>
      podOf({
        status: {
          conditions: [
            { type: 'PodScheduled', reason: 'Unschedulable', lastTransitionTime: timestamp(NOW - ms) },
          ],
        },
      });
    const remains = (...ages) => batchRemainsMs(ages.map(pendingFor), NOW);
    expect([remains(0), remains(2000), remains(9000, 0), remains(-60_000)]).toEqual([2000, 0, 1000, 0]);
  });
});

it('gives the scheduler five seconds on a node that has just come up', () => {
  const pod = podOf();
  const remains = (agoMs, pods) => {
    const machine = machineOf('a', 'cx23', { annotations: boughtForAnnotation([pod]) });
    machine.claim.status.conditions = [holds('Initialized', 'Initialized', timestamp(NOW - agoMs))];
    return bindingRemainsMs(new Cluster(snapshotOf({ machines: [machine], pods })));
  };
  expect([remains(1000, [pod]), remains(5000, [pod]), remains(1000, [podOf()])]).toEqual([4000, 0, 0]);
});

describe('limits', () => {
  it('count the claims of the same pass, and hand the rest to the next pool', () => {
    const pools = [poolOf('small', { weight: 1, limits: { nodes: 2 } }), poolOf('spare')];
    expect(poolsOf({ pools, pods: podsOf(3, apart(HOSTNAME, 'app')) })).toEqual(['small', 'small', 'spare']);
  });

  it('make nodes larger when the cheapest would be too many', () => {
    const pods = podsOf(2, { cpu: '7600m' });
    const types = TYPES.map((type) =>
      type.name === 'cx53'
        ? { ...type, offerings: type.offerings.map((each) => ({ ...each, price: 1 })) }
        : type,
    );
    expect(bought({ pods, pools: [poolOf('main', { types })] })).toEqual(['cx43@nbg1', 'cx43@nbg1']);
    expect(bought({ pods, pools: [poolOf('main', { types, limits: { nodes: 1 } })] })).toEqual(['cx53@nbg1']);
  });

  it('count every server that still bills against the ceiling', () => {
    const parts = { machines: [machineOf('a', 'cx33')], disrupting: ['a'], pods: [podOf()] };
    expect(whyNot({ ...parts, maxHourlyPrice: 0.01 })).toEqual([
      `NodePool main would exceed ${CLOUD.id}.maxHourlyPrice, ${SYMBOL}0.0100 an hour`,
    ]);
    expect(allowedIn(claimsOf(planFor({ ...parts, maxHourlyPrice: 0.0144 }))[0], TYPE)).toEqual(['cx23']);
  });

  it('keep minValues types to choose from', () => {
    const pools = [poolOf('main', requiring({ ...is(TYPE, 'In', 'cx33', 'cx43', 'cx53'), minValues: 3 }))];
    const claims = claimsOf(planFor({ pools, pods: podsOf(6, { cpu: 1 }) }));
    expect(claims.map((claim) => allowedIn(claim, TYPE).length)).toEqual([3, 3]);
    expect(whyNot({ pools, pods: [podOf({ cpu: 6 })] })[0]).toContain('minValues');
  });

  it('let a pool on probation try one node at a time', () => {
    const parts = {
      pools: [{ ...poolOf(), retryingAfterBackoff: true }],
      pods: podsOf(3, apart(HOSTNAME, 'app')),
    };
    const claims = claimsOf(planFor(parts));
    expect(claims).toHaveLength(1);
    expect(bought({ ...parts, claims })).toEqual([]);
  });
});

describe('preferences', () => {
  const preferring = (...zones) => ({
    preferredDuringSchedulingIgnoredDuringExecution: zones.map((zone, index) => ({
      weight: 50 - index,
      preference: { matchExpressions: [is(ZONE, 'In', zone)] },
    })),
  });

  it('are met from the heaviest down, and dropped when they cannot be', () => {
    expect(
      bought({ pods: [podOf({ affinity: { nodeAffinity: preferring('mars', 'hel1', 'fsn1') } })] }),
    ).toEqual(['cx23@hel1']);
    expect(bought({ pods: [podOf(onNodes(is(ZONE, 'In', 'mars'), is(ZONE, 'In', 'fsn1')))] })).toEqual([
      'cx23@fsn1',
    ]);
  });

  it('do not cost a pod its first required term', () => {
    const { nodeAffinity } = onNodes(is(ZONE, 'In', 'fsn1'), is(ZONE, 'In', 'mars')).affinity;
    expect(
      bought({ pods: [podOf({ affinity: { nodeAffinity: { ...nodeAffinity, ...preferring('hel1') } } })] }),
    ).toEqual(['cx23@fsn1']);
  });

  it('give way to a limit', () => {
    const wish = {
      preferredDuringSchedulingIgnoredDuringExecution: [
        { weight: 1, podAffinityTerm: termFor(HOSTNAME, 'app') },
      ],
    };
    const pods = podsOf(3, {
      affinity: { podAntiAffinity: wish },
      ...spread(ZONE, 'app', { whenUnsatisfiable: 'ScheduleAnyway' }),
    });
    expect(bought({ pods })).toHaveLength(3);
    expect(whyNot({ pods, pools: [poolOf('main', { limits: { nodes: 1 } })] })).toEqual([]);
  });

  it('include PreferNoSchedule', () => {
    const shy = poolOf('shy', {
      weight: 9,
      template: { taints: [{ key: 'shy', effect: 'PreferNoSchedule' }] },
    });
    expect(poolsOf({ pools: [shy, poolOf()], pods: [podOf()] })).toEqual(['main']);
    expect(poolsOf({ pools: [shy], pods: [podOf()] })).toEqual(['shy']);
  });
});

describe('other pods', () => {
  const machines = [machineOf('a', 'cx53', { zone: 'hel1' })];

  it('count towards a spread, and pin the claim to its zone', () => {
    const pods = [podOf({ nodeName: 'a' }), ...podsOf(2, spread(ZONE, 'app'))];
    expect(claimsOf(planFor({ machines, pods })).map((claim) => allowedIn(claim, ZONE))).toEqual([
      ['nbg1'],
      ['fsn1'],
    ]);
  });

  it('count only with the same matchLabelKeys', () => {
    const version = (hash) => ({ labels: { app: 'app', hash } });
    const pods = [
      podOf({ nodeName: 'a', metadata: version('old') }),
      podOf({ metadata: version('new'), ...spread(ZONE, 'app', { matchLabelKeys: ['hash'] }) }),
    ];
    expect(bought({ machines, pods })).toEqual([]);
  });

  it('make the minimum zero when there are fewer domains than minDomains', () => {
    expect(whyNot({ pods: podsOf(4, spread(ZONE, 'app', { minDomains: 4 })) })).toEqual([
      `NodePool main has no node that satisfies the pod's spread by ${ZONE}`,
    ]);
  });

  it("are spread over a pool's own label", () => {
    const pools = [poolOf('main', requiring(is('rack', 'In', '1', '2')))];
    expect(
      claimsOf(planFor({ pools, pods: podsOf(4, spread('rack', 'app')) })).map(
        ({ metadata }) => metadata.labels.rack,
      ),
    ).toEqual(['1', '2']);
  });

  it('attract across the namespaces that a term selects', () => {
    const namespaces = [{ metadata: metadataOf('data', { labels: { tier: 'data' } }) }];
    const db = podOf({ app: 'db', cpu: 15, nodeName: 'a', metadata: { namespace: 'data' } });
    const wanting = (rest) => ({
      machines,
      namespaces,
      pods: [db, podOf({ cpu: 1, ...near(ZONE, 'db', rest) })],
    });
    expect(bought(wanting({ namespaceSelector: { matchLabels: { tier: 'data' } } }))).toEqual(['cx23@hel1']);
    expect(bought(wanting())).toEqual([]);
  });

  it('repel a newcomer that has no rule of its own', () => {
    const pods = [podOf({ app: 'shy', nodeName: 'a', ...apart(ZONE, 'app') }), podOf()];
    expect(bought({ machines, pods })).toEqual(['cx23@nbg1']);
  });

  it('clash on a host port only with the same protocol and an overlapping address', () => {
    const on = (port) => podOf({ ports: [{ containerPort: 1, hostPort: 53, ...port }] });
    expect(
      bought({ pods: [on({ hostIP: '10.0.0.1' }), on({ hostIP: '10.0.0.2' }), on({ protocol: 'UDP' })] }),
    ).toHaveLength(1);
    expect(bought({ pods: [on({ hostIP: '10.0.0.1' }), on({ hostIP: '0.0.0.0' })] })).toHaveLength(2);
  });
});

describe('volumes', () => {
  const LOCATION = VOLUME_ZONE;
  const driver = VOLUME_DRIVER;
  const claim = (name, spec) => ({ metadata: metadataOf(name, { namespace: 'default' }), spec });
  const storage = {
    claims: [
      claim('bound', { volumeName: 'pv' }),
      claim('fresh', { storageClassName: 'late' }),
      claim('eager', { storageClassName: 'now' }),
    ],
    volumes: [
      {
        metadata: metadataOf('pv'),
        spec: {
          csi: { driver },
          nodeAffinity: {
            required: { nodeSelectorTerms: [{ matchExpressions: [is(LOCATION, 'In', 'hel1')] }] },
          },
        },
      },
    ],
    classes: [
      {
        metadata: metadataOf('late'),
        provisioner: driver,
        volumeBindingMode: 'WaitForFirstConsumer',
        allowedTopologies: [{ matchLabelExpressions: [{ key: LOCATION, values: ['fsn1', 'hel1'] }] }],
      },
      { metadata: metadataOf('now'), provisioner: driver, volumeBindingMode: 'Immediate' },
    ],
    csiNodes: [
      { metadata: metadataOf('a'), spec: { drivers: [{ name: driver, allocatable: { count: 1 } }] } },
    ],
  };
  const using = (claimName, rest) =>
    podOf({ volumes: [{ name: 'data', persistentVolumeClaim: { claimName } }], ...rest });

  it('tie a pod to where its volume is, or may be made', () => {
    expect(bought({ storage, pods: [using('bound')] })).toEqual(['cx23@hel1']);
    expect(bought({ storage, pods: [using('fresh')] })).toEqual(['cx23@fsn1']);
  });

  it("respect a node's limit on attachments", () => {
    const parts = { storage, machines: [machineOf('a', 'cx53', { zone: 'hel1' })] };
    expect(bought({ ...parts, pods: [using('bound', { nodeName: 'a' }), using('bound')] })).toHaveLength(0);
    expect(bought({ ...parts, pods: [using('bound', { nodeName: 'a' }), using('fresh')] })).toHaveLength(1);
  });

  it('buy nothing while they are missing or unbound', () => {
    expect(whyNot({ storage, pods: [using('eager'), using('gone')] })).toEqual([
      'no node is bought for it: its PersistentVolumeClaim eager is not bound yet',
      'no node is bought for it: its PersistentVolumeClaim gone does not exist',
    ]);
  });
});

describe('a pod that no pool can take', () => {
  it('is told what ruled each pool out, and holds up no other', () => {
    const pools = [
      poolOf('tainted', { template: { taints: [{ key: 'gpu', value: 'yes', effect: 'NoSchedule' }] } }),
      poolOf('small', requiring(is(TYPE, 'In', 'cx23'))),
      poolOf('limited', { limits: { cpu: 2 } }),
      { ...poolOf('closed'), closed: 'is paused' },
      poolOf('arm', requiring(is('kubernetes.io/arch', 'In', 'arm64'))),
    ];
    const { unplaced, purchases } = planFor({
      pools,
      pods: [podOf({ cpu: 3, nodeSelector: { 'kubernetes.io/arch': 'amd64' } }), podOf()],
    });

    expect([...unplaced.values()][0].split('; ')).toEqual([
      'NodePool tainted has the taint gpu=yes:NoSchedule, which the pod does not tolerate',
      'NodePool small has no available server type with 3 cpu free (the most is 1900m)',
      'NodePool limited would exceed its limit of 2 cpu',
      'NodePool closed is paused',
      'NodePool arm offers no node with kubernetes.io/arch In [amd64]',
    ]);
    expect(purchases).toHaveLength(1);
  });

  it.each([
    [{ nodeSelector: { [HOSTNAME]: 'x' } }, 'selects nodes by kubernetes.io/hostname'],
    [onNodes(is('karpenter.sh/nodepool', 'DoesNotExist')), 'without karpenter.sh/nodepool'],
    [{ nodeSelector: { 'kubernetes.io/os': 'windows' } }, 'kubernetes.io/os In [windows]'],
    [{ nodeSelector: { team: 'red' } }, 'team In [red]'],
  ])('%j', (spec, words) => expect(whyNot({ pods: [podOf(spec)] })[0]).toContain(words));
});

describe('for any workload', () => {
  const cases = fc
    .record({
      seed: fc.nat(),
      cpu: fc.option(fc.integer({ min: 2, max: 40 }), { nil: undefined, freq: 2 }),
      nodes: fc.option(fc.integer({ min: 1, max: 6 }), { nil: undefined, freq: 2 }),
      maxHourlyPrice: fc.option(
        fc.integer({ min: 5, max: 120 }).map((each) => each / 1000),
        { nil: undefined, freq: 2 },
      ),
    })
    .map(({ seed, cpu, nodes, maxHourlyPrice }) => ({
      maxHourlyPrice,
      pools: [
        poolOf('first', { weight: 1, limits: JSON.parse(JSON.stringify({ cpu, nodes })) }),
        poolOf('second', { limits: { cpu: 24 } }),
      ],
      machines: [machineOf('old', 'cx23', { pool: 'other', zone: 'fsn1' })],
      daemonSets: [daemonSet({ cpu: '200m' })],
      pods: podsIn(deploymentsFor(seed, { count: 6, mostReplicas: 5, ruled: 0.6 })),
    }));
  const options = { numRuns: Number(process.env.OUTBOARD_RUNS ?? 25) };
  const expectOfEveryPlan = (check) =>
    fc.assert(
      fc.property(cases, (parts) => void check(planFor(parts), parts)),
      options,
    );
  const typesOf = (claim) => TYPES.filter(({ name }) => allowedIn(claim, TYPE).includes(name));

  it('no node is over its allocatable and no limit exceeded, whichever listed type is launched', () => {
    expectOfEveryPlan((plan, { pools, pods, maxHourlyPrice = Infinity }) => {
      const claims = claimsOf(plan);
      const placed = [...plan.placed.values(), ...plan.purchases.map((each) => each.pods)].flat();
      expect(new Set([...placed, ...plan.unplaced.keys()]).size).toBe(pods.length);
      expect(placed.length + plan.unplaced.size).toBe(pods.length);
      plan.purchases.forEach((purchase, index) => {
        const asked = sumResources([
          { cpu: 200, memory: 100 * 2 ** 20 },
          ...purchase.pods.map(({ spec }) => requestsOf(spec)),
        ]);
        expect(typesOf(claims[index]).every(({ allocatable }) => fits(asked, allocatable))).toBe(true);
      });
      const worst = (some, amountOf) =>
        some.reduce((sum, claim) => sum + Math.max(...typesOf(claim).map(amountOf)), 0);
      for (const {
        pool: { metadata, spec },
      } of pools) {
        const own = claims.filter(
          (claim) => claim.metadata.labels['karpenter.sh/nodepool'] === metadata.name,
        );
        expect(own.length).toBeLessThanOrEqual(spec.limits.nodes ?? Infinity);
        expect(worst(own, ({ capacity }) => capacity.cpu)).toBeLessThanOrEqual(
          (spec.limits.cpu ?? Infinity) * 1000,
        );
      }
      expect(worst(claims, ({ offerings }) => offerings[0].price)).toBeLessThanOrEqual(
        Math.max(0, maxHourlyPrice - 0.0056) + 1e-9,
      );
    });
  });

  it('the plan is the same for the same input in any order', () => {
    const random = seededRandom('order');
    const shuffled = (all) =>
      all
        .map((each) => [random.next(), each])
        .sort(([a], [b]) => a - b)
        .map(([, each]) => each);
    expectOfEveryPlan((plan, parts) => {
      const pools = shuffled(parts.pools.map((each) => ({ ...each, types: shuffled(each.types) })));
      const other = planFor({ ...parts, pools, pods: shuffled(parts.pods) });
      expect(JSON.stringify(claimsOf(other))).toBe(JSON.stringify(claimsOf(plan)));
      expect([...other.unplaced.values()]).toEqual([...plan.unplaced.values()]);
    });
  });

  it('a second pass buys nothing for the pods that the first has placed', () => {
    expectOfEveryPlan((plan, parts) => {
      const pods = parts.pods.filter((pod) => !plan.unplaced.has(pod));
      const again = planFor({ ...parts, pods, claims: claimsOf(plan) });
      expect([again.purchases.length, again.unplaced.size]).toEqual([0, 0]);
    });
  });

  it('the price is near the lower bound, and never under it', () => {
    const ratios = [1, 2, 3].map((seed) => {
      const pods = podsIn(deploymentsFor(seed, { count: 15, mostReplicas: 20, ruled: 1 / 3 }));
      return priceOf(planFor({ pods })) / lowerBound(pods, TYPES);
    });
    expect(Math.min(...ratios)).toBeGreaterThanOrEqual(1);
    expect(ratios.reduce((a, b) => a + b) / 3).toBeLessThan(1.15);
  });
});
