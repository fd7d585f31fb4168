import { Option } from 'commander';
import { InputError } from '../../shared/errors.ts';
import { describeScope, resumeCommand } from '../../shared/safety/pauses.ts';
import { doubtAbout, printPauses, scopeOf, storeOf, withScope, type BrakeOptions } from '../brakes.ts';
import { requireDeployed } from '../catch-up.ts';
import { withExamples, type Define } from '../command.ts';

const LONGEST_REASON = 100;

interface Options extends BrakeOptions {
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
  const { store, deployment } = storeOf(options);
  if (options.list) return printPauses(store, options.output);

  if (deployment) await requireDeployed(deployment);
  const at = new Date().toISOString().replace(/\.\d+Z$/, 'Z');
  await store.put({ ...scope, at, reason: options.reason?.slice(0, LONGEST_REASON) });
  const doubt = doubtAbout(scope.cluster);
  if (doubt) {
    const undo = resumeCommand(scope, store.flags);
    throw new InputError(`the pause is stored, but ${doubt}; if that was a slip, \`${undo}\` removes it`);
  }
  await printPauses(store, options.output, `Paused ${describeScope(scope)}. It takes effect within 10 s.`);
}
