import { descriptors } from '../../functions/descriptors.ts';
import { identityName } from '../../infra/stack/forwarders.ts';
import { operators } from '../../functions/operators.ts';
import { forwarderOf, functionMode } from '../../shared/config/lookup.ts';
import { connectTo } from '../../shared/kube/connect.ts';
import { Unreachable } from '../../shared/kube/connection.ts';
import type { KubeconfigChoice } from '../../shared/kube/kubeconfig.ts';
import { isKindOperator } from '../../shared/operator/operator.ts';
import { HISTORY_CONFIG_MAPS } from '../../shared/overview/cluster-history.ts';
import { Deployment, type StageChoice } from '../../shared/platform/aws/stage/deployment.ts';
import { deployedDriver } from '../../shared/platform/aws/stage/safety.ts';
import { describeDriver, sameDriver, type DriverIdentity } from '../../shared/safety/driver-identity.ts';
import { takeOver } from '../../shared/safety/driver.ts';
import { readClusterUid } from '../../shared/safety/pin.ts';
import { RECORD } from '../../shared/safety/rules.ts';
import { counted } from '../../shared/util/collections.ts';
import { parseDuration } from '../../shared/util/duration.ts';
import { InputError, messageOf, OutboardError } from '../../shared/util/errors.ts';
import { printable } from '../../shared/util/text.ts';
import { confirm } from '../fleet/confirm.ts';
import { deployCommand, targetFlags } from '../fleet/steps.ts';
import { cloudFormation, deleteKeys, listKeys } from '../joining/identity-steps.ts';
import { localConfig, type LocalConfig } from '../input/local-config.ts';
import { runDriver } from '../local/run-guards.ts';
import { kubeFlags, printSteps, sh } from '../output/shell.ts';
import { destroyObjects, planDestruction, refuseIfHeld } from './destroy.ts';
import { destroyExternal, releaseForNextOperator, remainingLines, toDeleteLines } from './external.ts';
import { identify } from './identify.ts';
import { releaseObjects, REMOVED, type Leaving } from './objects.ts';
import { SettingsFile } from './settings-file.ts';

export interface RemoveOptions extends KubeconfigChoice, StageChoice {
  config?: string;
  keep?: boolean;
  destroy?: boolean;
  dead?: boolean;
  takeOver?: boolean;
  yes?: boolean;
  timeout: string;
}

const say = (...lines: string[]): void => lines.forEach((line) => console.log(printable(line)));

/**
 * Every step may be repeated, and the settings section is removed last, so the same command continues after a
 * failure.
 */
export async function remove(name: string, options: RemoveOptions): Promise<void> {
  if (!options.keep && !options.destroy)
    throw new InputError('pass --keep to leave everything running, or --destroy to delete it');
  const timeoutMs = parseDuration(options.timeout);
  if (!timeoutMs) throw new InputError('--timeout must be a duration with a unit, such as 90s or 30m');
  const local = localConfig({ ...options, cluster: name });
  const deployment = new Deployment(options);

  if (options.dead) await refuseIfAlive(local, options);
  const leaving = options.dead ? undefined : await reach(local, deployment, options);
  if (options.destroy) {
    if (leaving) await refuseIfHeld(leaving);
    if (leaving) console.log((await planDestruction(leaving)).join('\n'));
    say(...(await toDeleteLines(local)));
    if (!options.yes) await confirm('This cannot be undone.', name);
  }
  if (leaving && leaving.operators.length > 0) {
    await takeOver(leaving.connection, { identity: REMOVED, cluster: name });
    if (options.destroy) await destroyObjects(leaving, timeoutMs, say);
    else say(`Took our own finalizers off ${counted(await releaseObjects(leaving), 'object')}.`);
    if (options.keep) await releaseForNextOperator(leaving);
  }
  if (options.destroy) await destroyExternal(leaving ?? local, timeoutMs);
  say(...(await remainingLines(local)));
  finish(local, deployment, options);
}

