import { describe, expect, it } from 'vitest';
import { MINUTE } from '../../shared/util/duration.ts';
import { IdleFleet } from '../simulation/fleet/idle-fleet.ts';
import { deadClusters, hungEndpoint, recoveryAfter } from '../simulation/fleet/scenes.ts';

// The real handlers on a virtual clock. No figure here is real time.

describe('guarantee 6, isolation', () => {
  it('holds beside a Coder that hangs, whose objects say so and recover', async () => {
    const { waitMs, dollars, told, recoveredMs } = await hungEndpoint(600, { costMs: 30 * MINUTE });

    expect(waitMs).toBeLessThanOrEqual(8000);
    expect(dollars).toBeLessThan(3);
    expect(told.message).toMatch(/Coder at sick\/coder is unavailable \(it does not answer\)/);
    expect(recoveredMs).toBeLessThan(5 * MINUTE);
  });

  it('holds beside clusters that drop every packet, which catch up with no forwarder', async () => {
    const { waitMs, dollars, noticedMs } = await deadClusters(30);

    expect(waitMs).toBeLessThanOrEqual(8000);
    expect(dollars).toBeLessThan(2);
    expect(noticedMs).toBeLessThan(5 * MINUTE);
  });

  it.each([
    ['a brief outage within a minute', 2, {}, 1],
    ['a long one within five', 60, {}, 5],
    ['one during which the table was lost', 10, { losesTable: true }, 5],
  ])('recovers from %s', async (_, downMinutes, options, minutes) => {
    expect(await recoveryAfter(downMinutes * MINUTE, options)).toBeLessThan(minutes * MINUTE);
  });
});

it('spreads a sweep over its interval, and reaches each cluster once in each', async ({ onTestFinished }) => {
  const fleet = new IdleFleet({ size: 60, concurrency: 10 });
  onTestFinished(() => fleet.stop());
  const start = fleet.clock.now;

  fleet.startSchedules();
  await fleet.clock.advance(3 * MINUTE);

  const times = [...fleet.clusters.keys()].map((name) => fleet.passes.get(`hetzner-autoscaler/${name}`));
  const inWindow = (from, to) => (at) => at >= start + from && at < start + to;
  expect(times.filter((each) => !each.some(inWindow(MINUTE, 2 * MINUTE + 5000)))).toEqual([]);
  for (let from = MINUTE; from < 2 * MINUTE; from += 10_000)
    expect(times.flat().filter(inWindow(from, from + 10_000)).length).toBeLessThan(30);
});
