import { modeOf, settingsOf } from '../config/lookup.ts';
import type { ClusterSettings } from '../config/schema.ts';
import { messageOf } from '../errors.ts';
import type { Connection } from '../kube/connection.ts';
import { collectionPath } from '../kube/request.ts';
import { createContext } from '../runtime/context.ts';
import type { Right } from '../runtime/declaration.ts';
import type { Check, Operator } from '../runtime/operator.ts';
import type { Platform } from '../runtime/platform.ts';
import { Seam } from '../runtime/seam.ts';
import { deployedDriver, deployedPins, pinPath } from '../safety/deployed.ts';
import { pinHold, type Pins } from '../safety/pin.ts';
import { driverHold, readRecord } from '../safety/record.ts';
import { upstreamHold } from '../safety/upstream.ts';
import { readStoredCredential } from './credentials.ts';
import { isMissing, type Deployment } from './deployment.ts';

const CALL_TIMEOUT_MS = 10_000;
const OUTSIDE_TIMEOUT_MS = 20_000;
const MOST_NAMED = 8;

interface Subject {
  operator: Operator;
  platform: Platform;
  deployment: Deployment;
  cluster: string;
  rights: readonly Right[];
}

/** Tests, from where the function runs, all that it needs for one cluster. It changes nothing. */
export async function probe(subject: Subject): Promise<Check[]> {
  const { operator, platform, cluster, rights } = subject;
  const settings = settingsOf(platform.config, cluster);
  if (!settings) {
    return [
      { name: 'settings', problem: 'the function does not know this cluster; run `npx serverless deploy`' },
    ];
  }
  const connection = platform.connect(cluster);
  const reached = await check('connection', async () => {
    await connection.json({ method: 'GET', path: '/api' }, AbortSignal.timeout(CALL_TIMEOUT_MS));
  });
  if (reached.problem) return [reached];

  const checks = await Promise.all([
    check('CRD', () => missingCrd(connection, operator)),
    check('rights', () => missingRights(connection, rights, operator.declaration.family)),
    check('guards', () => holdOf(subject, settings, connection)),
    probeOutside(subject, settings, connection),
  ]);
  return [reached, ...checks.flat()];
}

async function probeOutside(
  { operator, platform, cluster }: Subject,
  settings: ClusterSettings,
  connection: Connection,
): Promise<Check[]> {
  const trace = { echoes: [], changes: [], retryAfterMs: 0 };
  const seam = new Seam({ ...platform, connection }, [], trace);
  const context = createContext({ ...platform, cluster, settings, random: Math.random }, seam, trace);
  const timer = setTimeout(() => seam.abort('no answer in time'), OUTSIDE_TIMEOUT_MS);
  try {
    return (await operator.probe?.(context)) ?? [];
  } catch (error) {
    return [{ name: 'outside systems', problem: messageOf(error) }];
  } finally {
    clearTimeout(timer);
  }
}

/** What the gate would say, without the pin and the claim that it makes on first sight. */
async function holdOf(
  { operator, deployment, cluster }: Subject,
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
  return (other || (await upstreamHold(connection, settings, family, Date.now)))?.message;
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
  const cure = `outboard crds --operators ${family} | kubectl apply --server-side -f -`;
  return `${kind.kind} is not installed; run \`${cure}\`, or turn the operator off for this cluster`;
}

async function missingRights(connection: Connection, rights: readonly Right[], family: string) {
  const wanted = rights.flatMap(({ apiGroups, resources, verbs, resourceNames = [undefined] }) =>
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
  const more = refused.length > MOST_NAMED ? ` and ${refused.length - MOST_NAMED} more` : '';
  const cure = `upgrade the chart, or bind the ClusterRole that \`outboard rbac --operators ${family}\` prints`;
  return `may not ${refused.slice(0, MOST_NAMED).join(', ')}${more}; ${cure}`;
}
