import { groupBy, remember } from '../../../shared/collections.ts';
import { HOSTNAME } from '../labels.ts';
import { fits, type Resources } from '../quantity.ts';
import type { Offer } from './offers.ts';

import { TIE } from './sizing.ts';

/** Offers that rules about other pods cannot tell apart, so that asking about one answers for all. */
interface Section {
  id: string;
  sample: Offer;
  offers: Offer[];
}

/** The offers that hold one size of pod, cheapest first. It remembers, so that no node costs a walk of the catalogue. */
export class Shelf {
  readonly #offers: readonly Offer[];
  #worth: number | undefined;
  readonly #sections = new Map<string, Section[]>();
  readonly #shortlists = new Map<string, Offer[]>();

  constructor(offers: readonly Offer[]) {
    this.#offers = offers;
  }

  /** What one pod costs on the cheapest nodes, filled with its like. `Infinity` if none holds it. */
  worthOf(requests: Resources): number {
    this.#worth ??= Math.min(...this.#offers.map(({ price, room }) => price / timesIn(requests, room)));
    return this.#worth;
  }

  sectionsBy(labelKeys: readonly string[]): Section[] {
    const keys = [...new Set(labelKeys)].filter((key) => key !== HOSTNAME);
    return remember(this.#sections, keys.join(), () =>
      [...groupBy(this.#offers, ({ labels }) => keys.map((key) => `${key}=${labels[key]}`).join())].flatMap(
        ([id, offers]) => (offers[0] ? [{ id, sample: offers[0], offers }] : []),
      ),
    );
  }

  offersIn(sections: readonly Section[]): Offer[] {
    const chosen = new Set(sections.flatMap(({ offers }) => offers));
    return this.#offers.filter((offer) => chosen.has(offer));
  }

  shortlistOf(sections: readonly Section[]): Offer[] {
    const key = sections.map(({ id }) => `${id};`).join('');
    return remember(this.#shortlists, key, () => shortlist(this.offersIn(sections)));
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

/** The few worth filling, of offers sorted by price: the cheapest, and the best of each size that nothing beats. */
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

/** Pods most often insist on an architecture, so a dearer offer of another one may still take more of them. */
const sameKindOfNode = (a: Offer, b: Offer): boolean => a.type.architecture === b.type.architecture;
