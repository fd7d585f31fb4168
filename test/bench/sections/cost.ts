import { HEARTBEAT_MS } from '../../../forwarder/forwarder.ts';
import { provisionerOperator } from '../../../functions/coder/provisioner/reconciler.ts';
import { descriptors } from '../../../functions/descriptors.ts';
import { configSchema } from '../../../functions/settings.ts';
import { deployedFunctions } from '../../../infra/stack/functions.ts';
import { stackOf } from '../../../infra/stack/stack.ts';
import { eventually } from '../../../sandbox/control-plane/daemon.ts';
import { planeCrd } from '../../../sandbox/stand-ins/coder/plane-crd.ts';
import { saveHeartbeat } from '../../../shared/platform/aws/stage/heartbeats.ts';
import { namesOf } from '../../../shared/platform/aws/stage/names.ts';
import { HOUR, MINUTE } from '../../../shared/util/duration.ts';
import { resourcesOf } from '../../support/aws/project.ts';
import { kind, provisionerCase } from '../../support/operators/provisioner.ts';
import { conditionsIn, startWorld } from '../../support/world.ts';
import { forComparison } from '../figure.ts';

const [CLUSTERS, PROVISIONERS] = [10, 20];
const MONTH_MS = 730 * HOUR;
const MAX_DOLLARS = 10;

// What no emulator can count. docs/cost.md gives the reasons.
const INVOCATION_SECONDS = 0.2;
const IDLE_POLLERS = 5;
const POLL_MS = 20_000;
const CREDENTIAL_KEPT_MS = 5 * MINUTE;
const LOG_BYTES_PER_INVOCATION = 1000;

/** In dollars: list prices in us-east-1, with no free tier. */
const PRICE = {
  invocation: 0.2e-6,
  gbSecond: 0.0000133334,
  event: 1e-6,
  queueRequest: 0.4e-6,
  read: 0.125e-6,
  write: 0.625e-6,
  decrypt: 3e-6,
  alarm: 0.1,
  series: 0.3,
  dashboard: 3,
  logGb: 0.5,
};

/**
 * A month of an idle fleet. The messages and table units of each sweep are counted on one real cluster of
 * converged provisioners, and multiplied by the deployed schedules. Every message is charged an invocation
 * and three SQS requests of its own, as if nothing were ever batched.
 */
export default async function () {
  const counted = await countCalls();
  const cluster = { kubeconfig: { ssm: 'name' }, operators: { coder: 'active' } };
  const config = configSchema.parse({
    clusters: Object.fromEntries(Array.from({ length: CLUSTERS }, (_, index) => [`c${index}`, cluster])),
  });
  const functions = deployedFunctions(config, descriptors);
  const month = monthOf(functions, counted);

  const operators = functions.filter(({ declaration }) => declaration);
  const polls = (functions.length * IDLE_POLLERS * MONTH_MS) / POLL_MS;
  const decrypts = (operators.length * CLUSTERS * MONTH_MS) / CREDENTIAL_KEPT_MS;
  const lines = [
    [
      'Lambda invocations',
      month.messages,
      month.messages * PRICE.invocation + month.gbSeconds * PRICE.gbSecond,
    ],
    ['SQS requests for messages', 3 * month.messages, 3 * month.messages * PRICE.queueRequest],
    ['SQS idle polls', polls, polls * PRICE.queueRequest],
    ['EventBridge events', month.events, month.events * PRICE.event],
    ['DynamoDB read units', month.reads, month.reads * PRICE.read],
    ['DynamoDB write units', month.writes, month.writes * PRICE.write],
    ['KMS decryptions', decrypts, decrypts * PRICE.decrypt],
  ];
  const total = lines.reduce((sum, [, , dollars]) => sum + dollars, 0);

  const stack = stackOf(namesOf('bench', 'us-east-1'), config, functions);
  const alarms = Object.keys(resourcesOf(stack, 'CloudWatch::Alarm')).length;
  // A heartbeat per cluster, passes that end as done, and their duration. The rest appear only with trouble.
  const series = CLUSTERS + 2;
  const logGb = (month.messages * LOG_BYTES_PER_INVOCATION) / 1e9;
  const cloudWatch = [
    ['CloudWatch alarms', alarms, alarms * PRICE.alarm],
    ['CloudWatch metric series', series, series * PRICE.series],
    ['CloudWatch log gigabytes', logGb, logGb * PRICE.logGb],
    ['CloudWatch dashboards', 1, PRICE.dashboard],
  ];
  const figure = ([name, count, dollars]) =>
    forComparison(
      `${name} a month`,
      `${Number(count.toPrecision(3)).toLocaleString('en')}, $${dollars.toFixed(2)}`,
    );
  return [
    ...lines.map(figure),
    {
      name: `${CLUSTERS} idle clusters of ${PROVISIONERS} provisioners, CloudWatch aside`,
      value: `$${total.toFixed(2)} a month`,
      target: `under $${MAX_DOLLARS}`,
      met: total < MAX_DOLLARS,
    },
    ...cloudWatch.map(figure),
  ];
}

