import colors from 'picocolors';
import { operators } from '../../functions/operators.ts';
import { functionMode } from '../../shared/config/lookup.ts';
import type { PassMiddleware } from '../../shared/controller/pass.ts';
import { connectTo } from '../../shared/kube/connect.ts';
import { describeKey, type Key } from '../../shared/operator/key.ts';
import type { Outcome } from '../../shared/operator/outcome.ts';
import { observing } from '../../shared/plan/observe.ts';
import { readCredential } from '../../shared/platform/aws/credentials/read.ts';
import { LocalRuntime } from '../../shared/platform/local/runtime.ts';
import { describeDriver } from '../../shared/safety/driver-identity.ts';
import { driverHold, readRecord } from '../../shared/safety/driver.ts';
import { guards } from '../../shared/safety/guards.ts';
import { settledUpstreamHold } from '../../shared/safety/upstream.ts';
import { isHoldReason } from '../../shared/safety/hold.ts';
import { counted } from '../../shared/util/collections.ts';
import { InputError, OutboardError } from '../../shared/util/errors.ts';
import { noMetrics, silentLog, type Log } from '../../shared/util/telemetry.ts';
import { jsonText, printable } from '../../shared/util/text.ts';
import { EXIT } from '../input/command.ts';
import type { SavedEvent } from '../input/event-files.ts';
import { recipientsOf } from '../input/event-routes.ts';
import { localConfig } from '../input/local-config.ts';
import type { ClusterOptions } from '../input/targets.ts';
import { checkPin } from '../local/pin-check.ts';
import { requirePinned, runDriver, runPins } from '../local/run-guards.ts';
import { describeOutcome } from '../output/plan-text.ts';

/** A message for a busy key comes back within this time. Later timers are not waited for. */
const PUT_BACK_MS = 210;

interface Passed extends Key {
  function: string;
  cause: string;
  outcome: Outcome;
  changes: string[];
  observed?: boolean;
  gone?: boolean;
}

/** Sends events through the rules, queues and handlers of `run`, against the kubeconfig's cluster. */
export async function replayEvents(
  events: readonly SavedEvent[],
  options: ClusterOptions & { dryRun?: boolean },
) {
  const local = localConfig({ ...options, cluster: options.cluster ?? onlyCluster(events) });
  const { cluster, config, settings } = local;
  const connection = connectTo(options);
  const passes: Passed[] = [];
  const note: PassMiddleware = async (request, next) => {
    const { outcome, changes, observed, gone, ...rest } = await next(request);
    const { operator, key, cause } = request;
    passes.push({ function: operator.declaration.name, ...key, cause, outcome, changes, observed, gone });
    return { outcome, changes, observed, gone, ...rest };
  };
  // What goes wrong outside a pass, such as a list that is refused, shows only in the log.
  const problems = new Set<string>();
  const complain: Log['warn'] = (message, fields) => {
    if (!fields?.key) problems.add([message, fields?.error ?? fields?.reason].filter(Boolean).join(': '));
  };
  const log = { ...silentLog, warn: complain, error: complain };

  const [driver, pins] = [runDriver(cluster), runPins(local, silentLog)];
  const active = operators.filter(({ declaration }) => functionMode(settings, declaration) !== 'off');
  const gate = options.dryRun ? [observing] : guards({ driver: () => driver, pins, send: async () => {} });
  const platform = { config, connect: () => connection, credential: readCredential, now: Date.now, log };
  const runtime = new LocalRuntime(active, { ...platform, metrics: noMetrics, middleware: [note, ...gate] });
  const ours = events.filter((event) => (event.cluster ?? cluster) === cluster);
  if (ours.length === 0)
    throw new InputError(`no event is from cluster ${cluster}; check --cluster, or edit their \`source\``);
  let routed = 0;
  try {
    if (options.dryRun) await checkPin(connection, local);
    else {
      await requirePinned(connection, local, pins);
      const record = await readRecord(connection);
      if (record.driver !== undefined && driverHold(record, driver)) {
        const fix = 'pass --dry-run to see what the events would do, or --stage to send them to a deployment';
        throw new OutboardError(`this cluster is driven by ${describeDriver(record.driver)}; ${fix}`);
      }
      // The passes then find what was observed here, and report the hold if there is one.
      const writers = active.filter(({ declaration }) => functionMode(settings, declaration) === 'active');
      const families = new Set(writers.map(({ declaration }) => declaration.family));
      const question = { connection, settings, now: Date.now, cluster };
      await Promise.all(
        [...families].map((family) => settledUpstreamHold({ ...question, family }, console.error)),
      );
    }
    for (const event of ours) {
      const recipients = recipientsOf(
        event,
        active.map(({ declaration }) => declaration),
      );
      const reached = runtime.functions.filter(({ declaration }) => recipients.includes(declaration));
      for (const { poller } of reached) await poller.queue.send([{ body: JSON.stringify(event.message) }]);
      if (reached.length > 0) routed++;
    }
    await runtime.idle(PUT_BACK_MS);
  } finally {
    await runtime.stop();
    connection.close();
  }

  const counts = {
    events: events.length,
    otherClusters: events.length - ours.length,
    unrouted: ours.length - routed,
  };
  const report = { ...counts, passes, problems: [...problems] };
  console.log(options.output === 'json' ? jsonText(report) : reportLines(report, cluster).join('\n'));
  const last = new Map(passes.map((pass) => [`${pass.function} ${describeKey(pass)}`, pass.outcome]));
  const troubled = (outcome: Outcome): boolean =>
    outcome.type === 'failed' || (outcome.type !== 'done' && isHoldReason(outcome.reason));
  if (problems.size > 0 || [...last.values()].some(troubled)) process.exitCode = EXIT.failure;
}

function onlyCluster(events: readonly SavedEvent[]): string | undefined {
  const clusters = [...new Set(events.flatMap(({ cluster }) => cluster ?? []))];
  if (clusters.length > 1)
    throw new InputError(
      `the events are from ${clusters.join(', ')}; pass --cluster with the one that the kubeconfig leads to`,
    );
  return clusters[0];
}

interface Report {
  events: number;
  otherClusters: number;
  unrouted: number;
  passes: Passed[];
  problems: string[];
}

function reportLines(
  { events, otherClusters, unrouted, passes, problems }: Report,
  cluster: string,
): string[] {
  const passLines = passes.flatMap((pass) => [
    `${colors.bold(printable(`${pass.function} ${describeKey(pass)}`))}${printable(
      ` (${pass.cause}): ${pass.gone && pass.changes.length === 0 ? 'no such object' : describeOutcome(pass.outcome)}`,
    )}`,
    ...pass.changes.map((change) => printable(`  ${pass.observed ? 'would ' : ''}${change}`)),
  ]);
  const left = [
    otherClusters > 0 ? ` Skipped ${otherClusters} from clusters other than ${cluster}.` : '',
    unrouted > 0 ? ` No function takes ${unrouted} of them.` : '',
  ];
  const summary = `${counted(events, 'event')}, ${counted(passes.length, 'pass', 'passes')}.${left.join('')}`;
  return [...passLines, ...problems.map((problem) => colors.red(printable(problem))), summary];
}
