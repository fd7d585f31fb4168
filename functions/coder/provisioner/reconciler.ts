import {
  attempt,
  combine,
  defineOperator,
  kinds,
  Stop,
  together,
  type Outcome,
  type PassOf,
  type Text,
} from '../../../shared/index.ts';
import { claimEntry } from '../common/entry-claims.ts';
import { tokenRefOf } from '../common/secret-refs.ts';
import { variableIn, type Deployment } from '../common/workload.ts';
import { checkEntitlement, findControlPlane, reportedEntitlement, SHARED, signIn } from './access.ts';
import { CODER_URL, readServedTls, urlWithTls } from './daemon-url.ts';
import { provisioner } from './declaration.ts';
import { FirstClaim } from './first-claim.ts';
import { readKeySecret, type KeySecret, type StoredKey } from './key-secret.ts';
import { readKeyAhead, settleKey } from './key.ts';
import { KEY_CHECKSUM, permissionsFor, poolName, type PoolInputs } from './manifests.ts';
import { revokePending } from './pending-keys.ts';
import { grantPermissions, runPool } from './pool.ts';
import { revokeAll, revokeSuperseded } from './revoke.ts';
import { wantedBy, type Wanted } from './wanted.ts';

type Pass = PassOf<typeof provisioner>;

/** Only the Go operator keeps these up to date. */
const UPSTREAM_CONDITIONS = ['CredentialsReady', 'UnverifiedKeyKept', 'ControlPlaneChangedKeyKept'];

async function reconcile(pass: Pass): Promise<Outcome> {
  const { metadata, spec } = pass.object;
  const wanted = wantedBy(pass.object);
  for (const type of UPSTREAM_CONDITIONS) pass.status.drop(type);
  readKubeAhead(pass, wanted);
  const first = new FirstClaim(pass, wanted);
  const deployment = pass.kube.get(kinds.deployments, poolName(metadata.name), metadata.namespace);
  // The Deployment's inputs. They start as the current ones, so that spec edits still apply while Coder is failing.
  let pool: PoolInputs | undefined;
  let granting: Promise<unknown> | undefined;
  let cleanUp = async (): Promise<void> => {};

  const keyOutcome = await attempt(async () => {
    const [plane, found, live] = await together([
      findControlPlane(pass),
      readKeySecret(pass, wanted),
      deployment,
      first.recall(),
    ]);
    const ownURL = spec.extraEnv?.some(({ name }) => name === CODER_URL);
    const [stored, tls] = await together([
      claim(pass, found, plane.status.url),
      ownURL ? undefined : readServedTls(pass, plane, live?.spec?.template),
    ]);
    const fixed = { authority: tls?.authority, planeImage: plane.spec?.image, secretRef: wanted.secretRef };
    const lastURL = stored.key && lastUrlFor(pass, wanted, stored.key, live);
    if (stored.key && lastURL) pool = { ...fixed, url: lastURL, keyChecksum: stored.key.checksum };

    const coder = await signIn(pass, plane);
    const mayIssue = reportedEntitlement(plane, pass.now()) !== 'not_entitled';
    if (mayIssue) readKeyAhead(pass, coder, wanted, plane.status.url, stored);
    await together([checkEntitlement(pass, plane, coder), mayIssue && !stored.entry.secret && first.make()]);
    const url = tls ? await urlWithTls(plane, tls, coder) : plane.status.url;
    const onClaimed = (): void => {
      // `runPool` waits for it, and reports its error.
      if (!live) (granting = grantPermissions(pass)).catch(() => {});
    };
    const settled = await settleKey(pass, coder, wanted, plane.status.url, stored, { first, onClaimed });
    pool = { ...fixed, url: coder.route.requiredURL ?? url, keyChecksum: settled.key.checksum };
    // Given a stale UID, the Go operator would replace the key. An older CRD would drop the field on every write.
    if (pass.status.current.controlPlaneUID) pass.status.set({ controlPlaneUID: plane.metadata.uid });
    cleanUp = () => revokeSuperseded(pass, settled).then(() => revokePending(pass));
  });

  return combine(
    keyOutcome,
    await runPool(pass, await deployment, pool, granting),
    await attempt(() => first.close(pass.status.current.organizationID)),
    await attempt(cleanUp),
  );
}

/** The token is nearly always under its default name. The children of a new object are created without a read. */
function readKubeAhead({ object, readAhead }: Pass, wanted: Wanted): void {
  const { metadata, spec, status } = object;
  const token = spec.bootstrap?.credentialsSecretRef ?? tokenRefOf(wanted.plane, undefined);
  const { serviceAccount, role, roleBinding } = permissionsFor(metadata);
  readAhead(({ kube }) =>
    together([
      kube.get(kinds.secrets, token.name.trim(), metadata.namespace, SHARED),
      status?.provisionerKeyID &&
        kube.get(kinds.serviceAccounts, serviceAccount.metadata.name, metadata.namespace),
      status?.provisionerKeyID && kube.get(kinds.roles, role.metadata.name, metadata.namespace),
      status?.provisionerKeyID && kube.get(kinds.roleBindings, roleBinding.metadata.name, metadata.namespace),
    ]),
  );
}

async function claim(pass: Pass, found: KeySecret, url: string): Promise<KeySecret> {
  try {
    return { ...found, entry: await claimEntry(pass, found.entry, url) };
  } catch (error) {
    if (error instanceof Stop)
      pass.status.condition('ProvisionerKeyReady', false, error.outcome.reason, error.message);
    throw error;
  }
}

/**
 * The URL to run the stored key with while Coder cannot be asked. There is none unless the pods already run with that
 * key, or we wrote it: working pods never get an unchecked key.
 */
function lastUrlFor(
  { object }: Pass,
  wanted: Wanted,
  key: StoredKey,
  live: Deployment | undefined,
): Text | undefined {
  const { controlPlaneRefName, controlPlaneURL } = key.origin ?? object.status ?? {};
  if (!controlPlaneURL || controlPlaneRefName !== wanted.plane) return undefined;
  const template = live?.spec?.template;
  if (template?.metadata?.annotations?.[KEY_CHECKSUM] !== key.checksum) return key.origin && controlPlaneURL;
  return variableIn(template, CODER_URL)?.value ?? controlPlaneURL;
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
