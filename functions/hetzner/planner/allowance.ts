import { sumOf } from '../../../shared/collections.ts';
import { isTrue } from '../../../shared/runtime/status.ts';
import { formatAmount, parseResources, type Resources } from '../quantity.ts';
import type { Cluster } from './cluster.ts';
import type { Host } from './hosts.ts';
import type { Market } from './offers.ts';

/** What one node takes of its pool's limits and of the cluster's ceiling. */
export interface Charge {
  capacity: Resources;
  price: number;
}

/** Prices have at most six decimals, so a smaller difference is a rounding error. */
export const PRICE_NOISE = 1e-9;

export const euros = (price: number): string => `€${price.toFixed(4)}`;

/** What may still be bought during one plan. */
export class Allowance {
  readonly #ceiling: number | undefined;
  readonly #left = new Map<Market, Record<string, number>>();
  readonly #probes = new Map<Market, number>();
  #priceLeft: number;

  /** A node that is leaving no longer counts against limits, but bills until it is gone, unless this plan replaces it. */
  constructor(cluster: Cluster, replaced: ReadonlySet<Host>, mostPrice = Infinity) {
    const billing = cluster.hosts.filter((host) => host.claim && !replaced.has(host));
    this.#ceiling = cluster.snapshot.maxHourlyPrice;
    this.#priceLeft = Math.min(
      mostPrice,
      (this.#ceiling ?? Infinity) - sumOf(billing, ({ price = 0 }) => price),
    );
    for (const market of cluster.markets) {
      const held = billing.filter(({ pool, leaving }) => pool === market.name && !leaving);
      const left = { ...parseResources(market.state.pool.spec.limits) };
      for (const name in left)
        left[name] = (left[name] ?? 0) - sumOf(held, ({ capacity }) => capacity[name] ?? 0);
      this.#left.set(market, left);
      if (market.state.onProbation)
        this.#probes.set(market, held.filter(({ claim }) => claim && !isTrue(claim, 'Registered')).length);
    }
  }

  /** The resources that the pool limits. */
  limitedIn(market: Market): string[] {
    return Object.keys(this.#left.get(market) ?? {});
  }

  get limitsPrice(): boolean {
    return this.#priceLeft < Infinity;
  }

  restricts(market: Market): boolean {
    return this.limitsPrice || this.#probes.has(market) || this.limitedIn(market).length > 0;
  }

  covers(market: Market, capacity: Resources, price: number): boolean {
    return (
      price <= this.#priceLeft + PRICE_NOISE && !this.#probes.get(market) && !this.#exceeded(market, capacity)
    );
  }

  /** Why `covers` says no, as a phrase that follows the pool's name. */
  refusal(market: Market, capacity: Resources): string {
    if (this.#probes.get(market)) return 'is trying one node after failed registrations';
    const name = this.#exceeded(market, capacity);
    if (!name) return `would exceed hetzner.maxHourlyPrice, ${euros(this.#ceiling ?? 0)} an hour`;
    const limit = parseResources(market.state.pool.spec.limits)[name] ?? 0;
    return `would exceed its limit of ${formatAmount(name, limit)} ${name}`;
  }

  /** A negative count refunds. */
  charge(market: Market, { capacity, price }: Charge, count = 1): void {
    const left = this.#left.get(market) ?? {};
    for (const name in left) left[name] = (left[name] ?? 0) - count * amountOf(capacity, name);
    this.#priceLeft -= count * price;
    const probes = this.#probes.get(market);
    if (probes !== undefined) this.#probes.set(market, probes + count);
  }

  #exceeded(market: Market, capacity: Resources): string | undefined {
    const left = this.#left.get(market);
    for (const name in left) if (amountOf(capacity, name) > (left[name] ?? 0)) return name;
    return undefined;
  }
}

const amountOf = (capacity: Resources, name: string): number =>
  name === 'nodes' ? 1 : (capacity[name] ?? 0);
