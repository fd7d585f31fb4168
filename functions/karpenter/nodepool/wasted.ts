import * as z from 'zod';
import { parseJson } from '../../../shared/util/json.ts';
import { generationsOf, type NodePool } from '../apis/nodepool.ts';
import { backoff, describeBackoff } from './backoff.ts';

/** On a pool, since it bounds spending and so must outlive the table. Only the autoscaler writes it. */
export const WASTED = 'outboard.dev/wasted-purchases';

/** A workload that a wasted node was bought for. Until `untilMs` the pool buys nothing for it. */
const unserved = backoff.extend({
  /** The most pods that it has had. */
  pods: z.int(),
  /** When the last wasted node was ordered. */
  orderedAtMs: z.number(),
  /** Its pods were running elsewhere, so their running proves nothing. */
  replacing: z.boolean().optional(),
  /** Since when all has been well. */
  recoveredAtMs: z.number().optional(),
});
export type Unserved = z.infer<typeof unserved>;

const record = z.object({
  version: z.literal(1),
  generations: z.string(),
  /** A digest of the DaemonSets, which are part of every node's workload. */
  daemonSets: z.string(),
  inARow: z.int(),
  /** The last wasted claim, and how its node differed from the plan. */
  cause: z.string(),
  /** The claims that have been counted. */
  claims: z.array(z.string()),
  workloads: z.record(z.string(), unserved),
});
export type Wasted = z.infer<typeof record>;

export function wastedOf(pool: Pick<NodePool, 'metadata' | 'status'>): Wasted | undefined {
  const stored = record.safeParse(parseJson(pool.metadata.annotations?.[WASTED])).data;
  return stored?.generations === generationsOf(pool) ? stored : undefined;
}

/** Whether the pool buys for it one node at a time, at most. */
export const isOnTrial = ({ waits, recoveredAtMs }: Unserved): boolean => waits > 0 && !recoveredAtMs;

/** What is wrong, if the pool is backing off. */
export function describeWasted({ inARow, cause, workloads }: Wasted): string | undefined {
  const waits = Math.max(
    0,
    ...Object.values(workloads)
      .filter(isOnTrial)
      .map((each) => each.waits),
  );
  if (waits === 0) return undefined;
  return `${inARow} nodes in a row did not run the pods that they were bought for; ${cause}; for those pods the pool ${describeBackoff(waits)}, unless it, its class or the workload changes`;
}
