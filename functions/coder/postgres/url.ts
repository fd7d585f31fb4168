import { Secret } from '../../../shared/index.ts';

/** Coder 2.30's driver, a fork of lib/pq 1.10, knows neither `prefer` nor `allow`. */
const SSL_MODES = ['disable', 'require', 'verify-ca', 'verify-full'] as const;
export type SslMode = (typeof SSL_MODES)[number];

export interface DatabaseUrl {
  host: string;
  port: number;
  user: string;
  password?: Secret;
  database: string;
  sslmode: SslMode;
  /** Paths in Coder's container, never ours. */
  files: { sslrootcert?: string; sslcert?: string; sslkey?: string };
  /** Settings for the session, as libpq's `options` spells them. */
  options?: string;
}

/**
 * The password ends at the last `@`, so that a part of one with an unescaped `/` or `#` is never taken for the
 * host.
 */
const SHAPE = /^postgres(?:ql)?:\/\/(?:([^:]*)(?::(.*))?@)?([^@/?]*)(?:\/([^@?]*))?(?:\?([^@]*))?$/s;
const AUTHORITY = /^(\[[\da-f:]+\]|[\w.-]*)(?::(\d*))?$/i;
/** The user of Coder's image, which its driver falls back to. */
const DEFAULT_USER = 'coder';

/** The variables of Coder's pod that fill in what the URL leaves out. PGPASSWORD does too, and stays a handle. */
export const FALLBACKS = [
  'PGHOST',
  'PGPORT',
  'PGUSER',
  'PGDATABASE',
  'PGOPTIONS',
  'PGSSLMODE',
  'PGSSLROOTCERT',
  'PGSSLCERT',
  'PGSSLKEY',
] as const;
type Fallbacks = Partial<Record<(typeof FALLBACKS)[number], string>>;

/** Reads a URL as Coder's driver does. A problem never quotes the URL. */
export function parseDatabaseUrl(text: string, pod: Fallbacks = {}): DatabaseUrl | { problem: string } {
  const [matched, user, password, authority = '', path, search] = SHAPE.exec(text.trim()) ?? [];
  if (!matched) return { problem: 'it must look like postgres://USER:PASSWORD@HOST:PORT/DATABASE' };
  const query = Object.fromEntries(new URLSearchParams(search));
  const [, hostInUrl, portInUrl] = AUTHORITY.exec(authority) ?? [];

  const host = query.host || hostInUrl || (hostInUrl === '' ? pod.PGHOST : '') || '';
  if (!host || AUTHORITY.exec(host)?.[1] !== host)
    return { problem: 'it must name one host, by name or address, and not a socket' };
  const port = Number(query.port || portInUrl || pod.PGPORT || 5432);
  if (!Number.isInteger(port) || port < 1 || port > 65535)
    return { problem: 'its port must be from 1 to 65535' };
  const sslmode = SSL_MODES.find((mode) => mode === (query.sslmode || pod.PGSSLMODE || 'require'));
  if (!sslmode) return { problem: `its sslmode must be one of ${SSL_MODES.join(', ')}` };

  const name = query.user || decoded(user) || pod.PGUSER || DEFAULT_USER;
  const secret = query.password || decoded(password);
  const searchPath = query.search_path && `-c search_path=${query.search_path.replace(/[\\ ]/g, '\\$&')}`;
  return {
    host: host.replace(/^\[|\]$/g, ''),
    port,
    user: name,
    password: secret ? new Secret(secret) : undefined,
    database: query.dbname || decoded(path) || pod.PGDATABASE || name,
    sslmode,
    files: {
      sslrootcert: query.sslrootcert || pod.PGSSLROOTCERT,
      sslcert: query.sslcert || pod.PGSSLCERT,
      sslkey: query.sslkey || pod.PGSSLKEY,
    },
    options: [query.options || pod.PGOPTIONS, searchPath].filter(Boolean).join(' ') || undefined,
  };
}

function decoded(text = ''): string {
  try {
    return decodeURIComponent(text);
  } catch {
    // A stray percent sign: the text was never escaped.
    return text;
  }
}
