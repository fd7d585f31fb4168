import { functionMode, sectionOf, settingsOf } from '../../shared/config/lookup.ts';
import type { Item } from '../../shared/effects/table.ts';
import { describeKey } from '../../shared/operator/key.ts';
import { isMissing } from '../../shared/platform/aws/stage/deployment.ts';
import { lastHeartbeats } from '../../shared/platform/aws/stage/heartbeats.ts';
import type { Depth } from '../../shared/platform/aws/stage/queue.ts';
import { deployedPauses } from '../../shared/platform/aws/stage/safety.ts';
import { describePause } from '../../shared/safety/pauses.ts';
import { inParallel } from '../../shared/util/concurrency.ts';
import { timestamp } from '../../shared/util/duration.ts';
import { leasePartition, readLease, type PassSummary } from '../../shared/workqueue/lease.ts';
import { forwarderState, usedBy, type Fleet, type ForwarderState } from './fleet.ts';

/** An object, as its last pass left it. */
export interface ObjectState {
  function: string;
  key: string;
  outcome: PassSummary['outcome'];
  reason?: string;
  message?: string;
  failingSince?: string;
  /** In `observe` mode. */
  wouldChange?: string[];
  /** Such as a pod template that is waiting. */
  notes?: string[];
}

export interface ClusterStatus {
  name: string;
  forwarder: ForwarderState;
  lastHeartbeat?: string;
  /** What the operators add. */
  notes: string[];
  objects: ObjectState[];
}

export interface FleetStatus {
  stage: string;
  region: string;
  pauses: { cluster?: string; part?: string; message: string }[];
  clusters: ClusterStatus[];
  queues: ({ function: string } & Depth)[];
}

/** Needs no cluster, so it answers when one is down. */
export async function readStatus(fleet: Fleet, nowMs: number): Promise<FleetStatus> {
  const { deployment, config, functions } = fleet;
  const { table, names } = deployment;
  const heartbeats = await lastHeartbeats(table).catch(deployment.explain('read the table'));
  const asked = fleet.clusters.length > 0 ? fleet.clusters : [...heartbeats.keys()];

  const clusterStatus = async (name: string): Promise<ClusterStatus> => {
    const items = await table.list(leasePartition(name)).catch(deployment.explain('read the table'));
    const settings = settingsOf(config, name);
    // The items of an operator that was turned off stay for a week.
    const running = functions.filter(
      ({ declaration }) => declaration && (!settings || functionMode(settings, declaration) !== 'off'),
    );
    const heartbeat = heartbeats.get(name);
    return {
      name,
      forwarder: forwarderState(heartbeat, nowMs),
      lastHeartbeat: heartbeat && timestamp(heartbeat.at),
      notes: settings
        ? usedBy(settings).flatMap(({ name, reports }) => reports?.status?.(sectionOf(settings, name)) ?? [])
        : [],
      objects: objectsIn(items).filter((object) => running.some((each) => each.name === object.function)),
    };
  };
  const queueStatus = ({ name }: { name: string }) =>
    deployment
      .queue(name)
      .depth()
      .then(
        (depth) => [{ function: name, ...depth }],
        (error: unknown) => (isMissing(error) ? [] : deployment.explain('read the queues')(error)),
      );

  const store = deployedPauses(deployment);
  const [pauses, clusters, queues] = await Promise.all([
    store.list(),
    inParallel(asked, clusterStatus),
    Promise.all(functions.map(queueStatus)),
  ]);
  return {
    stage: names.stage,
    region: names.region,
    pauses: pauses.map((pause) => ({ ...pause, message: describePause(pause, store.flags) })),
    clusters,
    queues: queues.flat(),
  };
}

export function objectsIn(items: ReadonlyMap<string, Item>): ObjectState[] {
  return [...items].flatMap(([id, item]) => {
    const {
      history: [last],
      failingSince,
    } = readLease(item);
    if (!last || last.gone) return [];
    const [functionName = '', namespace, name] = id.split('/');
    return {
      function: functionName,
      key: describeKey({ cluster: '', namespace, name }),
      outcome: last.outcome,
      reason: last.reason,
      message: last.message,
      failingSince: failingSince > 0 ? timestamp(failingSince) : undefined,
      notes: last.notes,
      wouldChange: last.observed ? last.changes : undefined,
    };
  });
}
