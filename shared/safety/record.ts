import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { OutboardError } from '../errors.ts';
import type { Connection } from '../kube/connection.ts';
import { configMaps } from '../kube/kinds.ts';
import { hasStatus, objectPath, PATCH_TYPES } from '../kube/request.ts';
import { checkDeadline, type Hold } from './hold.ts';
import { entryName, entryValue, readEntry, type Pause, type PauseStore } from './pauses.ts';
import { NOTICE_MS } from './recent.ts';
import { RECORD } from './rights.ts';

const VERSION = '1';
const PAUSE_PREFIX = 'pause.';
const path = objectPath(configMaps, RECORD);

export const RUN_FLAGS = '--run';

export interface Driver {
  /** Reads as a noun in a sentence, and stays the same over restarts. */
  name: string;
  /** What this driver calls the cluster. */
  cluster: string;
  /** The command that makes it the driver in another's place. */
  takeOverCommand: string;
}

/** What the cluster itself says about us. */
export interface DriverRecord {
  driver?: string;
  cluster?: string;
  pauses: Pause[];
}

type Stored = { data?: Record<string, string> };

export const digestOf = (text: string): string =>
  createHash('sha256').update(text).digest('hex').slice(0, 12);

function parse({ data = {} }: Stored): DriverRecord {
  if ((data.version ?? VERSION) !== VERSION) {
    throw new OutboardError(`ConfigMap ${RECORD.namespace}/${RECORD.name} is from a newer Outboard; upgrade`);
  }
  const pauses = Object.entries(data)
    .filter(([key]) => key.startsWith(PAUSE_PREFIX))
    .map(([key, value]) => readEntry(key.slice(PAUSE_PREFIX.length), value));
  return { driver: data.driver, cluster: data.cluster, pauses };
}

export async function readRecord(connection: Connection): Promise<DriverRecord> {
  try {
    return parse(await connection.json({ method: 'GET', path }, checkDeadline()));
  } catch (error) {
    if (hasStatus(error, 404)) return { pauses: [] };
    throw error;
  }
}

/** Each writer is a field manager of its own, so without `force` the API server lets only one win. */
function apply(
  connection: Connection,
  writer: string,
  data: Stored['data'],
  force: boolean,
): Promise<Stored> {
  const { apiVersion, kind } = configMaps;
  const request = {
    method: 'PATCH',
    path,
    query: { fieldManager: `outboard-${digestOf(writer)}`, force: String(force) },
    headers: { 'content-type': PATCH_TYPES.apply },
    body: { apiVersion, kind, metadata: RECORD, data: { version: VERSION, ...data } },
  } as const;
  return connection.json(request, checkDeadline());
}

/** Becomes the driver of a cluster that has none. Returns the record as it then stands. */
export async function claim(connection: Connection, { name, cluster }: Driver): Promise<DriverRecord> {
  try {
    return parse(await apply(connection, name, { driver: name, cluster }, false));
  } catch (error) {
    if (hasStatus(error, 409)) return readRecord(connection);
    throw error;
  }
}

/** Names a driver in another's place. In between nobody drives, until the old one must have noticed. */
export async function takeOver(
  connection: Connection,
  { name, cluster }: Pick<Driver, 'name' | 'cluster'>,
  noticeMs = NOTICE_MS,
): Promise<void> {
  const { driver } = await readRecord(connection);
  if (driver !== undefined && driver !== name) {
    await apply(connection, name, { driver: `nobody, while ${name} takes over`, cluster }, true);
    await sleep(noticeMs);
  }
  await apply(connection, name, { driver: name, cluster }, true);
}

export function driverHold({ driver = 'nobody' }: DriverRecord, us: Driver): Hold | undefined {
  if (driver === us.name) return undefined;
  const seen = `this cluster is driven by ${driver}, says ConfigMap ${RECORD.namespace}/${RECORD.name}`;
  return { reason: 'OtherDriver', message: `${seen}; to drive it from here, use \`${us.takeOverCommand}\`` };
}

/** Pauses that are kept in the cluster, for `outboard run`, which must work with no AWS. */
export const recordedPauses = (connection: Connection): PauseStore => ({
  flags: RUN_FLAGS,
  list: async () => (await readRecord(connection)).pauses,
  async put(pause) {
    const key = PAUSE_PREFIX + entryName(pause);
    await apply(connection, key, { [key]: entryValue(pause) }, true);
  },
  async remove(scope) {
    const body = { data: { [PAUSE_PREFIX + entryName(scope)]: null } };
    await connection.json({ method: 'PATCH', path, headers: { 'content-type': PATCH_TYPES.merge }, body });
  },
});