async function reach(local: LocalConfig, deployment: Deployment, options: RemoveOptions): Promise<Leaving> {
  const { cluster, settings } = local;
  const connection = connectTo(options);
  const { record, certain } = await identify(connection, cluster, settings).catch(async (error: unknown) => {
    if (!(error instanceof Unreachable)) throw error;
    say(...(await remainingLines(local)));
    throw new OutboardError(`${messageOf(error)}; if it is gone for good, pass --dead`);
  });
  if (!certain && options.destroy) {
    throw new OutboardError(
      `nothing shows that the kubeconfig leads to cluster ${cluster}; pin it with \`outboard cluster add ${cluster} --repin\``,
    );
  }
  // What an observer sees belongs to someone else.
  const driven = operators
    .filter(isKindOperator)
    .filter(({ declaration }) => functionMode(settings, declaration) === 'active');
  const { driver } = record;
  if (driver && driven.length > 0 && !options.takeOver && !(await isOurs(driver, cluster, deployment))) {
    const stage = driver.type === 'stage' ? 'its --stage and --region, or ' : '';
    throw new OutboardError(
      `this cluster is driven by ${describeDriver(driver)}; pass ${stage}--take-over to stop it`,
    );
  }
  return { ...local, connection, record, operators: driven };
}

async function refuseIfAlive({ cluster, settings }: LocalConfig, options: RemoveOptions): Promise<void> {
  if (settings.clusterUid === undefined) return;
  const ask = async () => readClusterUid(connectTo(options));
  if ((await ask().catch(() => undefined)) === settings.clusterUid)
    throw new InputError(`cluster ${cluster} answers; leave out --dead`);
}

async function isOurs(driver: DriverIdentity, cluster: string, deployment: Deployment): Promise<boolean> {
  if (driver.type === 'none' || sameDriver(driver, runDriver(cluster).identity)) return true;
  // Comparing the account takes a call to AWS, so the stage's name is compared first.
  const sameStage = driver.type === 'stage' && driver.stage === deployment.names.stage;
  return sameStage && sameDriver(driver, (await deployedDriver(deployment, cluster)).identity);
}

function finish(
  { cluster, settings, file }: LocalConfig,
  { names }: Deployment,
  options: RemoveOptions,
): void {
  if (!file) return say(`Outboard has left cluster ${cluster}.`);
  new SettingsFile(file).remove(cluster);
  const { signIn, namespace, stack } = forwarderOf(settings);
  const user = identityName(names, cluster, settings);
  const steps = [
    !options.dead && {
      title: 'Uninstall the chart. The CRDs stay.',
      commands: [sh`helm uninstall outboard -n ${namespace} ${kubeFlags(options, '--kube-context')}`],
    },
    signIn === 'keys' && {
      title: "Delete the forwarder's keys, or its user cannot go.",
      commands: [`keys=$(${listKeys(user)})`, deleteKeys(user)],
    },
    stack === 'own'
      ? {
          title: 'Take it out of the stage, and delete its identity.',
          commands: [
            sh`outboard publish --cluster ${cluster} --remove --yes ${targetFlags(names, options.config)}`,
            `${cloudFormation({ names, settings })} ${sh`delete-stack --stack-name ${names.clusterStack(cluster)}`}`,
          ],
        }
      : {
          title: 'Deploy without it; after the last cluster, use `serverless remove`.',
          commands: [deployCommand(names, options.config)],
        },
    !options.dead && {
      title: 'Only then delete our records, which until now keep every Outboard out.',
      commands: [
        sh`kubectl ${kubeFlags(options)} -n ${RECORD.namespace} delete configmap ${RECORD.name} ${HISTORY_CONFIG_MAPS} ${descriptors.flatMap(({ stateConfigMaps = [] }) => stateConfigMaps)} --ignore-not-found`,
      ],
    },
  ];
  printSteps(
    [`Removed cluster ${cluster} from ${file}.`],
    steps.filter((step) => step !== false),
  );
}
