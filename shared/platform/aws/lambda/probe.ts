import { modeOf, settingsOf } from '../../../config/lookup.ts';
import type { ClusterSettings } from '../../../config/schema.ts';
import type { Platform } from '../../../dispatch/platform.ts';
import { probeCluster } from '../../../inspect/probe.ts';
import type { Connection } from '../../../kube/connection.ts';
import type { DeclaredRule } from '../../../operator/declaration.ts';
import type { Check, Operator } from '../../../operator/operator.ts';
import { driverHold, readRecord } from '../../../safety/driver.ts';
import { pinHold, type Pins } from '../../../safety/pin.ts';
import { upstreamHold } from '../../../safety/upstream.ts';
import { readStoredCredential } from '../credentials/stored.ts';
import { isMissing, type Deployment } from '../stage/deployment.ts';
import { deployedDriver, deployedPins, pinPath, stageFlags } from '../stage/safety.ts';
import type { PublishedSettings } from './settings.ts';

interface ProbeTarget {
  operator: Operator;
  platform: Platform;
  deployment: Deployment;
  cluster: string;
  settings: PublishedSettings;
  rules: readonly DeclaredRule[];
}

/** Tests, from where the function runs, all that it needs for one cluster. It changes nothing. */
export async function probe(target: ProbeTarget): Promise<Check[]> {
  const { operator, platform, cluster, rules } = target;
  const publish = `run \`outboard publish ${stageFlags(target.deployment)}\``;
  // `doctor` may follow a publish at once, and must not report an earlier failure.
  await target.settings.reread();
  const { problem, needsPublishing } = target.settings;
  const fix = needsPublishing ? publish : 'try again, then check that the function can reach S3';
  const unread = problem ? [{ name: 'settings', problem: `cannot read them: ${problem}; ${fix}` }] : [];
  const settings = settingsOf(target.settings.config, cluster);
  if (!settings && problem) return unread;
  if (!settings)
    return [{ name: 'settings', problem: `the function does not know this cluster; ${publish}` }];
  // Passes go on with the last good copy, so the other checks still tell how they fare.
  const world = { ...platform, connection: platform.connect(cluster) };
  const checks = await probeCluster({ ...platform, operator, cluster, settings, world, rules }, () =>
    holdOf(target, settings, world.connection),
  );
  return [...unread, ...checks];
}

/** Runs the safety checks without storing a pin or claiming the cluster. */
async function holdOf(
  { operator, deployment, cluster }: ProbeTarget,
  settings: ClusterSettings,
  connection: Connection,
) {
  const { family } = operator.declaration;
  const pins: Pins = {
    ...deployedPins(deployment),
    pin: (name, seen) =>
      readStoredCredential({ ssm: `${pinPath(deployment.names)}/${name}` }).catch((error: Error) =>
        isMissing(error.cause) ? seen : Promise.reject(error),
      ),
  };
  const wrong = await pinHold(connection, { ...settings, cluster }, pins);
  if (wrong || modeOf(settings, family) !== 'active') return wrong?.message;
  const record = await readRecord(connection);
  const other = record.driver && driverHold(record, await deployedDriver(deployment, cluster));
  const question = { cluster, connection, settings, family, table: deployment.table, now: Date.now };
  return (other || (await upstreamHold(question)))?.message;
}
