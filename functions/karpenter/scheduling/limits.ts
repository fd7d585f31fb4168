import { formatAmount, isTrue, parseResources, type Resources } from '../../../shared/index.ts';
import { sumOf } from '../../../shared/util/collections.ts';
import { formatPrice } from '../../../shared/util/price.ts';
import type { Cluster } from './cluster.ts';
import type { NodeClaimTemplate, Offer } from './nodeclaim-template.ts';
import type { Snapshot } from './snapshot.ts';
import type { StateNode } from './state-node.ts';

/** What one node takes of its pool's limits and of the cluster's ceiling. */
export interface LimitUsage {
  capacity: Resources;
  price: number;
  listPrice: number;
}

/** Prices have at most six decimals, so a smaller difference is a rounding error. */
export const PRICE_NOISE = 1e-9;

/** What may still be bought during one plan. */
export class RemainingLimits {
  readonly #snapshot: Snapshot;
  readonly #left = new Map<NodeClaimTemplate, Record<string, number>>();
  readonly #probes = new Map<NodeClaimTemplate, number>();
  /** Of what a saving may cost, and of the ceiling, which counts what the cloud charges. */
  #priceLeft: number;
  #ceilingLeft: number;

  /** A node that is leaving no longer counts against limits, but bills until it is gone, unless this plan replaces it. */
  constructor(cluster: Cluster, replaced: ReadonlySet<StateNode>, maxPrice = Infinity) {
    const billing = cluster.stateNodes.filter((stateNode) => stateNode.claim && !replaced.has(stateNode));
    this.#snapshot = cluster.snapshot;
    this.#priceLeft = maxPrice;
    this.#ceilingLeft =
      (cluster.snapshot.maxHourlyPrice ?? Infinity) - sumOf(billing, ({ listPrice = 0 }) => listPrice);
    for (const template of cluster.templates) {
      const held = billing.filter(({ pool, leaving }) => pool === template.name && !leaving);
      const left = { ...parseResources(template.state.pool.spec.limits) };
      for (const name in left)
        left[name] = (left[name] ?? 0) - sumOf(held, ({ capacity }) => capacity[name] ?? 0);
      this.#left.set(template, left);
      if (template.state.retryingAfterBackoff)
        this.#probes.set(template, held.filter(({ claim }) => claim && !isTrue(claim, 'Registered')).length);
    }
  }

  /** The resources that the pool limits. */
  limitedIn(template: NodeClaimTemplate): string[] {
    return Object.keys(this.#left.get(template) ?? {});
  }

  get limitsPrice(): boolean {
    return Math.min(this.#priceLeft, this.#ceilingLeft) < Infinity;
  }

  restricts(template: NodeClaimTemplate): boolean {
    return this.limitsPrice || this.#probes.has(template) || this.limitedIn(template).length > 0;
  }

  covers(template: NodeClaimTemplate, { type, price, listPrice }: Offer): boolean {
    return (
      price <= this.#priceLeft + PRICE_NOISE &&
      listPrice <= this.#ceilingLeft + PRICE_NOISE &&
      !this.#probes.get(template) &&
      !this.#exceeded(template, type.capacity)
    );
  }

  /** Why `covers` says no, as a phrase that follows the pool's name. */
  refusal(template: NodeClaimTemplate, capacity: Resources): string {
    if (this.#probes.get(template)) return 'is trying one node after failed registrations';
    const name = this.#exceeded(template, capacity);
    const { cloud, maxHourlyPrice = 0, currency } = this.#snapshot;
    if (!name)
      return `would exceed ${cloud.id}.maxHourlyPrice, ${formatPrice(maxHourlyPrice, currency)} an hour`;
    const limit = parseResources(template.state.pool.spec.limits)[name] ?? 0;
    return `would exceed its limit of ${formatAmount(name, limit)} ${name}`;
  }

  /** A negative count refunds. */
  charge(template: NodeClaimTemplate, { capacity, price, listPrice }: LimitUsage, count = 1): void {
    const left = this.#left.get(template) ?? {};
    for (const name in left) left[name] = (left[name] ?? 0) - count * amountOf(capacity, name);
    this.#priceLeft -= count * price;
    this.#ceilingLeft -= count * listPrice;
    const probes = this.#probes.get(template);
    if (probes !== undefined) this.#probes.set(template, probes + count);
  }

  #exceeded(template: NodeClaimTemplate, capacity: Resources): string | undefined {
    const left = this.#left.get(template);
    for (const name in left) if (amountOf(capacity, name) > (left[name] ?? 0)) return name;
    return undefined;
  }
}

const amountOf = (capacity: Resources, name: string): number =>
  name === 'nodes' ? 1 : (capacity[name] ?? 0);
