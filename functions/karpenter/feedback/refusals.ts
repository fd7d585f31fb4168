import * as z from 'zod';
import { done, HOUR, wait, type Context, type Outcome } from '../../../shared/index.ts';
import { sameJson } from '../../../shared/util/json.ts';
import { isPending, podCondition, type Pod } from '../apis/pods.ts';
import { BINDING_PATIENCE_MS, type Plan } from '../scheduling/plan.ts';
import type { Snapshot } from '../scheduling/snapshot.ts';

// The scheduler has rules and plug-ins that we do not know. When it leaves a pod pending that seems to fit on a running
// node, it is right and the plan is wrong. Losing this cache entry only starts the wait again.

/** By pod: since when it has seemed to fit. */
export type Sightings = Record<string, number>;

const ENTRY = { name: 'refusals.v1', schema: z.record(z.string(), z.number()), lifetimeMs: 7 * 24 * HOUR };
/** With short keys, this many fit in a table item. */
const MAX_PODS = 5000;

const idOf = ({ metadata }: Pod): string => metadata.uid.slice(-12);

export const readSightings = async (context: Context, pods: readonly Pod[]): Promise<Sightings> =>
  (pods.some(isPending) && (await context.cache.get(ENTRY))) || {};

export const refusedAmong = (pods: readonly Pod[], sightings: Sightings, nowMs: number): Set<Pod> =>
  new Set(
    pods.filter((pod) => nowMs - (sightings[idOf(pod)] ?? Infinity) >= BINDING_PATIENCE_MS && isPending(pod)),
  );

/** Notes the pending pods that this plan puts on running nodes. A refused pod stays so until it is bound. */
export async function noteSightings(
  context: Context,
  before: Sightings,
  { refused = new Set(), nowMs }: Snapshot,
  placed: Plan['placed'],
): Promise<Outcome> {
  const fitting = [...placed].flatMap(([{ initialized }, pods]) =>
    initialized ? pods.filter(isPending) : [],
  );
  const after = Object.fromEntries(
    [...refused, ...fitting].slice(0, MAX_PODS).map((pod) => [idOf(pod), before[idOf(pod)] ?? nowMs]),
  );
  if (!sameJson(after, before)) await context.cache.set(ENTRY, after);
  const leftMs = Object.values(after)
    .map((sinceMs) => sinceMs + BINDING_PATIENCE_MS - nowMs)
    .filter((ms) => ms > 0);
  return leftMs.length > 0
    ? wait(Math.min(...leftMs), 'Binding', 'the scheduler has yet to bind a pod that has room')
    : done;
}

export const objectionTo = (pod: Pod): string =>
  `the scheduler keeps refusing it where it seemed to fit: ${podCondition(pod, 'PodScheduled')?.message ?? 'it gives no reason'}`;
