import { fits } from '../../../shared/index.ts';
import { HOSTNAME } from '../apis/labels.ts';
import type { Offer } from './nodeclaim-template.ts';
import { portsClash } from './ports.ts';
import type { Filling, PodGroup } from './sizing.ts';

// For a few pods, every way of sharing them out among new nodes is tried. A set of pods is a number whose digits
// count the pods of each group, so that joining two sets is an addition. Rules across zones are left to placement.

/** The most steps that a search may take. Twelve pods that all differ take this many, and equal pods far fewer. */
const MAX_STEPS = 3 ** 12;
const MAX_OFFERS = 64;
/** Added to each node, so that of two equal prices the one with fewer nodes wins. */
const PER_NODE = 1e-8;

export const isSearchable = (counts: readonly number[]): boolean =>
  counts.every(Number.isInteger) &&
  counts.reduce((steps, count) => (steps * (count + 1) * (count + 2)) / 2, 1) <= MAX_STEPS;

/** An offer, with a bit for each group that accepts it, and its room in the order of `names`. */
interface Option {
  offer: Offer;
  accepted: number;
  room: number[];
}

const bitsOf = (podGroups: readonly PodGroup[], holds: (podGroup: PodGroup) => boolean): number =>
  podGroups.reduce((bits, podGroup, index) => bits | (Number(holds(podGroup)) << index), 0);

const keepsAway = ({ rules, podClass }: PodGroup, other: PodGroup): boolean =>
  portsClash(podClass.ports, other.podClass.ports) ||
  rules.terms.some(
    ({ type, group }) =>
      type === 'anti-affinity' && group.key === HOSTNAME && group.includes(other.podClass.sample),
  );

class PodSets {
  readonly #podGroups: readonly PodGroup[];
  readonly #names: string[];
  /** The value of one pod of each group. */
  readonly #units: number[] = [];
  readonly #digits: Uint16Array;
  readonly #requests: Float64Array;
  /** For each set, a bit for each group that it has pods of. */
  readonly #members: Uint16Array;
  readonly #options: Option[];
  /** For each set, the index of the cheapest option that holds it alone; -1 if none does. */
  readonly #cheapest: Int16Array;
  readonly #prices: Float64Array;
  readonly all: number;

