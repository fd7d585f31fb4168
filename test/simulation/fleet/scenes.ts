import { HOUR, MINUTE } from '../../../shared/util/duration.ts';
import { dollarsAMonth } from './aws.ts';
import { CoderFleet } from './coder-fleet.ts';

// What a sick neighbour does to healthy objects, and what it costs, with a concurrency of 10.

const namesOf = (count) => Array.from({ length: count }, (_, index) => `c${index}`);

async function inFleet(clusters, scene) {
  const fleet = new CoderFleet({ clusters: namesOf(clusters) });
  try {
    return await scene(fleet);
  } finally {
    fleet.stop();
  }
}

async function monthlyCost(fleet, forMs) {
  fleet.meter.reset();
  await fleet.clock.advance(forMs);
  return dollarsAMonth(fleet.meter, forMs).all;
}

/** A Coder with this many provisioners hangs, and all of them are edited at once. */
export const hungEndpoint = (objects, { costMs = HOUR } = {}) =>
  inFleet(2, async (fleet) => {
    const sick = fleet.site('c0', 'sick').create(objects);
    const healthy = [fleet.site('c0', 'beside').create(20), fleet.site('c1', 'away').create(20)];
    await fleet.converge();
    await fleet.clock.advance(5 * MINUTE);

    sick.hang();
    for (let index = 0; index < objects; index++) sick.edit(index);
    fleet.put('c0', 'Resync');
    fleet.startSchedules();
    const waitMs = await fleet.worstWaitMs(healthy, 3 * MINUTE);
    await fleet.clock.advance(15 * MINUTE);
    const dollars = await monthlyCost(fleet, costMs);
    const told = sick.ready(0);

    sick.state = 'up';
    const { answeredAt } = sick;
    const noticedMs = await fleet.clock.advance(HOUR, () => sick.answeredAt > answeredAt);
    let recoveredMs = noticedMs;
    while (!sick.isAsBefore() && recoveredMs < HOUR) recoveredMs += await fleet.clock.advance(10_000);
    return { waitMs, dollars, told, noticedMs, recoveredMs };
  });

/** A tenth of the clusters drop every packet. The cost is for each of them, over what it cost while it was well. */
export const deadClusters = (clusters, { costMs = HOUR } = {}) =>
  inFleet(clusters, async (fleet) => {
    const sites = namesOf(clusters).map((name) => fleet.site(name, 'coder').create(5));
    await fleet.converge();
    fleet.startSchedules();
    const before = await monthlyCost(fleet, costMs);

    const dead = sites.slice(0, clusters / 10);
    for (const [index, { cluster }] of dead.entries()) {
      cluster.state = 'dropping';
      fleet.put(`c${index}`, 'Resync');
    }
    const waitMs = await fleet.worstWaitMs(sites.slice(-2), 3 * MINUTE);
    await fleet.clock.advance(15 * MINUTE);
    const dollars = ((await monthlyCost(fleet, costMs)) - 0.9 * before) / dead.length;

    fleet.forwarding = false;
    for (const site of dead) {
      site.cluster.state = 'up';
      site.edit(0);
    }
    const noticedMs = await fleet.clock.advance(HOUR, () => dead.every(({ pending }) => pending.size === 0));
    return { waitMs, dollars, noticedMs };
  });

/** From the end of an outage of this length until every object is as it was before. */
export const recoveryAfter = (downMs, { losesTable = false } = {}) =>
  inFleet(1, async (fleet) => {
    const site = fleet.site('c0', 'coder').create(30);
    await fleet.converge();
    await fleet.clock.advance(MINUTE);
    site.hang();
    fleet.put('c0', 'Resync');
    await fleet.clock.advance(downMs);
    if (losesTable) fleet.table.removeExpired(Infinity);

    site.state = 'up';
    if (site.isAsBefore()) throw new Error('the outage did not show');
    let ms = 0;
    while (!site.isAsBefore() && ms < HOUR) ms += await fleet.clock.advance(1000);
    return ms;
  });
