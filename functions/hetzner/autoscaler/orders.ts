import pLimit from 'p-limit';
import { counted } from '../../../shared/collections.ts';
import { MINUTE } from '../../../shared/duration.ts';
import { KubeError } from '../../../shared/kube/request.ts';
import { controllerReference } from '../../../shared/kube/types.ts';
import { combine, done, failed, type Outcome } from '../../../shared/queue/outcome.ts';
import type { Context } from '../../../shared/runtime/context.ts';
import { together } from '../../../shared/runtime/stop.ts';
import { nodeClaims } from '../kinds.ts';
import { RESERVED_WITH } from '../labels.ts';
import { hashAnnotations } from '../node-pool/hash.ts';
import { euros } from '../planner/allowance.ts';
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

export function claimFor(
  { pool, offer, requirements, requests, pods }: Purchase,
  name: string,
  annotations?: Record<string, string>,
) {
  const { metadata, spec } = pool.spec.template;
  return {
    metadata: {
      name,
      labels: { ...poolLabelsOf(pool), ...offer.custom },
      annotations: {
        ...metadata?.annotations,
        ...hashAnnotations(pool.spec),
        ...boughtForAnnotation(pods),
        ...annotations,
      },
      ownerReferences: [controllerReference(pool)],
    },
    spec: {
      ...spec,
      requirements: expressionsOf(requirements),
      resources: { requests: formatResources(requests) },
    },
  };
}

/** The orders, of which the `reserved` ones become one batch, named after the first. */
export function ordersFor(
  context: Context,
  purchases: readonly Purchase[],
  reserved?: ReadonlySet<Purchase>,
): Order[] {
  let first: string | undefined;
  return purchases.map((purchase) => {
    const name = nameFor(context, purchase);
    const annotations = reserved?.has(purchase) ? { [RESERVED_WITH]: (first ??= name) } : undefined;
    const { offer, pods } = purchase;
    const node = `a ${offer.type.name} in ${offer.zone} at ${euros(offer.price)} an hour`;
    const words = `create ${node} for ${counted(pods.length, 'pod')} (NodeClaim ${name})`;
    return { claim: claimFor(purchase, name, annotations), words, atMs: context.now() };
  });
}

function nameFor(context: Context, { pool }: Purchase): string {
  const suffix = Math.floor(context.random() * 36 ** 6)
    .toString(36)
    .padStart(6, '0');
  // The server takes the name, and a label holds it, so it may have 63 characters.
  return `${pool.metadata.name.slice(0, 56).replace(/[.-]+$/, '')}-${suffix}`;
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
