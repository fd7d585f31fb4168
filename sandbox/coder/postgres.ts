import { execFile } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import {
  chownSync,
  existsSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import pLimit from 'p-limit';
import pg from 'pg';
import { Daemon, freePort } from '../daemon.ts';
import { cacheFolder, ensurePrograms, type Toolset } from '../programs.ts';
import type { Sandbox } from '../sandbox.ts';

const DEBIAN = '/usr/lib/postgresql';

/** PostgreSQL refuses to run as root, so root runs it as nobody. */
const RUN_AS = process.getuid?.() === 0 ? { uid: 65_534, gid: 65_534 } : undefined;

const isPublic = (path: string): boolean =>
  (!existsSync(path) || (statSync(path).mode & 0o001) !== 0) &&
  (dirname(path) === path || isPublic(dirname(path)));

export const POSTGRES: Toolset = {
  name: 'postgresql',
  programs: ['initdb', 'postgres'],
  condaPackages: ['postgresql'],
  // The user nobody cannot see into root's home, and conda-forge's build works only where it was installed.
  cache: RUN_AS && !isPublic(cacheFolder()) ? '/var/cache/outboard' : undefined,
  folders: existsSync(DEBIAN) ? readdirSync(DEBIAN).map((version) => join(DEBIAN, version, 'bin')) : [],
};

export interface Login {
  user: string;
  password: string;
  database: string;
}

/** A real PostgreSQL on loopback. It asks for passwords, and offers TLS with the API server's certificate. */
export class Postgres {
  port = 0;
  readonly #folder = mkdtempSync(join(tmpdir(), 'outboard-postgres-'));
  readonly #superuser: Login = {
    user: 'postgres',
    password: randomBytes(16).toString('hex'),
    database: 'postgres',
  };
  readonly #oneAtATime = pLimit(1);
  readonly #pools = new Map<string, pg.Pool>();
  #daemon: Daemon | undefined;

  static async start(sandbox: Sandbox, progress?: (line: string) => void): Promise<Postgres> {
    const pathOf = await ensurePrograms(POSTGRES, progress);
    const postgres = new Postgres();
    sandbox.onStop(() => postgres.#stop());
    await postgres.#boot(dirname(realpathSync(pathOf('postgres'))), sandbox.folder);
    return postgres;
  }

  /** Makes a user and a database if need be. The user gets a schema, so that many can share one database. */
  provide({ user, password, database }: Login): Promise<void> {
    const [role, run] = [
      pg.escapeIdentifier(user),
      (sql: string, values?: unknown[]) => this.query(this.#superuser, sql, values),
    ];
    return this.#oneAtATime(async () => {
      if ((await run('SELECT FROM pg_roles WHERE rolname = $1', [user])).length === 0)
        await run(`CREATE ROLE ${role} LOGIN PASSWORD ${pg.escapeLiteral(password)}`);
      if ((await run('SELECT FROM pg_database WHERE datname = $1', [database])).length === 0)
        await run(`CREATE DATABASE ${pg.escapeIdentifier(database)}`);
      await this.query({ ...this.#superuser, database }, `CREATE SCHEMA IF NOT EXISTS AUTHORIZATION ${role}`);
    });
  }

  async query<Row>(login: Login, sql: string, values?: unknown[]): Promise<Row[]> {
    const id = JSON.stringify([login.user, login.password, login.database]);
    const settings = {
      ...login,
      host: '127.0.0.1',
      port: this.port,
      ssl: false,
      max: 2,
      idleTimeoutMillis: 3000,
    };
    const pool = this.#pools.get(id) ?? new pg.Pool(settings).on('error', () => {});
    this.#pools.set(id, pool);
    return (await pool.query(sql, values)).rows as Row[];
  }

  async #boot(bin: string, certificates: string): Promise<void> {
    if (RUN_AS) chownSync(this.#folder, RUN_AS.uid, RUN_AS.gid);
    const data = join(this.#folder, 'data');
    const options = { ...RUN_AS, cwd: this.#folder, env: { PATH: process.env.PATH, LC_ALL: 'C', TZ: 'UTC' } };
    const passwordFile = this.#write('password', this.#superuser.password);
    const init = [
      '-D',
      data,
      '-U',
      'postgres',
      '-A',
      'scram-sha-256',
      '-E',
      'UTF8',
      '--no-sync',
      `--pwfile=${passwordFile}`,
    ];
    await promisify(execFile)(join(bin, 'initdb'), init, options);

    this.port = await freePort();
    const settings = {
      port: this.port,
      listen_addresses: '127.0.0.1',
      unix_socket_directories: '',
      max_connections: 200,
      shared_buffers: '16MB',
      fsync: 'off',
      ssl: 'on',
      ssl_cert_file: this.#write('tls.crt', readFileSync(join(certificates, 'apiserver.crt'))),
      ssl_key_file: this.#write('tls.key', readFileSync(join(certificates, 'apiserver.key'))),
    };
    const args = ['-D', data, ...Object.entries(settings).map(([name, value]) => `--${name}=${value}`)];
    const logFile = join(this.#folder, 'postgres.log');
    // On QUIT it takes its children and its shared memory with it.
    this.#daemon = new Daemon(join(bin, 'postgres'), args, { ...options, logFile, stopSignal: 'QUIT' });
    await this.#daemon.waitUntil(async () => (await this.query(this.#superuser, 'SELECT')).length > 0);
  }

  #write(name: string, content: string | Buffer): string {
    const path = join(this.#folder, name);
    writeFileSync(path, content, { mode: 0o600 });
    if (RUN_AS) chownSync(path, RUN_AS.uid, RUN_AS.gid);
    return path;
  }

  async #stop(): Promise<void> {
    await this.#daemon?.stop();
    await Promise.all([...this.#pools.values()].map((pool) => pool.end()));
    rmSync(this.#folder, { recursive: true, force: true });
  }
}
