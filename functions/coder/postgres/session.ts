import { checkServerIdentity, rootCertificates, type ConnectionOptions } from 'node:tls';
import pg from 'pg';
import type { Io } from '../../../shared/index.ts';
import { Tunnel } from '../common/tunnel.ts';
import type { Database } from './database.ts';
import { WRONG_PASSWORD } from './errors.ts';

export type Query = <Row>(sql: string, values?: unknown[]) => Promise<Row[]>;

/** If the function is frozen or disconnected, the server releases our locks after this time. */
const LIMITS = "SET LOCAL statement_timeout = '8s'; SET LOCAL idle_in_transaction_session_timeout = '15s'";

/** One connection and one transaction. The connection is closed on every exit, and when the call is cut off. */
export async function inTransaction<T>(
  io: Io,
  database: Database,
  mode: 'READ ONLY' | 'READ WRITE',
  work: (query: Query) => Promise<T>,
): Promise<T> {
  const { at, user, password, options } = database;
  const tunnel = 'pod' in at ? await Tunnel.open(io.connection, at.pod, io.signal) : undefined;
  const client = new pg.Client({
    ...('pod' in at ? { host: database.host, port: database.port, stream: () => tunnel } : at),
    user,
    // Set, like the rest, because `pg` fills each gap from the installer's PG* variables.
    sslnegotiation: 'postgres',
    client_encoding: 'utf8',
    // A function, or `pg` would send the installer's PGPASSWORD or .pgpass when the URL has no password.
    password: async () => {
      if (password) return io.reveal(password);
      throw Object.assign(new Error('the URL has no password'), { code: WRONG_PASSWORD });
    },
    ssl: tlsOptions(database, io),
  });
  // No setting of `pg` means "none", so it would send the installer's PGOPTIONS and PGREPLICATION to this server.
  const startup = {
    user,
    database: database.database,
    application_name: 'outboard',
    ...(options && { options }),
  };
  Object.assign(client, { getStartupConf: () => startup });
  // A lost connection also fails the query under way, which is where it is reported.
  client.on('error', () => {});
  const cutOff = (): void => {
    client.connection.stream.destroy();
    tunnel?.destroy();
  };
  io.signal.addEventListener('abort', cutOff);
  try {
    await client.connect();
    await client.query(`BEGIN ${mode}; ${LIMITS}`);
    const result = await work(async (sql, values) => (await client.query(sql, values)).rows as never[]);
    await client.query('COMMIT');
    await client.end();
    return result;
  } finally {
    cutOff();
  }
}

/** As Coder's driver reads `sslmode`: `require` encrypts, and verifies only if it is given authorities. */
function tlsOptions({ sslmode, tls, host }: Database, io: Io): ConnectionOptions | false {
  if (sslmode === 'disable') return false;
  const { roots, extraRoots, cert, key } = tls;
  const mounted = extraRoots.map((each) => io.reveal(each));
  return {
    rejectUnauthorized: sslmode !== 'require' || roots !== undefined,
    ca: roots ? io.reveal(roots) : mounted.length > 0 ? [...rootCertificates, ...mounted] : undefined,
    checkServerIdentity: (_dialled, peer) =>
      sslmode === 'verify-full' ? checkServerIdentity(host, peer) : undefined,
    cert: cert && io.reveal(cert),
    key: key && io.reveal(key),
  };
}
