import { sumOf } from '../../../shared/util/collections.ts';
import { HOSTNAME } from '../apis/labels.ts';
import type { Offer } from './nodeclaim-template.ts';
import type { PodClass, Rules } from './pod-class.ts';

// Chooses which node to buy next. Each offer is filled with pending pods in a simulation, and the one that holds the
// most value for its price wins. This is an estimate: each pod is checked in full when it is placed.

/** Pending pods of one class, as sizing sees them. */
export interface PodGroup {
  podClass: PodClass;
  rules: Rules;
  /** How many this node could take, and how many are pending in all, counting those of classes outside the sample. */
  count: number;
  total: number;
  /** At most `most` pods that share `among` go on one node. */
  quota?: { among: unknown; most: number };
  /** It fits only some nodes, so it is placed before pods that fit any. */
  constrained: boolean;
  /** The cost per pod on the cheapest node that is filled with such pods. */
  value: number;
  accepts(offer: Offer): boolean;
}

export interface Filling {
  offer: Offer;
  /** In order. The first is one pod of the first group. */
  picks: [PodGroup, number][];
  value: number;
}

/** How much a pod that cannot go on just any node is favoured. One with a quota goes before all others. */
const CONSTRAINED_FACTOR = 16;
const QUOTA_BONUS = 100;
/** How far over an even share of the waiting pods a node may go. */
const SHARE_SLACK = 1.2;
/** Scores this close are equal. */
export const TIE = 1e-6;

export function quotaOf({ ports }: PodClass, { terms }: Rules): PodGroup['quota'] {
  if (ports[0]) return { among: ports[0].port, most: 1 };
  const term = terms.find(
    ({ type, self, group }) =>
      self && (type === 'anti-affinity' || (type === 'spread' && group.key === HOSTNAME)),
  );
  return term && { among: term.group, most: Math.max(1, term.maxSkew) };
}

/** A pod group measured against one offer: each amount is a share of the offer's room. */
interface Item {
  podGroup: PodGroup;
  left: number;
  cpu: number;
  memory: number;
  pods: number;
  disk: number;
}

function itemOf(podGroup: PodGroup, { room }: Offer): Item {
  const { requests } = podGroup.podClass;
  const share = (name: string): number => (requests[name] ?? 0) / (room[name] || 1);
  const [cpu, memory, pods, disk] = [
    share('cpu'),
    share('memory'),
    share('pods'),
    share('ephemeral-storage'),
  ];
  return { podGroup, left: podGroup.count, cpu, memory, pods, disk };
}

/**
 * Repeatedly adds the pod whose ratio of CPU to memory is closest to that of the free room, so that neither is
 * wasted.
 */
function fill(offer: Offer, podGroups: readonly PodGroup[]): Filling {
  const whole = 1 + 1e-12;
  const free = { cpu: whole, memory: whole, pods: whole, disk: whole };
  const used = new Map<unknown, number>();
  const filling: Filling = { offer, picks: [], value: 0 };
  let items = podGroups
    .filter((podGroup, index) => index === 0 || podGroup.accepts(offer))
    .map((podGroup) => itemOf(podGroup, offer));

  const roomFor = ({ podGroup: { quota }, cpu, memory, pods, disk }: Item): number => {
    const times = Math.min(free.cpu / cpu, free.memory / memory, free.pods / pods, free.disk / disk);
    return Math.min(Math.floor(times), quota ? quota.most - (used.get(quota.among) ?? 0) : Infinity);
  };
  // High for a large pod whose CPU and memory are in the proportion of what is free.
  const scoreOf = ({ podGroup, cpu, memory }: Item): number => {
    const size = cpu * cpu + memory * memory;
    const along = cpu * free.cpu + memory * free.memory;
    const cosine2 = size && (along * along) / (size * (free.cpu * free.cpu + free.memory * free.memory));
    return (
      Math.sqrt(size) * cosine2 * cosine2 * (podGroup.constrained ? CONSTRAINED_FACTOR : 1) +
      (podGroup.quota ? QUOTA_BONUS : 0)
    );
  };

  for (let item = items[0], count = 1; item;) {
    const { podGroup } = item;
    item.left -= count;
    free.cpu -= count * item.cpu;
    free.memory -= count * item.memory;
    free.pods -= count * item.pods;
    free.disk -= count * item.disk;
    if (podGroup.quota) used.set(podGroup.quota.among, (used.get(podGroup.quota.among) ?? 0) + count);
    filling.picks.push([podGroup, count]);
    filling.value += count * podGroup.value;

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
function nodesNeededBy(podGroups: readonly PodGroup[]): number {
  const needed = new Map<unknown, number>();
  for (const { quota, total } of podGroups) {
    if (quota) needed.set(quota.among, (needed.get(quota.among) ?? 0) + total / quota.most);
  }
  return Math.ceil(Math.max(1, ...needed.values()));
}

/** Of offers sorted by price, the best value for money, or one that holds all the pods if that is cheaper in total. */
export function bestValue(offers: readonly Offer[], podGroups: readonly PodGroup[]): Filling | undefined {
  const nodes = nodesNeededBy(podGroups);
  // A node that took more than its share would leave the nodes that must follow it half empty.
  const share = (sumOf(podGroups, ({ total, value }) => total * value) / nodes) * SHARE_SLACK;
  const all = sumOf(podGroups, ({ count, value }) => count * value) * (1 - TIE);
  let [best, bestRatio]: [Filling | undefined, number] = [undefined, 0];
  for (const offer of offers) {
    if (nodes > 1 && share / offer.price < bestRatio) break;
    const filling = fill(offer, podGroups);
    if (filling.value >= all) {
      const rest = best ? Math.max((all - best.value) / bestRatio, offers[0]?.price ?? 0) : Infinity;
      return offer.price <= (best?.offer.price ?? 0) + rest ? filling : best;
    }
    const ratio = Math.min(filling.value, share) / offer.price;
    // A tie goes to the larger offer, because fewer servers need fewer addresses and DaemonSet pods.
    if (ratio >= bestRatio * (1 - TIE)) [best, bestRatio] = [filling, ratio];
  }
  return best;
}

/**
 * The offer that holds the most. A tie goes to the most expensive, which has room for pods outside the sample and
 * is shrunk later.
 */
export const mostTaken = (offers: readonly Offer[], podGroups: readonly PodGroup[]): Filling | undefined =>
  bestOf(
    offers.map((offer) => fill(offer, podGroups)),
    ({ value, offer }) => value * (1 + TIE * Math.log(offer.price)),
  );
