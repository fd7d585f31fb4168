import { describe, expect, it } from 'vitest';
import { Cluster } from '../../../functions/karpenter/scheduling/cluster.ts';
import { worthOpeningTogether } from '../../../functions/karpenter/scheduling/reservations.ts';
import { boughtForAnnotation } from '../../../functions/karpenter/scheduling/state-node.ts';
import { decided, poolWith } from '../../support/operators/disrupting.ts';
import {
  NOW,
  HOSTNAME,
  machineOf,
  near,
  planFor,
  podOf,
  podsOf,
  snapshotOf,
} from '../../support/operators/planning.ts';

const team = (app, count = 4, rest = {}) => podsOf(count, { app, cpu: 2, ...near(HOSTNAME, app), ...rest });
const teams = ['a', 'b', 'c', 'd'].flatMap((app) => team(app));
const loadsOf = ({ purchases }) =>
  purchases
    .map(
      ({ offer, pods }) => `${offer.type.name} ${pods.map(({ metadata }) => metadata.labels.app).join('')}`,
    )
    .sort();

describe('pods that must share a host', () => {
  it('get a node that holds all of them', () => {
    expect(loadsOf(planFor({ pods: teams }))).toEqual(['cx53 aaaa', 'cx53 bbbb', 'cx53 cccc', 'cx53 dddd']);
  });

  it('do so too where each has labels of its own, as in a StatefulSet', () => {
    const pods = teams.map((pod, index) => ({
      ...pod,
      metadata: { ...pod.metadata, labels: { ...pod.metadata.labels, index: String(index) } },
    }));
    expect(loadsOf(planFor({ pods }))).toEqual(loadsOf(planFor({ pods: teams })));
  });

  it('are not begun on a node with room for only some', () => {
    const planned = planFor({ pods: team('a'), machines: [machineOf('small', 'cx33')] });
    expect([planned.placed.size, loadsOf(planned)]).toEqual([0, ['cx53 aaaa']]);
  });

  it('are planned anew when another group has taken the node that was bought for them', () => {
    const pods = team('a');
    const taken = machineOf('taken', 'cx53', { annotations: boughtForAnnotation(pods) });
    const planned = planFor({ pods: [...pods, ...team('b', 4, { nodeName: 'taken' })], machines: [taken] });
    expect([planned.unplaced.size, loadsOf(planned)]).toEqual([0, ['cx53 aaaa']]);
  });

  it('follow a member that is bound', () => {
    const pods = [...team('a', 2), podOf({ app: 'a', nodeName: 'home' })];
    const { placed, purchases } = planFor({ pods, machines: [machineOf('home', 'cx43')] });
    expect([[...placed.values()].flat().length, purchases]).toEqual([2, []]);
  });

  it('fill the largest node if none holds them all', () => {
    const planned = planFor({ pods: team('a', 9) });
    expect([loadsOf(planned), planned.unplaced.size]).toEqual([['cx53 aaaaaaa'], 2]);
  });

  it('have their nodes opened together, unless there is only one', () => {
    const together = (pods) =>
      worthOpeningTogether(new Cluster(snapshotOf({ pods })), planFor({ pods })).size;
    expect([teams, team('a'), podsOf(4, { cpu: 9 })].map(together)).toEqual([4, 0, 0]);
  });
});

describe('two groups that the scheduler has squeezed onto one new node', () => {
  const member = (app, nodeName) => podOf({ app, nodeName, cpu: 1, ...near(HOSTNAME, app) });
  const pods = [member('x', 'a'), member('x', 'a'), member('y', 'a'), member('y')];

  function decision(purpose, agoMs) {
    const record = { version: 1, orderedAtMs: 0, generations: '', workloads: [], ...purpose };
    const machine = machineOf('a', 'cx33', {
      annotations: { 'outboard.dev/purpose': JSON.stringify(record) },
    });
    machine.claim.status.conditions[2].lastTransitionTime = new Date(NOW - agoMs).toISOString();
    return decided({ machines: [machine], pods, pools: poolWith({ consolidateAfter: 'Never' }) });
  }

  it('begin again elsewhere, once', () => {
    expect(decision({}, 60_000)).toMatch(/^replace a with .*must each share a host/);
    expect([decision({ replacing: true }, 60_000), decision({}, 3_600_000)]).toEqual([undefined, undefined]);
  });
});
