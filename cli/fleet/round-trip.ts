import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import type { Deployed } from '../../infra/stack/functions.ts';
import { functionMode, settingsOf } from '../../shared/config/lookup.ts';
import { lastSweeps, ROUND_TRIP, roundTripKey } from '../../shared/dispatch/round-trip.ts';
import {
  roundTripReplySchema,
  type RoundTripReply,
  type RoundTripRequest,
} from '../../shared/platform/aws/stage/round-trip-format.ts';
import { SECOND } from '../../shared/util/duration.ts';
import { messageOf } from '../../shared/util/errors.ts';
import { leaseId, readLease } from '../../shared/workqueue/lease.ts';
import type { Finding } from './doctor.ts';
import type { Fleet } from './fleet.ts';
import { invokerOf, type Invoke } from './invoke.ts';
import { judgePasses, judgeSchedule, type TimedCheck } from './round-trip-verdict.ts';

const POLL_MS = SECOND;
const CLUSTERS_AT_ONCE = 20;

export interface RoundTripOptions {
  /** How long to wait for each cluster, and for the schedules. */
  timeoutMs: number;
  /** Ends the waiting early. The ConfigMaps are still deleted. */
  signal: AbortSignal;
  progress(line: string): void;
}

/** Follows one harmless change in each cluster through the forwarder, the bus, each queue and each function. */
export async function roundTrip(fleet: Fleet, options: RoundTripOptions): Promise<Finding[]> {
  const invoke = invokerOf(fleet.deployment);
  const used = fleet.functions.filter((each) =>
    fleet.clusters.some((cluster) => runsIn(fleet, each, cluster)),
  );
  const limit = pLimit(CLUSTERS_AT_ONCE);
  const findings = await Promise.all([
    ...fleet.clusters.map((cluster) => limit(() => throughCluster(fleet, cluster, invoke, options))),
    ...used.map(({ name, sweeps }) =>
      untilPassed(name, options, async () =>
        judgeSchedule(sweeps, await lastSweeps(fleet.deployment.table, name), Date.now()),
      ),
    ),
  ]);
  return findings.flat();
}

function runsIn({ config }: Fleet, { declaration }: Deployed, cluster: string): boolean {
  const settings = settingsOf(config, cluster);
  return !!declaration && !!settings && functionMode(settings, declaration) !== 'off';
}

async function throughCluster(
  fleet: Fleet,
  cluster: string,
  invoke: Invoke,
  options: RoundTripOptions,
): Promise<Finding[]> {
  const functions = fleet.functions.filter((each) => runsIn(fleet, each, cluster));
  const [writer] = functions;
  if (!writer || options.signal.aborted) return [];
  const subject = `cluster ${cluster}`;
  const write = (step: RoundTripRequest['roundTrip']['step']): Promise<RoundTripReply> =>
    invoke(
      writer.name,
      { schemaVersion: 1, roundTrip: { cluster, step } } satisfies RoundTripRequest,
      roundTripReplySchema,
    ).catch((error: unknown) => ({ problem: messageOf(error) }));

  const created = await write('create');
  if ('problem' in created) return [{ subject, name: 'change', problem: created.problem }];
  options.progress(`Changed a ConfigMap in ${cluster}; waiting for its functions...`);
  const seen = await Promise.all(
    functions.map(({ name }) =>
      untilPassed(`${name} in ${cluster}`, options, async () => {
        const lease = readLease(await fleet.deployment.table.get(leaseId(name, roundTripKey(cluster))));
        return judgePasses(lease.history, created.at);
      }),
    ),
  );
  const deleted = await write('delete');
  const byHand = `run \`kubectl -n ${ROUND_TRIP.namespace} delete configmap ${ROUND_TRIP.name}\``;
  const problem = 'problem' in deleted ? `${deleted.problem}; ${byHand}` : undefined;
  return [{ subject, name: 'change' }, ...seen.flat(), { subject, name: 'clean-up', problem }];
}

async function untilPassed(
  subject: string,
  { timeoutMs, signal }: RoundTripOptions,
  look: () => Promise<TimedCheck[]>,
): Promise<Finding[]> {
  for (const deadline = Date.now() + timeoutMs; ; await sleep(POLL_MS)) {
    const checks = await look().catch((error: unknown) => [{ name: 'table', problem: messageOf(error) }]);
    if (checks.every(({ problem }) => !problem) || Date.now() >= deadline || signal.aborted)
      return checks.map((check) => ({ subject, ...check }));
  }
}
