import type { Change } from '../../events/schema.ts';
import type { ItemId, Table } from '../effects/table.ts';
import type { Connection } from '../kube/connection.ts';
import { configMaps } from '../kube/kinds.ts';
import { objectPath } from '../kube/request.ts';
import { sameKind } from '../kube/types.ts';
import type { WatchSpec } from '../kube/watch.ts';
import type { PolicyRule } from '../operator/declaration.ts';
import type { Key } from '../operator/key.ts';
import { done, stalled, wait } from '../operator/outcome.ts';
import { SECOND } from '../util/duration.ts';
import { messageOf } from '../util/errors.ts';
import type { KeyMessage } from '../workqueue/message.ts';
import type { PassResult } from '../workqueue/work.ts';

/**
 * The ConfigMap that `outboard doctor --round-trip` creates and deletes. Every function answers its event with a
 * pass and a timer, over the same rule, queue and table as its real work.
 */
export const ROUND_TRIP = { namespace: 'kube-system', name: 'outboard-round-trip' };
export const ROUND_TRIP_TIMER_MS = 2 * SECOND;
const READ_TIMEOUT_MS = 10 * SECOND;

export const roundTripRule = (verbs: string[]): PolicyRule => ({
  apiGroups: [''],
  resources: [configMaps.plural],
  resourceNames: [ROUND_TRIP.name],
  verbs,
});

export const roundTripWatch = (declarations: readonly { name: string }[]): WatchSpec => ({
  kind: configMaps,
  metadataOnly: true,
  fieldSelector: `metadata.name=${ROUND_TRIP.name},metadata.namespace=${ROUND_TRIP.namespace}`,
  diagnostic: true,
  interests: declarations.map(({ name }) => ({ name })),
});

export const startsRoundTrip = (change: Change): boolean =>
  sameKind(configMaps, change) &&
  change.namespace === ROUND_TRIP.namespace &&
  change.name === ROUND_TRIP.name &&
  !change.deleted;

/** No object's name can hold a slash, so this is never the key of real work. */
export const roundTripKey = (cluster: string): Key => ({ cluster, name: '/round-trip' });
export const isRoundTripKey = ({ cluster, name }: Key): boolean => name === roundTripKey(cluster).name;

/** It reads the ConfigMap as a real pass reads its object, and then asks for one timer. */
export async function roundTripPass(connection: Connection, { cause }: KeyMessage): Promise<PassResult> {
  const read = { method: 'GET', path: objectPath(configMaps, ROUND_TRIP) } as const;
  const outcome =
    cause === 'timer'
      ? done
      : await connection.json(read, AbortSignal.timeout(READ_TIMEOUT_MS)).then(
          () => wait(ROUND_TRIP_TIMER_MS, 'RoundTrip'),
          (error: unknown) => stalled('RoundTripFailed', messageOf(error)),
        );
  // `gone` keeps the key out of `outboard status`.
  return { outcome, echoes: [], changes: [], gone: true };
}

const sweepRecordId = (functionName: string): ItemId => ({ partition: 'sweeps', id: functionName });

/** Notes when a schedule last reached a function, in one field for each sweep. */
export const recordSweep = (
  table: Table,
  functionName: string,
  sweep: string,
  nowMs: number,
): Promise<boolean> => table.update(sweepRecordId(functionName), { [`at:${sweep}`]: nowMs, version: 1 });

/** When each sweep last fired, in epoch milliseconds. */
export async function lastSweeps(
  table: Table,
  functionName: string,
): Promise<(sweep: string) => number | undefined> {
  const item = await table.get(sweepRecordId(functionName));
  return (sweep) => Number(item?.[`at:${sweep}`]) || undefined;
}
