import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '../../../sandbox/control-plane/daemon.ts';
import { connectTo } from '../../../shared/kube/connect.ts';
import { pods } from '../../../shared/kube/kinds.ts';
import { DistantLink } from '../../support/network/distant-link.ts';
import { POOL, startAutoscaling } from '../../support/operators/autoscaling.ts';
import { podSpecOf } from '../../support/operators/planning.ts';
import { forComparison, median, type Section } from '../figure.ts';

const [TURNS, MOST_MS] = [7, 2500];

/** From creating a pod that no node can take until Hetzner has the order, with the API server 40 ms away. */
const section: Section = async () => {
  const rig = await startAutoscaling();
  const { world, hetzner } = rig;
  try {
    const pools = [];
    while (pools.length < TURNS) pools.push(await rig.addPool('order'));
    const link = await DistantLink.start(world.sandbox, 40);
    const connection = connectTo({ kubeconfig: link.kubeconfig(world.kubeconfig) });
    world.sandbox.onStop(() => connection.close());
    world.clockOffsetMs = 0;
    await world.run({ connection });
    const orders = () =>
      hetzner.calls.filter(({ method, path }) => method === 'POST' && path.endsWith('/servers'));
    const times = [];
    for (const [turn, pool] of pools.entries()) {
      await world.quiet();
      // The API server rounds times down to the second, so the turns start evenly across one.
      await sleep(1000 - (Date.now() % 1000) + (1000 * turn) / TURNS);
      const startedAt = performance.now();
      const spec = podSpecOf({ nodeSelector: { [POOL]: pool } });
      await world.admin.create(pods, { metadata: { name: 'web', namespace: pool }, spec });
      while (orders().length <= turn && performance.now() - startedAt < 30_000) await sleep(5);
      times.push(performance.now() - startedAt);
      await eventually('the pod runs', async () => (await world.admin.get(pods, 'web', pool)).spec.nodeName);
    }
    const worst = Math.max(...times);
    const name = 'from a pending pod to the order at Hetzner, worst';
    return [
      { name, value: `${worst.toFixed(0)} ms`, target: `under ${MOST_MS} ms`, met: worst < MOST_MS },
      forComparison(`  the median of ${TURNS}`, `${median(times).toFixed(0)} ms`),
    ];
  } finally {
    await world.stop();
  }
};
export default section;
