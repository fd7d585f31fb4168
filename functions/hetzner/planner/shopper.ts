import { remember } from '../../../shared/collections.ts';
import type { Pod } from '../pods.ts';

import type { Allowance } from './allowance.ts';
import { keysOf } from './explain.ts';
import type { Market, Offer } from './offers.ts';
import { accepts, ANYWHERE } from './placement.ts';
import { portsClash } from './ports.ts';
import { chargeFor, minValuesOf } from './purchase.ts';
import { NewSeats } from './seats.ts';
import type { Rules, Shape } from './shapes.ts';
import { Shelf, shortlist } from './shelf.ts';
import { bestValue, mostTaken, quotaOf, type Lot } from './sizing.ts';
import type { Topology } from './topology.ts';

/** How many shapes are looked at when sizing one node. It keeps the work per node constant. */
const SAMPLE = 40;

/** The pods of one shape that have no seat yet, the oldest last. */
export interface Queue {
  shape: Shape;
  pods: Pod[];
}

/** The first pool and step of relaxation at which a node could be bought for a shape, limits and other pods aside. */
export interface Home extends Pick<Lot, 'rules' | 'worth' | 'quota' | 'choosy'> {
  market: Market;
}

const isChoosy = ({ ports }: Shape, { placement, terms }: Rules, market: Market): boolean =>
  ports.length + terms.length > 0 || market.offersFor(placement).length < market.offersFor(ANYWHERE).length;

export type Aim = 'lowest price' | 'fewest nodes';

/** Chooses the next node to buy. */
export class Shopper {
  readonly #markets: readonly Market[];
  readonly #topology: Topology;
  readonly #allowance: Allowance;
  readonly #aim: Aim;
  readonly #homes = new Map<Shape, Home | undefined>();
  readonly #shelves = new Map<readonly Offer[], Shelf>();
  #opened = 0;

  constructor(markets: readonly Market[], topology: Topology, allowance: Allowance, aim: Aim) {
    this.#markets = markets.filter(({ state }) => !state.closed);
    this.#topology = topology;
    this.#allowance = allowance;
    this.#aim = aim;
  }

  homeOf(shape: Shape): Home | undefined {
    return remember(this.#homes, shape, () => {
      for (const rules of shape.relaxations) {
        for (const market of this.#markets) {
          const holding = market.offersHolding(shape.requests, rules.placement, keysOf(rules));
          const worth = this.#shelfOf(holding).worthOf(shape.requests);
          if (worth < Infinity)
            return {
              market,
              rules,
              worth,
              quota: quotaOf(shape, rules),
              choosy: isChoosy(shape, rules, market),
            };
        }
      }
      return undefined;
    });
  }

  /** An empty node, already charged for, that admits the queue's next pod, and the pods suggested for it. */
  open(
    queue: Queue,
    rules: Rules,
    waiting: readonly Queue[],
  ): { seats: NewSeats; picks: [Lot, number][] } | undefined {
    for (const market of this.#markets) {
      let offers = this.#shortlistFor(queue.shape, rules, market);
      if (offers.length === 0) continue;
      const lots = this.#lotsFor(queue, rules, market, waiting);
      while (offers.length > 0) {
        const chosen = (this.#aim === 'lowest price' ? bestValue : mostTaken)(offers, lots);
        if (!chosen) break;
        const seats = this.#seatsOn(market, chosen.offer);
        if (seats.admits(queue.shape, rules, this.#topology)) {
          this.#opened++;
          this.#allowance.charge(market, seats.charge);
          this.#topology.addPlace(seats);
          return { seats, picks: chosen.picks };
        }
        offers = offers.filter((each) => each !== chosen.offer);
      }
    }
    return undefined;
  }

  /** Whether some pool has a node that suits these rules, whatever it costs. */
  offersAny(shape: Shape, rules: Rules): boolean {
    return this.#markets.some((market) =>
      market
        .offersHolding(shape.requests, rules.placement, keysOf(rules))
        .some((offer) => this.#topology.allows(shape, rules, offer)),
    );
  }

  #shelfOf(offers: readonly Offer[]): Shelf {
    return remember(this.#shelves, offers, () => new Shelf(offers));
  }

  #isAffordable(market: Market, { type, price }: Offer): boolean {
    return this.#allowance.covers(market, type.capacity, price);
  }

  /** The few offers worth filling for this pod, in the domains where its spreads have the fewest pods. */
  #shortlistFor(shape: Shape, rules: Rules, market: Market): Offer[] {
    const holding = market.offersHolding(shape.requests, rules.placement, keysOf(rules));
    const shelf = this.#shelfOf(holding);
    const open = shelf
      .sectionsBy(this.#topology.keysOf(shape))
      .filter(({ sample }) => this.#topology.allows(shape, rules, sample));
    const crowding = open.map(({ sample }) => this.#topology.crowdingAt(rules, sample));
    const least = Math.min(...crowding);
    const sections = open.filter((_, index) => crowding[index] === least);
    if (shape.ports.length === 0 && !this.#allowance.restricts(market)) return shelf.shortlistOf(sections);
    return shortlist(
      shelf
        .offersIn(sections)
        .filter((offer) => this.#isAffordable(market, offer) && !portsClash(shape.ports, offer.ports)),
    );
  }

  #seatsOn(market: Market, offer: Offer): NewSeats {
    // No node can have this name.
    const name = `new node ${this.#opened}`;
    if (minValuesOf(market).length === 0) return new NewSeats(name, market, offer, chargeFor([offer]));
    const choice = market.offersWith(offer.custom).filter((each) => this.#isAffordable(market, each));
    return new NewSeats(name, market, offer, chargeFor(choice), choice);
  }

  /** The queue itself, and an even sample of the others that would otherwise buy from the same pool. */
  #lotsFor(first: Queue, rules: Rules, market: Market, waiting: readonly Queue[]): Lot[] {
    const home = this.homeOf(first.shape);
    if (!home) return [];
    const lots = [this.#lotOf(first, { ...home, rules, quota: quotaOf(first.shape, rules) }, 1)];
    const stride = Math.max(1, waiting.length / SAMPLE);
    for (let at = 0; at < waiting.length; at += stride) {
      const queue = waiting[Math.floor(at)];
      const theirs = queue && queue !== first && queue.pods.length > 0 && this.homeOf(queue.shape);
      if (theirs && (theirs.market === market || theirs.market === home.market))
        lots.push(this.#lotOf(queue, theirs, stride));
    }
    return lots;
  }

  #lotOf({ shape, pods }: Queue, { rules, worth, quota, choosy }: Home, standsFor: number): Lot {
    return {
      shape,
      rules,
      worth,
      quota,
      choosy,
      count: Math.ceil(pods.length / this.#topology.waysOf(rules)),
      total: pods.length * standsFor,
      accepts: (offer) => accepts(rules.placement, offer) && this.#topology.allows(shape, rules, offer),
    };
  }
}
