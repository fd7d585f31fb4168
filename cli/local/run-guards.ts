import { hostname } from 'node:os';
import type { Connection } from '../../shared/kube/connection.ts';
import { describeDriver, type DriverIdentity } from '../../shared/safety/driver-identity.ts';
import { claim, driverHold, readRecord, takeOver, type Driver } from '../../shared/safety/driver.ts';
import { memoryPins, pinHold, type Pins } from '../../shared/safety/pin.ts';
import { messageOf, OutboardError } from '../../shared/util/errors.ts';
import type { Log } from '../../shared/util/telemetry.ts';
import type { LocalConfig } from '../input/local-config.ts';
import { historyIn, noteCommand } from './note-command.ts';
import { pinFileOf, pinInFile } from './pin-file.ts';

/** The same after a restart, and for all replicas of the chart. */
export function runDriver(cluster: string): Driver {
  const namespace = process.env.POD_NAMESPACE;
  const identity: DriverIdentity = namespace ? { type: 'run', namespace } : { type: 'run', host: hostname() };
  return { identity, cluster, takeOverCommand: 'outboard run --take-over' };
}

export function runPins(local: LocalConfig, log: Log): Pins {
  const [path, inMemory] = [pinFileOf(local), memoryPins()];
  if (!path) return inMemory;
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
    fix: () => `delete ${path} and start again`,
  };
}

export async function requirePinned(connection: Connection, { cluster, settings }: LocalConfig, pins: Pins) {
  const hold = await pinHold(connection, { ...settings, cluster }, pins);
  if (hold) throw new OutboardError(hold.message);
}

/** Fails at start-up, where the user sees it, if another driver would hold back every pass. */
export async function becomeDriver(connection: Connection, us: Driver, force: boolean, log: Log) {
  const record = await readRecord(connection);
  const hold = driverHold(record.driver === undefined ? await claim(connection, us) : record, us);
  if (!hold) return;
  if (!force) throw new OutboardError(hold.message);
  const before = record.driver ? describeDriver(record.driver) : 'nobody';
  log.info(`taking over from ${before}`);
  await takeOver(connection, us);
  await noteCommand(
    historyIn(connection),
    'run --take-over',
    us.cluster,
    `take over from ${before}, for ${describeDriver(us.identity)}`,
  );
}
