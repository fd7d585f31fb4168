import * as z from 'zod';
import { fields, Secret } from '../../../shared/index.ts';
import { coderSaid, type CoderClient } from '../api/client.ts';

const entrySchema = z.object({
  id: z.string(),
  name: z.string(),
  organization: z.string(),
  tags: fields.stringMap.nullish(),
});
export type KeyEntry = z.infer<typeof entrySchema>;

export interface KeyAddress {
  organizationID: string;
  name: string;
}

const keysOf = (organizationID: string): string[] => ['organizations', organizationID, 'provisionerkeys'];

/** The ID of an organization; undefined if Coder has none of that name. */
export async function findOrganization(coder: CoderClient, name: string): Promise<string | undefined> {
  const words = `look up organization ${name}`;
  try {
    return (
      await coder.request(
        { method: 'GET', path: ['organizations', name], words, shared: true },
        200,
        z.object({ id: z.string() }),
      )
    ).id;
  } catch (error) {
    if (coderSaid(error, 404) && !error.noRoute) return undefined;
    throw error;
  }
}

/** The new key, which Coder shows this once; undefined if the name is taken. */
export async function createKey(
  coder: CoderClient,
  { organizationID, name }: KeyAddress,
  tags: Record<string, string>,
  words: string,
): Promise<Secret | undefined> {
  const assume = { status: 201, body: { key: new Secret(`planned-key-${name}`) } };
  const request = {
    path: keysOf(organizationID),
    body: { name, tags },
    words,
    bypassRateLimit: true,
    reveals: 'key',
    assume,
  };
  try {
    return (await coder.request({ method: 'POST', ...request }, 201, z.object({ key: z.instanceof(Secret) })))
      .key;
  } catch (error) {
    if (coderSaid(error, 409)) return undefined;
    throw error;
  }
}

/** The ID of the key that has this name now. */
export async function findKeyID(
  coder: CoderClient,
  { organizationID, name }: KeyAddress,
): Promise<string | undefined> {
  const request = { path: keysOf(organizationID), words: `look up key ${name} in Coder` };
  try {
    const keys = await coder.request({ method: 'GET', ...request }, 200, z.array(entrySchema));
    return keys.find((each) => each.name === name)?.id;
  } catch (error) {
    if (coderSaid(error, 404) && !error.noRoute) return undefined;
    throw error;
  }
}

/** Already gone is success. */
export async function deleteKey(coder: CoderClient, { organizationID, name }: KeyAddress): Promise<void> {
  const request = {
    path: [...keysOf(organizationID), name],
    bypassRateLimit: true,
    assume: { status: 204, body: '' },
  };
  try {
    await coder.request(
      { method: 'DELETE', words: `revoke key ${name} in Coder`, ...request },
      204,
      z.unknown(),
    );
  } catch (error) {
    if (!coderSaid(error, 404) || error.noRoute) throw error;
  }
}

/**
 * Coder's record of this key. Undefined only if Coder itself says that the key does not exist. `issuedAs` marks a
 * key that this pass has just made.
 */
export async function describeKey(
  coder: CoderClient,
  key: Secret,
  issuedAs?: KeyAddress,
): Promise<KeyEntry | undefined> {
  const credentials = { 'coder-provisioner-daemon-key': key };
  try {
    const words = 'check the provisioner key';
    const body = issuedAs && {
      id: '(known once issued)',
      name: issuedAs.name,
      organization: issuedAs.organizationID,
    };
    const assume = body && { status: 200, body };
    return await coder.request(
      { method: 'GET', path: ['provisionerkeys', 'self'], credentials, words, assume },
      200,
      entrySchema,
    );
  } catch (error) {
    if (coderSaid(error, 400, 401)) return undefined;
    throw error;
  }
}
