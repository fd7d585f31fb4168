import type { Login, Postgres } from '../../fixtures/postgres.ts';
import type { Role } from './server.ts';

/** The part of Coder's schema that the operator touches, as Coder's first start leaves it. */
const MIGRATION = `DO $$ BEGIN
  PERFORM pg_advisory_xact_lock(hashtext(current_schema()));
  IF EXISTS (SELECT FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'users') THEN RETURN; END IF;
  CREATE TYPE login_type AS ENUM ('password', 'token', 'none');
  CREATE TYPE user_status AS ENUM ('active', 'suspended', 'dormant');
  CREATE TYPE api_key_scope AS ENUM ('coder:all');
  CREATE TABLE users (
    id uuid PRIMARY KEY, email text NOT NULL, username text NOT NULL, name text NOT NULL,
    hashed_password bytea NOT NULL, created_at timestamptz NOT NULL, updated_at timestamptz NOT NULL,
    rbac_roles text[] NOT NULL, login_type login_type NOT NULL, status user_status NOT NULL,
    is_system boolean NOT NULL DEFAULT false, deleted boolean NOT NULL DEFAULT false);
  CREATE UNIQUE INDEX ON users (lower(username)) WHERE NOT deleted;
  CREATE TABLE organizations (id uuid PRIMARY KEY, deleted boolean NOT NULL DEFAULT false);
  CREATE TABLE organization_members (
    organization_id uuid, user_id uuid, created_at timestamptz NOT NULL, updated_at timestamptz NOT NULL,
    roles text[] NOT NULL, PRIMARY KEY (organization_id, user_id));
  CREATE TABLE api_keys (
    id text PRIMARY KEY, token_name text NOT NULL, hashed_secret bytea NOT NULL, user_id uuid NOT NULL,
    last_used timestamptz NOT NULL, expires_at timestamptz NOT NULL, created_at timestamptz NOT NULL,
    updated_at timestamptz NOT NULL, login_type login_type NOT NULL, lifetime_seconds bigint NOT NULL,
    ip_address inet NOT NULL, scopes api_key_scope[] NOT NULL,
    allow_list text[] NOT NULL CHECK (cardinality(allow_list) > 0));
  CREATE UNIQUE INDEX ON api_keys (user_id, token_name) WHERE login_type = 'token';
  INSERT INTO organizations (id) VALUES (gen_random_uuid());
END $$`;

export async function migrate(postgres: Postgres, login: Login): Promise<void> {
  await postgres.query(login, MIGRATION);
}

/** The role behind a session token, going by the hash of its secret part and by nothing else. */
export async function roleOf(postgres: Postgres, login: Login, token: string): Promise<Role | undefined> {
  const [user] = await postgres.query<{ owner: boolean }>(
    login,
    `SELECT 'owner' = ANY (rbac_roles) AS owner FROM api_keys JOIN users ON users.id = user_id
     WHERE api_keys.id = split_part($1, '-', 1) AND hashed_secret = sha256(convert_to(split_part($1, '-', 2), 'UTF8'))
       AND expires_at > now() AND 'coder:all' = ANY (scopes) AND status = 'active' AND NOT deleted`,
    [token],
  );
  return user && (user.owner ? 'owner' : 'member');
}
