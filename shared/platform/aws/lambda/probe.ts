import { isEnabled, modeOf, settingsOf } from '../../../config/lookup.ts';
import type { ClusterSettings } from '../../../config/schema.ts';
import { ContextScope } from '../../../controller/context.ts';
import type { Platform } from '../../../dispatch/platform.ts';
import type { Connection } from '../../../kube/connection.ts';
import { collectionPath } from '../../../kube/request.ts';
import { ownsKind, type DeclaredRule } from '../../../operator/declaration.ts';
import type { Check, Operator } from '../../../operator/operator.ts';
import { driverHold, readRecord } from '../../../safety/driver.ts';
import { pinHold, type Pins } from '../../../safety/pin.ts';
import { upstreamHold } from '../../../safety/upstream.ts';
import { messageOf } from '../../../util/errors.ts';
import { readStoredCredential } from '../credentials/stored.ts';
import { isMissing, type Deployment } from '../stage/deployment.ts';
import { deployedDriver, deployedPins, pinPath, stageFlags } from '../stage/safety.ts';

const CALL_TIMEOUT_MS = 10_000;
const OUTSIDE_TIMEOUT_MS = 20_000;
const MAX_NAMED = 8;

interface ProbeTarget {
  operator: Operator;
  platform: Platform;
  deployment: Deployment;
  cluster: string;
  settings: { problem: string | undefined };
  rules: readonly DeclaredRule[];
}

/** Tests, from where the function runs, all that it needs for one cluster. It changes nothing. */
export async function probe(target: ProbeTarget): Promise<Check[]> {
  const { operator, platform, cluster, rules } = target;
  const publish = `run \`outboard publish ${stageFlags(target.deployment)}\``;
  const { problem } = target.settings;
  if (problem) return [{ name: 'settings', problem: `cannot read them: ${problem}; ${publish}` }];
  const settings = settingsOf(platform.config, cluster);
  if (!settings)
    return [{ name: 'settings', problem: `the function does not know this cluster; ${publish}` }];
  if (!isEnabled(settings, operator.declaration.feature)) return [];
  const connection = platform.connect(cluster);
  const reached = await check('connection', async () => {
    await connection.json({ method: 'GET', path: '/api' }, AbortSignal.timeout(CALL_TIMEOUT_MS));
  });
  if (reached.problem) return [reached];

  const checks = await Promise.all([
    check('CRD', () => missingCrd(connection, operator)),
    check('rights', () =>
      missingPermissions(
        connection,
        rules.filter(({ feature }) => isEnabled(settings, feature)),
        operator.declaration.family,
      ),
    ),
    check('guards', () => holdOf(target, settings, connection)),
    probeOutside(target, settings, connection),
  ]);
  return [reached, ...checks.flat()];
}

async function probeOutside(
  { operator, platform, cluster }: ProbeTarget,
  settings: ClusterSettings,
  connection: Connection,
): Promise<Check[]> {
  const scope = new ContextScope({
    ...platform,
    operator,
    cluster,
    settings,
    world: { ...platform, connection },
  });
  const timer = setTimeout(() => scope.runner.abort('no answer in time'), OUTSIDE_TIMEOUT_MS);
  try {
    return (await operator.probe?.(scope.context())) ?? [];
  } catch (error) {
    return [{ name: 'outside systems', problem: messageOf(error) }];
  } finally {
    clearTimeout(timer);
  }
}

/** Runs the safety checks without storing a pin or claiming the cluster. */
async function holdOf(
  { operator, deployment, cluster }: ProbeTarget,
  settings: ClusterSettings,
  connection: Connection,
) {
  const { family } = operator.declaration;
  const pins: Pins = {
    ...deployedPins(deployment),
    pin: (name, seen) =>
      readStoredCredential({ ssm: `${pinPath(deployment.names)}/${name}` }).catch((error: Error) =>
        isMissing(error.cause) ? seen : Promise.reject(error),
      ),
  };
  const wrong = await pinHold(connection, { ...settings, cluster }, pins);
  if (wrong || modeOf(settings, family) !== 'active') return wrong?.message;
  const record = await readRecord(connection);
  const other = record.driver && driverHold(record, await deployedDriver(deployment, cluster));
  const question = { cluster, connection, settings, family, table: deployment.table, now: Date.now };
  return (other || (await upstreamHold(question)))?.message;
}

const check = async (name: string, findProblem: () => Promise<string | void>): Promise<Check> => ({
  name,
  problem: (await findProblem().catch(messageOf)) ?? undefined,
});

async function missingCrd(connection: Connection, { declaration }: Operator): Promise<string | undefined> {
  const { kind, family } = declaration;
  const request = { method: 'GET', path: collectionPath(kind), query: { limit: 1 } } as const;
  const { status } = await connection.send(request, AbortSignal.timeout(CALL_TIMEOUT_MS));
  if (status !== 404) return undefined;
  if (!ownsKind(declaration))
    return `${kind.kind} is not installed; install it, or turn ${family} off for this cluster`;
  const fix = `outboard crds --operators ${family} | kubectl apply --server-side -f -`;
  return `${kind.kind} is not installed; run \`${fix}\`, or turn the operator off for this cluster`;
}

async function missingPermissions(connection: Connection, rules: readonly DeclaredRule[], family: string) {
  const wanted = rules.flatMap(({ apiGroups, resources, verbs, resourceNames = [undefined] }) =>
    apiGroups.flatMap((group) =>
      resources.flatMap((path) =>
        verbs.flatMap((verb) => resourceNames.map((name) => ({ group, path, verb, name }))),
      ),
    ),
  );
  const signal = AbortSignal.timeout(CALL_TIMEOUT_MS);
  const answers = await Promise.all(
    wanted.map(async ({ path, ...attributes }) => {
      const [resource, subresource] = path.split('/');
      const { status } = await connection.json<{ status: { allowed: boolean } }>(
        {
          method: 'POST',
          path: '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews',
          body: { spec: { resourceAttributes: { ...attributes, resource, subresource } } },
        },
        signal,
      );
      return status.allowed ? [] : [`${attributes.verb} ${path}`];
    }),
  );
  const refused = [...new Set(answers.flat())];
  if (refused.length === 0) return undefined;
  const more = refused.length > MAX_NAMED ? ` and ${refused.length - MAX_NAMED} more` : '';
  const fix = `upgrade the chart, or bind the ClusterRole that \`outboard rbac --operators ${family}\` prints`;
  return `may not ${refused.slice(0, MAX_NAMED).join(', ')}${more}; ${fix}`;
}
