import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Connection } from '../kube/connection.ts';
import { configMaps } from '../kube/kinds.ts';
import { hasStatus, objectPath, PATCH_TYPES } from '../kube/request.ts';
import { OutboardError } from '../util/errors.ts';
import {
  describeDriver,
  identityEntries,
  readIdentity,
  sameDriver,
  type DriverIdentity,
} from './driver-identity.ts';
import { checkDeadline, NOTICE_MS, type Hold } from './hold.ts';
import { entryName, entryValue, readEntry, type Pause, type PauseStore } from './pauses.ts';
import { RECORD } from './rules.ts';

const VERSION = '1';
const PAUSE_PREFIX = 'pause.';
const path = objectPath(configMaps, RECORD);

export const RUN_FLAGS = '--run';

export interface Driver {
  identity: DriverIdentity;
  /** What this driver calls the cluster. */
  cluster: string;
  /** The command that makes it the driver in another's place. */
  takeOverCommand: string;
}

/** What the cluster itself says about us. */
export interface DriverRecord {
  driver?: DriverIdentity;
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
  return { driver: readIdentity(data), cluster: data.cluster, pauses };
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
export async function claim(connection: Connection, { identity, cluster }: Driver): Promise<DriverRecord> {
  try {
    return parse(
      await apply(connection, describeDriver(identity), { ...identityEntries(identity), cluster }, false),
    );
  } catch (error) {
    if (hasStatus(error, 409)) return readRecord(connection);
    throw error;
  }
}

/** Replaces the driver. In between there is no driver, for long enough that the old one has noticed. */
export async function takeOver(
  connection: Connection,
  { identity, cluster }: Pick<Driver, 'identity' | 'cluster'>,
  noticeMs = NOTICE_MS,
): Promise<void> {
  const { driver } = await readRecord(connection);
  const name = describeDriver(identity);
  if (driver && !sameDriver(driver, identity)) {
    await apply(connection, name, { ...identityEntries({ type: 'none', nextDriver: name }), cluster }, true);
    await sleep(noticeMs);
  }
  await apply(connection, name, { ...identityEntries(identity), cluster }, true);
}

export function driverHold({ driver }: DriverRecord, us: Driver): Hold | undefined {
  if (driver && sameDriver(driver, us.identity)) return undefined;
  const seen = `this cluster is driven by ${driver ? describeDriver(driver) : 'nobody'}, says ConfigMap ${RECORD.namespace}/${RECORD.name}`;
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
