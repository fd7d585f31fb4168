import {
  failed,
  kinds,
  MINUTE,
  SECOND,
  stalled,
  Stop,
  together,
  wait,
  type PassOf,
  type Secret,
} from '../../../shared/index.ts';
import { coderSaid, type CoderClient } from '../api/client.ts';
import { refuseUnwritable } from '../common/entries.ts';
import { claimFor, claimsOf, heldBy, rivalFor, sameKey, writeClaims, type Claim } from './claims.ts';
import { provisioner } from './declaration.ts';
import type { FirstClaim } from './first-claim.ts';
import { createKey, deleteKey, describeKey, findOrganization, type KeyEntry } from './key-api.ts';
import { storeKey, type Baseline, type KeySecret, type StoredKey } from './key-secret.ts';
import { refuseUnworkable, tagsHash, type Wanted } from './wanted.ts';

type Pass = PassOf<typeof provisioner>;
type Inputs = Omit<Baseline, 'organizationID'>;

export interface SettledKey {
  key: StoredKey;
  claim: Claim;
  /** All that the object records now, this one included. */
  claims: Claim[];
}

/** Whether the key was made from something other than what is wanted now. An empty field says nothing. */
export const hasDrifted = (baseline: Partial<Baseline>, inputs: Inputs): boolean =>
  Object.entries(inputs).some(([field, wanted]) => (baseline[field as keyof Inputs] || wanted) !== wanted);

export interface Issuing {
  first: FirstClaim;
  /** Called once the key is claimed, to start what can run beside its issue. */
  onClaimed(): void;
}

const inputsOf = (wanted: Wanted, url: string): Inputs => ({
  organizationName: wanted.organization,
  provisionerKeyName: wanted.keyName,
  tagsHash: tagsHash(wanted.tags),
  controlPlaneRefName: wanted.plane,
  controlPlaneURL: url,
});

const baselineOf = (pass: Pass, key: StoredKey): Partial<Baseline> => key.origin ?? pass.object.status ?? {};

/** A key is sent only to the Coder that it was made for. */
const mayBeKept = (pass: Pass, key: StoredKey, inputs: Inputs): boolean =>
  !hasDrifted(baselineOf(pass, key), inputs) &&
  pass.secrets.derive('shape of the key', [key.value], (bytes) => /^[!-~]{1,256}$/.test(bytes.toString()));

/** Starts the first call that `settleKey` will make. */
export function readKeyAhead(
  pass: Pass,
  coder: CoderClient,
  wanted: Wanted,
  url: string,
  { key }: KeySecret,
): void {
  pass.readAhead((early) =>
    key && mayBeKept(pass, key, inputsOf(wanted, url))
      ? describeKey(coder.within(early), key.value)
      : findOrganization(coder.within(early), wanted.organization),
  );
}

/**
 * Keeps the stored key if Coder confirms it, and issues a new one if not. It never issues one because Coder is
 * unreachable.
 */
export function settleKey(
  pass: Pass,
  coder: CoderClient,
  wanted: Wanted,
  url: string,
  stored: KeySecret,
  issuing: Issuing,
): Promise<SettledKey> {
  const inputs = inputsOf(wanted, url);
  return pass.status.step(
    'ProvisionerKeyReady',
    { ok: 'ProvisionerKeyReady', failed: 'ProvisionerKeyFailed' },
    async () => {
      try {
        refuseUnworkable(wanted);
        const kept = stored.key && (await confirm(pass, coder, wanted, inputs, stored.key));
        const { settled, entry } = kept ?? (await issue(pass, coder, wanted, inputs, stored, issuing));
        const previous = pass.object.status?.secretRef?.name;
        if (previous && previous !== wanted.secretRef.name)
          await pass.children.remove(kinds.secrets, previous);
        pass.status.set({
          ...inputs,
          organizationID: entry.organization,
          provisionerKeyID: entry.id,
          secretRef: wanted.secretRef,
        });
        pass.status.condition('ProvisionerKeySecretReady', true, 'SecretReady');
        return settled;
      } catch (error) {
        if (coderSaid(error, 429))
          throw new Stop(wait(2 * SECOND, 'RateLimited', 'Coder is limiting our requests', 2 * MINUTE));
        if (coderSaid(error, 400))
          throw new Stop(stalled('ProvisionerKeyFailed', `spec.key.name or spec.tags: ${error.message}`));
        throw error;
      }
    },
  );
}

type Found = { settled: SettledKey; entry: KeyEntry };

