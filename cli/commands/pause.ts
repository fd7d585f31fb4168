import { Option } from 'commander';
import { describeScope, resumeCommand } from '../../shared/safety/pauses.ts';
import { InputError } from '../../shared/util/errors.ts';
import { requireDeployed } from '../fleet/catch-up.ts';
import {
  printPauses,
  scopeOf,
  storeOf,
  unknownClusterWarning,
  withScope,
  type PauseOptions,
} from '../fleet/pauses.ts';
import { withExamples, type Define } from '../input/command.ts';
import { noteCommand } from '../local/note-command.ts';

const MAX_REASON = 100;

interface Options extends PauseOptions {
  reason?: string;
  list?: boolean;
}

export const define: Define = (command) => {
  withExamples(
    withScope(command),
    'outboard pause --stage prod --reason "incident 42"',
    'outboard pause --stage prod --cluster eu --disruption',
    'outboard pause --run --context staging',
  )
    .option('--reason <text>', 'a note for whoever finds the pause')
    .addOption(
      new Option('--list', 'only show the pauses in force').conflicts(['cluster', 'operator', 'disruption']),
    )
    .action(pause);
};

async function pause(options: Options): Promise<void> {
  const scope = scopeOf(options);
  const { store, history, deployment } = storeOf(options);
  if (options.list) return printPauses(store, options.output);

  if (deployment) await requireDeployed(deployment);
  const at = new Date().toISOString().replace(/\.\d+Z$/, 'Z');
  const reason = options.reason?.slice(0, MAX_REASON);
  await store.put({ ...scope, at, reason });
  await noteCommand(
    history,
    'pause',
    scope.cluster,
    `pause ${describeScope(scope)}${reason ? ` (${reason})` : ''}`,
  );
  const doubt = unknownClusterWarning(scope.cluster);
  if (doubt) {
    const undo = resumeCommand(scope, store.flags);
    throw new InputError(`the pause is stored, but ${doubt}; if that was a mistake, \`${undo}\` removes it`);
  }
  await printPauses(store, options.output, `Paused ${describeScope(scope)}. It takes effect within 10 s.`);
}
