import { failed, Stop, together, type LoosePassOf } from '../../../shared/index.ts';
import { messageOf } from '../../../shared/util/errors.ts';
import { ABANDON, reasonToAbandon } from '../common/abandon.ts';
import { planes, type Plane } from '../common/plane.ts';
import { clientFor, type TokenRef } from './access.ts';
import { claimsOf, rivalFor, sameKey, writeClaims, type Claim } from './claims.ts';
import { provisioner } from './declaration.ts';
import { deleteKey, describeKey, findKeyID, findOrganization } from './key-api.ts';
import type { SettledKey } from './key.ts';

type Pass = LoosePassOf<typeof provisioner>;

/** On deletion, revokes every key that was recorded, and no other. */
export async function revokeAll(pass: Pass): Promise<void> {
  await together(
    claimsOf(pass.object, pass.object.spec?.controlPlaneRef.name).map((claim) => revoke(pass, claim)),
  );
}

/** The keys that a new one has replaced. Each stays recorded until it is gone. */
export async function revokeSuperseded(pass: Pass, current: SettledKey): Promise<void> {
  const old = current.claims.filter((claim) => !sameKey(claim, current.claim));
  if (old.length === 0) return;
  await together(old.map((claim) => revoke(pass, claim, { current })));
  await pass.annotate(writeClaims([current.claim], pass.now()), 'forget the revoked keys');
}

interface Limits {
  /** The key in use, which is never revoked. */
  current?: SettledKey;
  /** Leaves a key of that name alone if it has another ID. */
  onlyID?: string;
}

export async function revoke(pass: Pass, claim: Claim, limits: Limits = {}): Promise<void> {
  const plane = await pass.kube.get(planes, claim.plane, pass.object.metadata.namespace);
  const abandon = (why: string): void =>
    pass.event(
      'Warning',
      'KeyNotRevoked',
      `Key ${claim.name} was left in Coder because ${why}; delete it there`,
    );
  if (!plane) return abandon(`CoderControlPlane ${claim.plane} is gone`);
  try {
    await revokeIn(pass, plane, claim, limits);
  } catch (error) {
    const why = plane.metadata.deletionTimestamp
      ? `CoderControlPlane ${claim.plane} is being deleted`
      : await reasonToAbandon(pass);
    if (why) return abandon(why);
    const fix = `to leave key ${claim.name} in Coder, annotate this object ${ABANDON}=true`;
    throw new Stop(failed('KeyRevocationFailed', `${messageOf(error)}; ${fix}`));
  }
}

async function revokeIn(pass: Pass, plane: Plane, claim: Claim, { current, onlyID }: Limits): Promise<void> {
  const all = await pass.kube.list(provisioner.kind);
  if (
    rivalFor(
      claim,
      pass.object,
      all.filter(({ metadata }) => !metadata.deletionTimestamp),
    )
  )
    return;

  const coder = await clientFor(pass, plane, tokenFor(pass, plane, claim));
  const organizationID = claim.organizationID ?? (await findOrganization(coder, claim.organization));
  if (!organizationID) return;
  // Two control planes may share a database, and then the old name is the new key.
  const sameName = current?.claim.organizationID === organizationID && current.claim.name === claim.name;
  if (sameName && (await describeKey(coder, current.key.value))) return;
  const address = { organizationID, name: claim.name };
  if (!onlyID || onlyID === (await findKeyID(coder, address))) await deleteKey(coder, address);
}

/** The spec's token is sent only to the spec's control plane. */
function tokenFor({ object: { spec } }: Pass, plane: Plane, claim: Claim): TokenRef | undefined {
  if (spec?.controlPlaneRef.name === claim.plane) return spec.bootstrap?.credentialsSecretRef;
  return plane.status?.operatorAccessReady ? undefined : claim.token;
}
