import { expect, it } from 'vitest';
import { HETZNER } from '../../../functions/hetzner/provider/profile.ts';
import { foldedInto, usageOf } from '../../../functions/karpenter/spend/usage.ts';

const { billing } = HETZNER;
const at = (time) => Date.parse(`2026-${time}Z`);
const server = (id, from, to, more) => ({
  providerID: id,
  pool: 'web',
  price: 0.01,
  monthlyPrice: 6,
  currency: 'EUR',
  startedMs: at(from),
  endedMs: to && at(to),
  ...more,
});
const usage = (running, ended, now, days = {}) =>
  usageOf(running, { servers: ended, days }, { billing, nowMs: at(now) });

it.each([
  ['a started hour in full', '03-10T10:00', '03-10T10:01', '03-10T12:00', 0.01],
  ['each started hour', '03-10T10:00', '03-10T12:01', '03-11T00:00', 0.03],
  ['only the hours that start in this month', '02-28T22:30', '03-01T01:00', '03-02T00:00', 0.01],
  ['no more than the monthly price', '03-01T00:00', '03-30T00:00', '03-31T00:00', 6],
])('counts %s', (_, from, to, now, month) => {
  expect(usage([], [server('a', from, to)], now).pools).toEqual([
    { name: 'web', nodes: 0, hourly: 0, month },
  ]);
});

it('counts a server once while its claim outlives it, and keeps pools apart', () => {
  const running = [
    server('a', '03-10T10:00'),
    server('b', '03-10T10:00', undefined, { pool: 'db', price: 0.02 }),
  ];

  const { pools, days } = usage(running, [server('a', '03-10T10:00', '03-10T10:30')], '03-10T11:30');

  expect(pools).toEqual([
    { name: 'db', nodes: 1, hourly: 0.02, month: 0.04 },
    { name: 'web', nodes: 0, hourly: 0, month: 0.01 },
  ]);
  expect(days.slice(-2)).toEqual([0, 0.05]);
});

it('gives the same totals after ended servers are added up by day', () => {
  const ended = [
    server('a', '02-27T22:30', '03-02T01:00'),
    server('b', '03-05T23:10', '03-06T02:00', { pool: 'db' }),
  ];
  const now = '03-10T00:00';

  const folded = usage([], [], now, foldedInto({}, ended, billing, at(now)));

  expect(folded).toEqual({ ...usage([], ended, now), currency: undefined });
});
