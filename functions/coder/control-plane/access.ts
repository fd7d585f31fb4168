import { randomInt } from 'node:crypto';
import * as z from 'zod';
import {
  attempt,
  done,
  HOUR,
  kinds,
  MINUTE,
  SECOND,
  Stop,
  wait,
  type Outcome,
  type PassOf,
  type Secret,
} from '../../../shared/index.ts';
import { CoderClient, coderSaid } from '../api/client.ts';
import type { CoderRoute } from '../api/route.ts';
import { readEntry, refuseUnwritable, writeEntry, type Entry } from '../common/entries.ts';
import { claimEntry } from '../common/entry-claims.ts';
import { tokenRefOf } from '../common/secret-refs.ts';
import { databaseError } from '../postgres/errors.ts';
import type { OperatorAccount } from '../postgres/operator-account.ts';
import { USERNAME } from '../postgres/statements.ts';
import type { ContainerView } from './container.ts';
import { accountIn, NO_DATABASE_URL, readDatabaseUrl } from './database.ts';
import type { controlPlane } from './declaration.ts';
import { labelsOf, urlOf } from './manifests.ts';

type Pass = PassOf<typeof controlPlane>;

export const ACCESS_READY = 'OperatorAccessReady';
/**
 * Written before each token is issued. It records that there may be a token to revoke, and makes an overlapping
 * pass fail.
 */
export const TOKEN_ISSUED = 'outboard.dev/operator-token';

/** A token lasts a year. */
const RENEW_WITH_MS_LEFT = 90 * 24 * HOUR;
/** How long a check of the database stays valid. */
const TRUSTED_FOR_MS = HOUR;
const ALPHABET = '0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz';

const randomText = (length: number): string =>
  Array.from({ length }, () => ALPHABET[randomInt(ALPHABET.length)]).join('');

export interface Access {
  outcome: Outcome;
  /** Unset if we have no token, or only one that is known to be bad. */
  token?: Secret;
}

/** A database error is reported, but the stored token stays in use, because it may still be valid. */
export async function settleAccess(
  pass: Pass,
  container: ContainerView,
  route: CoderRoute | undefined,
): Promise<Access> {
  const { object, status } = pass;
  const ref = tokenRefOf(object.metadata.name, object.spec);
  let token: Secret | undefined;
  const offer = (offered: Secret | undefined): void => {
    token = offered;
    status.set({ operatorAccessReady: offered && true, operatorTokenSecretRef: offered && ref });
  };

  const outcome = await attempt(() =>
    status.step(ACCESS_READY, { ok: 'OperatorAccessReady', failed: 'TokenNotIssued' }, async () => {
      const found = await readEntry(pass, object.metadata.namespace, ref);
      const before = object.status?.operatorTokenSecretRef?.name;
      // Under a new Secret name, the token in the old one serves until the next is issued.
      const moving = before !== undefined && before !== ref.name;
      const stored = await claimEntry(pass, found, urlOf(object)).catch((error: unknown) => {
        // The entry holds another object's token, which must not be offered as ours.
        if (error instanceof Stop && !moving) offer(undefined);
        throw error;
      });
      const verdict = await askCoder(pass, route, stored.value);
      const believed =
        verdict === 'accepted' || (verdict === 'unknown' && object.status?.operatorAccessReady);
      if (!moving) offer(believed ? stored.value : undefined);

      const settled = await settleToken(pass, container, stored, {
        refused: verdict === 'refused',
        onDead: () => moving || offer(undefined),
      });
      if (moving) await pass.children.remove(kinds.secrets, before);
      offer(settled);
    }),
  );
  // Without a database URL Coder runs its own database, which is not an error.
  return {
    token,
    outcome: outcome.type === 'stalled' && outcome.reason === NO_DATABASE_URL ? done : outcome,
  };
}

/** The entitlements route needs no token, so another route is used to check whether ours works. */
export const tryToken = (coder: CoderClient) =>
  coder.request(
    { method: 'GET', path: ['organizations', 'default'], words: 'check the operator token with Coder' },
    200,
    z.object({ id: z.string() }),
  );

async function askCoder(
  pass: Pass,
  route: CoderRoute | undefined,
  token: Secret | undefined,
): Promise<'accepted' | 'refused' | 'unknown'> {
  if (!route || !token || pass.status.current.phase !== 'Ready') return 'unknown';
  try {
    await tryToken(new CoderClient(pass, route, token));
    return 'accepted';
  } catch (error) {
    return coderSaid(error, 401) ? 'refused' : 'unknown';
  }
}

/** Goes to the database only when the token is missing, refused, or was last seen there too long ago. */
async function settleToken(
  pass: Pass,
  container: ContainerView,
  stored: Entry,
  { refused, onDead }: { refused: boolean; onDead(): void },
): Promise<Secret> {
  const { object, cache } = pass;
  const url = await readDatabaseUrl(pass, container);
  const seen = {
    name: `operator-token/v2/${object.metadata.uid}`,
    schema: z.string(),
    lifetimeMs: TRUSTED_FOR_MS,
  };
  const fingerprint = (token: Secret): string => pass.secrets.digest([token, url]);
  const troubled = pass.status.find(ACCESS_READY)?.status === 'False';
  if (stored.value && !refused && !troubled && (await cache.get(seen)) === fingerprint(stored.value))
    return stored.value;

  const account = await accountIn(pass, object, container, url);
  const standing = await account.inspect(stored.value);
  const leftMs = (standing.expiresAt ?? 0) - pass.now();
  if (leftMs <= 0) onDead();
  if (standing.nameTaken) {
    const message = `a person's account in Coder is named ${USERNAME}; rename that account`;
    throw new Stop(wait(30 * SECOND, 'UsernameTaken', message, 10 * MINUTE));
  }
  if (!standing.hasOrganization)
    throw databaseError(
      'DatabaseNotMigrated',
      'the database has no organization yet; Coder makes one when it starts',
    );

  const kept = leftMs > RENEW_WITH_MS_LEFT ? stored.value : undefined;
  if (kept && !standing.rolesInPlace) await account.grantRoles();
  else if (kept && standing.hasNeedlessMembership) await account.leaveOrganizations();
  if (kept && refused && standing.rolesInPlace) {
    const message = 'Coder refuses a token that is in the database; check that its pods use that database';
    throw new Stop(wait(2 * SECOND, 'TokenRefused', message, 2 * MINUTE));
  }
  const token = kept ?? (await issue(pass, account, stored, onDead));
  await cache.set(seen, fingerprint(token));
  return token;
}

/** A stop between the commit and the Secret leaves a token that matches no row, so the next pass issues again. */
async function issue(
  pass: Pass,
  account: OperatorAccount,
  stored: Entry,
  onDead: () => void,
): Promise<Secret> {
  refuseUnwritable(pass, stored);
  const record = JSON.stringify({ version: 1, at: pass.now() });
  await pass.annotate({ [TOKEN_ISSUED]: record }, 'record that an operator token is being issued');
  const token = pass.secrets.generate('operator token', () => `${randomText(10)}-${randomText(22)}`);
  await account.issue(token);
  onDead();
  await writeEntry(pass, stored, token, {
    labels: labelsOf(pass.object.metadata.name),
    destination: urlOf(pass.object),
  });
  pass.event('Normal', 'OperatorTokenIssued', `Wrote a new operator token to Secret ${stored.ref.name}`);
  return token;
}
