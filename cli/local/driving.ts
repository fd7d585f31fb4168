import { functionMode } from '../../shared/config/lookup.ts';
import type { Connection } from '../../shared/kube/connection.ts';
import type { Operator } from '../../shared/operator/operator.ts';
import { describeDriver, type DriverIdentity } from '../../shared/safety/driver-identity.ts';
import { digestOf } from '../../shared/safety/driver.ts';
import type { Log } from '../../shared/util/telemetry.ts';
import type { LocalConfig } from '../input/local-config.ts';
import { becomeDriver, requirePinned, runDriver, runPins } from './run-guards.ts';

interface Start {
  connection: Connection;
  operators: readonly Operator[];
  takeOver?: boolean;
  log: Log;
}

/** The checks before this process may work on a cluster. Returns those for each pass, and the Lease to lead by. */
export async function startDriving(
  local: LocalConfig,
  { connection, operators, takeOver = false, log }: Start,
) {
  const [driver, pins] = [runDriver(local.cluster), runPins(local, log)];
  const drives = operators.some(({ declaration }) => functionMode(local.settings, declaration) === 'active');
  await requirePinned(connection, local, pins);
  if (drives) await becomeDriver(connection, driver, takeOver, log);
  return {
    gate: { driver: () => driver, pins },
    leaseName: leaseNameOf(driver.identity, drives),
  };
}

/** Each driver has its own Lease. One that was taken over still runs, and must not keep the new one on standby. */
export const leaseNameOf = (identity: DriverIdentity, drives = true): string =>
  `outboard-${drives ? 'run' : 'observe'}-${digestOf(describeDriver(identity))}`;
