import { addResources, fits, maxResources, type Resources } from '../../../shared/index.ts';
import { sumOf } from '../../../shared/util/collections.ts';
import { INSTANCE_TYPE, ZONE } from '../apis/labels.ts';
import type { NodePool } from '../apis/nodepool.ts';
import type { Pod } from '../apis/pods.ts';
import { combineRequirements, oneOf, unmetBy, type Requirements } from '../apis/requirements.ts';
import { PRICE_NOISE, type LimitUsage, type RemainingLimits } from './limits.ts';
import type { NodeClaimTemplate, Offer } from './nodeclaim-template.ts';
import { portsClash, type HostPort } from './ports.ts';

const MAX_TYPES = 30;
/** With more pods than this, the last few nodes are too small a part of the price to plan twice for. */
const MAX_SEARCHED_PODS = 100;

/** What the pods on a planned node ask of it, together. */
export interface Load {
  requests: Resources;
  ports: readonly HostPort[];
  requirements: ReadonlySet<Requirements>;
  /** Labels that must keep the values of the offer that the pods were placed on. */
  pinned: ReadonlySet<string>;
}

export const NO_LOAD: Load = { requests: {}, ports: [], requirements: new Set(), pinned: new Set() };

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

type Bought = { purchases: readonly Purchase[]; unplaced: ReadonlyMap<Pod, string> };

export const totalPriceOf = (purchases: readonly Purchase[]): number =>
  sumOf(purchases, ({ offer }) => offer.price);

/** Whether a second plan, which searches through its last pods, may be noticeably cheaper. */
export function isWorthSearching({ purchases, unplaced }: Bought): boolean {
  const pods = sumOf(purchases, (each) => each.pods.length) + unplaced.size;
  return purchases.length > 0 && pods > 1 && pods <= MAX_SEARCHED_PODS;
}

/** The second plan, if it places more pods, or costs less without sending any to a pool of lower weight. */
export function cheaperOf<T extends Bought>(first: T, second: T): T {
  if (first.unplaced.size !== second.unplaced.size)
    return second.unplaced.size < first.unplaced.size ? second : first;
  const weightOf = ({ purchases }: T): number =>
    sumOf(purchases, ({ pool, pods }) => pods.length * (pool.spec.weight ?? 0));
  const saves = totalPriceOf(second.purchases) < totalPriceOf(first.purchases) - PRICE_NOISE;
  return saves && weightOf(second) >= weightOf(first) ? second : first;
}

/** Those of the offers, in order, that could carry the load in place of `offer`, up to `maxTypes` types. */
export function substitutes(
  offers: readonly Offer[],
  offer: Offer,
  load: Load,
  maxTypes = Infinity,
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
    if (carries && types.add(each.type).size > maxTypes) break;
    if (carries) able.push(each);
  }
  return able;
}

export const minValuesOf = ({ requirements }: NodeClaimTemplate): [string, number][] =>
  [...requirements].flatMap(([key, { minValues }]): [string, number][] =>
    minValues ? [[key, minValues]] : [],
  );

/** The cheapest offers that meet the pool's `minValues`. Undefined if even all of them do not. */
export function leastChoice(template: NodeClaimTemplate, offers: readonly Offer[]): Offer[] | undefined {
  const needed = new Set(offers.slice(0, 1));
  for (const [key, least] of minValuesOf(template)) {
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

export const chargeFor = (offers: readonly Offer[]): LimitUsage => ({
  capacity: offers.map(({ type }) => type.capacity).reduce(maxResources, {}),
  price: Math.max(...offers.map(({ price }) => price)),
  listPrice: Math.max(...offers.map(({ listPrice }) => listPrice)),
});

/**
 * Shrinks a planned node to the cheapest offer that carries its load, and lists what the provider may fall back on.
 * A fallback may take no more of a limit than the cheapest does, so that limits are not used up by what is never bought.
 */
export function settle(
  template: NodeClaimTemplate,
  limits: RemainingLimits,
  placed: Offer,
  load: Load,
  pods: Pod[],
) {
  const takesAny = !limits.restricts(template) && minValuesOf(template).length === 0;
  const able = substitutes(template.offersWith(placed.custom), placed, load, takesAny ? MAX_TYPES : Infinity);
  const allowed = able.filter((each) => limits.covers(template, each));
  const needed = leastChoice(template, allowed) ?? [placed];
  const [offer = placed] = needed;
  const charge = chargeFor(needed);
  const limited = limits.limitedIn(template);
  const isWithin = ({ type, price, listPrice }: Offer): boolean =>
    (!limits.limitsPrice || Math.max(price - charge.price, listPrice - charge.listPrice) <= PRICE_NOISE) &&
    limited.every((name) => (type.capacity[name] ?? 0) <= (charge.capacity[name] ?? 0));

  // A claim lists types and zones separately, so every combination of them must be within the limits.
  const neededTypes = new Set(needed.map(({ type }) => type));
  const costlyZones = able
    .filter((each) => neededTypes.has(each.type) && !isWithin(each))
    .map(({ zone }) => zone);
  const local = able.filter(
    ({ zone }) => !costlyZones.includes(zone) || needed.some((each) => each.zone === zone),
  );
  const costlyTypes = new Set(local.filter((each) => !isWithin(each)).map(({ type }) => type));
  const fallbacks = local.filter(({ type }) => !costlyTypes.has(type));
  const types = [...new Set([...needed, ...fallbacks].map(({ type }) => type.name))].slice(
    0,
    Math.max(MAX_TYPES, needed.length),
  );

  const requirements = combineRequirements(
    template.cloud.labels.requirementsOf(template.state.pool.spec.template.spec.requirements),
    new Map([
      ...Object.entries(offer.custom).map(([key, value]) => [key, oneOf([value])] as const),
      [INSTANCE_TYPE, oneOf(types)],
      [ZONE, oneOf([...needed, ...fallbacks].map(({ zone }) => zone))],
    ]),
  );
  const requests = addResources(load.requests, offer.overhead);
  const purchase: Purchase = { pool: template.state.pool, offer, types, requirements, requests, pods };
  return { purchase, charge };
}
