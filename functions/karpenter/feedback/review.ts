import { attempt, combine, emitEvent, wait, type Context, type Outcome } from '../../../shared/index.ts';
import { inParallel } from '../../../shared/util/concurrency.ts';
import { sameJson } from '../../../shared/util/json.ts';
import { nodePools, type NodePool } from '../apis/nodepool.ts';
import { WASTED, wastedOf, type Wasted } from '../nodepool/wasted.ts';
import type { Cluster } from '../scheduling/cluster.ts';
import type { Plan } from '../scheduling/plan.ts';
import { nextRecord } from './backoffs.ts';
import { wastedIn } from './verdicts.ts';

/**
 * Compares what the pools' nodes do with what they were bought for, and records the wasted ones. The records that it
 * returns hold for this pass even if they could not be saved.
 */
export async function reviewPurchases(context: Context, cluster: Cluster, planned: Plan) {
  const records = new Map<NodePool, Wasted | undefined>();
  const outcomes = await inParallel(cluster.snapshot.pools, async ({ pool }): Promise<Outcome[]> => {
    const before = wastedOf(pool);
    const wasted = wastedIn(pool, before, cluster, planned);
    const after = nextRecord(pool, before, wasted, cluster);
    records.set(pool, after);
    if (after ? sameJson(before, after) : !pool.metadata.annotations?.[WASTED]) return [];
    const saved = await attempt(async () => {
      await save(context, pool, after);
      // Nodes that were bought together have the same cause, so one Event says enough.
      if (after && wasted.length > 0) {
        const message = `${after.cause} (${after.inARow} wasted in a row)`;
        await emitEvent(context, pool, { type: 'Warning', reason: 'WastedPurchase', message });
      }
      return wait(0, 'Reviewing', `the wasted purchases of NodePool ${pool.metadata.name} have changed`);
    }, 'ReviewFailed');
    return [saved];
  });
  return { records, outcome: combine(...outcomes.flat()) };
}

/** Unconditionally, since the pool's status changes with every claim, and nobody else writes this annotation. */
function save({ kube }: Context, { metadata: { name } }: NodePool, record: Wasted | undefined) {
  const patch = { metadata: { annotations: { [WASTED]: record ? JSON.stringify(record) : null } } };
  return kube.patch(nodePools, { metadata: { name } }, patch, {
    words: `note the wasted purchases of NodePool ${name}`,
  });
}
