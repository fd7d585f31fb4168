import {
  attempt,
  combine,
  defineOperator,
  outcomeOf,
  stalled,
  type Context,
  type LoosePassOf,
  type Outcome,
  type PassOf,
} from '../../../shared/index.ts';
import { CoderClient } from '../api/client.ts';
import { clientForPlane } from '../api/plane-client.ts';
import { pingCoder, probeEach } from '../api/probe.ts';
import { refuseServiceName } from '../common/workload.ts';
import { ACCESS_READY, settleAccess, type Access } from './access.ts';
import { ContainerView } from './container.ts';
import { DATABASE_RESOLVED, reportDatabaseSecret } from './database-secret.ts';
import { accountIn, NO_DATABASE_URL, readDatabaseUrl } from './database.ts';
import { controlPlane } from './declaration.ts';
import { EXPOSURE_READY, settleExposure } from './exposure.ts';
import { LICENSE_APPLIED, settleLicense } from './license.ts';
import type { ControlPlane } from './manifests.ts';
import { openRoute, OPERATOR_TLS_READY, reportCertificate } from './operator-tls.ts';
import { readPlaneAhead } from './read-ahead.ts';
import { revokeOnDeletion, withdrawAccess } from './revoke.ts';
import { runServer } from './server.ts';
import { checkEntitlements, ENTITLEMENTS_KNOWN } from './tier.ts';
import { databaseConflictIn, problemIn } from './validate.ts';
import { pruneWorkspaceRights, RIGHTS_READY, settleWorkspaceRights } from './workspace-rbac.ts';

/** Each step reports in a condition of its own, and none keeps the others from running. */
async function reconcile(pass: PassOf<typeof controlPlane>): Promise<Outcome> {
  const { object, status } = pass;
  refuseServiceName(object.metadata.name);
  // Only the Go operator keeps it up to date.
  status.drop('OperatorTokenSecretOwned');
  const conflict = databaseConflictIn(object.spec);
  if (conflict) status.condition(DATABASE_RESOLVED, false, 'ConflictingConfiguration', conflict);
  const problem = problemIn(object.spec);
  if (problem) return stalled('InvalidSpec', problem);
  // Conditions are listed in the order first set, which must not depend on which step is the quickest.
  for (const type of ['DeploymentReady', RIGHTS_READY])
    if (!status.find(type)) status.condition(type, 'Unknown', 'Pending');

  readPlaneAhead(pass);
  const container = new ContainerView(pass, object);
  const children = await Promise.all([
    runServer(pass, container),
    attempt(() => settleWorkspaceRights(pass)),
    attempt(() => settleExposure(pass)),
  ]);
  const database = await attempt(() => reportDatabaseSecret(pass, container));
  const { route, outcome: trust } = await openRoute(pass);

  const access: Access = object.spec.operatorAccess?.disabled
    ? { outcome: await attempt(() => withdrawAccess(pass)) }
    : await settleAccess(pass, container, route);
  const isUp = status.current.phase === 'Ready';
  const coder = isUp && route && access.token ? new CoderClient(pass, route, access.token) : undefined;

  const license = await attempt(() => settleLicense(pass, coder));
  const entitlements = await attempt(() => checkEntitlements(pass, coder));
  if (route) reportCertificate(pass, route);
  return combine(...children, database, trust, access.outcome, license, entitlements);
}

/** The Roles are deleted first, so that they do not stay while we wait for the database. */
async function finalize(pass: LoosePassOf<typeof controlPlane>): Promise<void> {
  await pruneWorkspaceRights(pass, []);
  await revokeOnDeletion(pass);
}

function conclude({ object, status }: LoosePassOf<typeof controlPlane>, outcome: Outcome): void {
  const {
    phase = 'Pending',
    licenseTier = 'unknown',
    externalProvisionerDaemonsEntitlement = 'unknown',
  } = status.current;
  status.set({ phase, licenseTier, externalProvisionerDaemonsEntitlement });
  if (object.metadata.deletionTimestamp && outcome.type !== 'done')
    return status.condition('Ready', false, outcome.reason, outcome.message);

  const wantsLicense = !!object.spec?.licenseSecretRef;
  const doesWithoutAccess = ['Disabled', NO_DATABASE_URL].includes(status.find(ACCESS_READY)?.reason ?? '');
  const ifFalse = (type: string) => status.find(type)?.status === 'False' && type;
  const required = [
    ifFalse(DATABASE_RESOLVED),
    'DeploymentReady',
    RIGHTS_READY,
    status.find(EXPOSURE_READY) && EXPOSURE_READY,
    (wantsLicense || !doesWithoutAccess) && ACCESS_READY,
    ifFalse(OPERATOR_TLS_READY),
    wantsLicense && LICENSE_APPLIED,
    status.find(ENTITLEMENTS_KNOWN)?.reason === 'EntitlementsQueryFailed' && ENTITLEMENTS_KNOWN,
  ];
  status.summarize(
    outcome,
    required.filter((type) => typeof type === 'string'),
  );
}

async function pingDatabase(context: Context, plane: ControlPlane): Promise<void> {
  const container = new ContainerView(context, plane);
  try {
    await (await accountIn(context, plane, container, await readDatabaseUrl(context, container))).inspect();
  } catch (error) {
    if (outcomeOf(error).reason !== NO_DATABASE_URL) throw error;
  }
}

export const controlPlaneOperator = defineOperator(controlPlane, {
  reconcile,
  finalize,
  conclude,
  probe: (context) =>
    probeEach(context, controlPlane, (plane) => ({
      Coder: plane.spec.replicas !== 0 && (async () => pingCoder(await clientForPlane(context, plane))),
      database: !plane.spec.operatorAccess?.disabled && (() => pingDatabase(context, plane)),
    })),
});
