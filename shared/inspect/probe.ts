import { isEnabled } from '../config/lookup.ts';
import { ContextScope, type ContextOptions } from '../controller/context.ts';
import type { Connection } from '../kube/connection.ts';
import { collectionPath } from '../kube/request.ts';
import { ownsKind, type DeclaredRule } from '../operator/declaration.ts';
import type { Check, Operator } from '../operator/operator.ts';
import { messageOf } from '../util/errors.ts';

const CALL_TIMEOUT_MS = 10_000;
const OUTSIDE_TIMEOUT_MS = 20_000;
const MAX_NAMED = 8;

interface Probed extends ContextOptions {
  operator: Operator;
  rules: readonly DeclaredRule[];
}

/** Tests all that one function needs for one cluster. It changes nothing. `findHold` says what would hold passes back. */
export async function probeCluster(
  probed: Probed,
  findHold: () => Promise<string | undefined>,
): Promise<Check[]> {
  const { operator, settings, rules } = probed;
  const { connection } = probed.world;
  if (!isEnabled(settings, operator.declaration.feature)) return [];
  const reached = await check('connection', async () => {
    await connection.json({ method: 'GET', path: '/api' }, AbortSignal.timeout(CALL_TIMEOUT_MS));
  });
  if (reached.problem) return [reached];
  const needed = rules.filter(({ feature }) => isEnabled(settings, feature));
  const checks = await Promise.all([
    check('CRD', () => missingCrd(connection, operator)),
    check('rights', () => missingPermissions(connection, needed, operator.declaration.family)),
    check('guards', findHold),
    probeOutside(probed),
  ]);
  return [reached, ...checks.flat()];
}

async function probeOutside(probed: Probed): Promise<Check[]> {
  const scope = new ContextScope(probed);
  const timer = setTimeout(() => scope.runner.abort('no answer in time'), OUTSIDE_TIMEOUT_MS);
  try {
    return (await probed.operator.probe?.(scope.context())) ?? [];
  } catch (error) {
    return [{ name: 'outside systems', problem: messageOf(error) }];
  } finally {
    clearTimeout(timer);
  }
}

export const check = async (name: string, findProblem: () => Promise<string | void>): Promise<Check> => ({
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
  const answers = await Promise.all(
    wanted.map(async ({ path, ...attributes }) => {
      const [resource, subresource] = path.split('/');
      const { status } = await connection.json<{ status: { allowed: boolean } }>(
        {
          method: 'POST',
          path: '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews',
          body: { spec: { resourceAttributes: { ...attributes, resource, subresource } } },
        },
        AbortSignal.timeout(CALL_TIMEOUT_MS),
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
