import { attempt, conditionOf, type Context, type Outcome } from '../../../shared/index.ts';
import { inParallel } from '../../../shared/util/concurrency.ts';
import { awaitsQuota, reachedAtMs } from '../apis/conditions.ts';
import { nodeClaims, type NodeClaim } from '../apis/kinds.ts';
import { isStatic } from '../apis/nodepool.ts';
import { covers, QUOTA_HOLD_MS, type SpentQuota } from '../cloud/shortages.ts';
import type { Cluster } from '../scheduling/cluster.ts';
import type { Plan } from '../scheduling/plan.ts';
import type { Snapshot } from '../scheduling/snapshot.ts';

// At a spent quota, one claim stays and tries again each minute. While it waits, nothing else is ordered. So the
// claim is the memory of the quota, and the loss of the cache starts no new wave of orders.

/** So that the orders fit in the intent log, and a quota is found before many claims depend on it. */
const MAX_UNLAUNCHED = 100;

/** The quotas that keep the autoscaler from ordering. */
export function spentQuotas(
  known: readonly SpentQuota[],
  claims: readonly NodeClaim[],
  nowMs: number,
): SpentQuota[] {
  const probe = claims.find(awaitsQuota);
  if (!probe) return known.filter(({ refusedAtMs }) => refusedAtMs + QUOTA_HOLD_MS > nowMs);
  // The probe has renewed its own quota within the last minute or so.
  const renewed = known.filter(({ refusedAtMs }) => refusedAtMs + 2 * QUOTA_HOLD_MS > nowMs);
  const message = conditionOf(probe, 'Launched')?.message ?? '';
  return renewed.length > 0 ? renewed : [{ refusedAtMs: nowMs, message, labels: {} }];
}

/** How many claims may be created now. After a quota it starts at one, and doubles as they launch. */
export function claimsAllowed({ claims, quotaRefusedAtMs }: Snapshot): number {
  const live = claims.filter((claim) => !claim.metadata.deletionTimestamp && !awaitsQuota(claim));
  const unlaunched = live.filter(({ status }) => !status?.providerID).length;
  const launchedSince = (ms: number) =>
    live.filter((claim) => (reachedAtMs(claim, 'Launched') ?? 0) > ms).length;
  const most = quotaRefusedAtMs === undefined ? Infinity : 1 + launchedSince(quotaRefusedAtMs);
  return Math.max(0, Math.min(most, MAX_UNLAUNCHED) - unlaunched);
}

/** Of the claims that we wrote and that wait for a quota, all but one that pods or a static pool need, for each quota. */
export function surplusProbes({ stateNodes, snapshot }: Cluster, placed: Plan['placed']): NodeClaim[] {
  const probed = new Set<SpentQuota | undefined>();
  return stateNodes.flatMap((stateNode) => {
    const { claim, boughtFor } = stateNode;
    const fixed = snapshot.pools.some(({ pool }) => pool.metadata.name === stateNode.pool && isStatic(pool));
    if (!claim || !awaitsQuota(claim) || !(fixed || boughtFor.length > 0)) return [];
    const quota = snapshot.quotas?.find((each) => covers(each, stateNode));
    if (probed.has(quota) || !(fixed || placed.has(stateNode))) return [claim];
    probed.add(quota);
    return [];
  });
}

export const withdraw = ({ kube }: Context, claims: readonly NodeClaim[]): Promise<Outcome> =>
  attempt(async () => {
    await inParallel(claims, (claim) =>
      kube.delete(nodeClaims, claim, {
        words: `delete NodeClaim ${claim.metadata.name}: the quota is spent`,
      }),
    );
  });
