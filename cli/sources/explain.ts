import { declarations } from '../../functions/declarations.ts';
import { functionMode, settingsOf, sweepIntervalMs } from '../../shared/config/lookup.ts';
import type { LiveObject, ObjectHistory } from '../../shared/inspect/views.ts';
import type { Capacity, CapacityQuestion } from '../../shared/operator/capacity.ts';
import type { Declaration } from '../../shared/operator/declaration.ts';
import { describeKey, type Key } from '../../shared/operator/key.ts';
import { HISTORY_KEPT_MS, type HistoryEntry, type ObjectFilter } from '../../shared/overview/history.ts';
import { covers, DISRUPTION } from '../../shared/safety/pauses.ts';
import { together } from '../../shared/util/concurrency.ts';
import { timestamp } from '../../shared/util/duration.ts';
import { messageOf, OutboardError } from '../../shared/util/errors.ts';
import { readLease } from '../../shared/workqueue/lease.ts';
import { nextPass } from '../output/object-history.ts';
import type { Source } from './source.ts';

/** The part of a source that knows the past. */
export type Past = Pick<Source, 'passes' | 'history' | 'config'>;

/** An object as it is now, or why it cannot be read. */
export interface Sighting {
  live?: LiveObject;
  problem?: Error;
}

/** An unreachable cluster is not an error here, because that is when the passes are needed most. */
export async function lookAt(
  source: Source,
  declaration: Declaration,
  { cluster, namespace, name }: Key,
): Promise<Sighting> {
  if (name === undefined) return {};
  return source.ask(cluster, declaration, { type: 'object', namespace, name }).then(
    (live) => ({ live }),
    (problem: Error) => ({ problem }),
  );
}

/** What Outboard last did about objects, oldest first. Empty where the history may not be read. */
export async function lastDone(
  past: Past,
  cluster: string,
  objects: ObjectFilter[],
): Promise<HistoryEntry[]> {
  const query = { cluster, objects, sinceMs: Date.now() - HISTORY_KEPT_MS, limit: 20 };
  return (await past.history.read(query).catch(() => [])).reverse();
}

/** The entries in which something else than the object's own passes acted on it: they say why it came and went. */
export const causesIn = (entries: readonly HistoryEntry[], id: string): string[] =>
  entries
    .filter(({ object }) => object !== id)
    .flatMap(({ at, by, actions }) => actions.map(({ words }) => `${timestamp(at)}, ${by}: ${words}`));

export async function explainObject(
  past: Past,
  declaration: Declaration,
  key: Key,
  { live, problem }: Sighting,
): Promise<ObjectHistory> {
  const { cluster, namespace, name } = key;
  const title = name === undefined ? declaration.name : `${declaration.kind.kind} ${describeKey(key)}`;
  const isGone = name !== undefined && !live && !problem;
  const id = [declaration.kind.kind, namespace, name].join('/');
  const [{ source, item }, entries] = await together([
    past.passes(declaration.name, key),
    isGone ? lastDone(past, cluster, [{ kind: declaration.kind.kind, namespace, name }]) : [],
  ]);
  const lease = readLease(item);
  if (name !== undefined && !live && lease.history.length + entries.length === 0)
    throw problem ?? new OutboardError(`there is no ${title}, and no history of one; check the name and -n`);

  const sweeps = declaration.sweeps
    .filter((sweep) => (live ? live.sweeps.includes(sweep.name) : !('wakes' in sweep)))
    .map((sweep) => ({ name: sweep.name, everyMs: sweepIntervalMs(past.config, sweep) }));
  return {
    title,
    cluster,
    notes: [
      ...(problem ? [`The cluster could not be read: ${messageOf(problem)}`] : []),
      ...(isGone ? ['It no longer exists.', ...causesIn(entries, id)] : (live?.notes ?? [])),
    ],
    conditions: live?.conditions ?? [],
    children: live?.children ?? [],
    resourceVersion: live?.resourceVersion,
    source,
    passes: lease.history,
    next: isGone ? { words: 'if it is created again' } : nextPass(lease, source, sweeps, Date.now()),
  };
}

/** One answer from each operator that buys nodes in the cluster. */
export async function capacityOf(
  source: Source,
  cluster: string,
  question: CapacityQuestion = {},
): Promise<Capacity[]> {
  const settings = settingsOf(source.config, cluster);
  const reporters = declarations.filter(
    (each) =>
      each.keyedBy === 'cluster' &&
      each.reportsCapacity &&
      (!settings || functionMode(settings, each) !== 'off'),
  );
  const pauses = await source.pauses();
  const answers = reporters.map(async (declaration) => {
    const isPaused = (part: string): boolean => pauses.some((pause) => covers(pause, cluster, part));
    const capacity = await source.ask(cluster, declaration, {
      type: 'capacity',
      ...question,
      disruptionPaused: isPaused(DISRUPTION),
    });
    const isIdle =
      isPaused(declaration.family) || (settings && functionMode(settings, declaration) === 'observe');
    const idle = isIdle
      ? [`The operator ${declaration.family} is paused or only observes, so it buys and removes nothing.`]
      : [];
    return capacity ? [{ ...capacity, notes: [...idle, ...capacity.notes] }] : [];
  });
  return (await together(answers)).flat();
}
