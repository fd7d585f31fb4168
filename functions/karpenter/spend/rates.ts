import * as z from 'zod';
import type { NewMetadata } from '../../../shared/index.ts';
import { parseJson } from '../../../shared/util/json.ts';
import { formatPrice } from '../../../shared/util/price.ts';
import { reachedAtMs } from '../apis/conditions.ts';
import type { NodeClaim } from '../apis/kinds.ts';
import { NODE_POOL } from '../apis/labels.ts';
import type { BilledServer } from '../cloud/billing.ts';

// Prices are annotations and not status fields, because upstream's CRDs would drop those.

/** On a claim: what its server is billed at, so that spend can be worked out with no call to the cloud. */
export const RATE = 'outboard.dev/rate';
/** For `kubectl get`: the price of an hour on a claim or a pool, and what a pool will have cost at the month's end. */
export const HOURLY_PRICE = 'outboard.dev/hourly-price';
export const MONTH_FORECAST = 'outboard.dev/month-forecast';

export const priceColumn = (name: string, annotation: string) => ({
  name,
  type: 'string' as const,
  jsonPath: `.metadata.annotations.${annotation.replaceAll('.', '\\.')}`,
});

const rateSchema = z.object({
  version: z.literal(1),
  price: z.number(),
  monthlyPrice: z.number().optional(),
  currency: z.string().optional(),
  /** When the server was created. Unset while it is only ordered. */
  startedMs: z.number().optional(),
});
type Rate = Omit<z.infer<typeof rateSchema>, 'version'>;

export const rateOf = ({ metadata }: { metadata: NewMetadata }): Rate | undefined =>
  rateSchema.safeParse(parseJson(metadata.annotations?.[RATE])).data;

export const rateAnnotations = ({ price, monthlyPrice, currency, startedMs }: Rate) => ({
  [RATE]: JSON.stringify({ version: 1, price, monthlyPrice, currency, startedMs }),
  [HOURLY_PRICE]: formatPrice(price, currency),
});

/** A server that is billed, or was. */
export interface Charged extends BilledServer {
  providerID: string;
  /** Empty if it is of no pool. */
  pool: string;
  currency?: string;
  endedMs?: number;
}

/** Undefined for a claim that has no server, or no price yet. */
export function chargedFor(claim: Pick<NodeClaim, 'metadata' | 'status'>): Charged | undefined {
  const [rate, providerID] = [rateOf(claim), claim.status?.providerID];
  const startedMs = rate?.startedMs ?? reachedAtMs(claim, 'Launched');
  if (!rate || !providerID || !startedMs) return undefined;
  const { price, monthlyPrice, currency } = rate;
  return {
    providerID,
    pool: claim.metadata.labels?.[NODE_POOL] ?? '',
    price,
    monthlyPrice,
    currency,
    startedMs,
  };
}
