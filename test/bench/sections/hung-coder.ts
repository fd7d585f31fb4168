import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { operators } from '../../../functions/coder/operators.ts';
import { provisioner } from '../../../functions/coder/provisioner/declaration.ts';
import { startWorld } from '../../support/world.ts';
import { forComparison, median, type Section } from '../figure.ts';
import { startOutboard } from '../outboard.ts';
import { Workload } from '../workload.ts';

const [SICK, AFTERWARDS_MS, MOST_MS] = [3000, 60_000, 8000];

/** The built `outboard run` on a real API server. A healthy provisioner is timed each second, as the sick ones arrive and after. */
const section: Section = async () => {
  const world = await startWorld({ operators, controllers: false, scheduler: false });
  try {
    const { sandbox } = world;
    const workload = await Workload.start(sandbox);
    await startOutboard(world);
    const [healthy, { namespace, coder }] = [await workload.addSite(), await workload.addSite()];
    await workload.time(1, [healthy]);

    coder.fail({ when: /./, answer: 'stall' });
    const create = (index) =>
      sandbox.admin.create(provisioner.kind, {
        metadata: { name: `sick-${index}`, namespace },
        spec: { controlPlaneRef: { name: 'coder' } },
      });
    const end = { reached: false };
    const limit = pLimit(16);
    const arrived = Promise.all(Array.from({ length: SICK }, (_, index) => limit(create, index)))
      .then(() => sleep(AFTERWARDS_MS))
      .finally(() => (end.reached = true));
    const waits = [];
    while (!end.reached) waits.push(await sleep(1000).then(() => workload.time(1, [healthy])));
    await arrived;

    const worstMs = Math.max(...waits);
    return [
      {
        name: `beside ${SICK} provisioners on a hung Coder: a healthy one's worst wait`,
        value: `${(worstMs / 1000).toFixed(1)} s`,
        target: `at most ${MOST_MS / 1000} s`,
        met: worstMs <= MOST_MS,
      },
      forComparison(`the median of ${waits.length}`, `${median(waits).toFixed(0)} ms`),
      forComparison('calls that reached the hung Coder', String(coder.calls.length)),
    ];
  } finally {
    await world.stop();
  }
};
export default section;
