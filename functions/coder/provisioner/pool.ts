import { done, kinds, outcomeOf, together, type Outcome, type PassOf } from '../../../shared/index.ts';
import { readinessOf } from '../common/fields.ts';
import { afterwards, reportPods, variableIn, type Deployment } from '../common/workload.ts';
import { CODER_URL } from './daemon-url.ts';
import type { provisioner } from './declaration.ts';
import { manifestsFor, TEMPLATE, type PoolInputs } from './manifests.ts';

type Pass = PassOf<typeof provisioner>;

/** Without inputs it changes nothing, and only reports on the pods that exist. */
export async function runPool(
  pass: Pass,
  live: Deployment | undefined,
  pool: PoolInputs | undefined,
): Promise<Outcome> {
  const { status } = pass;
  status.set(readinessOf(live));
  try {
    const deployment = pool ? await applyChildren(pass, live, pool) : live;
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

function applyChildren({ object, children }: Pass, live: Deployment | undefined, pool: PoolInputs) {
  const manifests = manifestsFor(object, pool);
  const permissions = together([
    children.apply(kinds.serviceAccounts, manifests.serviceAccount, { unowned: 'share' }),
    // The API server refuses a binding to a Role that it cannot find, and a Role that is not ours must not be bound.
    children
      .apply(kinds.roles, manifests.role)
      .then(() => children.apply(kinds.roleBindings, manifests.roleBinding)),
  ]);
  const options = { live: live ?? null, template: TEMPLATE };
  return afterwards(permissions, () => children.apply(kinds.deployments, manifests.deployment, options));
}
