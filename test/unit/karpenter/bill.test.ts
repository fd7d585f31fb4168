import { describe, expect, it } from 'vitest';
import { billOf } from '../../../functions/karpenter/cloud/billing.ts';
import { decide, turnsOf } from '../../../functions/karpenter/disruption/decide.ts';
import { HOUR, MINUTE, timestamp } from '../../../shared/util/duration.ts';
import { candidatesOf, decided, on, poolWith, refusals } from '../../support/operators/disrupting.ts';
import { optimumOf, smallWorkload } from '../../support/operators/optimum.ts';
import {
  CLOUD,
  machineOf,
  NOW,
  planFor,
  podOf,
  poolOf,
  priceOf,
  TYPES,
} from '../../support/operators/planning.ts';

const HOURLY = { incrementMs: HOUR, monthlyCap: true };
const cloud = { ...CLOUD, billing: HOURLY };
const typesOf = (purchases) => purchases.map(({ offer }) => offer.type.name).sort();

function launched(name, type, agoMs, rest) {
  const machine = machineOf(name, type, rest);
  machine.claim.status.conditions[0].lastTransitionTime = timestamp(NOW - agoMs);
  return machine;
}

describe('a bill', () => {
  const server = { startedMs: Date.parse('2026-03-01T00:30:00Z'), price: 0.01, monthlyPrice: 6 };

  it.each([
    ['a second', 1000, 0.01, HOUR],
    ['61 minutes', 61 * MINUTE, 0.02, 2 * HOUR],
    ['28 days, past the cap', 28 * 24 * HOUR, 6, 31 * 24 * HOUR],
    ['a month and two hours', (31 * 24 + 2) * HOUR, 6.02, (31 * 24 + 2) * HOUR],
  ])('for %s', (_, ageMs, total, paidMs) => {
    const bill = billOf(server, HOURLY, server.startedMs + ageMs);

    expect([bill.total, bill.paidUntilMs - server.startedMs]).toEqual([expect.closeTo(total), paidMs]);
  });
});

describe('the paid hour', () => {
  const idle = (agoMs, rest) => ({
    cloud,
    keepPaidHour: true,
    machines: [launched('a', 'cx23', agoMs)],
    ...rest,
  });

  it('keeps an idle node until it is nearly over, and says until when', () => {
    expect(refusals(idle(70 * MINUTE))).toEqual([expect.stringContaining(timestamp(NOW + 50 * MINUTE))]);
    expect([10, 54, 56, 116].map((minutes) => !!decided(idle(minutes * MINUTE)))).toEqual([
      false,
      false,
      true,
      true,
    ]);
    expect(decided(idle(10 * MINUTE, { keepPaidHour: false }))).toMatch(/^remove a/);
  });

  it.each([
    ['a limit', { pools: poolWith({}, { limits: { cpu: '8' } }), pods: [podOf({ cpu: 6 })] }],
    ['the price ceiling', { maxHourlyPrice: 0.016, pods: [podOf({ cpu: 6 })] }],
    ['a quota', { quotaSpent: 'server limit' }],
  ])('gives way where its share of %s is needed', (_, rest) => {
    expect(decided(idle(10 * MINUTE, rest))).toMatch(/^remove a/);
  });

  const oversized = (agoMs, rest = {}) => ({
    cloud,
    keepPaidHour: true,
    machines: [launched('a', 'cx43', agoMs)],
    pods: [on('a', 1, rest)],
  });

  it('puts a replacement off until its end', () => {
    expect(decided(oversized(10 * MINUTE))).toBeUndefined();
    expect(decided(oversized(56 * MINUTE))).toMatch(/^replace a with a cx23/);
  });

  it('replaces nothing for a workload that has only just changed', () => {
    const parts = oversized(56 * MINUTE, { metadata: { creationTimestamp: timestamp(NOW - 5 * MINUTE) } });

    expect([decided(parts), refusals(parts)]).toEqual([
      undefined,
      [expect.stringContaining('24 minutes to pay for itself')],
    ]);
  });

  it('replaces no server that has reached its monthly cap', () => {
    const nowMs = Date.parse('2026-03-30T11:56:00Z');
    const parts = { ...oversized(NOW - Date.parse('2026-03-01T00:00:00Z')), nowMs };

    expect([decided(parts), refusals(parts)]).toEqual([
      undefined,
      [expect.stringContaining('monthly price cap')],
    ]);
  });
});

describe('consolidation', () => {
  const names = 'abcdefghij'.split('');
  const small = {
    machines: names.map((name) => machineOf(name, 'cx23')),
    pods: names.map((name) => on(name, '1500m')),
  };

  it.each([
    ['alone', [], []],
    ['beside a full node of another pool', [machineOf('full', 'cx53', { pool: 'other' })], [on('full', 15)]],
  ])('merges a small pool %s, one node at a time under the default budget', (_, machines, pods) => {
    const disruptable = candidatesOf({
      pools: [poolOf(), poolOf('other', { template: { taints: [{ key: 'other', effect: 'NoSchedule' }] } })],
      machines: [...small.machines, ...machines],
      pods: [...small.pods, ...pods],
    });

    const { decision } = decide(disruptable);

    const { claims, queued } = turnsOf(disruptable, decision);
    expect([typesOf(decision.replacements), claims.length, queued.length]).toEqual([['cx53'], 1, 9]);
  });

  it('splits a node into cheaper ones', () => {
    const parts = {
      machines: [machineOf('a', 'cx53')],
      pods: [on('a', '7500m'), on('a', 1, { app: 'light' })],
    };

    expect(typesOf(decide(candidatesOf(parts)).decision.replacements)).toEqual(['cx23', 'cx43']);
    expect(decided({ ...parts, karpenterRules: true })).toBeUndefined();
  });
});

describe('a first purchase', () => {
  it('is two servers where those cost less than one', () => {
    const pods = [podOf({ cpu: '7500m' }), podOf({ cpu: 1, app: 'light' })];

    expect(typesOf(planFor({ pods }).purchases)).toEqual(['cx23', 'cx43']);
  });

  it('for a few pods costs what the exact optimum does', () => {
    for (let seed = 0; seed < 40; seed++) {
      const pods = smallWorkload(seed);
      expect(priceOf(planFor({ pods })), `seed ${seed}`).toBeCloseTo(optimumOf(pods, TYPES), 6);
    }
  });
});
