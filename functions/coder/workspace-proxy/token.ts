import * as z from 'zod';
import type { Context, Secret } from '../../../shared/index.ts';
import { parseJson } from '../../../shared/util/json.ts';
import type { Entry } from '../common/entries.ts';
import { h32 } from '../common/names.ts';
import type { Claim } from './claims.ts';
import type { Registration } from './proxy-api.ts';

/** Which registration a token is for. It goes in the same write as the token, so no stop can separate the two. */
export const ORIGIN = 'outboard.dev/token-origin';

const originSchema = z.object({
  version: z.literal(1),
  proxyID: z.string(),
  checksum: z.string(),
  /** That of the claim. Unset for a token that we found there. */
  issuedAt: z.number().optional(),
});
export type Origin = z.infer<typeof originSchema>;

export interface StoredToken {
  checksum: string;
  origin?: Origin;
}

export const checksumOf = ({ secrets }: Context, token: Secret): string =>
  secrets.derive('checksum of a token', [token], h32);

export const originIn = ({ secret }: Entry): Origin | undefined =>
  originSchema.safeParse(parseJson(secret?.metadata.annotations?.[ORIGIN])).data;

export const describeToken = (context: Context, entry: Entry): StoredToken | undefined =>
  entry.value && { checksum: checksumOf(context, entry.value), origin: originIn(entry) };

/** A proxy's token starts with the proxy's ID. */
export const isFor = ({ secrets }: Context, { value }: Entry, { id }: Registration): boolean =>
  !!value &&
  secrets.derive('match a token to its proxy', [value], (bytes) => bytes.toString().startsWith(`${id}:`));

/**
 * Coder cannot test a proxy's token, so this relies on our records. A token with no record is the Go operator's or
 * the user's, and is trusted unless we have asked Coder for another since.
 */
export function isLive(
  token: StoredToken | undefined,
  proxy: Registration | undefined,
  claim: Claim | undefined,
  claims: readonly Claim[],
): boolean {
  if (!token || !proxy) return false;
  const { origin, checksum } = token;
  if (!origin) return claim ? claim.issuedAt === undefined : claims.length === 0;
  const superseded = claim?.issuedAt !== undefined && claim.issuedAt !== origin.issuedAt;
  return origin.proxyID === proxy.id && origin.checksum === checksum && !superseded;
}
