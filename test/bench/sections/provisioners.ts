import { setTimeout as sleep } from 'node:timers/promises';
import { operators } from '../../../functions/coder/operators.ts';
import { startWorld } from '../../support/world.ts';
import { bareScript } from '../bare-script.ts';
import { forComparison, median } from '../figure.ts';
import { startOutboard } from '../outboard.ts';
import { startPeer } from '../peer.ts';
import { Workload } from '../workload.ts';

const CODER_LATENCY_MS = 25;

/**
 * Each contender gets a fresh API server, with no controller manager, and 50 provisioners to warm up on. Then come
 * the medians of 21 single provisioners and of three bursts of 200, each burst in a new namespace. Outboard is the built `outboard run`, as a
 * process of its own, under the permissions that we generate. Calls are counted in the API server's audit log.
 */
export default async function ({ peer, profileFolder }) {
  const startBare = ({ connection }, workload) => (workload.onCreated = bareScript(connection));
  const bare = await measure(startBare, { largeIn: [1] });
  const go = peer && (await measure(({ sandbox }) => startPeer(sandbox, peer), { bursts: 1 }));
  const ours = await measure((world) => startOutboard(world, profileFolder), { largeIn: [10, 1] });

  const seconds = ({ ms }) => `${(ms / 1000).toFixed(1)} s`;
  const milliseconds = ({ singleMs }) => `${singleMs.toFixed(0)} ms`;
  const calls = (burst) =>
    [burst.writes, burst.reads, burst.coder].map((each) => each.toFixed(1)).join(' / ');
  const total = ({ writes, reads, coder }) => writes + reads + coder;
  const ratio = (name, shown, times, most, of) => ({
    name,
    value: `${shown}, ${times.toFixed(2)} times`,
    target: `at most ${most} times ${of}`,
    met: times <= most,
  });
  const others = (show) => [
    forComparison('  the bare script', show(bare)),
    ...(go ? [forComparison('  the Go operator', show(go))] : []),
  ];
  const { burst } = ours;
  const [spread, crowded] = ours.large;
  const growth = (each, large) => large.ms / 10 / each.burst.ms;
  const [baseline, of] = go ? [go, 'the Go operator'] : [bare, 'the bare script'];
  return [
    ratio(
      '200 provisioners, until every Deployment exists',
      seconds(burst),
      burst.ms / bare.burst.ms,
      1.25,
      'the bare script',
    ),
    ...others((each) => seconds(each.burst)),
    ratio(
      'one provisioner, create to Deployment',
      milliseconds(ours),
      ours.singleMs / baseline.singleMs,
      2,
      of,
    ),
    ...others(milliseconds),
    {
      name: 'per provisioner: API writes / reads / Coder calls',
      value: calls(burst),
      target: 'at most 8 / 12 / 4',
      met: burst.writes <= 8 && burst.reads <= 12 && burst.coder <= 4,
    },
    ...others((each) => calls(each.burst)),
    ratio(
      '2,000 in ten namespaces: time per object',
      seconds(spread),
      growth(ours, spread),
      1.2,
      'that at 200',
    ),
    // The API server reads all of a namespace's RoleBindings for each Role or RoleBinding that is written there.
    ratio(
      '2,000 in one namespace: time per object',
      seconds(crowded),
      growth(ours, crowded),
      1.2,
      'that at 200',
    ),
    forComparison(
      '  the bare script',
      `${seconds(bare.large[0])}, ${growth(bare, bare.large[0]).toFixed(2)} times`,
    ),
    ratio(
      '2,000 in one namespace: calls per object',
      calls(crowded),
      total(crowded) / total(burst),
      1.2,
      'those at 200',
    ),
  ];
}

async function measure(startContender, { bursts = 3, largeIn = [] } = {}) {
  const world = await startWorld({
    operators,
    controllers: false,
    scheduler: false,
    audit: true,
  });
  try {
    const workload = await Workload.start(world.sandbox);
    await startContender(world, workload);
    await workload.burst(50);
    const site = await workload.addSite();
    const singles = await repeat(21, () => sleep(50).then(() => workload.time(1, [site])));
    workload.coderLatencyMs = CODER_LATENCY_MS;
    const all = await repeat(bursts, () => workload.burst(200));
    const burst = all.find(({ ms }) => ms === median(all.map((each) => each.ms)));
    const large = [];
    for (const siteCount of largeIn) large.push(await workload.burst(2000, siteCount));
    return { singleMs: median(singles), burst, large };
  } finally {
    await world.stop();
  }
}

async function repeat(times, run) {
  const results = [];
  while (results.length < times) results.push(await run());
  return results;
}
