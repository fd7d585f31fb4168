import { Option } from 'commander';
import { describePause, describeScope, entryName } from '../../shared/safety/pauses.ts';
import { OutboardError } from '../../shared/util/errors.ts';
import { catchUp, requireDeployed } from '../fleet/catch-up.ts';
import { printPauses, scopeOf, storeOf, withScope, type PauseOptions } from '../fleet/pauses.ts';
import { withExamples, type Define } from '../input/command.ts';
import { noteCommand } from '../local/note-command.ts';

export const define: Define = (command) => {
  withExamples(
    withScope(command),
    'outboard resume --stage prod',
    'outboard resume --stage prod --cluster eu --disruption',
  )
    .addOption(new Option('--all', 'lift every pause').conflicts(['cluster', 'operator', 'disruption']))
    .action(resume);
};

async function resume(options: PauseOptions & { all?: boolean }): Promise<void> {
  const scope = scopeOf(options);
  const { store, history, deployment } = storeOf(options);
  if (deployment) await requireDeployed(deployment);
  const pauses = await store.list();
  // Only the pause with exactly this scope is lifted. A narrower or wider one may have another cause.
  const lifted = pauses.filter((pause) => options.all || entryName(pause) === entryName(scope));
  if (lifted.length === 0 && pauses.length > 0) {
    const others = pauses.map((pause) => describePause(pause, store.flags)).join('. Also, ');
    throw new OutboardError(`there is no pause of just ${describeScope(scope)}, but ${others}`);
  }
  for (const pause of lifted) {
    await store.remove(pause);
    await noteCommand(history, 'resume', pause.cluster, `resume ${describeScope(pause)}`);
  }
  if (deployment) await catchUp(deployment, scope.cluster);
  const headline = `Resumed ${lifted.map(describeScope).join(', ')}. Outboard now catches up.`;
  await printPauses(store, options.output, lifted.length > 0 ? headline : undefined);
}
