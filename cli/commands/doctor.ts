import { setTimeout as sleep } from 'node:timers/promises';
import colors from 'picocolors';
import { parseDuration } from '../../shared/util/duration.ts';
import { InputError } from '../../shared/util/errors.ts';
import { jsonText, printable } from '../../shared/util/text.ts';
import { Doctor, type Finding } from '../fleet/doctor.ts';
import { fleetOf, withFleetOptions, type FleetOptions } from '../fleet/fleet.ts';
import { roundTrip } from '../fleet/round-trip.ts';
import { EXIT, withExamples, type Define } from '../input/command.ts';
import { asksForCluster, orKubeconfig, type SourceOptions } from '../sources/choose.ts';

interface Options extends FleetOptions, SourceOptions {
  roundTrip?: boolean;
  timeout: string;
  wait?: string;
}

const RECHECK_MS = 10_000;

export const define: Define = (command) => {
  const examples = [
    'outboard doctor --stage prod --region eu-central-1',
    'outboard doctor --round-trip --cluster eu',
    'outboard doctor --context staging',
  ];
  orKubeconfig(withFleetOptions(withExamples(command, ...examples)))
    .option('--round-trip', 'also change a ConfigMap in each cluster, and time its event, a pass and a timer')
    .option('--timeout <duration>', 'how long a round trip may take', '3m')
    .option('--wait <duration>', 'check again until all checks pass, for at most this long')
    .action(async (options: Options) => {
      const checks = await examine(options);
      const healthy = checks.every(({ problem }) => !problem);
      console.log(options.output === 'json' ? jsonText({ healthy, checks }) : lines(checks).join('\n'));
      if (!healthy) process.exitCode = EXIT.failure;
    });
};

async function examine(options: Options): Promise<Finding[]> {
  const timeoutMs = parseDuration(options.timeout) ?? 0;
  if (timeoutMs <= 0)
    throw new InputError(`--timeout "${options.timeout}" is not a duration such as 90s or 5m`);
  if (asksForCluster(options)) {
    if (options.roundTrip) throw new InputError('--round-trip tests a stage; pass --stage and --cluster');
    const { examineCluster } = await import('../sources/examine-cluster.ts');
    return examineUntilHealthy(() => examineCluster(options), options.wait);
  }
  const fleet = fleetOf(options);
  const checks = await examineUntilHealthy(() => new Doctor(fleet).examine(), options.wait);
  // Without its bus or table the stage is not there, and a round trip could only time out.
  const absent = checks.some(
    ({ subject, name, problem }) => subject === 'stage' && ['bus', 'table'].includes(name) && problem,
  );
  if (!options.roundTrip || absent) return checks;
  // The first Ctrl-C ends the waiting, so that the ConfigMaps are still deleted.
  const interrupted = new AbortController();
  process.once('SIGINT', () => interrupted.abort());
  return [
    ...checks,
    ...(await roundTrip(fleet, { timeoutMs, signal: interrupted.signal, progress: console.error })),
  ];
}

async function examineUntilHealthy(examineOnce: () => Promise<Finding[]>, wait = '0s'): Promise<Finding[]> {
  const waitMs = parseDuration(wait);
  if (waitMs === undefined) throw new InputError('--wait must be a duration with a unit, such as 90s or 5m');
  for (const deadline = Date.now() + waitMs; ; await sleep(RECHECK_MS)) {
    const checks = await examineOnce();
    const failed = checks.find(({ problem }) => problem);
    if (!failed || Date.now() + RECHECK_MS > deadline) return checks;
    console.error(printable(`Waiting: ${failed.subject}: ${failed.name}: ${failed.problem}`));
  }
}

/** For each subject, one line for all that passed and one for each failure. */
function lines(checks: readonly Finding[]): string[] {
  const report = [...new Set(checks.map(({ subject }) => subject))].flatMap((subject) => {
    const own = checks.filter((check) => check.subject === subject);
    const passed = own
      .filter(({ problem }) => !problem)
      .map(({ name, detail }) => (detail ? `${name} (${detail})` : name));
    return [
      ...(passed.length > 0
        ? [`${colors.green('ok')}    ${printable(`${subject}: ${passed.join(', ')}`)}`]
        : []),
      ...own.flatMap(({ name, problem }) =>
        problem ? [`${colors.red('FAIL')}  ${printable(`${subject}: ${name}: ${problem}`)}`] : [],
      ),
    ];
  });
  const failed = checks.filter(({ problem }) => problem).length;
  return [
    ...report,
    '',
    failed > 0 ? `${failed} of ${checks.length} checks failed.` : `All ${checks.length} checks passed.`,
  ];
}
