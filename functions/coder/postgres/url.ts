import { isIPv6 } from 'node:net';
import { Secret } from '../../../shared/index.ts';
import { parseKeywords } from './keywords.ts';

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

type Settings = Partial<Record<string, string>>;

/** A URL's parts under libpq's keywords. Its query wins over the rest. */
function settingsInUrl(text: string): Settings | undefined {
  const [matched, user, password, authority = '', path, search] = SHAPE.exec(text) ?? [];
  if (!matched) return undefined;
  const [, host = authority, port] = AUTHORITY.exec(authority) ?? [];
  const query = [...new URLSearchParams(search)].filter(([, value]) => value);
  const parts = { host, port, user: decoded(user), password: decoded(password), dbname: decoded(path) };
  return { ...parts, ...Object.fromEntries(query) };
}

/** Reads a URL, or `keyword=value` pairs, as Coder's driver does. A problem never quotes the text. */
export function parseDatabaseUrl(text: string, pod: Fallbacks = {}): DatabaseUrl | { problem: string } {
  const query: Settings | undefined = settingsInUrl(text.trim()) ?? parseKeywords(text.trim());
  if (!query)
    return {
      problem: 'it must look like postgres://USER:PASSWORD@HOST:PORT/DATABASE or host=HOST dbname=DATABASE',
    };
  // The driver would take it for the value too, but only a password is kept out of logs and recordings.
  if (Object.entries(query).some(([name, value]) => name !== 'password' && value?.startsWith('password=')))
    return { problem: "the keyword before the password has no value; write an empty one as ''" };

  const host = (query.host || pod.PGHOST || '').replace(/^\[(.*)\]$/, '$1');
  if (!/^[\w.-]+$/.test(host) && !isIPv6(host))
    return { problem: 'it must name one host, by name or address, and not a socket' };
  const port = Number(query.port || pod.PGPORT || 5432);
  if (!Number.isInteger(port) || port < 1 || port > 65535)
    return { problem: 'its port must be from 1 to 65535' };
  const sslmode = SSL_MODES.find((mode) => mode === (query.sslmode || pod.PGSSLMODE || 'require'));
  if (!sslmode) return { problem: `its sslmode must be one of ${SSL_MODES.join(', ')}` };

  const name = query.user || pod.PGUSER || DEFAULT_USER;
  const searchPath = query.search_path && `-c search_path=${query.search_path.replace(/[\\ ]/g, '\\$&')}`;
  return {
    host,
    port,
    user: name,
    password: query.password ? new Secret(query.password) : undefined,
    database: query.dbname || pod.PGDATABASE || name,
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
