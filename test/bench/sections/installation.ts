import { readFileSync } from 'node:fs';
import { operators } from '../../../functions/coder/operators.ts';
import { eventually } from '../../../sandbox/control-plane/daemon.ts';
import { StandInImages } from '../../../sandbox/fixtures/coder-images.ts';
import { isTrue } from '../../../shared/operator/status.ts';
import { startWorld } from '../../support/world.ts';
import { forComparison } from '../figure.ts';

/**
 * From applying examples/coder.yaml until its three objects are Ready, on a real control plane and PostgreSQL
 * with pods that start at once: so this is the operators' own share. Then one more pass over the control plane.
 */
export default async function () {
  const world = await startWorld({ operators });
  try {
    const { tunnels } = (await StandInImages.start(world.sandbox)).portForward;
    await world.run();
    const list = async () =>
      (await Promise.all(operators.map(({ declaration }) => world.admin.list(declaration.kind)))).flat();

    const startedAt = performance.now();
    await world.admin.applyAll(readFileSync('examples/coder.yaml', 'utf8'));
    await eventually('the installation', async () => (await list()).every((each) => isTrue(each, 'Ready')));
    const seconds = (performance.now() - startedAt) / 1000;
    await world.quiet();

    const [opened, calls] = [tunnels.length, []];
    const count = { call: (operation, next) => (calls.push(operation), next(operation)) };
    await world.pass(operators[0], (await list())[0], { taps: [count] });
    const effects = `${calls.filter(({ writes }) => writes).length} / ${tunnels.length - opened}`;
    return [
      {
        name: 'one file to a licensed Coder with provisioners and a proxy',
        value: `${seconds.toFixed(1)} s`,
        target: 'under 10 s',
        met: seconds < 10,
      },
      {
        name: 'converged control plane pass: writes / database connections',
        value: effects,
        target: '0 / 0',
        met: effects === '0 / 0',
      },
      forComparison('converged control plane pass: reads', String(calls.length)),
    ];
  } finally {
    await world.stop();
  }
}
