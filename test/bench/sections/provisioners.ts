import { basename } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { operators } from '../../../functions/coder/operators.ts';
import { startWorld } from '../../support/world.ts';
import { forComparison, median, type Section } from '../figure.ts';
import { startOutboard } from '../outboard.ts';
import { startPeer } from '../peer.ts';
import { Workload } from '../workload.ts';

const CODER_LATENCY_MS = 25;
/** A contender whose burst takes longer is far behind, and gets no second one. */
const SLOW_MS = 20_000;

/**
 * Each contender gets a fresh API server, with no controller manager, and 50 provisioners to warm up on. Then come
 * the medians of 21 single provisioners and of three bursts of 200, each burst in a new namespace. Outboard is the built
 * `outboard run`, under the permissions that we generate. Targets are against the fastest peer, which may escalate.
 * It then runs again without that right, which neither its own ClusterRole nor our Coder operator has.
 */
const section: Section = async ({ peers, profileFolder }) => {
  const others = [];
  for (const path of peers) others.push(await measurePeer(path, true));
  others.sort((a, b) => a.burst.ms - b.burst.ms);
  const ours = await measure((world) => startOutboard(world, profileFolder));
  if (others.length > 0) others.splice(1, 0, await measurePeer(others[0].path, false));

  const rows = (name, show, judge) => [
    { ...forComparison(name, show(ours)), ...judge },
    ...others.map((each) => forComparison(`  ${each.name}`, show(each))),
  ];
  const timed = (name, msOf, most) => {
    const show = (each) => `${msOf(each).toFixed(0)} ms`;
    if (others.length === 0) return rows(`${name} (no --peer, so no target)`, show);
    const ratio = msOf(ours) / msOf(others[0]);
    const target = `at most ${most} times ${others[0].name}`;
    return rows(name, show, {
      value: `${show(ours)}, ${ratio.toFixed(2)} times`,
      target,
      met: ratio <= most,
    });
  };
  const each = (values) => values.map((value) => value.toFixed(1)).join(' / ');
  const { writes, reads, coder } = ours.burst;
  return [
    ...timed('200 at once, until every Deployment exists', ({ burst }) => burst.ms, 1),
    ...timed('one, from create to Deployment', ({ singleMs }) => singleMs, 1.25),
    ...rows('CPU seconds in a burst: operator / API server / etcd', ({ burst }) => each(burst.cpu)),
    ...rows(
      'for each: API writes / reads / Coder calls',
      ({ burst }) => each([burst.writes, burst.reads, burst.coder]),
      {
        target: 'at most 8 / 12 / 4',
        met: writes <= 8 && reads <= 12 && coder <= 4,
      },
    ),
  ];
};
export default section;

async function measurePeer(path, mayEscalate) {
  const name = basename(path) + (mayEscalate ? '' : ', without escalate and bind');
  return { name, path, ...(await measure(({ sandbox }) => startPeer(sandbox, path, { mayEscalate }))) };
}

async function measure(startContender) {
  const world = await startWorld({ operators, controllers: false, scheduler: false, audit: true });
  try {
    const workload = await Workload.start(world.sandbox);
    workload.contender = await startContender(world);
    await workload.burst(50);
    const site = await workload.addSite();
    const singles = [];
    while (singles.length < 21) singles.push(await sleep(50).then(() => workload.time(1, [site])));
    workload.coderLatencyMs = CODER_LATENCY_MS;
    const bursts = [await workload.burst(200)];
    while (bursts.length < 3 && bursts[0].ms < SLOW_MS) bursts.push(await workload.burst(200));
    const burst = bursts.find(({ ms }) => ms === median(bursts.map((each) => each.ms)));
    return { singleMs: median(singles), burst };
  } finally {
    await world.stop();
  }
}
