import { remember } from '../../../shared/util/collections.ts';
import type { Pod } from '../apis/pods.ts';
import { cheapestFirst } from '../cloud/offerings.ts';
import { cheapestOverall, isSearchable } from './exact-sizing.ts';
import { keysOf } from './explain.ts';
import type { RemainingLimits } from './limits.ts';
import type { NodeClaimTemplate, Offer } from './nodeclaim-template.ts';
import { OfferingIndex, shortlist } from './offering-index.ts';
import { accepts, ANYWHERE } from './placement.ts';
import { PlannedNodeClaim } from './planned-node.ts';
import type { PodClass, Rules } from './pod-class.ts';
import { portsClash } from './ports.ts';
import { chargeFor, minValuesOf } from './purchase.ts';
import { bestValue, mostTaken, quotaOf, type Filling, type PodGroup } from './sizing.ts';
import type { Topology } from './topology.ts';

/** How many pod classes are sampled when sizing one node. It keeps the work per node constant. */
const SAMPLE = 40;

/** The pods of one class that are not placed yet, the oldest last. */
export interface Queue {
  podClass: PodClass;
  pods: Pod[];
}

/**
 * The first pool and relaxation step at which a node could be bought for a pod class, ignoring limits and other
 * pods.
 */
export interface BestFit extends Pick<PodGroup, 'rules' | 'value' | 'quota' | 'constrained'> {
  template: NodeClaimTemplate;
}

const isConstrained = (
  { ports }: PodClass,
  { placement, terms }: Rules,
  template: NodeClaimTemplate,
): boolean =>
  ports.length + terms.length > 0 ||
  template.offersFor(placement).length < template.offersFor(ANYWHERE).length;

/** `exact price` is `lowest price` until few enough pods are left to search through. */
export type Objective = 'lowest price' | 'exact price' | 'fewest nodes';

/** Chooses the next node to buy. */
export class InstanceTypeSelector {
  readonly #templates: readonly NodeClaimTemplate[];
  readonly #topology: Topology;
  readonly #limits: RemainingLimits;
  readonly #objective: Objective;
  readonly #bestFits = new Map<PodClass, BestFit | undefined>();
  readonly #indexes = new Map<readonly Offer[], OfferingIndex>();
  #opened = 0;

  constructor(
    templates: readonly NodeClaimTemplate[],
    topology: Topology,
    limits: RemainingLimits,
    objective: Objective,
  ) {
    this.#templates = templates;
    this.#topology = topology;
    this.#limits = limits;
    this.#objective = objective;
  }

