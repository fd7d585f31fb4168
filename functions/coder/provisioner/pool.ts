import { done, kinds, outcomeOf, together, type Outcome, type PassOf } from '../../../shared/index.ts';
import { readinessOf } from '../common/fields.ts';
import { afterwards, reportPods, variableIn, type Deployment } from '../common/workload.ts';
import { CODER_URL } from './daemon-url.ts';
import type { provisioner } from './declaration.ts';
import { manifestsFor, permissionsFor, TEMPLATE, type PoolInputs } from './manifests.ts';

type Pass = PassOf<typeof provisioner>;

/** Without inputs it changes nothing, and only reports on the pods that exist. `granting` is a grant under way. */
export async function runPool(
  pass: Pass,
  live: Deployment | undefined,
  pool: PoolInputs | undefined,
  granting: Promise<unknown> | undefined,
): Promise<Outcome> {
  const { status } = pass;
  status.set(readinessOf(live));
  try {
    const permissions = granting ?? (pool && grantPermissions(pass));
    const apply = async () => (pool ? applyDeployment(pass, live, pool) : live);
    const deployment = permissions ? await afterwards(permissions, apply) : live;
    if (deployment || status.find('DeploymentReady')) reportPods(pass, deployment, adviceFor(deployment));
    return done;
  } catch (error) {
    const outcome = outcomeOf(error, 'ChildNotWritten');
    status.condition('DeploymentReady', false, outcome.reason, outcome.message);
    return outcome;
  }
}

/** A daemon that cannot verify Coder's certificate exits, and only its log says why. */
function adviceFor(deployment: Deployment | undefined): string {
  const url: unknown = variableIn(deployment?.spec?.template, CODER_URL)?.value;
  if (typeof url !== 'string' || !url.startsWith('https:') || deployment?.spec?.replicas === 0) return '';
  return `; if the pods cannot reach or verify ${url}, set ${CODER_URL} in spec.extraEnv`;
}

export function grantPermissions({ object, children }: Pass): Promise<unknown> {
  const { serviceAccount, role, roleBinding } = permissionsFor(object.metadata);
  return together([
    children.apply(kinds.serviceAccounts, serviceAccount, { unowned: 'share' }),
    // The API server refuses a binding to a Role that it cannot find, and a Role that is not ours must not be bound.
    children.apply(kinds.roles, role).then(() => children.apply(kinds.roleBindings, roleBinding)),
  ]);
}

const applyDeployment = ({ object, children }: Pass, live: Deployment | undefined, pool: PoolInputs) =>
  children.apply(kinds.deployments, manifestsFor(object, pool).deployment, {
    live: live ?? null,
    template: TEMPLATE,
  });
