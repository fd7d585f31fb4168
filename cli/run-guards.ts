import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { homedir, hostname } from 'node:os';
import { dirname, join } from 'node:path';
import { messageOf, OutboardError } from '../shared/errors.ts';
import type { Connection } from '../shared/kube/connection.ts';
import { memoryPins, pinHold, type Pins } from '../shared/safety/pin.ts';
import { claim, digestOf, driverHold, readRecord, takeOver, type Driver } from '../shared/safety/record.ts';
import type { Log } from '../shared/telemetry.ts';
import type { LocalConfig } from './local-config.ts';

/** The same after a restart, and for all replicas of the chart. */
export function runDriver(cluster: string): Driver {
  const namespace = process.env.POD_NAMESPACE;
  const name = `outboard run ${namespace ? `in namespace ${namespace}` : `on ${hostname()}`}`;
  return { name, cluster, takeOverCommand: 'outboard run --take-over' };
}

/**
 * What a pin protects is the servers that bear a cluster's name, or else a section of the settings.
 * With neither, the next `run` is free to choose another cluster.
 */
export function runPins({ cluster, settings, file }: LocalConfig, log: Log): Pins {
  const { token, clusterName, endpoint } = settings.hetzner;
  const subject = token && clusterName ? ['servers', endpoint, clusterName] : file && ['file', file, cluster];
  const inMemory = memoryPins();
  if (!subject || process.env.KUBERNETES_SERVICE_HOST) return inMemory;

  const home = process.env.XDG_STATE_HOME || join(homedir(), '.local', 'state');
  const path = join(home, 'outboard', 'pins-v1', digestOf(JSON.stringify(subject)));
  let stored: string | undefined;
  return {
    async pin(name, uid) {
      try {
        stored ??= pinInFile(path, uid);
      } catch (error) {
        log.warn(`cannot keep the cluster's pin: ${messageOf(error)}; set clusterUid in outboard.yaml`);
        stored = uid;
      }
      return inMemory.pin(name, stored);
    },
    cure: () => `delete ${path} and start again`,
  };
}

function pinInFile(path: string, uid: string): string {
  mkdirSync(dirname(path), { recursive: true });
  try {
    writeFileSync(path, `${uid}\n`, { flag: 'wx' });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
  }
  return readFileSync(path, 'utf8').trim();
}

export async function requirePinned(connection: Connection, { cluster, settings }: LocalConfig, pins: Pins) {
  const hold = await pinHold(connection, { ...settings, cluster }, pins);
  if (hold) throw new OutboardError(hold.message);
}

/** Refuses at once, where a person can see it, what would otherwise hold every pass. */
export async function becomeDriver(connection: Connection, us: Driver, force: boolean, log: Log) {
  const record = await readRecord(connection);
  const hold = driverHold(record.driver === undefined ? await claim(connection, us) : record, us);
  if (!hold) return;
  if (!force) throw new OutboardError(hold.message);
  log.info(`taking over from ${record.driver}`);
  await takeOver(connection, us);
}
