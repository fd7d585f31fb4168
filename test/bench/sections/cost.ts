import { HEARTBEAT_MS } from '../../../forwarder/forwarder.ts';
import { descriptors } from '../../../functions/descriptors.ts';
import { configSchema } from '../../../functions/settings.ts';
import { deployedFunctions } from '../../../infra/stack/functions.ts';
import { stackOf } from '../../../infra/stack/stack.ts';
import { namesOf } from '../../../shared/platform/aws/stage/names.ts';
import { HOUR } from '../../../shared/util/duration.ts';
import { resourcesOf } from '../../support/aws/project.ts';
import { forComparison, type Section } from '../figure.ts';
import { IdleCluster } from '../idle-cluster.ts';

const MONTH_MS = 730 * HOUR;
const MAX_DOLLARS = 2;

// What no emulator can count. docs/cost.md gives the reasons.
const [IDLE_POLLERS, POLL_MS] = [5, 20_000];
const INSTANCE_LIFETIME_MS = HOUR;
const LOG_BYTES_PER_INVOCATION = 1000;
const HEARTBEAT = { events: 1, messages: 1, invocations: 1, 'write units': 1, 'GB-seconds': 0.02 / 4 };

/** In dollars: list prices in us-east-1, with no free tier. A message is sent, received and deleted. */
const PRICE = {
  invocations: 0.2e-6,
  'GB-seconds': 0.0000133334,
  messages: 3 * 0.4e-6,
  events: 1e-6,
  'read units': 0.125e-6,
  'write units': 0.625e-6,
  decryptions: 3e-6,
  'bytes out': 0.09e-9,
  'log bytes': 0.5e-9,
};
const FIXED_PRICE = { poll: 0.4e-6, alarm: 0.1, series: 0.3, dashboard: 3 };

/** A month of one more idle cluster: each sweep is counted once, and multiplied by its schedule. */
const section: Section = async () => {
  const month = Object.fromEntries(Object.keys(PRICE).map((unit) => [unit, 0]));
  const sweeps = [];
  const charge = (name, counts, everyMs) => {
    const own = [...counts]
      .filter(([unit]) => unit in PRICE)
      .map(([unit, count]) => [unit, (count * MONTH_MS) / everyMs]);
    for (const [unit, count] of own) month[unit] += count;
    sweeps.push([name, own.reduce((sum, [unit, count]) => sum + count * PRICE[unit], 0)]);
  };
  const cluster = new IdleCluster();
  try {
    for (const each of (await cluster.start()).functions) {
      const { name, sweeps: own } = each.declaration;
      for (const sweep of own) {
        // The first firing fills the caches that are in use all month.
        if (sweep.everyMs < HOUR)
          await cluster.count(each, sweep.name).then(() => cluster.advance(sweep.everyMs));
        charge(`${name} ${sweep.name}`, await cluster.count(each, sweep.name), sweep.everyMs);
      }
      month.decryptions += (each.credentials.size * MONTH_MS) / INSTANCE_LIFETIME_MS;
    }
  } finally {
    await cluster.stop();
  }
  charge('heartbeats', Object.entries(HEARTBEAT), HEARTBEAT_MS);
  month['log bytes'] = month.invocations * LOG_BYTES_PER_INVOCATION;

  const dollars = (amount) => `$${amount.toFixed(2)}`;
  const total = Object.entries(month).reduce((sum, [unit, count]) => sum + count * PRICE[unit], 0);
  return [
    {
      name: 'one more idle cluster, a month',
      value: dollars(total),
      target: `under $${MAX_DOLLARS}`,
      met: total < MAX_DOLLARS,
    },
    ...Object.entries(month).map(([unit, count]) =>
      forComparison(
        `  ${unit}`,
        `${Number(count.toPrecision(3)).toLocaleString('en')}, ${dollars(count * PRICE[unit])}`,
      ),
    ),
    ...sweeps
      .filter(([, cost]) => cost >= 0.05)
      .map(([name, cost]) => forComparison(`  by sweep: ${name}`, dollars(cost))),
    ...stageCosts().map(([name, count, price]) =>
      forComparison(`the stage itself: ${name}`, `${count}, ${dollars(count * price)}`),
    ),
  ];
};
export default section;

/** With all four operators, whatever the number of clusters. */
function stageCosts() {
  const config = configSchema.parse({
    clusters: { one: { kubeconfig: { ssm: 'name' }, forwarder: { stack: 'own' } } },
  });
  const functions = deployedFunctions(config, descriptors);
  const stack = stackOf(namesOf('bench', 'us-east-1'), config, functions);
  return [
    ['idle polls', (functions.length * IDLE_POLLERS * MONTH_MS) / POLL_MS, FIXED_PRICE.poll],
    ['alarms', Object.keys(resourcesOf(stack, 'CloudWatch::Alarm')).length, FIXED_PRICE.alarm],
    // Heartbeats, silent forwarders, objects that are not Ready, passes and their duration. The rest come with trouble.
    ['metric series', 5, FIXED_PRICE.series],
    ['dashboard', 1, FIXED_PRICE.dashboard],
  ];
}
