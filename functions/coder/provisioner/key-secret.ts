import * as z from 'zod';
import { parseJson } from '../../../shared/json.ts';
import { secrets, type SecretObject } from '../../../shared/kube/kinds.ts';
import { controllerReference } from '../../../shared/kube/types.ts';
import { failed, stalled } from '../../../shared/queue/outcome.ts';
import type { PassOf } from '../../../shared/runtime/operator.ts';
import { Stop } from '../../../shared/runtime/stop.ts';
import type { Secret } from '../../../shared/secret.ts';
import { h32, labelsFor } from '../names.ts';
import type { provisioner } from './declaration.ts';
import type { Wanted } from './wanted.ts';

type Pass = PassOf<typeof provisioner>;

/** What the key was made from. It goes in the same write as the key, so no stop can separate the two. */
const ORIGIN = 'outboard.dev/key-origin';

const baselineSchema = z.object({
  organizationName: z.string(),
  organizationID: z.string(),
  provisionerKeyName: z.string(),
  tagsHash: z.string(),
  controlPlaneRefName: z.string(),
  controlPlaneURL: z.string(),
});
export type Baseline = z.infer<typeof baselineSchema>;

const originSchema = z.object({ version: z.literal(1), checksum: z.string(), baseline: baselineSchema });

export interface StoredKey {
  value: Secret;
  checksum: string;
  /** Unset unless we wrote this very value. */
  origin?: Baseline;
}

export interface KeySecret {
  secret?: SecretObject;
  key?: StoredKey;
}

const checksumOf = (pass: Pass, key: Secret): string =>
  pass.secrets.derive('checksum of the key', [key], h32);

export async function readKeySecret(pass: Pass, { secretRef }: Wanted): Promise<KeySecret> {
  const secret = await pass.kube.get(secrets, secretRef.name, pass.object.metadata.namespace);
  const value = pass.secrets.usable(secret?.data?.[secretRef.key]);
  if (!value) return { secret };
  const checksum = checksumOf(pass, value);
  const origin = originSchema.safeParse(parseJson(secret?.metadata.annotations?.[ORIGIN])).data;
  return {
    secret,
    key: { value, checksum, origin: origin?.checksum === checksum ? origin.baseline : undefined },
  };
}

export function refuseUnwritable(pass: Pass, secret: SecretObject | undefined): void {
  if (secret) pass.children.refuseIfForeign(secret);
  if (!secret?.immutable) return;
  throw new Stop(
    stalled('ChildConflict', `spec.key.secretName: Secret ${secret.metadata.name} is immutable`),
  );
}

/** A Secret that the user made gets the entry and stays theirs. */
export async function storeKey(
  pass: Pass,
  { secretRef }: Wanted,
  secret: SecretObject | undefined,
  { value, origin }: { value: Secret; origin: Baseline },
): Promise<StoredKey> {
  const { name, namespace } = pass.object.metadata;
  const checksum = checksumOf(pass, value);
  const annotations = { [ORIGIN]: JSON.stringify({ version: 1, checksum, baseline: origin }) };
  const data = { [secretRef.key]: value };
  if (secret) {
    await pass.kube.patch(secrets, secret, { metadata: { annotations }, data });
  } else {
    const labels = labelsFor('coder-provisioner', name);
    const metadata = {
      name: secretRef.name,
      namespace,
      labels,
      annotations,
      ownerReferences: [controllerReference(pass.object)],
    };
    const created = await pass.kube.create(secrets, { metadata, type: 'Opaque', data });
    if (!created)
      throw new Stop(failed('ProvisionerKeyFailed', `Secret ${secretRef.name} appeared during the pass`));
  }
  return { value, checksum, origin };
}
