import pLimit from 'p-limit';
import { MINUTE } from '../../../shared/duration.ts';
import { KubeError } from '../../../shared/kube/request.ts';
import { controllerReference } from '../../../shared/kube/types.ts';
import { combine, done, failed, type Outcome } from '../../../shared/queue/outcome.ts';
import type { Context } from '../../../shared/runtime/context.ts';
import { together } from '../../../shared/runtime/stop.ts';
import { nodeClaims } from '../kinds.ts';
import { hashAnnotations } from '../node-pool/hash.ts';
import { euros } from '../planner/allowance.ts';
import { counted } from '../planner/collections.ts';
import { boughtForAnnotation } from '../planner/hosts.ts';
import { poolLabelsOf } from '../planner/offers.ts';
import type { Purchase } from '../planner/purchase.ts';
import { formatResources } from '../quantity.ts';
import { expressionsOf } from '../requirements.ts';
import type { Ledger, Order } from './ledger.ts';

/** After a long outage, planning again is better than buying for pods that may be gone. */
const ORDER_LIFETIME_MS = 5 * MINUTE;
const CALLS_AT_ONCE = 10;

export const inParallel = <T, R>(items: readonly T[], run: (item: T) => Promise<R>): Promise<R[]> => {
  const limit = pLimit(CALLS_AT_ONCE);
  return together(items.map((item) => limit(() => run(item))));
};

export function claimFor({ pool, offer, requirements, requests, pods }: Purchase, name: string) {
  const { metadata, spec } = pool.spec.template;
  return {
    metadata: {
      name,
      labels: { ...poolLabelsOf(pool), ...offer.custom },
      annotations: { ...metadata?.annotations, ...hashAnnotations(pool.spec), ...boughtForAnnotation(pods) },
      ownerReferences: [controllerReference(pool)],
    },
    spec: {
      ...spec,
      requirements: expressionsOf(requirements),
      resources: { requests: formatResources(requests) },
    },
  };
}

export function orderFor(context: Context, purchase: Purchase): Order {
  const { pool, offer, pods } = purchase;
  const suffix = Math.floor(context.random() * 36 ** 6)
    .toString(36)
    .padStart(6, '0');
  // The server takes the name, and a label holds it, so it may have 63 characters.
  const name = `${pool.metadata.name.slice(0, 56).replace(/[.-]+$/, '')}-${suffix}`;
  const node = `a ${offer.type.name} in ${offer.zone} at ${euros(offer.price)} an hour`;
  const words = `create ${node} for ${counted(pods.length, 'pod')} (NodeClaim ${name})`;
  return { claim: claimFor(purchase, name), words, atMs: context.now() };
}

/** Creates the claims that the ledger names, whichever pass wrote them there. The names make it safe to repeat. */
export async function placeOrders(context: Context, ledger: Ledger): Promise<Outcome> {
  const { orders } = ledger.entries;
  if (orders.length === 0) return done;
  const nowMs = context.now();
  const fresh = orders.filter(({ atMs }) => nowMs - atMs < ORDER_LIFETIME_MS);
  const outcomes = await inParallel(fresh, async ({ claim, words }) => {
    try {
      if (await context.kube.create(nodeClaims, claim, words))
        context.metrics.count('karpenter_nodeclaims_created_total');
      return done;
    } catch (error) {
      // A refused claim would be refused again, and must not hold up those of other pools.
      if (error instanceof KubeError && [400, 403, 422].includes(error.status))
        return failed('ClaimRefused', error.message);
      throw error;
    }
  });
  await ledger.write({ orders: [] }, `note ${counted(orders.length, 'NodeClaim')} as created`);
  return combine(...outcomes);
}