/** The other Coder functions are not run: they are charged what the provisioner's like steps were counted at. */
function monthOf(functions, { bySweep, heartbeat }) {
  const month = { messages: 0, reads: 0, writes: 0, events: 0, gbSeconds: 0 };
  for (const { name, memoryMb, sweeps } of functions) {
    const charge = (calls, times) => {
      for (const [unit, count] of Object.entries(calls)) month[unit] += count * times;
      month.gbSeconds += ((calls.messages ?? 0) * times * INVOCATION_SECONDS * memoryMb) / 1024;
    };
    if (name === 'heartbeat')
      charge({ ...heartbeat, messages: 1, events: 1 }, (CLUSTERS * MONTH_MS) / HEARTBEAT_MS);
    for (const { name: sweep, everyMs } of sweeps) {
      const times = MONTH_MS / everyMs;
      charge({ messages: 1 }, times);
      if (name === 'heartbeat') continue;
      charge(name === 'coder-provisioner' ? bySweep[sweep] : { messages: 1 }, CLUSTERS * times);
      if (name !== 'coder-control-plane') continue;
      // Each cluster's one control plane passes, and notes the time in its status, which comes back as an echo.
      charge({ ...bySweep.resync, messages: PROVISIONERS }, (CLUSTERS * times) / PROVISIONERS);
      charge({ events: 1, messages: 1, reads: 1 }, CLUSTERS * times);
    }
  }
  return month;
}

/** For one cluster, and without the schedule's own message. */
async function countCalls() {
  const world = await startWorld({ operators: [provisionerOperator], crds: [planeCrd] });
  try {
    const { another, namespace } = await provisionerCase(world);
    for (let index = 1; index < PROVISIONERS; index++) await another(`ci-${index}`);
    const { runtime } = await world.run();
    const ready = (object) => conditionsIn(object).Ready === 'True/Ready';
    await eventually('the provisioners', async () =>
      (await world.admin.list(kind, { namespace })).every(ready),
    );
    await world.quiet();

    let calls;
    const counting = async (action) => {
      calls = { messages: 0, reads: 0, writes: 0 };
      await action();
      await world.quiet();
      return calls;
    };
    const { table } = runtime;
    const { queue } = runtime.functions[0].poller;
    const [get, update, send] = [table.get.bind(table), table.update.bind(table), queue.send.bind(queue)];
    const units = async (id, bytes) => Math.ceil(JSON.stringify([id, await get(id)]).length / bytes);
    table.get = async (id) => {
      const read = await units(id, 4096);
      calls.reads += read;
      return get(id);
    };
    table.update = async (id, ...rest) => {
      const updated = await update(id, ...rest);
      const written = await units(id, 1024);
      calls.writes += written;
      return updated;
    };
    queue.send = (messages) => ((calls.messages += messages.length), send(messages));

    const bySweep = {};
    for (const { name } of provisionerOperator.declaration.sweeps) {
      const { messages, ...rest } = await counting(() => runtime.sweep(name));
      bySweep[name] = { ...rest, messages: messages - 1 };
    }
    return {
      bySweep,
      heartbeat: await counting(() => saveHeartbeat(table, 'c0', { at: Date.now(), ready: true })),
    };
  } finally {
    await world.stop();
  }
}
