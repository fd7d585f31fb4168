import { HOSTNAME } from '../labels.ts';
import { fits } from '../quantity.ts';
import { sumOf } from './collections.ts';
import type { Offer } from './offers.ts';
import type { Rules, Shape } from './shapes.ts';

// Which node to buy next. Each offer is filled on paper from the pods that wait, and the one that takes
// the most worth for its price wins. This is only an estimate: each pod is checked in full when it is seated.

/** Waiting pods of one shape, as sizing sees them. */
export interface Lot {
  shape: Shape;
  rules: Rules;
  count: number;
  /** What one pod would cost on the cheapest nodes, filled with its like. */
  worth: number;
  accepts(offer: Offer): boolean;
}

export interface Filling {
  offer: Offer;
  /** In order. The first is one pod of the first lot. */
  picks: [Lot, number][];
  worth: number;
}

const DIMENSIONS = ['cpu', 'memory', 'pods', 'ephemeral-storage'] as const;
/** Scores this close are equal. */
export const TIE = 1e-6;

/** At most `most` pods that share `among` go on one node. */
export function quotaOf({ ports }: Shape, { terms }: Rules): { among: unknown; most: number } | undefined {
  if (ports[0]) return { among: ports[0].port, most: 1 };
  const term = terms.find(
    ({ type, self, group }) =>
      self && (type === 'anti-affinity' || (type === 'spread' && group.key === HOSTNAME)),
  );
  return term && { among: term.group, most: Math.max(1, term.maxSkew) };
}

/** Fills with whichever pod points most nearly along the room that is left, so that no resource is stranded. */
export function fill(offer: Offer, lots: readonly Lot[]): Filling {
  const free = DIMENSIONS.map(() => 1);
  const used = new Map<unknown, number>();
  const filling: Filling = { offer, picks: [], worth: 0 };
  let items = lots
    .filter((lot, index) => index === 0 || (fits(lot.shape.requests, offer.room) && lot.accepts(offer)))
    .map((lot) => ({
      lot,
      left: lot.count,
      quota: quotaOf(lot.shape, lot.rules),
      share: DIMENSIONS.map((name) => (lot.shape.requests[name] ?? 0) / (offer.room[name] || 1)),
    }));
  type Item = (typeof items)[number];

  const mostOf = ({ left, quota, share }: Item): number => {
    let most = quota ? Math.min(left, quota.most - (used.get(quota.among) ?? 0)) : left;
    for (let index = 0; index < share.length; index++) {
      if (share[index]) most = Math.min(most, Math.floor(((free[index] ?? 0) + 1e-12) / (share[index] ?? 1)));
    }
    return most;
  };
  // Pods that need a node each go first, or they end up on nodes of their own.
  const scoreOf = ({ share, quota }: Item): number =>
    (quota ? DIMENSIONS.length : 0) + alignment(share, free);

  for (let item = items[0], count = 1; item;) {
    const { lot, quota, share } = item;
    item.left -= count;
    share.forEach((part, index) => (free[index] = (free[index] ?? 0) - count * part));
    if (quota) used.set(quota.among, (used.get(quota.among) ?? 0) + count);
    filling.picks.push([lot, count]);
    filling.worth += count * lot.worth;

    items = items.filter((each) => mostOf(each) > 0);
    item = bestOf(items, scoreOf);
    // In large steps while there is much room, which keeps a huge node as quick to try as a small one.
    if (item)
      count = Math.max(1, Math.min(mostOf(item), Math.floor(mostOf({ ...item, left: Infinity }) / 4)));
  }
  return filling;
}

/** High for a large pod whose CPU and memory are in the proportion of what is free. */
function alignment([cpu = 0, memory = 0]: number[], [freeCpu = 0, freeMemory = 0]: number[]): number {
  const size = Math.hypot(cpu, memory);
  if (size === 0) return 0;
  const cosine = (cpu * freeCpu + memory * freeMemory) / (size * (Math.hypot(freeCpu, freeMemory) || 1));
  return size * cosine ** 4;
}

/** The first of the best. */
function bestOf<T>(all: readonly T[], scoreOf: (each: T) => number): T | undefined {
  let [best, highest]: [T | undefined, number] = [undefined, -Infinity];
  for (const each of all) {
    const score = scoreOf(each);
    if (score > highest) [best, highest] = [each, score];
  }
  return best;
}

/** Of fillings sorted by price, the best value; or one that takes all the lots, if that is cheaper in the end. */
export function bestValue(fillings: readonly Filling[], lots: readonly Lot[]): Filling | undefined {
  const best = bestOf(fillings, ({ worth, offer }) => (worth / offer.price) * (1 + TIE * Math.log(worth)));
  const all = sumOf(lots, ({ count, worth }) => count * worth) * (1 - TIE);
  const final = fillings.find(({ worth }) => worth >= all);
  if (!best || !final || best.worth >= all) return final ?? best;
  const rest = Math.max(((all - best.worth) * best.offer.price) / best.worth, fillings[0]?.offer.price ?? 0);
  return final.offer.price <= best.offer.price + rest ? final : best;
}

/** The one that takes most. Of equals the dearest: it has room for pods outside the sample, and shrinks later. */
export const mostTaken = (fillings: readonly Filling[]): Filling | undefined =>
  bestOf(fillings, ({ worth, offer }) => worth * (1 + TIE * Math.log(offer.price)));
