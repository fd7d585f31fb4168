import {
  combine,
  controllerReference,
  done,
  failed,
  formatResources,
  KubeError,
  MINUTE,
  type Context,
  type Outcome,
} from '../../../shared/index.ts';
import { counted } from '../../../shared/util/collections.ts';
import { inParallel } from '../../../shared/util/concurrency.ts';
import { nodeClaims } from '../apis/kinds.ts';
import { RESERVED_WITH } from '../apis/labels.ts';
import { hashAnnotations } from '../apis/nodepool-hash.ts';
import { generationsOf } from '../apis/nodepool.ts';
import { isPlaceholder, podName, type Pod } from '../apis/pods.ts';
import { BOUGHT_BECAUSE, purposeAnnotation } from '../apis/purpose.ts';
import { expressionsOf } from '../apis/requirements.ts';
import { formatPrice } from '../../../shared/util/price.ts';
import { poolLabelsOf } from '../scheduling/nodeclaim-template.ts';
import type { Purchase } from '../scheduling/purchase.ts';
import { boughtForAnnotation } from '../scheduling/state-node.ts';
import type { IntentLog, Order } from './intent-log.ts';

/** After a long outage, planning again is better than buying for pods that may be gone. */
const ORDER_LIFETIME_MS = 5 * MINUTE;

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

/** Turns purchases into orders. The `reserved` ones form one batch, which is named after its first claim. */
export function ordersFor(
  context: Context,
  purchases: readonly Purchase[],
  currency: string | undefined,
  reserved?: ReadonlySet<Purchase>,
  correctionFor?: (purchase: Purchase) => string | undefined,
): Order[] {
  const atMs = context.now();
  let first: string | undefined;
  return purchases.map((purchase) => {
    const name = nameFor(context, purchase);
    const { pool, offer, pods } = purchase;
    const purpose = {
      orderedAtMs: atMs,
      generations: generationsOf(pool),
      correcting: correctionFor?.(purchase),
    };
    const annotations = {
      [BOUGHT_BECAUSE]: reasonFor(pods),
      ...(pods.length > 0 && purposeAnnotation(pods, purpose)),
      ...(reserved?.has(purchase) && { [RESERVED_WITH]: (first ??= name) }),
    };
    const node = `a ${offer.type.name} in ${offer.zone} at ${formatPrice(offer.listPrice, currency)} an hour`;
    const why =
      pods.length > 0
        ? counted(pods.length, pods.every(isPlaceholder) ? 'spare pod' : 'pod')
        : 'a static pool';
    const words = `create ${node} for ${why} (NodeClaim ${name})`;
    return { claim: claimFor(purchase, name, annotations), words, atMs };
  });
}

function reasonFor(pods: readonly Pod[]): string {
  const [first] = pods.filter((pod) => !isPlaceholder(pod));
  if (!first)
    return pods.length > 0
      ? 'to keep room for a CapacityBuffer'
      : 'to bring a static pool up to its replicas';
  const { nodeName } = first.spec ?? {};
  const which = `${counted(pods.length, nodeName ? 'pod' : 'pending pod')}${pods.length > 1 ? ', such as' : ','} ${podName(first)}`;
  return nodeName ? `to take over ${which}, from ${nodeName}` : `for ${which}`;
}

function nameFor(context: Context, { pool }: Purchase): string {
  const suffix = Math.floor(context.random() * 36 ** 6)
    .toString(36)
    .padStart(6, '0');
  // The server takes the name, and a label holds it, so it may have 63 characters.
  return `${pool.metadata.name.slice(0, 56).replace(/[.-]+$/, '')}-${suffix}`;
}

/** Creates the claims that the intent log names, whichever pass wrote them there. The names make it safe to repeat. */
export async function placeOrders(context: Context, intentLog: IntentLog): Promise<Outcome> {
  const { orders } = intentLog.entries;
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
  await intentLog.write({ orders: [] }, `note ${counted(orders.length, 'NodeClaim')} as created`);
  return combine(...outcomes);
}