  bestFitOf(podClass: PodClass): BestFit | undefined {
    return remember(this.#bestFits, podClass, () => {
      for (const rules of podClass.relaxations) {
        for (const template of this.#templates) {
          const holding = template.offersHolding(podClass.requests, rules.placement, keysOf(rules));
          const value = this.#indexOf(holding).valueOf(podClass.requests);
          if (value < Infinity)
            return {
              template,
              rules,
              value,
              quota: quotaOf(podClass, rules),
              constrained: isConstrained(podClass, rules, template),
            };
        }
      }
      return undefined;
    });
  }

  /**
   * A new node that admits the queue's next pod, with the pods suggested for it. It is already counted against the
   * limits.
   */
  open(
    queue: Queue,
    rules: Rules,
    waiting: readonly Queue[],
  ): { plannedNode: PlannedNodeClaim; picks: [PodGroup, number][] } | undefined {
    for (const template of this.#templates) {
      let offers = this.#shortlistFor(queue.podClass, rules, template);
      if (offers.length === 0) continue;
      const podGroups = this.#podGroupsFor(queue, rules, template, waiting);
      let exact = this.#objective === 'exact price' ? this.#search(template, podGroups) : undefined;
      for (; offers.length > 0; exact = undefined) {
        const chosen =
          exact ?? (this.#objective === 'fewest nodes' ? mostTaken : bestValue)(offers, podGroups);
        if (!chosen) break;
        const plannedNode = this.#planNodeClaim(template, chosen.offer);
        if (plannedNode.admits(queue.podClass, rules, this.#topology)) {
          this.#opened++;
          this.#limits.charge(template, plannedNode.charge);
          this.#topology.addPlace(plannedNode);
          return { plannedNode, picks: chosen.picks };
        }
        offers = offers.filter((each) => each !== chosen.offer);
      }
    }
    return undefined;
  }

  /** Whether some pool has a node that suits these rules, whatever it costs. */
  offersAny(podClass: PodClass, rules: Rules): boolean {
    return this.#templates.some((template) =>
      template
        .offersHolding(podClass.requests, rules.placement, keysOf(rules))
        .some((offer) => this.#topology.allows(podClass, rules, offer)),
    );
  }

  #indexOf(offers: readonly Offer[]): OfferingIndex {
    return remember(this.#indexes, offers, () => new OfferingIndex(offers));
  }

  /** The offers that hold this pod, in the topology domains that have the fewest of its pods. */
  #offerGroupsFor(podClass: PodClass, rules: Rules, template: NodeClaimTemplate) {
    const holding = template.offersHolding(podClass.requests, rules.placement, keysOf(rules));
    const offeringIndex = this.#indexOf(holding);
    const open = offeringIndex
      .groupsBy(this.#topology.keysOf(podClass))
      .filter(({ sample }) => this.#topology.allows(podClass, rules, sample));
    const crowding = open.map(({ sample }) => this.#topology.crowdingAt(rules, sample));
    const least = Math.min(...crowding);
    return { offeringIndex, offerGroups: open.filter((_, index) => crowding[index] === least) };
  }

  #search(template: NodeClaimTemplate, podGroups: readonly PodGroup[]): Filling | undefined {
    const [first] = podGroups;
    if (!first || !isSearchable(podGroups.map(({ total }) => total))) return undefined;
    const { offeringIndex, offerGroups } = this.#offerGroupsFor(first.podClass, first.rules, template);
    const lists = new Set(podGroups.map(({ rules }) => template.offersFor(rules.placement, keysOf(rules))));
    const all = [...new Set([...lists].flat())].sort(cheapestFirst);
    const affordable = (offers: Offer[]) => offers.filter((offer) => this.#limits.covers(template, offer));
    return cheapestOverall(affordable(offeringIndex.offersIn(offerGroups)), affordable(all), podGroups);
  }

  /** The few of them that are worth trying. */
  #shortlistFor(podClass: PodClass, rules: Rules, template: NodeClaimTemplate): Offer[] {
    const { offeringIndex, offerGroups } = this.#offerGroupsFor(podClass, rules, template);
    if (podClass.ports.length === 0 && !this.#limits.restricts(template))
      return offeringIndex.shortlistOf(offerGroups);
    return shortlist(
      offeringIndex
        .offersIn(offerGroups)
        .filter((offer) => this.#limits.covers(template, offer) && !portsClash(podClass.ports, offer.ports)),
    );
  }

  #planNodeClaim(template: NodeClaimTemplate, offer: Offer): PlannedNodeClaim {
    // No node can have this name.
    const name = `new node ${this.#opened}`;
    if (minValuesOf(template).length === 0)
      return new PlannedNodeClaim(name, template, offer, chargeFor([offer]));
    const choice = template.offersWith(offer.custom).filter((each) => this.#limits.covers(template, each));
    return new PlannedNodeClaim(name, template, offer, chargeFor(choice), choice);
  }

  /** The queue itself, and an even sample of the others that would otherwise buy from the same pool. */
  #podGroupsFor(
    first: Queue,
    rules: Rules,
    template: NodeClaimTemplate,
    waiting: readonly Queue[],
  ): PodGroup[] {
    const bestFit = this.bestFitOf(first.podClass);
    if (!bestFit) return [];
    const podGroups = [
      this.#podGroupOf(first, { ...bestFit, rules, quota: quotaOf(first.podClass, rules) }, 1),
    ];
    const stride = Math.max(1, waiting.length / SAMPLE);
    for (let at = 0; at < waiting.length; at += stride) {
      const queue = waiting[Math.floor(at)];
      const theirs = queue && queue !== first && queue.pods.length > 0 && this.bestFitOf(queue.podClass);
      if (theirs && (theirs.template === template || theirs.template === bestFit.template))
        podGroups.push(this.#podGroupOf(queue, theirs, stride));
    }
    return podGroups;
  }

  #podGroupOf(
    { podClass, pods }: Queue,
    { rules, value, quota, constrained }: BestFit,
    standsFor: number,
  ): PodGroup {
    return {
      podClass,
      rules,
      value,
      quota,
      constrained,
      count: Math.ceil(pods.length / this.#topology.waysOf(rules)),
      total: pods.length * standsFor,
      accepts: (offer) => accepts(rules.placement, offer) && this.#topology.allows(podClass, rules, offer),
    };
  }
}
