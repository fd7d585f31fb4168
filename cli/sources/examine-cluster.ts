import { rulesOf } from '../../infra/manifests/rbac.ts';
import { modeOf } from '../../shared/config/lookup.ts';
import { check, probeCluster } from '../../shared/inspect/probe.ts';
import { discoverKind } from '../../shared/kube/discovery.ts';
import { ownsKind } from '../../shared/operator/declaration.ts';
import { describeDriver } from '../../shared/safety/driver-identity.ts';
import { upstreamHold } from '../../shared/safety/upstream.ts';
import { inParallel } from '../../shared/util/concurrency.ts';
import { checkSettings, type Finding } from '../fleet/doctor.ts';
import { localConfig } from '../input/local-config.ts';
import { checkPin } from '../local/pin-check.ts';
import type { SourceOptions } from './choose.ts';
import { ClusterSource } from './cluster.ts';
import { livenessOf } from './liveness.ts';

/** `outboard doctor` for a kubeconfig's cluster: what `outboard run` would need, with these credentials. */
export async function examineCluster(options: SourceOptions): Promise<Finding[]> {
  const local = localConfig(options);
  const source = new ClusterSource(local, options);
  const { cluster, settings } = local;
  const { connection, access } = source;
  const subject = `cluster ${cluster}`;
  try {
    const reached = await check('connection', () =>
      connection.json({ method: 'GET', path: '/api' }).then(() => checkPin(connection, local)),
    );
    if (reached.problem) return [{ subject, ...reached }];
    // Without settings every operator is on, so only those whose kinds are installed are meant.
    const served = await inParallel(source.operators, async ({ declaration }) =>
      ownsKind(declaration) && (await discoverKind(connection, declaration.kind)) ? declaration.family : [],
    );
    const families = new Set(served.flat());
    const meant = source.operators.filter(
      ({ declaration }) =>
        settings.operators ||
        families.size === 0 ||
        families.has(declaration.family) ||
        !ownsKind(declaration),
    );
    const ofFunctions = await inParallel(meant, async (operator) => {
      const { name, family } = operator.declaration;
      const question = { cluster, connection, settings, family, now: Date.now };
      const findHold = async () =>
        modeOf(settings, family) === 'active' ? (await upstreamHold(question))?.message : undefined;
      const checks = await probeCluster(
        { ...access, operator, rules: rulesOf(operator.declaration) },
        findHold,
      );
      return checks.map((each) => ({ subject: `${name} in ${cluster}`, ...each }));
    });
    const ofSettings = checkSettings(settings, ({ name }) =>
      meant.some(({ declaration }) => declaration.family === name),
    );
    const own = [reached, await check('driver', () => driverProblem(source)), ...ofSettings];
    return [...own.map((each) => ({ subject, ...each })), ...ofFunctions.flat()];
  } finally {
    source.close();
  }
}

async function driverProblem(source: ClusterSource): Promise<string | undefined> {
  const record = await source.record();
  if (!record) return 'these credentials may not read the driver record in kube-system';
  const { forwarder = 'live' } = await livenessOf(source.connection, record.driver);
  if (forwarder === 'live') return undefined;
  return record.driver?.type === 'run'
    ? `${describeDriver(record.driver)} does not hold its Lease; start it again, or read its log`
    : 'no Outboard drives it; start `outboard run`, or see `outboard cluster add`';
}
