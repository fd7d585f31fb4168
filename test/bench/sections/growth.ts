import { operators } from '../../../functions/coder/operators.ts';
import { startWorld } from '../../support/world.ts';
import type { Section } from '../figure.ts';
import { startOutboard } from '../outboard.ts';
import { Workload } from '../workload.ts';

const callsOf = ({ writes, reads, coder }) => writes + reads + coder;

/** Bursts of 2,000 provisioners beside one of 200, with Coder answering in 25 ms. */
const section: Section = async ({ profileFolder }) => {
  const world = await startWorld({ operators, controllers: false, scheduler: false, audit: true });
  try {
    const workload = await Workload.start(world.sandbox);
    await startOutboard(world, profileFolder);
    workload.coderLatencyMs = 25;
    await workload.burst(50);
    const small = await workload.burst(200);
    const [spread, crowded] = [await workload.burst(2000, 10), await workload.burst(2000)];

    const ratio = (name, times) => ({
      name,
      value: `${times.toFixed(2)} times`,
      target: 'at most 1.2 times that at 200',
      met: times <= 1.2,
    });
    return [
      ratio('2,000 in ten namespaces: time per object', spread.ms / 10 / small.ms),
      // The API server reads all of a namespace's RoleBindings for each Role or RoleBinding that is written there.
      ratio('2,000 in one namespace: time per object', crowded.ms / 10 / small.ms),
      ratio('2,000 in one namespace: calls per object', callsOf(crowded) / callsOf(small)),
    ];
  } finally {
    await world.stop();
  }
};
export default section;
