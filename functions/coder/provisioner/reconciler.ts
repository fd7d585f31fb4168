import {
  attempt,
  combine,
  defineOperator,
  done,
  kinds,
  outcomeOf,
  Stop,
  together,
  type Outcome,
  type PassOf,
} from '../../../shared/index.ts';
import { claimEntry } from '../common/entry-claims.ts';
import { readinessOf } from '../common/fields.ts';
import { checkEntitlement, findControlPlane, signIn } from './access.ts';
import { provisioner } from './declaration.ts';
import { readKeySecret, type StoredKey } from './key-secret.ts';
import { settleKey } from './key.ts';
import { KEY_CHECKSUM, manifestsFor, poolName, type PoolInputs } from './manifests.ts';
import { revokePending } from './pending-keys.ts';
import { revokeAll, revokeSuperseded } from './revoke.ts';
import { wantedBy } from './wanted.ts';

type Pass = PassOf<typeof provisioner>;

/** Only the Go operator keeps these up to date. */
const UPSTREAM_CONDITIONS = ['CredentialsReady', 'UnverifiedKeyKept', 'ControlPlaneChangedKeyKept'];

async function reconcile(pass: Pass): Promise<Outcome> {
  const wanted = wantedBy(pass.object);
  for (const type of UPSTREAM_CONDITIONS) pass.status.drop(type);
  // The Deployment's inputs. They start as the current ones, so that spec edits still apply while Coder is failing.
  let pool: PoolInputs | undefined;
  let cleanUp = async (): Promise<void> => {};

  const keyOutcome = await attempt(async () => {
    const [plane, found] = await together([findControlPlane(pass), readKeySecret(pass, wanted)]);
    const entry = await claimEntry(pass, found.entry, plane.status.url).catch((error: unknown) => {
      if (error instanceof Stop)
        pass.status.condition('ProvisionerKeyReady', false, error.outcome.reason, error.message);
      throw error;
    });
    const stored = { ...found, entry };
    const poolWith = (url: string, keyChecksum: string): PoolInputs => ({
      url,
      keyChecksum,
      planeImage: plane.spec?.image,
      secretRef: wanted.secretRef,
    });
    const { controlPlaneRefName, controlPlaneURL } = stored.key?.origin ?? pass.object.status ?? {};
    if (
      stored.key &&
      controlPlaneURL &&
      controlPlaneRefName === wanted.plane &&
      (await isKnown(pass, stored.key))
    ) {
      pool = poolWith(controlPlaneURL, stored.key.checksum);
    }

    const coder = await signIn(pass, plane);
    await checkEntitlement(pass, plane, coder);
    const settled = await settleKey(pass, coder, wanted, plane.status.url, stored);
    pool = poolWith(plane.status.url, settled.key.checksum);
    // Given a stale UID, the Go operator would replace the key. An older CRD would drop the field on every write.
    if (pass.status.current.controlPlaneUID) pass.status.set({ controlPlaneUID: plane.metadata.uid });
    cleanUp = () => revokeSuperseded(pass, settled).then(() => revokePending(pass));
  });

  return combine(keyOutcome, await runPool(pass, pool), await attempt(cleanUp));
}

/** A key is trusted if we wrote it, or the pods already run with it. Working pods never get an unchecked key. */
async function isKnown({ kube, object: { metadata } }: Pass, key: StoredKey): Promise<boolean> {
  if (key.origin) return true;
  const live = await kube.get(kinds.deployments, poolName(metadata.name), metadata.namespace);
  return live?.spec?.template.metadata?.annotations?.[KEY_CHECKSUM] === key.checksum;
}

/** Without inputs it changes nothing, and only reports on the pods that exist. */
async function runPool(pass: Pass, pool: PoolInputs | undefined): Promise<Outcome> {
  const { name, namespace } = pass.object.metadata;
  try {
    const deployment = pool
      ? await applyChildren(pass, pool)
      : await pass.kube.get(kinds.deployments, poolName(name), namespace);
    const readiness = readinessOf(deployment);
    pass.status.set(readiness);
    const ready = readiness.phase === 'Ready';
    if (deployment || pass.status.find('DeploymentReady')) {
      pass.status.condition(
        'DeploymentReady',
        ready,
        ready ? 'MinimumReplicasReady' : 'NoReplicasReady',
        ready ? '' : 'no pod is ready',
      );
    }
    return done;
  } catch (error) {
    const outcome = outcomeOf(error, 'ChildNotWritten');
    pass.status.condition('DeploymentReady', false, outcome.reason, outcome.message);
    return outcome;
  }
}

async function applyChildren({ object, children }: Pass, pool: PoolInputs) {
  const manifests = manifestsFor(object, pool);
  await together([
    children.apply(kinds.serviceAccounts, manifests.serviceAccount, { unowned: 'share' }),
    // The API server refuses a binding to a Role that it cannot find.
    children
      .apply(kinds.roles, manifests.role)
      .then(() => children.apply(kinds.roleBindings, manifests.roleBinding)),
  ]);
  return children.apply(kinds.deployments, manifests.deployment);
}

export const provisionerOperator = defineOperator(provisioner, {
  reconcile,
  finalize: (pass) => revokeAll(pass).then(() => revokePending(pass)),
  conclude({ status }, outcome) {
    status.set({ phase: status.current.phase ?? 'Pending' });
    const access = status.find('BootstrapSecretReady') ? 'BootstrapSecretReady' : 'OperatorAccessReady';
    status.summarize(outcome, [
      'ControlPlaneReady',
      access,
      'ExternalProvisionersEntitled',
      'ProvisionerKeyReady',
      'DeploymentReady',
    ]);
  },
});
