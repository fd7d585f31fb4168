import { declarations } from '../../functions/declarations.ts';
import { descriptors } from '../../functions/descriptors.ts';
import { sweepIntervalMs } from '../../shared/config/lookup.ts';
import type { Item, ItemId } from '../../shared/effects/table.ts';
import { connectTo } from '../../shared/kube/connect.ts';
import type { Connection } from '../../shared/kube/connection.ts';
import { hasStatus, objectPath } from '../../shared/kube/request.ts';
import type { Kind } from '../../shared/kube/types.ts';
import { PAUSED, RESYNC, type Resource } from '../../shared/operator/declaration.ts';
import { describeKey } from '../../shared/operator/key.ts';
import { conditionsOf } from '../../shared/operator/status.ts';
import type { StageChoice } from '../../shared/platform/aws/stage/deployment.ts';
import { describeDriver, type DriverIdentity } from '../../shared/safety/driver-identity.ts';
import { readRecord } from '../../shared/safety/driver.ts';
import { InputError, messageOf, OutboardError } from '../../shared/util/errors.ts';
import { leaseId, readLease } from '../../shared/workqueue/lease.ts';
import { jsonText } from '../../shared/util/text.ts';
import { EXIT, withExamples, type Define } from '../input/command.ts';
import { localConfig, type LocalConfig } from '../input/local-config.ts';
import { withStage } from '../input/stage.ts';
import { namespaceOf, parseTarget, withCluster, type ClusterOptions } from '../input/targets.ts';
import { checkPin, WrongCluster } from '../local/pin-check.ts';
import { readState, statePath } from '../local/state-file.ts';
import { historyLines, nextPass, type ObjectHistory, type Source } from '../output/object-history.ts';

type Options = ClusterOptions & StageChoice;

export const define: Define = (command) => {
  const examples = [
    'outboard why coderprovisioner/ci -n coder',
    'outboard why hetzner-autoscaler --stage prod --cluster eu',
  ];
  withStage(withCluster(withExamples(command, ...examples)))
    .argument('<kind/name...>', 'an object, or the function of a loop over the whole cluster')
    .option('-n, --namespace <name>', "the object's namespace")
    .action(why);
};

async function why(words: string[], options: Options): Promise<void> {
  const { declaration, name } = parseTarget(words, declarations);
  const { kind, keyedBy } = declaration;
  if (keyedBy === 'object' && name === undefined)
    throw new InputError(`name one ${kind.kind}, as in ${words[0]}/NAME`);
  const local = localConfig(options);
  const { cluster } = local;
  const key = {
    cluster,
    name,
    namespace: name !== undefined && kind.namespaced ? namespaceOf(options) : undefined,
  };
  const title = name === undefined ? declaration.name : `${kind.kind} ${describeKey(key)}`;

  const { object, driver, problem } = await lookAtCluster(options, local, kind, key);
  // The history of `run` is filed by API server, so it would be that of the wrong cluster too.
  if (problem instanceof WrongCluster && !usesStage(undefined, local, options)) throw problem;
  const { source, item } = await findHistory(leaseId(declaration.name, key), driver, local, options);
  const lease = readLease(item);
  if (!object && name !== undefined && lease.history.length === 0)
    throw problem ?? new OutboardError(`there is no ${title}, and no history of one; check the name and -n`);

  const now = Date.now();
  const absent = name === undefined ? [] : ['It no longer exists.'];
  const elsewhere = driver && driver.type !== 'run' && source?.type !== 'stage';
  const objectHistory: ObjectHistory = {
    title,
    cluster,
    notes: [
      ...(problem
        ? [`The cluster could not be read: ${messageOf(problem)}`]
        : object
          ? notesOn(object)
          : absent),
      ...((object && descriptors.find((each) => each.name === declaration.family)?.reports?.why?.(object)) ??
        []),
      ...(elsewhere
        ? [`The cluster is driven by ${describeDriver(driver)}; pass --stage for its history.`]
        : []),
    ],
    conditions: conditionsOf(object?.status),
    source,
    passes: lease.history,
    next: nextPass(lease, source, sweepIntervalMs(local.config, RESYNC), now),
  };
  console.log(
    options.output === 'json' ? jsonText(objectHistory) : historyLines(objectHistory, now).join('\n'),
  );
  if (problem) process.exitCode = EXIT.failure;
}

/** An unreachable cluster is not an error here, because that is when the history is needed most. */
async function lookAtCluster(
  options: Options,
  local: LocalConfig,
  kind: Kind,
  { name, namespace }: { name?: string; namespace?: string },
) {
  let connection: Connection | undefined;
  try {
    connection = connectTo(options);
    await checkPin(connection, local, async () => {
      if (!usesStage(undefined, local, options)) return undefined;
      return (await import('../local/stage-pin.ts')).readStagePin(local.cluster, options);
    });
    // Not everyone who may read the object may read the record.
    const record = readRecord(connection).catch(() => undefined);
    const object =
      name === undefined
        ? undefined
        : await connection
            .json<Resource>({ method: 'GET', path: objectPath(kind, { name, namespace }) })
            .catch((error: unknown) => (hasStatus(error, 404) ? undefined : Promise.reject(error as Error)));
    return { object, driver: (await record)?.driver };
  } catch (problem) {
    return { problem: problem as Error };
  } finally {
    connection?.close();
  }
}

function notesOn({ metadata, status }: Resource): string[] {
  const seen = (status as { observedGeneration?: number } | undefined)?.observedGeneration;
  const { annotations, deletionTimestamp, finalizers = [], generation } = metadata;
  return [
    annotations?.[PAUSED] === 'true' && `It is paused; remove the annotation ${PAUSED} to go on.`,
    deletionTimestamp &&
      `It is being deleted since ${deletionTimestamp}, and waits for ${finalizers.join(', ')}.`,
    seen !== undefined &&
      seen !== generation &&
      `Its status is of generation ${seen}, and its spec of ${generation}.`,
  ].filter((note) => typeof note === 'string');
}

/** Whether the history is in a stage's table: one is named, or the cluster is set up for one and `run` does not drive it. */
function usesStage(driver: DriverIdentity | undefined, { settings }: LocalConfig, options: Options): boolean {
  const named = options.stage ?? options.region ?? (process.env.OUTBOARD_STAGE || undefined);
  const deployed = settings.eks ?? settings.kubeconfig ?? settings.kubeconfigs;
  return named !== undefined || (!!deployed && driver?.type !== 'run');
}

async function findHistory(
  id: ItemId,
  driver: DriverIdentity | undefined,
  local: LocalConfig,
  options: Options,
): Promise<{ source?: Source; item?: Item }> {
  if (!usesStage(driver, local, options)) {
    const state = readState(statePath(options));
    return state
      ? {
          source: { type: 'run', name: '`outboard run`', running: isAlive(state.pid) },
          item: state.items[id.id],
        }
      : {};
  }
  const { Deployment } = await import('../../shared/platform/aws/stage/deployment.ts');
  const deployment = new Deployment(options);
  const item = await deployment.table.get(id).catch(deployment.explain('read the table'));
  return { source: { type: 'stage', name: `stage ${deployment.names.stage}`, running: true }, item };
}

function isAlive(pid: number | undefined): boolean {
  try {
    // Signal 0 only asks.
    return pid !== undefined && process.kill(pid, 0);
  } catch {
    return false;
  }
}
