import { remember } from '../../../shared/util/collections.ts';
import { HOSTNAME } from '../apis/labels.ts';
import type { Cluster } from './cluster.ts';
import type { NodeInfo } from './placement.ts';
import type { PodClass, Rules } from './pod-class.ts';
import type { StateNode } from './state-node.ts';
import type { TopologyGroup, TopologyTerm } from './terms.ts';

const isRepelling = ({ type, weight }: TopologyTerm): boolean =>
  type === 'anti-affinity' && weight === undefined;

/** The groups that a pod class belongs to: all that are counted, and those that some pod has anti-affinity to. */
type Membership = { counted: readonly TopologyGroup[]; repelled: readonly TopologyGroup[] };

/** Where pods are during one plan: the bound ones, and those planned so far. */
export class Topology {
  readonly #cluster: Cluster;
  readonly #staying: ReadonlySet<StateNode>;
  readonly #memberships = new Map<PodClass, Membership>();
  readonly #counts = new Map<TopologyGroup, Map<string, number>>();
  readonly #forbidden = new Map<TopologyGroup, Set<string | undefined>>();
  readonly #domains = new Map<TopologyGroup, Set<string>>();

  constructor(cluster: Cluster, staying: ReadonlySet<StateNode>, podClasses: readonly PodClass[]) {
    this.#cluster = cluster;
    this.#staying = staying;
    const terms = podClasses.flatMap((podClass) => podClass.terms);
    const groups = [...new Set(terms.map(({ group }) => group))];
    const repelling = new Set(terms.filter(isRepelling).map(({ group }) => group));
    for (const podClass of podClasses) {
      const counted = groups.filter((group) => group.includes(podClass.sample));
      const repelled = new Set([
        ...cluster.repelledIn(podClass),
        ...counted.filter((each) => repelling.has(each)),
      ]);
      this.#memberships.set(podClass, { counted, repelled: [...repelled] });
    }
    for (const podClass of podClasses) this.#addDomains(podClass);
  }

  /** For a class that stands for several pods of another. */
  treatAs(podClass: PodClass, original: PodClass): void {
    this.#memberships.set(podClass, this.#membershipOf(original));
  }

  allows(podClass: PodClass, { terms }: Rules, place: NodeInfo): boolean {
    for (const term of terms) if (!this.holds(term, place)) return false;
    return !this.repels(podClass, place);
  }

  holds(term: TopologyTerm, place: NodeInfo): boolean {
    const domain = term.group.domainOf(place);
    if (domain === undefined) return term.type === 'anti-affinity';
    const counts = this.#countsOf(term.group);
    const here = counts.get(domain) ?? 0;
    if (term.type === 'anti-affinity') return here === 0;
    if (term.type === 'affinity') return here > 0 || (term.self && counts.size === 0);
    return here + Number(term.self) - this.#fewest(term) <= term.maxSkew;
  }

  /** Whether another pod's anti-affinity keeps this pod class off the node. */
  repels(podClass: PodClass, place: NodeInfo): boolean {
    for (const group of this.#membershipOf(podClass).repelled) {
      const domain = group.domainOf(place);
      if (domain !== undefined && this.#forbiddenTo(group).has(domain)) return true;
    }
    return false;
  }

  record(podClass: PodClass, place: NodeInfo): void {
    for (const group of this.#membershipOf(podClass).counted) {
      if (group.countsOn(place)) this.#count(this.#countsOf(group), group, place, 1);
    }
    for (const term of podClass.terms) {
      if (isRepelling(term)) this.#forbiddenTo(term.group).add(term.group.domainOf(place));
    }
  }

  /** A new node may bring a domain that no pod with a spread could have bought, which the scheduler then counts. */
  addPlace(place: NodeInfo): void {
    for (const [group, domains] of this.#domains) addDomain(domains, group, place);
  }

  /** How many pods its spreads already have there. A new node goes where this is least. */
  crowdingAt({ terms }: Rules, place: NodeInfo): number {
    let total = 0;
    for (const { type, group } of terms) {
      if (type === 'spread') total += this.#countsOf(group).get(group.domainOf(place) ?? '') ?? 0;
    }
    return total;
  }

  /** The domains that the scheduler counts for a spread and that have the fewest of its pods. */
  emptiestFor(term: TopologyTerm): string[] {
    const [counts, fewest] = [this.#countsOf(term.group), this.#fewest(term)];
    return [...(this.#domains.get(term.group) ?? [])]
      .filter((each) => (counts.get(each) ?? 0) === fewest)
      .sort();
  }

  /** Among how many domains the pods will be shared out. */
  waysOf({ terms }: Rules): number {
    const spreads = terms.filter(({ type, self }) => type === 'spread' && self);
    return Math.max(1, ...spreads.map(({ group }) => this.#domains.get(group)?.size ?? 1));
  }

  /** The labels that a new node must keep once it has this pod, since the counts rest on them. */
  keysOf(podClass: PodClass): string[] {
    const { counted, repelled } = this.#membershipOf(podClass);
    return [...podClass.terms.map(({ group }) => group), ...counted, ...repelled].map(({ key }) => key);
  }

  #membershipOf(podClass: PodClass): Membership {
    return this.#memberships.get(podClass) ?? { counted: [], repelled: [] };
  }

  #countsOf(group: TopologyGroup): Map<string, number> {
    const known = this.#counts.get(group);
    if (known) return known;
    const counts = new Map<string, number>();
    for (const [stateNode, pods] of this.#cluster.membersOf(group)) {
      if (this.#staying.has(stateNode)) this.#count(counts, group, stateNode, pods);
    }
    this.#counts.set(group, counts);
    return counts;
  }

  #count(counts: Map<string, number>, group: TopologyGroup, place: NodeInfo, pods: number): void {
    const domain = group.domainOf(place);
    if (domain !== undefined) counts.set(domain, (counts.get(domain) ?? 0) + pods);
  }

  #forbiddenTo(group: TopologyGroup): Set<string | undefined> {
    return remember(this.#forbidden, group, () => {
      const stateNodes = [...(this.#cluster.repelling.get(group) ?? [])].filter((stateNode) =>
        this.#staying.has(stateNode),
      );
      return new Set(stateNodes.map((stateNode) => group.domainOf(stateNode)));
    });
  }

  /** The lowest count in any domain. By hostname it is 0, because a new node can always be bought. */
  #fewest({ group, minDomains }: TopologyTerm): number {
    const domains = this.#domains.get(group);
    if (!domains?.size || domains.size < minDomains) return 0;
    const counts = this.#countsOf(group);
    let fewest = Infinity;
    for (const domain of domains) fewest = Math.min(fewest, counts.get(domain) ?? 0);
    return fewest;
  }

  /** The domains of a spread are those of the nodes that stay, and those in which the pod could buy one. */
  #addDomains({ terms, relaxations }: PodClass): void {
    const placement = relaxations.at(-1)?.placement;
    for (const { type, group } of terms) {
      if (type !== 'spread' || group.key === HOSTNAME || this.#domains.has(group) || !placement) continue;
      const open = this.#cluster.templates.filter(({ closed }) => !closed);
      const offers = open.flatMap((template) => template.offersFor(placement, [group.key]));
      const domains = new Set<string>();
      for (const place of [...this.#staying, ...offers]) addDomain(domains, group, place);
      this.#domains.set(group, domains);
    }
  }
}

function addDomain(domains: Set<string>, group: TopologyGroup, place: NodeInfo): void {
  const domain = group.domainOf(place);
  if (domain !== undefined && !domains.has(domain) && group.countsOn(place)) domains.add(domain);
}
