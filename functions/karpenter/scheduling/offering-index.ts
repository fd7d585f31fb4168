import { fits, type Resources } from '../../../shared/index.ts';
import { groupBy, remember } from '../../../shared/util/collections.ts';
import { ARCH, HOSTNAME } from '../apis/labels.ts';
import type { Offer } from './nodeclaim-template.ts';
import { TIE } from './sizing.ts';

/** Offers with the same topology labels. Spread and affinity rules give the same answer for all of them. */
interface OfferGroup {
  id: string;
  sample: Offer;
  offers: Offer[];
}

/**
 * The offers that hold one size of pod, cheapest first. Results are memoized, so that sizing a node does not scan
 * the catalogue.
 */
export class OfferingIndex {
  readonly #offers: readonly Offer[];
  #value: number | undefined;
  readonly #offerGroups = new Map<string, OfferGroup[]>();
  readonly #shortlists = new Map<string, Offer[]>();

  constructor(offers: readonly Offer[]) {
    this.#offers = offers;
  }

  /** The cost per pod on the cheapest node that is filled with such pods. `Infinity` if no node holds one. */
  valueOf(requests: Resources): number {
    this.#value ??= Math.min(...this.#offers.map(({ price, room }) => price / timesIn(requests, room)));
    return this.#value;
  }

  groupsBy(labelKeys: readonly string[]): OfferGroup[] {
    const keys = [...new Set(labelKeys)].filter((key) => key !== HOSTNAME);
    return remember(this.#offerGroups, keys.join(), () =>
      [...groupBy(this.#offers, ({ labels }) => keys.map((key) => `${key}=${labels[key]}`).join())].flatMap(
        ([id, offers]) => (offers[0] ? [{ id, sample: offers[0], offers }] : []),
      ),
    );
  }

  offersIn(offerGroups: readonly OfferGroup[]): Offer[] {
    const chosen = new Set(offerGroups.flatMap(({ offers }) => offers));
    return this.#offers.filter((offer) => chosen.has(offer));
  }

  shortlistOf(offerGroups: readonly OfferGroup[]): Offer[] {
    const key = offerGroups.map(({ id }) => `${id};`).join('');
    return remember(this.#shortlists, key, () => shortlist(this.offersIn(offerGroups)));
  }
}

function timesIn(requests: Resources, room: Resources): number {
  let times = Infinity;
  for (const name in requests) {
    const amount = requests[name] ?? 0;
    if (amount > 0) times = Math.min(times, Math.floor((room[name] ?? 0) / amount));
  }
  return times;
}

const sizeClassOf = (amount = 0): number => Math.round(2 * Math.log2(amount + 1));

/** Narrows offers, sorted by price, to the cheapest and the best value in each size class. */
export function shortlist(offers: readonly Offer[]): Offer[] {
  const best = new Map<number, Offer>();
  for (const offer of offers) {
    const size = sizeClassOf(offer.room.cpu) * 1000 + sizeClassOf(offer.room.memory);
    const rival = best.get(size);
    if (!rival || offer.price * (rival.room.cpu ?? 0) < rival.price * (offer.room.cpu ?? 0) * (1 - TIE))
      best.set(size, offer);
  }
  const kept = [...new Set([...offers.slice(0, 1), ...best.values(), ...offers.slice(-1)])].sort(
    (a, b) => a.price - b.price,
  );
  const isBeaten = (offer: Offer, index: number): boolean =>
    kept.slice(0, index).some((cheaper) => fits(offer.room, cheaper.room) && sameKindOfNode(offer, cheaper));
  return kept.filter((offer, index) => !isBeaten(offer, index));
}

/**
 * Pods often require an architecture, so a more expensive offer of another architecture may still hold more of
 * them.
 */
const sameKindOfNode = (a: Offer, b: Offer): boolean => a.labels[ARCH] === b.labels[ARCH];
