import * as z from 'zod';
import { PRIVATE, type PassOf, type Secret } from '../../../shared/index.ts';
import { parseJson } from '../../../shared/util/json.ts';
import { readEntry, writeEntry, type Entry } from '../common/entries.ts';
import { h32, labelsFor } from '../common/names.ts';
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
  entry: Entry;
  key?: StoredKey;
}

const checksumOf = (pass: Pass, key: Secret): string =>
  pass.secrets.derive('checksum of the key', [key], h32);

export async function readKeySecret(pass: Pass, { secretRef }: Wanted): Promise<KeySecret> {
  const entry = await readEntry(pass, pass.object.metadata.namespace, secretRef);
  // The pods get the entry as it is stored, so it is checked without trimming.
  const value = pass.secrets.usable(entry.secret?.data?.[secretRef.key]);
  if (!value) return { entry };
  const checksum = checksumOf(pass, value);
  const origin = originSchema.safeParse(parseJson(entry.secret?.metadata.annotations?.[ORIGIN])).data;
  return {
    entry,
    key: { value, checksum, origin: origin?.checksum === checksum ? origin.baseline : undefined },
  };
}

/** Writes the key and its origin in one call. */
export async function storeKey(
  pass: Pass,
  entry: Entry,
  value: Secret,
  origin: Baseline,
): Promise<StoredKey> {
  const checksum = checksumOf(pass, value);
  await writeEntry(pass, entry, value, {
    labels: labelsFor('coder-provisioner', pass.object.metadata.name),
    destination: origin.controlPlaneURL,
    annotations: {
      [ORIGIN]: JSON.stringify({ version: 1, checksum, baseline: origin }),
      // A Secret of the user's may hold entries that other objects read.
      ...(!entry.secret && { [PRIVATE]: 'true' }),
    },
  });
  return { value, checksum, origin };
}