async function confirm(
  pass: Pass,
  coder: CoderClient,
  wanted: Wanted,
  inputs: Inputs,
  key: StoredKey,
): Promise<Found | undefined> {
  if (!mayBeKept(pass, key, inputs)) return undefined;
  const baseline = baselineOf(pass, key);

  const entry = await describeKey(coder, key.value);
  if (entry?.name !== wanted.keyName) return undefined;
  // A key cannot be edited, so its origin proves its tags.
  if (!key.origin && tagsHash(entry.tags ?? {}) !== inputs.tagsHash) return undefined;
  const known = baseline.organizationName && baseline.organizationID === entry.organization;
  if (!known && entry.organization !== (await organizationOf(coder, wanted))) return undefined;

  const claim = claimFor(pass.object, wanted, entry.organization);
  return { entry, settled: { key, claim, claims: await keepClaims(pass, wanted, claim) } };
}

/**
 * The status is about to describe the new key, so an old key that only the status records is moved to the
 * annotation.
 */
async function keepClaims(pass: Pass, wanted: Wanted, claim: Claim): Promise<Claim[]> {
  const claims = claimsOf(pass.object, wanted.plane);
  const held = heldBy(pass.object, wanted.plane);
  if (held && !sameKey(held, claim))
    await pass.annotate(writeClaims(claims, pass.now()), `remember key ${held.name}`);
  return claims;
}

async function issue(
  pass: Pass,
  coder: CoderClient,
  wanted: Wanted,
  inputs: Inputs,
  stored: KeySecret,
  { first, onClaimed }: Issuing,
): Promise<Found> {
  refuseUnwritable(pass, stored.entry);
  const claim = claimFor(pass.object, wanted, await organizationOf(coder, wanted));
  const others = claimsOf(pass.object, wanted.plane).filter((each) => !sameKey(each, claim));
  const claims = [...others, claim];

  // After a refusal, check first. Claiming the name again would write on every retry.
  const wasRefused = pass.status.find('ProvisionerKeyReady')?.reason === 'KeyNameConflict';
  if (wasRefused) await refuseIfTaken(pass, claim);
  if (!first.covers(claim))
    await pass.annotate(writeClaims(claims, pass.now()), `record key ${claim.name} before issuing it`);
  onClaimed();

  const held = heldBy(pass.object, wanted.plane);
  const pods = pass.object.status?.readyReplicas ?? 0;
  const restart = pods > 0 ? `, restarting ${pods} ${pods === 1 ? 'pod' : 'pods'}` : '';
  const create = () => createKey(coder, claim, wanted.tags, `issue key ${claim.name} in Coder${restart}`);
  // Our own old key is known to hold the name. In any other case, trying to create first saves a call and a list.
  let value = held && sameKey(held, claim) ? undefined : await create();
  if (!value) {
    await refuseIfTaken(pass, claim, () =>
      pass.annotate(writeClaims(others, pass.now()), `withdraw the claim to key ${claim.name}`),
    );
    await deleteKey(coder, claim);
    value = await create();
  }
  if (!value)
    throw new Stop(failed('ProvisionerKeyFailed', `key ${claim.name} was created by someone else meanwhile`));

  const origin = { ...inputs, organizationID: claim.organizationID };
  const store = async (issued: Secret): Promise<StoredKey> => {
    const key = await storeKey(pass, stored.entry, issued, origin);
    pass.event(
      'Normal',
      'KeyIssued',
      `Issued provisioner key ${claim.name} in organization ${claim.organization}`,
    );
    return key;
  };
  const [key, entry] = await together([store(value), describeKey(coder, value, claim)]);
  if (!entry)
    throw new Stop(failed('ProvisionerKeyFailed', `key ${claim.name} was revoked right after it was issued`));
  return { entry, settled: { key, claim, claims } };
}

async function refuseIfTaken(pass: Pass, claim: Claim, withdraw?: () => Promise<void>): Promise<void> {
  const all = await pass.kube.list(provisioner.kind);
  const rival = rivalFor(claim, pass.object, all);
  if (!rival) return;
  await withdraw?.();
  const { name, namespace } = rival.metadata;
  const where = namespace === pass.object.metadata.namespace ? '' : ` in namespace ${namespace}`;
  const message = `spec.key.name: CoderProvisioner ${name}${where} already uses key ${claim.name}; set another name`;
  throw new Stop(wait(5 * SECOND, 'KeyNameConflict', message, 5 * MINUTE));
}

async function organizationOf(coder: CoderClient, { organization }: Wanted): Promise<string> {
  const id = await findOrganization(coder, organization);
  if (id) return id;
  // No Kubernetes event tells us when the organization is created, so keep polling, slowly.
  const message = `spec.organizationName: Coder has no organization "${organization}" that this token may see`;
  throw new Stop(wait(30 * SECOND, 'ProvisionerKeyFailed', message, 10 * MINUTE));
}
