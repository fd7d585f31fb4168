import { INSTANCE_TYPE, ZONE } from '../labels.ts';
import type { NodePool } from '../node-pool/schema.ts';
import type { Pod } from '../pods.ts';
import { addResources, fits, maxResources, type Resources } from '../quantity.ts';
import { combineRequirements, oneOf, requirementsOf, unmetBy, type Requirements } from '../requirements.ts';
import { PRICE_NOISE, type Allowance, type Charge } from './allowance.ts';
import type { Market, Offer } from './offers.ts';
import { portsClash, type HostPort } from './ports.ts';

const MOST_TYPES = 30;

/** What the pods on a planned node ask of it, together. */
export interface Load {
  requests: Resources;
  ports: readonly HostPort[];
  requirements: ReadonlySet<Requirements>;
  /** Labels that must stay as they are on the offer that the pods were seated on. */
  pinned: ReadonlySet<string>;
}

export interface Purchase {
  pool: NodePool;
  /** What the provider will launch, unless it sells out first. */
  offer: Offer;
  /** Names, cheapest first. */
  types: string[];
  /** For the claim. */
  requirements: Requirements;
  requests: Resources;
  pods: Pod[];
}

/** Those of the offers, in order, that could carry the load in place of `offer`, up to `mostTypes` types. */
export function substitutes(
  offers: readonly Offer[],
  offer: Offer,
  load: Load,
  mostTypes = Infinity,
): Offer[] {
  const [requirements, pinned] = [[...load.requirements], [...load.pinned]];
  const able: Offer[] = [];
  const types = new Set<Offer['type']>();
  for (const each of offers) {
    const carries =
      pinned.every((key) => each.labels[key] === offer.labels[key]) &&
      fits(load.requests, each.room) &&
      requirements.every((wanted) => unmetBy(each.labels, wanted) === undefined) &&
      !portsClash(load.ports, each.ports);
    if (carries && types.add(each.type).size > mostTypes) break;
    if (carries) able.push(each);
  }
  return able;
}

export const minValuesOf = ({ requirements }: Market): [string, number][] =>
  [...requirements].flatMap(([key, { minValues }]): [string, number][] =>
    minValues ? [[key, minValues]] : [],
  );

/** The cheapest offers that give the pool the choice that it insists on; undefined if all of them do not. */
export function leastChoice(market: Market, offers: readonly Offer[]): Offer[] | undefined {
  const needed = new Set(offers.slice(0, 1));
  for (const [key, least] of minValuesOf(market)) {
    const values = new Set<string>();
    for (const offer of offers) {
      const value = offer.labels[key];
      if (value === undefined || values.has(value) || values.size >= least) continue;
      values.add(value);
      needed.add(offer);
    }
    // We pick the value of a custom label ourselves, so there is no choice to keep.
    if (values.size < least && !Object.hasOwn(offers[0]?.custom ?? {}, key)) return undefined;
  }
  return offers.length > 0 ? [...needed] : undefined;
}

export const chargeFor = (offers: readonly Offer[]): Charge => ({
  capacity: offers.map(({ type }) => type.capacity).reduce(maxResources, {}),
  price: Math.max(...offers.map(({ price }) => price)),
});

/**
 * Shrinks a planned node to the cheapest offer that carries its load, and lists what the provider may fall back on.
 * A fallback may take no more of a limit than the cheapest does, so that limits are not used up by what is never bought.
 */
export function settle(market: Market, allowance: Allowance, seated: Offer, load: Load, pods: Pod[]) {
  const takesAny = !allowance.restricts(market) && minValuesOf(market).length === 0;
  const able = substitutes(market.offersWith(seated.custom), seated, load, takesAny ? MOST_TYPES : Infinity);
  const allowed = able.filter(({ type, price }) => allowance.covers(market, type.capacity, price));
  const needed = leastChoice(market, allowed) ?? [seated];
  const [offer = seated] = needed;
  const charge = chargeFor(needed);
  const limited = allowance.limitedIn(market);
  const isWithin = ({ type, price }: Offer): boolean =>
    (!allowance.limitsPrice || price <= charge.price + PRICE_NOISE) &&
    limited.every((name) => (type.capacity[name] ?? 0) <= (charge.capacity[name] ?? 0));

  // A claim lists types and zones, not pairs, so every pair of them must be within the charge.
  const neededTypes = new Set(needed.map(({ type }) => type));
  const dearZones = able
    .filter((each) => neededTypes.has(each.type) && !isWithin(each))
    .map(({ zone }) => zone);
  const local = able.filter(
    ({ zone }) => !dearZones.includes(zone) || needed.some((each) => each.zone === zone),
  );
  const dearTypes = new Set(local.filter((each) => !isWithin(each)).map(({ type }) => type));
  const fallbacks = local.filter(({ type }) => !dearTypes.has(type));
  const types = [...new Set([...needed, ...fallbacks].map(({ type }) => type.name))].slice(
    0,
    Math.max(MOST_TYPES, needed.length),
  );

  const requirements = combineRequirements(
    requirementsOf(market.state.pool.spec.template.spec.requirements),
    new Map([
      ...Object.entries(offer.custom).map(([key, value]) => [key, oneOf([value])] as const),
      [INSTANCE_TYPE, oneOf(types)],
      [ZONE, oneOf([...needed, ...fallbacks].map(({ zone }) => zone))],
    ]),
  );
  const requests = addResources(load.requests, offer.overhead);
  const purchase: Purchase = { pool: market.state.pool, offer, types, requirements, requests, pods };
  return { purchase, charge };
}
