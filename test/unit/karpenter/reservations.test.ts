import { describe, expect, it } from 'vitest';
import { RESERVED_TAINT, RESERVED_WITH } from '../../../functions/karpenter/apis/labels.ts';
import { Cluster } from '../../../functions/karpenter/scheduling/cluster.ts';
import { plan } from '../../../functions/karpenter/scheduling/plan.ts';
import { batchesOf, worthReserving } from '../../../functions/karpenter/scheduling/reservations.ts';
import { MINUTE, timestamp } from '../../../shared/util/duration.ts';
import {
  apart,
  holds,
  HOSTNAME,
  machineOf,
  metadataOf,
  NOW,
  podOf,
  podsOf,
  podSpecOf,
  poolOf,
  snapshotOf,
} from '../../support/operators/planning.ts';

function planned(parts) {
  const cluster = new Cluster(snapshotOf(parts));
  return [cluster, plan(cluster, { pods: parts.pods })];
}

describe('new nodes are reserved', () => {
  const reservedFor = (parts) => worthReserving(...planned(parts)).size;
  const alike = podsOf(2, apart(HOSTNAME, 'app'));
  const mixed = [...alike, podOf({ app: 'other' })];

  it('only where the scheduler has a choice that matters', () => {
    expect(reservedFor({ pods: mixed })).toBe(2);
    expect(reservedFor({ pods: alike })).toBe(0);
    expect(reservedFor({ pods: mixed.slice(1) })).toBe(0);
  });

  it.each([
    ['nothing', [], 2],
    ['everything', [{ operator: 'Exists' }], 2],
    ['only not-ready', [{ key: 'node.kubernetes.io/not-ready', operator: 'Exists' }], 0],
    ['only the startup taint', [{ key: 'example.com/cni', operator: 'Exists' }], 0],
  ])('unless that would hold up their start: a DaemonSet that tolerates %s', (_, tolerations, count) => {
    const startupTaints = [{ key: 'example.com/cni', effect: 'NoSchedule' }];
    const daemonSets = [
      { metadata: metadataOf('agent'), spec: { template: { spec: podSpecOf({ tolerations }) } } },
    ];
    expect(
      reservedFor({ pods: mixed, daemonSets, pools: [poolOf('main', { template: { startupTaints } })] }),
    ).toBe(count);
  });
});

describe('a batch', () => {
  function registered(name, batch, type) {
    const machine = machineOf(name, type, { annotations: { [RESERVED_WITH]: batch } });
    machine.claim.status.conditions = [holds('Registered', 'Registered', timestamp(NOW - MINUTE))];
    machine.node.spec.taints = [{ ...RESERVED_TAINT, value: name }];
    return machine;
  }
  const machines = [
    registered('a1', 'a1', 'cx23'),
    registered('a2', 'a1', 'cx33'),
    registered('b1', 'b1', 'cx23'),
  ];
  function batchesFor(pod) {
    const [cluster, { placed }] = planned({ machines, pods: [pod] });
    return batchesOf(cluster, placed);
  }

  it('stays closed while any of its nodes expects a pod, and holds up no other batch', () => {
    const closed = batchesFor(podOf({ cpu: 3 })).flatMap((batch) => batch.closed);
    expect(closed.map(({ stateNode, remainsMs }) => [stateNode.name, remainsMs])).toEqual([
      ['a1', MINUTE],
      ['a2', MINUTE],
      ['b1', 0],
    ]);
  });

  it('invites a pod once', () => {
    const tolerated = (pod) =>
      batchesFor(pod).flatMap(({ withoutToleration }) => withoutToleration.map(({ claim }) => claim));
    expect(tolerated(podOf({ cpu: 3 }))).toEqual(['a2']);
    expect(tolerated(podOf({ cpu: 3, tolerations: [{ ...RESERVED_TAINT, value: 'a2' }] }))).toEqual([]);
  });
});

it('a steered pod is planned as one with the rest of its kind', () => {
  const { podClasses } = new Cluster(snapshotOf());
  expect(podClasses.of(podOf({ tolerations: [{ ...RESERVED_TAINT, value: 'a' }] }))).toBe(
    podClasses.of(podOf()),
  );
});
