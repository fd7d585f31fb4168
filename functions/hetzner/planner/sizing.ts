import { sumOf } from '../../../shared/collections.ts';
import { HOSTNAME } from '../labels.ts';

import type { Offer } from './offers.ts';
import type { Rules, Shape } from './shapes.ts';

// Which node to buy next. Each offer is filled on paper from the pods that wait, and the one that takes
// the most worth for its price wins. This is only an estimate: each pod is checked in full when it is seated.

/** Waiting pods of one shape, as sizing sees them. */
export interface Lot {
  shape: Shape;
  rules: Rules;
  /** How many this node could take, and how many wait in all, with those of shapes outside the sample. */
  count: number;
  total: number;
  /** At most `most` pods that share `among` go on one node. */
  quota?: { among: unknown; most: number };
  /** It cannot go on just any node, so it is seated before those that can. */
  choosy: boolean;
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

/** How much a pod that cannot go on just any node is favoured. One with a quota goes before all others. */
const CHOOSY_FACTOR = 16;
const QUOTA_BONUS = 100;
/** How far over an even share of the waiting pods a node may go. */
const SHARE_SLACK = 1.2;
/** Scores this close are equal. */
export const TIE = 1e-6;

export function quotaOf({ ports }: Shape, { terms }: Rules): Lot['quota'] {
  if (ports[0]) return { among: ports[0].port, most: 1 };
  const term = terms.find(
    ({ type, self, group }) =>
      self && (type === 'anti-affinity' || (type === 'spread' && group.key === HOSTNAME)),
  );
  return term && { among: term.group, most: Math.max(1, term.maxSkew) };
}

/** A lot in the terms of one offer: each amount is a share of the offer's room. */
interface Item {
  lot: Lot;
  left: number;
  cpu: number;
  memory: number;
  pods: number;
  disk: number;
}

function itemOf(lot: Lot, { room }: Offer): Item {
  const { requests } = lot.shape;
  const share = (name: string): number => (requests[name] ?? 0) / (room[name] || 1);
  const [cpu, memory, pods, disk] = [
    share('cpu'),
    share('memory'),
    share('pods'),
    share('ephemeral-storage'),
  ];
  return { lot, left: lot.count, cpu, memory, pods, disk };
}

/** Fills with whichever pod points most nearly along the room that is left, so that no resource is stranded. */
function fill(offer: Offer, lots: readonly Lot[]): Filling {
  const whole = 1 + 1e-12;
  const free = { cpu: whole, memory: whole, pods: whole, disk: whole };
  const used = new Map<unknown, number>();
  const filling: Filling = { offer, picks: [], worth: 0 };
  let items = lots.filter((lot, index) => index === 0 || lot.accepts(offer)).map((lot) => itemOf(lot, offer));

  const roomFor = ({ lot: { quota }, cpu, memory, pods, disk }: Item): number => {
    const times = Math.min(free.cpu / cpu, free.memory / memory, free.pods / pods, free.disk / disk);
    return Math.min(Math.floor(times), quota ? quota.most - (used.get(quota.among) ?? 0) : Infinity);
  };
  // High for a large pod whose CPU and memory are in the proportion of what is free.
  const scoreOf = ({ lot, cpu, memory }: Item): number => {
    const size = cpu * cpu + memory * memory;
    const along = cpu * free.cpu + memory * free.memory;
    const cosine2 = size && (along * along) / (size * (free.cpu * free.cpu + free.memory * free.memory));
    return (
      Math.sqrt(size) * cosine2 * cosine2 * (lot.choosy ? CHOOSY_FACTOR : 1) + (lot.quota ? QUOTA_BONUS : 0)
    );
  };

  for (let item = items[0], count = 1; item;) {
    const { lot } = item;
    item.left -= count;
    free.cpu -= count * item.cpu;
    free.memory -= count * item.memory;
    free.pods -= count * item.pods;
    free.disk -= count * item.disk;
    if (lot.quota) used.set(lot.quota.among, (used.get(lot.quota.among) ?? 0) + count);
    filling.picks.push([lot, count]);
    filling.worth += count * lot.worth;

    items = items.filter((each) => each.left > 0 && roomFor(each) > 0);
    item = bestOf(items, scoreOf);
    // In large steps while there is much room, which keeps a huge node as quick to try as a small one.
    if (item) count = Math.max(1, Math.min(item.left, Math.floor(roomFor(item) / 4)));
  }
  return filling;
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

/** How many nodes the pods with a quota will need, however small. */
function nodesNeededBy(lots: readonly Lot[]): number {
  const needed = new Map<unknown, number>();
  for (const { quota, total } of lots) {
    if (quota) needed.set(quota.among, (needed.get(quota.among) ?? 0) + total / quota.most);
  }
  return Math.ceil(Math.max(1, ...needed.values()));
}

/** Of offers sorted by price, the best value; or one that takes all the lots, if that is cheaper in the end. */
export function bestValue(offers: readonly Offer[], lots: readonly Lot[]): Filling | undefined {
  const nodes = nodesNeededBy(lots);
  // A node that took more than its share would leave the nodes that must follow it half empty.
  const share = (sumOf(lots, ({ total, worth }) => total * worth) / nodes) * SHARE_SLACK;
  const all = sumOf(lots, ({ count, worth }) => count * worth) * (1 - TIE);
  let [best, bestRatio]: [Filling | undefined, number] = [undefined, 0];
  for (const offer of offers) {
    if (nodes > 1 && share / offer.price < bestRatio) break;
    const filling = fill(offer, lots);
    if (filling.worth >= all) {
      const rest = best ? Math.max((all - best.worth) / bestRatio, offers[0]?.price ?? 0) : Infinity;
      return offer.price <= (best?.offer.price ?? 0) + rest ? filling : best;
    }
    const ratio = Math.min(filling.worth, share) / offer.price;
    // Of equals the larger: fewer servers mean fewer addresses and DaemonSet pods.
    if (ratio >= bestRatio * (1 - TIE)) [best, bestRatio] = [filling, ratio];
  }
  return best;
}

/** The one that takes most. Of equals the dearest: it has room for pods outside the sample, and shrinks later. */
export const mostTaken = (offers: readonly Offer[], lots: readonly Lot[]): Filling | undefined =>
  bestOf(
    offers.map((offer) => fill(offer, lots)),
    ({ worth, offer }) => worth * (1 + TIE * Math.log(offer.price)),
  );
