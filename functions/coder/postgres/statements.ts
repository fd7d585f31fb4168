import { createHash } from 'node:crypto';
import { OutboardError } from '../../../shared/util/errors.ts';
import { DEFAULT_ORGANIZATION, NEEDLESS } from './memberships.ts';
import type { Query } from './session.ts';

export const USERNAME = 'coder-k8s-operator';
const EMAIL = 'coder-k8s-operator@coder-k8s.invalid';
const LIFETIME_SECONDS = 365 * 24 * 3600;

const OUR_USER = 'SELECT id FROM users WHERE lower(username) = $1 AND NOT deleted AND is_system';
const OUR_TOKENS = `user_id IN (${OUR_USER}) AND login_type = 'token' AND token_name = $2`;
const NEEDLESS_MEMBERSHIPS = `organization_members member WHERE member.user_id IN (${OUR_USER}) AND ${NEEDLESS}`;

/** What the database holds of the operator's access. */
export interface Standing {
  /** An account that is not a system account has the operator's username. */
  nameTaken: boolean;
  hasOrganization: boolean;
  /** The user is an active owner, and a member of the default organization. */
  rolesInPlace: boolean;
  /** It is a member of an organization that it should leave. */
  hasNeedlessMembership: boolean;
  /** Whether any token has our name. */
  hasToken: boolean;
  /** Epoch milliseconds. Null unless the token that we hold is that one. */
  expiresAt: number | null;
}

/** Coder keeps a token's ID and the SHA-256 of its secret part. */
function storedFormOf(token: string): [id: string, hash: Buffer] {
  const [id = '', ...secret] = token.split('-');
  // What was pasted into the Secret may be anything, and PostgreSQL refuses a zero byte in text.
  return [id.replaceAll('\0', '?'), createHash('sha256').update(secret.join('-')).digest()];
}

export async function readStanding(query: Query, tokenName: string, token: string): Promise<Standing> {
  const [standing] = await query<Standing>(
    `SELECT
       EXISTS (SELECT FROM users WHERE lower(username) = $1 AND NOT deleted AND NOT is_system) AS "nameTaken",
       EXISTS (SELECT FROM organizations WHERE NOT deleted) AS "hasOrganization",
       EXISTS (
         SELECT FROM users u
         WHERE u.id IN (${OUR_USER}) AND u.status = 'active' AND 'owner' = ANY (u.rbac_roles) AND NOT EXISTS (
           ${DEFAULT_ORGANIZATION} EXCEPT SELECT organization_id FROM organization_members WHERE user_id = u.id)
       ) AS "rolesInPlace",
       EXISTS (SELECT FROM ${NEEDLESS_MEMBERSHIPS}) AS "hasNeedlessMembership",
       EXISTS (SELECT FROM api_keys WHERE ${OUR_TOKENS}) AS "hasToken",
       (SELECT floor(extract(epoch FROM expires_at) * 1000)::float8 FROM api_keys
        WHERE ${OUR_TOKENS} AND id = $3 AND hashed_secret = $4) AS "expiresAt"`,
    [USERNAME, tokenName, ...storedFormOf(token)],
  );
  if (!standing) throw new OutboardError('the database returned no row');
  return standing;
}

/** Control planes may share a database, and with it the user. Every transaction that writes starts with this. */
export async function lockUser(query: Query): Promise<void> {
  await query('SELECT pg_advisory_xact_lock(hashtext($1))', [USERNAME]);
}

/** Makes or fixes the user, and joins the default organization. Returns the user's ID. */
export async function grantRoles(query: Query, now: string): Promise<string> {
  await query(
    `INSERT INTO users
       (id, username, name, email, hashed_password, created_at, updated_at, rbac_roles, login_type, status, is_system)
     SELECT gen_random_uuid(), $1::text, $1::text, $2, 'none', $3, $3, '{owner}', 'none', 'active', true
     WHERE NOT EXISTS (SELECT FROM users WHERE lower(username) = $1::text AND NOT deleted)`,
    [USERNAME, EMAIL, now],
  );
  const [user] = await query<{ id: string }>(
    `UPDATE users SET name = $1, email = $2, hashed_password = 'none', updated_at = $3,
       rbac_roles = '{owner}', login_type = 'none', status = 'active'
     WHERE lower(username) = $1 AND NOT deleted AND is_system RETURNING id`,
    [USERNAME, EMAIL, now],
  );
  if (!user) throw new OutboardError(`a person's account is named ${USERNAME}`);
  await query(
    `INSERT INTO organization_members (organization_id, user_id, created_at, updated_at, roles)
     SELECT id, $1, $2, $2, '{organization-admin}' FROM (${DEFAULT_ORGANIZATION}) organization
     ON CONFLICT (organization_id, user_id) DO NOTHING`,
    [user.id, now],
  );
  return user.id;
}

export async function leaveOrganizations(query: Query): Promise<void> {
  await query(`DELETE FROM ${NEEDLESS_MEMBERSHIPS}`, [USERNAME]);
}

export async function deleteToken(query: Query, tokenName: string): Promise<void> {
  await query(`DELETE FROM api_keys WHERE ${OUR_TOKENS}`, [USERNAME, tokenName]);
}

export async function replaceToken(
  query: Query,
  { userId, tokenName, token, now }: Record<'userId' | 'tokenName' | 'token' | 'now', string>,
): Promise<void> {
  await deleteToken(query, tokenName);
  const expiresAt = new Date(Date.parse(now) + LIFETIME_SECONDS * 1000).toISOString();
  await query(
    `INSERT INTO api_keys (id, hashed_secret, user_id, token_name, last_used, created_at, updated_at, expires_at,
       lifetime_seconds, login_type, ip_address, scopes, allow_list)
     VALUES ($1, $2, $3, $4, $5, $5, $5, $6, $7, 'token', '0.0.0.0', '{coder:all}', '{*:*}')`,
    [...storedFormOf(token), userId, tokenName, now, expiresAt, LIFETIME_SECONDS],
  );
}
