import {
  failed,
  kinds,
  SECOND,
  stalled,
  Stop,
  wait,
  type Context,
  type PassOf,
  type Secret,
} from '../../../shared/index.ts';
import { messageOf } from '../../../shared/util/errors.ts';
import { coderSaid, type CoderClient } from '../api/client.ts';
import { ENTITLEMENTS_FRESH_MS, getEntitlements, isEntitled } from '../api/entitlements.ts';
import { clientForPlane } from '../api/plane-client.ts';
import { planes, type Plane } from '../common/plane.ts';
import type { provisioner } from './declaration.ts';

type Pass = PassOf<typeof provisioner>;
export type TokenRef = { name?: string; key?: string };

/** For what all provisioners of a control plane read alike. */
export const SHARED = { shared: true };
const TOKEN_WAIT_MS = 15 * SECOND;
const noToken = (reason: string, message: string): Stop => new Stop(wait(TOKEN_WAIT_MS, reason, message));

export function findControlPlane(pass: Pass): Promise<Plane & { status: { url: string } }> {
  const reason = 'ControlPlaneUnavailable';
  return pass.status.step('ControlPlaneReady', { ok: 'ControlPlaneAvailable', failed: reason }, async () => {
    const { name } = pass.object.spec.controlPlaneRef;
    if (!name)
      throw new Stop(stalled(reason, 'spec.controlPlaneRef.name is empty; name a CoderControlPlane'));
    const plane = await pass.kube.get(planes, name, pass.object.metadata.namespace, SHARED);
    const url = plane?.status?.url;
    if (plane && url) return { ...plane, status: { ...plane.status, url } };
    const problem = plane ? 'has no status.url yet' : 'is not in this namespace';
    throw new Stop(failed(reason, `spec.controlPlaneRef.name: CoderControlPlane ${name} ${problem}`));
  });
}

/** The spec's own token if it names one, else the control plane's. Never one in place of the other. */
export function signIn(pass: Pass, plane: Plane): Promise<CoderClient> {
  const own = pass.object.spec.bootstrap?.credentialsSecretRef;
  pass.status.drop(own ? 'OperatorAccessReady' : 'BootstrapSecretReady');
  const reasons = own
    ? { ok: 'BootstrapSecretAvailable', failed: 'BootstrapSecretUnavailable' }
    : { ok: 'OperatorAccessReady', failed: 'OperatorTokenSecretUnavailable' };
  return pass.status.step(own ? 'BootstrapSecretReady' : 'OperatorAccessReady', reasons, () =>
    clientFor(pass, plane, own),
  );
}

export async function clientFor(
  context: Context,
  plane: Plane,
  own: TokenRef | undefined,
): Promise<CoderClient> {
  const reason = own ? 'BootstrapSecretUnavailable' : 'OperatorTokenSecretUnavailable';
  const token = await readToken(context, plane.metadata.namespace, own ?? operatorTokenRef(plane), reason);
  return clientForPlane(context, plane, token).catch((error: unknown) => {
    // The CA bundle is not watched for provisioners, so this polls.
    throw error instanceof Stop ? noToken('OperatorTLSUnavailable', error.message) : error;
  });
}

function operatorTokenRef({ metadata, status }: Plane): TokenRef {
  const plane = `CoderControlPlane ${metadata.name}`;
  if (!status?.operatorAccessReady)
    throw noToken('OperatorAccessNotReady', `${plane} has no operator access yet`);
  const ref = status.operatorTokenSecretRef;
  if (!ref) throw noToken('OperatorTokenSecretRefMissing', `${plane} has no status.operatorTokenSecretRef`);
  if (!ref.name?.trim())
    throw noToken('OperatorTokenSecretRefInvalid', `${plane} names no operator token Secret`);
  return ref;
}

async function readToken(
  context: Context,
  namespace: string | undefined,
  ref: TokenRef,
  reason: string,
): Promise<Secret> {
  const [name, key] = [ref.name?.trim() ?? '', ref.key?.trim() || 'token'];
  const secret = await context.kube.get(kinds.secrets, name, namespace, SHARED);
  const token = context.secrets.trimmed(secret?.data?.[key]);
  if (token) return token;
  throw noToken(
    reason,
    secret ? `Secret ${name} has nothing under "${key}"` : `Secret ${name} does not exist`,
  );
}

/** What the control plane's status says of external provisioners, while that is fresh. */
export function reportedEntitlement({ status }: Plane, nowMs: number): string | undefined {
  const isFresh = nowMs - Date.parse(status?.entitlementsLastChecked ?? '') < ENTITLEMENTS_FRESH_MS;
  const reported = status?.externalProvisionerDaemonsEntitlement;
  return isFresh && (isEntitled(reported) || reported === 'not_entitled') ? reported : undefined;
}

/** A refusal sets no timer: the entitlement sweep brings the next pass. */
export function checkEntitlement(pass: Pass, plane: Plane, coder: CoderClient): Promise<void> {
  const reasons = { ok: 'Entitled', failed: 'EntitlementsQueryFailed' };
  return pass.status.step('ExternalProvisionersEntitled', reasons, async () => {
    if (isEntitled(reportedEntitlement(plane, pass.now()) ?? (await askCoder(coder)))) return;
    throw new Stop(
      stalled(
        'NotEntitled',
        'Coder is not licensed for external provisioners; add a licence that covers them',
      ),
    );
  });
}

async function askCoder(coder: CoderClient): Promise<string | undefined> {
  try {
    return (await getEntitlements(coder)).features.external_provisioner_daemons?.entitlement;
  } catch (error) {
    if (coderSaid(error, 404))
      throw new Stop(stalled('NotSupported', 'this build of Coder has no enterprise features'));
    if (coderSaid(error, 401, 403)) throw new Stop(stalled('Forbidden', error.message));
    // The usual cause is a Coder that is still starting, so retry soon and then slow down.
    throw new Stop(wait(2 * SECOND, 'EntitlementsQueryFailed', messageOf(error), ENTITLEMENTS_FRESH_MS));
  }
}
