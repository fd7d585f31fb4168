import { Drive } from '../../../sandbox/testkit/converge.ts';
import { connectTo } from '../../../shared/kube/connect.ts';
import { provisionerCase } from '../../support/operators/provisioner.ts';
import { scenarios } from '../../scenarios/index.ts';
import { DistantLink } from '../../support/network/distant-link.ts';
import { RoundTrips } from '../../support/round-trips.ts';
import { rigFor, startWorldFor } from '../../support/stage.ts';
import { forComparison, type Section } from '../figure.ts';

const [ROUND_TRIP_MS, MOST_CONVERGED] = [40, 3];

/**
 * Each function's scenario, with the API server 40 ms away. A create is the sum of the function's passes that wrote.
 * A converged pass runs twice: once to count its round trips, and once unhindered, for its time and bytes.
 */
const section: Section = async () => {
  const world = await startWorldFor(scenarios);
  try {
    const link = await DistantLink.start(world.sandbox, ROUND_TRIP_MS);
    const connection = connectTo({ kubeconfig: link.kubeconfig(world.kubeconfig) });
    world.sandbox.onStop(() => connection.close());
    const figures = await beforeTheDeployment(world);
    for (const scenario of scenarios)
      figures.push(...(await measure(await rigFor(world, scenario), link, connection)));
    return figures;
  } finally {
    await world.stop();
  }
};
export default section;

async function beforeTheDeployment(world) {
  const roundOf = async ({ pass }) => {
    const trips = new RoundTrips();
    await pass({ taps: [trips] });
    return trips.calls.find(({ words }) => words.startsWith('create Deployment')).round;
  };
  const given = await provisionerCase(world);
  const [first, later] = [await roundOf(given), await roundOf(await given.another('second'))];
  const name = 'a provisioner: round trips until its Deployment exists';
  return [
    { name, value: String(later), target: 'at most 6', met: later <= 6 },
    forComparison("  the first in an organization, or after a day's pause", String(first)),
  ];
}

async function measure(rig, link, connection) {
  const { name, keyedBy } = rig.operator.declaration;
  const passes = [];
  const measured = (counted) => async (request, next) => {
    if (request.operator !== rig.operator) return next(request);
    const [trips, startedAt] = [new RoundTrips(), performance.now()];
    link.take();
    const result = await next({
      ...request,
      world: { ...request.world, connection },
      taps: counted ? [trips] : [],
    });
    const { sent, received } = link.take();
    const [ms, wrote] = [performance.now() - startedAt, result.changes.length > 0];
    passes.push({ calls: trips.calls.length, inARow: trips.inARow, bytes: sent + received, ms, wrote });
    return result;
  };
  const drive = await Drive.prepare(rig);
  await drive.act('create');
  await drive.converge('create', [measured(true)]);
  const [writing, counted] = [passes.filter(({ wrote }) => wrote), passes.at(-1)];
  await drive.converge('create', [measured(false)]);
  const { ms, bytes } = passes.at(-1);
  await drive.act('remove');
  await drive.converge('remove');

  const total = (field) => writing.reduce((sum, pass) => sum + pass[field], 0);
  const words = (calls, size, inARow) => `${calls} calls, ${(size / 1000).toFixed(0)} kB, ${inARow} in a row`;
  const converged = forComparison(
    `${name}: converged`,
    `${words(counted.calls, bytes, counted.inARow)}, ${ms.toFixed(0)} ms`,
  );
  const goal = { target: `at most ${MOST_CONVERGED} in a row`, met: counted.inARow <= MOST_CONVERGED };
  return [
    forComparison(
      `${name}: create`,
      `${words(total('calls'), total('bytes'), total('inARow'))}, in ${writing.length} passes`,
    ),
    keyedBy === 'object' ? { ...converged, ...goal } : converged,
  ];
}
