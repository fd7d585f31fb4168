import { remember } from '../../../shared/collections.ts';
import { HOSTNAME } from '../labels.ts';
import type { Cluster } from './cluster.ts';
import type { Host } from './hosts.ts';
import type { Place } from './placement.ts';
import type { Rules, Shape } from './shapes.ts';
import type { Group, Term } from './terms.ts';

const domainOf = ({ key }: Group, place: Place): string | undefined =>
  key === HOSTNAME ? place.name : place.labels[key];

const isRepelling = ({ type, weight }: Term): boolean => type === 'anti-affinity' && weight === undefined;

/** The groups that a shape belongs to: all that are counted, and those that some pod refuses to be near. */
type Membership = { counted: readonly Group[]; repelled: readonly Group[] };

/** Where pods are during one plan: the bound ones, and those planned so far. */
export class Topology {
  readonly #cluster: Cluster;
  readonly #staying: ReadonlySet<Host>;
  readonly #memberships = new Map<Shape, Membership>();
  readonly #counts = new Map<Group, Map<string, number>>();
  readonly #forbidden = new Map<Group, Set<string | undefined>>();
  readonly #domains = new Map<Group, Set<string>>();

  constructor(cluster: Cluster, staying: ReadonlySet<Host>, shapes: readonly Shape[]) {
    this.#cluster = cluster;
    this.#staying = staying;
    const terms = shapes.flatMap((shape) => shape.terms);
    const groups = [...new Set(terms.map(({ group }) => group))];
    const repelling = new Set(terms.filter(isRepelling).map(({ group }) => group));
    for (const shape of shapes) {
      const counted = groups.filter((group) => group.includes(shape.sample));
      const repelled = new Set([
        ...cluster.repelledIn(shape),
        ...counted.filter((each) => repelling.has(each)),
      ]);
      this.#memberships.set(shape, { counted, repelled: [...repelled] });
    }
    for (const shape of shapes) this.#addDomains(shape);
  }

  allows(shape: Shape, { terms }: Rules, place: Place): boolean {
    for (const term of terms) if (!this.holds(term, place)) return false;
    return !this.repels(shape, place);
  }

  holds(term: Term, place: Place): boolean {
    const domain = domainOf(term.group, place);
    if (domain === undefined) return term.type === 'anti-affinity';
    const counts = this.#countsOf(term.group);
    const here = counts.get(domain) ?? 0;
    if (term.type === 'anti-affinity') return here === 0;
    if (term.type === 'affinity') return here > 0 || (term.self && counts.size === 0);
    return here + Number(term.self) - this.#fewest(term) <= term.maxSkew;
  }

  /** Whether another pod's anti-affinity keeps the shape away. */
  repels(shape: Shape, place: Place): boolean {
    for (const group of this.#membershipOf(shape).repelled) {
      const domain = domainOf(group, place);
      if (domain !== undefined && this.#forbiddenTo(group).has(domain)) return true;
    }
    return false;
  }

  record(shape: Shape, place: Place): void {
    for (const group of this.#membershipOf(shape).counted) {
      if (group.countsOn(place)) this.#count(this.#countsOf(group), group, place, 1);
    }
    for (const term of shape.terms) {
      if (isRepelling(term)) this.#forbiddenTo(term.group).add(domainOf(term.group, place));
    }
  }

  /** A new node may bring a domain that no pod with a spread could have bought, which the scheduler then counts. */
  addPlace(place: Place): void {
    for (const [group, domains] of this.#domains) addDomain(domains, group, place);
  }

  /** How many pods its spreads already have there. A new node goes where this is least. */
  crowdingAt({ terms }: Rules, place: Place): number {
    let total = 0;
    for (const { type, group } of terms) {
      if (type === 'spread') total += this.#countsOf(group).get(domainOf(group, place) ?? '') ?? 0;
    }
    return total;
  }

  /** Among how many domains the pods will be shared out. */
  waysOf({ terms }: Rules): number {
    const spreads = terms.filter(({ type, self }) => type === 'spread' && self);
    return Math.max(1, ...spreads.map(({ group }) => this.#domains.get(group)?.size ?? 1));
  }

  /** The labels that a new node must keep once it has this pod, since the counts rest on them. */
  keysOf(shape: Shape): string[] {
    const { counted, repelled } = this.#membershipOf(shape);
    return [...shape.terms.map(({ group }) => group), ...counted, ...repelled].map(({ key }) => key);
  }

  #membershipOf(shape: Shape): Membership {
    return this.#memberships.get(shape) ?? { counted: [], repelled: [] };
  }

  #countsOf(group: Group): Map<string, number> {
    const known = this.#counts.get(group);
    if (known) return known;
    const counts = new Map<string, number>();
    for (const [host, pods] of this.#cluster.membersOf(group)) {
      if (this.#staying.has(host)) this.#count(counts, group, host, pods);
    }
    this.#counts.set(group, counts);
    return counts;
  }

  #count(counts: Map<string, number>, group: Group, place: Place, pods: number): void {
    const domain = domainOf(group, place);
    if (domain !== undefined) counts.set(domain, (counts.get(domain) ?? 0) + pods);
  }

  #forbiddenTo(group: Group): Set<string | undefined> {
    return remember(this.#forbidden, group, () => {
      const hosts = [...(this.#cluster.repelling.get(group) ?? [])].filter((host) => this.#staying.has(host));
      return new Set(hosts.map((host) => domainOf(group, host)));
    });
  }

  /** A fresh node can always be had, so by hostname the fewest is none. */
  #fewest({ group, minDomains }: Term): number {
    const domains = this.#domains.get(group);
    if (!domains?.size || domains.size < minDomains) return 0;
    const counts = this.#countsOf(group);
    let fewest = Infinity;
    for (const domain of domains) fewest = Math.min(fewest, counts.get(domain) ?? 0);
    return fewest;
  }

  /** The domains of a spread are those of the nodes that stay, and those in which the pod could buy one. */
  #addDomains({ terms, relaxations }: Shape): void {
    const placement = relaxations.at(-1)?.placement;
    for (const { type, group } of terms) {
      if (type !== 'spread' || group.key === HOSTNAME || this.#domains.has(group) || !placement) continue;
      const open = this.#cluster.markets.filter(({ state }) => !state.closed);
      const offers = open.flatMap((market) => market.offersFor(placement, [group.key]));
      const domains = new Set<string>();
      for (const place of [...this.#staying, ...offers]) addDomain(domains, group, place);
      this.#domains.set(group, domains);
    }
  }
}

function addDomain(domains: Set<string>, group: Group, place: Place): void {
  const domain = domainOf(group, place);
  if (domain !== undefined && !domains.has(domain) && group.countsOn(place)) domains.add(domain);
}
