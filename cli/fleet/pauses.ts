import { existsSync } from 'node:fs';
import { Option, type Command } from 'commander';
import { declarations } from '../../functions/declarations.ts';
import { descriptors } from '../../functions/descriptors.ts';
import { checkClusterName } from '../../shared/config/fields.ts';
import { CONFIG_FILE, loadConfig } from '../../shared/config/load.ts';
import { connectTo } from '../../shared/kube/connect.ts';
import type { KubeconfigChoice } from '../../shared/kube/kubeconfig.ts';
import type { History } from '../../shared/overview/history.ts';
import { tableHistory } from '../../shared/overview/table-history.ts';
import { Deployment, type StageChoice } from '../../shared/platform/aws/stage/deployment.ts';
import { deployedPauses } from '../../shared/platform/aws/stage/safety.ts';
import { recordedPauses } from '../../shared/safety/driver.ts';
import { describePause, DISRUPTION, type PauseStore, type Scope } from '../../shared/safety/pauses.ts';
import { InputError } from '../../shared/util/errors.ts';
import { jsonText, printable } from '../../shared/util/text.ts';
import { chooseOperators, withKubeconfig, withOutput } from '../input/command.ts';
import { withStage } from '../input/stage.ts';
import { historyIn } from '../local/note-command.ts';

export interface PauseOptions extends StageChoice, KubeconfigChoice {
  cluster?: string;
  operator?: string;
  disruption?: boolean;
  run?: boolean;
  output: string;
}

/** The flags that `pause` and `resume` share. */
export const withScope = (command: Command): Command =>
  withOutput(withKubeconfig(withStage(command)), 'text', 'json')
    .option('--cluster <name>', 'only this cluster')
    .option('--operator <name>', 'only this operator')
    .addOption(new Option('--disruption', 'only voluntary disruption of nodes').conflicts('operator'))
    .addOption(
      new Option('--run', "for `outboard run`: keep it in the kubeconfig's cluster, not on AWS").conflicts([
        'stage',
        'region',
        'cluster',
      ]),
    );

export function scopeOf({ cluster, operator, disruption }: PauseOptions): Scope {
  if (operator?.includes(','))
    throw new InputError('--operator takes one name; give the command once for each');
  const family = operator === undefined ? undefined : chooseOperators(declarations, operator)[0]?.family;
  return {
    cluster: cluster === undefined ? undefined : checkClusterName(cluster),
    part: disruption ? DISRUPTION : family,
  };
}

export function storeOf(options: PauseOptions): {
  store: PauseStore;
  history: Pick<History, 'add'>;
  deployment?: Deployment;
} {
  if (options.run) {
    const connection = connectTo(options);
    return { store: recordedPauses(connection), history: historyIn(connection) };
  }
  // With these flags the user would expect to pause one cluster, but the whole fleet would be paused.
  if (options.kubeconfig !== undefined || options.context !== undefined) {
    throw new InputError('--kubeconfig and --context go with --run; for a deployed stage, pass --cluster');
  }
  const deployment = new Deployment(options);
  return { store: deployedPauses(deployment), history: tableHistory(deployment.table), deployment };
}

/** A misspelt name would pause nothing. Missing or invalid settings must not prevent a pause. */
export function unknownClusterWarning(cluster: string | undefined): string | undefined {
  if (cluster === undefined || !existsSync(CONFIG_FILE)) return undefined;
  try {
    const names = Object.keys(loadConfig(undefined, descriptors).clusters);
    if (!names.includes(cluster))
      return `${CONFIG_FILE} has no cluster "${cluster}", only ${names.join(', ')}`;
  } catch {
    // See above.
  }
  return undefined;
}

export async function printPauses(store: PauseStore, format: string, headline?: string): Promise<void> {
  const pauses = await store.list();
  if (format === 'json') return console.log(jsonText({ pauses }));
  const lines = pauses.map((pause) => `  ${printable(describePause(pause, store.flags))}`);
  if (headline) console.log(headline);
  console.log(lines.length > 0 ? ['Pauses in force:', ...lines].join('\n') : 'No pause is in force.');
}
