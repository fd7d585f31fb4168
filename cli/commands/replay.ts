import { Option } from 'commander';
import colors from 'picocolors';
import { descriptors } from '../../functions/descriptors.ts';
import { clusterSettingsSchema } from '../../functions/settings.ts';
import { loadOperators } from '../../shared/operator/assemble.ts';
import { describeKey } from '../../shared/operator/key.ts';
import type { StageChoice } from '../../shared/platform/aws/stage/deployment.ts';
import { isRecording, readRecording } from '../../shared/recording/format.ts';
import { replay } from '../../shared/recording/replay.ts';
import { counted } from '../../shared/util/collections.ts';
import { InputError } from '../../shared/util/errors.ts';
import { jsonText, printable } from '../../shared/util/text.ts';
import { EXIT, withExamples, type Define } from '../input/command.ts';
import { inputName, readDocuments, type Located } from '../input/documents.ts';
import { eventsIn } from '../input/event-files.ts';
import { withStage } from '../input/stage.ts';
import { withCluster, type ClusterOptions } from '../input/targets.ts';
import { describeOutcome, diffLines } from '../output/plan-text.ts';
import type { Done } from '../replay/stage.ts';

interface Options extends ClusterOptions, StageChoice {
  dryRun?: boolean;
  deadLetters?: boolean;
  since?: string;
}

const NOT_LOCAL = ['kubeconfig', 'context', 'dryRun'];

export const define: Define = (command) => {
  const examples = [
    'outboard replay failed-pass.json',
    'outboard replay events/samples/coder-provisioner.json --dry-run',
    'outboard replay --dead-letters --stage prod',
  ];
  withStage(withCluster(withExamples(command, ...examples)))
    .argument('[file...]', 'recordings, or events; - for standard input')
    .addOption(
      new Option('--dry-run', 'for events: say what the passes would change, and write nothing').conflicts([
        'stage',
        'region',
      ]),
    )
    .addOption(
      new Option('--dead-letters', "send a stage's dead letters to their queues again").conflicts([
        ...NOT_LOCAL,
        'cluster',
        'since',
      ]),
    )
    .addOption(
      new Option('--since <span>', "replay a stage's archived events of the last 30m, 1h, 2d").conflicts([
        ...NOT_LOCAL,
        'cluster',
      ]),
    )
    .addHelpText(
      'after',
      "\nEvents go to the kubeconfig's cluster, or with --stage to a deployment's queues.",
    )
    .addHelpText('after', 'Exit codes: 0 the same, 3 a difference, 1 a failure, 2 bad input.')
    .action(run);
};

/** What a recording does not need is loaded only when it is. */
async function run(files: string[], options: Options): Promise<void> {
  const aws = () => import('../replay/stage.ts');
  const print = ({ result, lines }: Done): void =>
    console.log(options.output === 'json' ? jsonText(result) : lines.map(printable).join('\n'));
  if (files.length > 0 === (!!options.deadLetters || options.since !== undefined))
    throw new InputError('name a file, or pass --dead-letters or --since, and only one of the three');
  if (options.deadLetters) return print(await (await aws()).redriveDeadLetters(options));
  if (options.since !== undefined) return print(await (await aws()).replayArchive(options.since, options));

  const documents: Located[] = [];
  for (const file of files) for (const each of await readDocuments(file)) documents.push(each);
  if (documents.some(({ value }) => isRecording(value))) return replayRecordings(documents, options.output);

  const events = eventsIn(documents);
  if (events.length === 0)
    throw new InputError(`${files.map(inputName).join(', ')}: holds no event and no recording`);
  if (options.stage === undefined && options.region === undefined)
    return (await import('../replay/local.ts')).replayEvents(events, options);
  if (options.kubeconfig !== undefined || options.context !== undefined)
    throw new InputError(
      'the events go either to --stage or to the cluster of --kubeconfig and --context; choose one',
    );
  const chosen = events.filter(({ cluster }) => !options.cluster || cluster === options.cluster);
  print(await (await aws()).sendToStage(chosen, options));
}

async function replayRecordings(documents: readonly Located[], output: string): Promise<void> {
  const results = [];
  for (const recording of documents.map(({ value, where }) => readRecording(value, where))) {
    const { event, outcome } = recording;
    // Loading every operator would take longer than the replay.
    const own = descriptors.filter(({ declarations }) =>
      declarations.some(({ name }) => name === recording.function),
    );
    const operators = await loadOperators(own.length > 0 ? own : descriptors);
    results.push({
      function: recording.function,
      event,
      outcome,
      ...(await replay(recording, operators, clusterSettingsSchema)),
    });
  }
  if (results.some(({ difference }) => difference)) process.exitCode = EXIT.differences;
  if (output === 'json') return console.log(jsonText({ replays: results }));

  for (const { function: name, event, outcome, matched, difference } of results) {
    const { key, at, cause } = event;
    console.log(
      colors.bold(printable(`${name} ${describeKey(key)} in cluster ${key.cluster}, at ${at} (${cause})`)),
    );
    if (results.length === 1 || difference)
      for (const [index, words] of matched.entries())
        console.log(colors.dim(printable(`${String(index + 1).padStart(4)}  ${words}`)));
    const same = `Identical: ${counted(matched.length, 'call')}, and the same end: ${describeOutcome(outcome)}`;
    if (!difference) console.log(colors.green(printable(same)));
    else {
      console.log(colors.red(printable(`Different: ${difference.summary}.`)));
      const diff = diffLines(difference.recorded, difference.replayed);
      if (diff.length > 0)
        console.log(["(- recorded, + today's code)", ...diff].map((line) => `    ${line}`).join('\n'));
    }
  }
}
