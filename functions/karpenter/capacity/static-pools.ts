import type { Cluster } from '../scheduling/cluster.ts';
import { RemainingLimits } from '../scheduling/limits.ts';
import type { NodeClaimTemplate } from '../scheduling/nodeclaim-template.ts';
import { ANYWHERE } from '../scheduling/placement.ts';
import { NO_LOAD, settle, type Purchase } from '../scheduling/purchase.ts';
import type { StateNode } from '../scheduling/state-node.ts';

/** More are bought by later passes. */
const MAX_AT_ONCE = 100;

export const membersOf = ({ stateNodes }: Cluster, pool: string): StateNode[] =>
  stateNodes.filter((each) => each.pool === pool && !each.leaving);

/** The cheapest node of the pool, for no pod in particular. It is counted against the limits. */
export function cheapestNodeOf(template: NodeClaimTemplate, limits: RemainingLimits): Purchase | undefined {
  const offer = template.offersFor(ANYWHERE).find((each) => limits.covers(template, each));
  if (!offer || template.state.closed) return undefined;
  const { purchase, charge } = settle(template, limits, offer, NO_LOAD, []);
  limits.charge(template, charge);
  return purchase;
}

/** What the static pools lack: the purchases, and for each pool that stays short, why. */
export function fillStaticPools(cluster: Cluster) {
  const limits = new RemainingLimits(cluster, new Set());
  const purchases: Purchase[] = [];
  const short = new Map<NodeClaimTemplate, string>();
  for (const template of cluster.templates) {
    const { pool, closed } = template.state;
    const missing = (pool.spec.replicas ?? 0) - membersOf(cluster, template.name).length;
    for (let left = Math.min(missing, MAX_AT_ONCE); left > 0 && !short.has(template); left--) {
      const purchase = cheapestNodeOf(template, limits);
      const [cheapest] = template.offersFor(ANYWHERE);
      if (purchase) purchases.push(purchase);
      else if (cheapest) short.set(template, closed ?? limits.refusal(template, cheapest.type.capacity));
      else short.set(template, closed ?? 'has no available server type that meets its own requirements');
    }
  }
  return { purchases, short };
}