  constructor(offers: readonly Offer[], podGroups: readonly PodGroup[]) {
    let size = 1;
    for (const { total } of podGroups) {
      this.#units.push(size);
      size *= total + 1;
    }
    this.all = size - 1;
    this.#podGroups = podGroups;
    this.#names = [...new Set(podGroups.flatMap(({ podClass }) => Object.keys(podClass.requests)))];
    this.#digits = new Uint16Array(size * podGroups.length);
    this.#requests = new Float64Array(size * this.#names.length);
    this.#members = new Uint16Array(size);
    this.#cheapest = new Int16Array(size);
    this.#prices = new Float64Array(size).fill(NaN).fill(0, 0, 1);
    for (let set = 1; set < size; set++) this.#measure(set);
    this.#options = this.optionsOf(offers);
    const clashes = podGroups.map((a) => bitsOf(podGroups, (b) => keepsAway(a, b) || keepsAway(b, a)));
    for (let set = 1; set < size; set++) {
      const index = this.#firstIn(set);
      const rest = set - (this.#units[index] ?? 0);
      const [podGroup, from] = [podGroups[index], this.#cheapest[rest] ?? -1];
      const most = Math.min(podGroup?.count ?? 0, podGroup?.quota?.most ?? Infinity);
      const clash = (clashes[index] ?? 0) & (this.#members[rest] ?? 0);
      const allowed = from >= 0 && !clash && this.countIn(set, index) <= most;
      this.#cheapest[set] = allowed ? this.holderOf(set, this.#options, from) : -1;
    }
  }

  countIn(set: number, index: number): number {
    return this.#digits[set * this.#podGroups.length + index] ?? 0;
  }

  /** Of offers sorted by price, those that hold something which no cheaper one does. */
  optionsOf(offers: readonly Offer[]): Option[] {
    const options: Option[] = [];
    for (const offer of offers) {
      const suits = (each: PodGroup) => each.accepts(offer) && !portsClash(each.podClass.ports, offer.ports);
      const accepted = bitsOf(this.#podGroups, suits);
      if (options.some((each) => !(accepted & ~each.accepted) && fits(offer.room, each.offer.room))) continue;
      options.push({ offer, accepted, room: this.#names.map((name) => offer.room[name] ?? 0) });
      if (options.length >= MAX_OFFERS || this.holderOf(this.all, options, options.length - 1) >= 0) break;
    }
    return options;
  }

  /** The index of the first option that holds the set, or -1. */
  holderOf(set: number, options: readonly Option[], from = 0): number {
    const [members, at] = [this.#members[set] ?? 0, set * this.#names.length];
    for (let index = from; index < options.length; index++) {
      const { accepted = 0, room = [] } = options[index] ?? {};
      if (!(members & ~accepted) && room.every((free, each) => (this.#requests[at + each] ?? 0) <= free))
        return index;
    }
    return -1;
  }

  /** Visits each part of the set that fits on one node and has a pod of the set's first group. */
  forEachNode(set: number, visit: (part: number) => void): void {
    const grow = (part: number, from: number): void => {
      if ((this.#cheapest[part] ?? -1) < 0) return;
      visit(part);
      for (let index = from; index < this.#units.length; index++)
        if (this.countIn(part, index) < this.countIn(set, index))
          grow(part + (this.#units[index] ?? 0), index);
    };
    const first = this.#firstIn(set);
    grow(this.#units[first] ?? 0, first);
  }

  /** The lowest price of nodes that hold the set together. */
  priceOf(set: number): number {
    const known = this.#prices[set] ?? NaN;
    if (!Number.isNaN(known)) return known;
    let lowest = Infinity;
    this.forEachNode(set, (part) => {
      const price = (this.#options[this.#cheapest[part] ?? -1]?.offer.price ?? Infinity) + PER_NODE;
      if (price < lowest) lowest = Math.min(lowest, price + this.priceOf(set - part));
    });
    return (this.#prices[set] = lowest);
  }

  #firstIn(set: number): number {
    return this.#units.findLastIndex((unit) => set % unit === 0);
  }

  /** From the set with one pod less, which has been measured before it. */
  #measure(set: number): void {
    const [index, groups, width] = [this.#firstIn(set), this.#podGroups.length, this.#names.length];
    const rest = set - (this.#units[index] ?? 0);
    const requests = this.#podGroups[index]?.podClass.requests;
    this.#digits.copyWithin(set * groups, rest * groups, (rest + 1) * groups);
    this.#digits[set * groups + index] = this.countIn(rest, index) + 1;
    this.#members[set] = (this.#members[rest] ?? 0) | (1 << index);
    for (const [each, name] of this.#names.entries())
      this.#requests[set * width + each] =
        (this.#requests[rest * width + each] ?? 0) + (requests?.[name] ?? 0);
  }
}

/**
 * The node for the first group's next pod in the cheapest set of nodes that holds all the pods. That node is one of
 * `firstOffers`, and the others are of `offers`. Both are sorted by price.
 */
export function cheapestOverall(
  firstOffers: readonly Offer[],
  offers: readonly Offer[],
  podGroups: readonly PodGroup[],
): Filling | undefined {
  const sets = new PodSets(offers, podGroups);
  const options = sets.optionsOf(firstOffers);
  let [best, lowest]: [{ offer: Offer; part: number } | undefined, number] = [undefined, Infinity];
  sets.forEachNode(sets.all, (part) => {
    const offer = options[sets.holderOf(part, options)]?.offer;
    const price = offer && offer.price < lowest ? offer.price + sets.priceOf(sets.all - part) : Infinity;
    if (offer && price < lowest) [best, lowest] = [{ offer, part }, price];
  });
  return best && fillingOf(best, sets, podGroups);
}

function fillingOf(
  { offer, part }: { offer: Offer; part: number },
  sets: PodSets,
  podGroups: readonly PodGroup[],
): Filling {
  const picks = podGroups.map((podGroup, index): [PodGroup, number] => [podGroup, sets.countIn(part, index)]);
  return { offer, picks, value: picks.reduce((sum, [{ value }, count]) => sum + value * count, 0) };
}
