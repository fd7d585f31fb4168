import { isMissing } from '../../shared/aws/deployment.ts';
import { lastHeartbeats } from '../../shared/aws/heartbeats.ts';
import type { Depth } from '../../shared/aws/queue.ts';
import { modeOf, settingsOf } from '../../shared/config/lookup.ts';
import { timestamp } from '../../shared/duration.ts';
import { leasePartition, readLease, type PassSummary } from '../../shared/queue/lease.ts';
import { describeKey } from '../../shared/queue/message.ts';
import type { Item } from '../../shared/queue/ports.ts';
import { deployedPauses } from '../../shared/safety/deployed.ts';
import { describePause } from '../../shared/safety/pauses.ts';
import { forwarderState, type Fleet, type ForwarderState } from './fleet.ts';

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
}

export interface ClusterStatus {
  name: string;
  forwarder: ForwarderState;
  lastHeartbeat?: string;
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
      ({ declaration }) => declaration && (!settings || modeOf(settings, declaration.family) !== 'off'),
    );
    const heartbeat = heartbeats.get(name);
    return {
      name,
      forwarder: forwarderState(heartbeat, nowMs),
      lastHeartbeat: heartbeat && timestamp(heartbeat.at),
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
    Promise.all(asked.map(clusterStatus)),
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
      wouldChange: last.observed ? last.changes : undefined,
    };
  });
}
