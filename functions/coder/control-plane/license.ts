import { createHash } from 'node:crypto';
import * as z from 'zod';
import { HOUR, SECOND, stalled, Stop, wait, type PassOf, type Secret } from '../../../shared/index.ts';
import { timestamp } from '../../../shared/util/duration.ts';
import { messageOf } from '../../../shared/util/errors.ts';
import { canonical, isJsonObject, parseJson } from '../../../shared/util/json.ts';
import { CoderError, coderSaid, type CoderClient } from '../api/client.ts';
import { readEntry, valueOf } from '../common/entries.ts';
import { entryRef } from '../common/secret-refs.ts';
import type { controlPlane } from './declaration.ts';

type Pass = PassOf<typeof controlPlane>;

export const LICENSE_APPLIED = 'LicenseApplied';

const FIELD = 'spec.licenseSecretRef';
/** Coder answers a second upload with a 500 that quotes its database. */
const DUPLICATE = /licenses_jwt_key|duplicate key|already exists/i;
const listSchema = z.array(z.object({ claims: z.unknown() })).nullable();

const sha256 = (data: string | Buffer): string => createHash('sha256').update(data).digest('hex');

/** Coder lists a licence's claims but never its text, so ours is recognized by its claims. */
export function identityOf(claims: unknown): string | undefined {
  return isJsonObject(claims) ? sha256(JSON.stringify(claims.jti ?? canonical(claims))) : undefined;
}

function describe(license: Buffer): { hash: string; identity?: string } {
  const payload = Buffer.from(license.toString().split('.')[1] ?? '', 'base64url');
  return { hash: sha256(license), identity: identityOf(parseJson(payload.toString())) };
}

export const listLicenses = (coder: CoderClient) =>
  coder.request({ method: 'GET', path: ['licenses'], words: "list Coder's licences" }, 200, listSchema);

/** `coder` is unset until Coder is up and we have a token. */
export async function settleLicense(pass: Pass, coder: CoderClient | undefined): Promise<void> {
  const { object, status } = pass;
  const ref = object.spec.licenseSecretRef;
  if (!ref) return status.condition(LICENSE_APPLIED, 'Unknown', 'Pending', `${FIELD} is not set`);
  if (!coder)
    return status.condition(LICENSE_APPLIED, false, 'Pending', 'waiting for a ready pod and operator access');

  await status.step(LICENSE_APPLIED, { ok: 'Applied', failed: 'Error' }, async () => {
    const license = valueOf(
      await readEntry(pass, object.metadata.namespace, entryRef(ref, 'license')),
      FIELD,
    );
    const { hash, identity } = pass.secrets.derive('identify the licence', [license], describe);
    try {
      const listed = await listLicenses(coder);
      const present = identity !== undefined && listed?.some(({ claims }) => identityOf(claims) === identity);
      const uploaded = !present && (await upload(pass, coder, license, hash));
      const { licenseLastApplied, licenseLastAppliedHash } = status.current;
      if (uploaded || !licenseLastApplied || licenseLastAppliedHash !== hash)
        status.set({ licenseLastApplied: timestamp(pass.now()), licenseLastAppliedHash: hash });
    } catch (error) {
      throw explained(error);
    }
  });
}

/**
 * Returns whether the licence was new to Coder. One that Coder found invalid is not sent again until something
 * changes.
 */
async function upload(pass: Pass, coder: CoderClient, license: Secret, hash: string): Promise<boolean> {
  const { uid, generation } = pass.object.metadata;
  const refusal = {
    name: `licence-refusal/v1/${uid}/${generation}/${hash}`,
    schema: z.string(),
    lifetimeMs: 24 * HOUR,
  };
  const refused = await pass.cache.get(refusal);
  if (refused) throw new Stop(stalled('Error', refused));
  try {
    const request = { path: ['licenses'], words: 'upload the licence to Coder', body: { license } };
    await coder.request({ method: 'POST', ...request, assume: { status: 201, body: {} } }, 201, z.unknown());
    return true;
  } catch (error) {
    if (error instanceof CoderError && DUPLICATE.test(error.message)) return false;
    if (!coderSaid(error, 400)) throw error;
    const message = `${FIELD}: the licence is invalid; replace it (${error.message})`;
    await pass.cache.set(refusal, message);
    throw new Stop(stalled('Error', message));
  }
}

function explained(error: unknown): Stop {
  if (error instanceof Stop) return error;
  if (coderSaid(error, 404)) return new Stop(stalled('NotSupported', 'this build of Coder takes no licence'));
  const reason = coderSaid(error, 401, 403) ? 'Forbidden' : 'Error';
  return new Stop(wait(SECOND / 2, reason, messageOf(error), 30 * SECOND));
}
