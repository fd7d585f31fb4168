import { MINUTE } from '../../../shared/index.ts';
import { compareText, groupBy } from '../../../shared/util/collections.ts';
import type { Pod } from '../apis/pods.ts';
import type { Cluster } from './cluster.ts';
import { explain } from './explain.ts';
import { hostGroupsAmong, sharedHostTermOf } from './host-groups.ts';
import { InstanceTypeSelector, type Objective, type Queue } from './instance-type-selector.ts';
import { RemainingLimits } from './limits.ts';
import { PlannedNode, type PlannedNodeClaim } from './planned-node.ts';
import { isPendingPlaceholder, type PodClass, type Rules } from './pod-class.ts';
import { cheaperOf, isWorthSearching, settle, type Purchase } from './purchase.ts';
import type { StateNode } from './state-node.ts';
import { Topology } from './topology.ts';

/** How long the scheduler may leave a pod pending that fits on a running node, before we take that as a refusal. */
export const BINDING_PATIENCE_MS = 2 * MINUTE;

export interface PlanRequest {
  /** Those that need a place. */
  pods: readonly Pod[];
  /** Nodes to plan without, in addition to those that are leaving. */
  without?: readonly StateNode[];
  /** Nodes that stay, but take no more pods. */
  isFull?: (stateNode: StateNode) => boolean;
  /** For a saving: buy this many nodes at most, at this hourly price in all. */
  atMost?: { nodes: number; price: number };
  /** To replace a node of this static pool: buy from it alone. */
  staticPool?: string;
}

export interface Plan {
  /** Pods that fit on a node or a claim that exists. */
  placed: Map<StateNode, Pod[]>;
  purchases: Purchase[];
  /** The rest, each with what ruled each pool out. */
  unplaced: Map<Pod, string>;
}

/** Where the pods go and what must be bought. It is pure, and the order of its input does not matter. */
export function plan(cluster: Cluster, request: PlanRequest): Plan {
  const planBy = (objective: Objective): Plan => new Scheduler(cluster, request, objective).run();
  if (request.atMost?.nodes === 1 || cluster.snapshot.karpenterRules) return planBy('fewest nodes');
  const byPrice = new Scheduler(cluster, request, 'lowest price');
  const estimate = byPrice.run();
  const cheapest = isWorthSearching(estimate) ? cheaperOf(estimate, planBy('exact price')) : estimate;
  if (cheapest.purchases.length === 0 || cheapest.unplaced.size === 0 || !byPrice.largerNodesMayHelp)
    return cheapest;
  const compact = planBy('fewest nodes');
  return compact.unplaced.size < cheapest.unplaced.size ? compact : cheapest;
}

const oldestFirst = ({ metadata: a }: Pod, { metadata: b }: Pod): number =>
  compareText(a.creationTimestamp, b.creationTimestamp) || compareText(a.uid, b.uid);

const largestFirst = ({ podClass: { requests: a } }: Queue, { podClass: { requests: b } }: Queue): number =>
  (b.cpu ?? 0) - (a.cpu ?? 0) || (b.memory ?? 0) - (a.memory ?? 0);

class Scheduler {
  readonly #cluster: Cluster;
  readonly #topology: Topology;
  readonly #limits: RemainingLimits;
  readonly #typeSelector: InstanceTypeSelector;
  readonly #maxNodes: number;
  readonly #isSaving: boolean;
  readonly #queues: Map<PodClass, Queue>;
  readonly #existing: Map<StateNode, PlannedNode>;
  readonly #bought: PlannedNodeClaim[] = [];
  /** The nodes that a pod is tried on, in order. */
  readonly #open: PlannedNode[];
  /** The nodes that the scheduler has had time to use. A pod that it refuses is not planned onto them. */
  readonly #tried: Set<PlannedNode>;
  #waiting: Queue[];
  #hostGroups = new Map<Queue, Queue[]>();

  constructor(
    cluster: Cluster,
    { pods, without = [], isFull, atMost, staticPool }: PlanRequest,
    objective: Objective,
  ) {
    const replaced = new Set(without);
    const staying = cluster.stateNodes.filter((stateNode) => !stateNode.leaving && !replaced.has(stateNode));
    const byClass = groupBy(pods.toSorted(oldestFirst), (pod) => cluster.podClasses.of(pod));
    const queues = [...byClass]
      .map(([podClass, each]) => ({ podClass, pods: each.reverse() }))
      .sort(largestFirst);
    this.#cluster = cluster;
    this.#queues = new Map(queues.map((queue) => [queue.podClass, queue]));
    this.#waiting = queues.filter(({ podClass }) => !podClass.problem);
    this.#existing = new Map(
      staying
        .filter((stateNode) => !isFull?.(stateNode))
        .map((stateNode) => [stateNode, new PlannedNode(stateNode)]),
    );
    this.#open = [...this.#existing.values()];
    this.#tried = new Set(
      cluster.snapshot.refused?.size
        ? [...this.#existing].flatMap(([{ upForMs }, each]) => (upForMs >= BINDING_PATIENCE_MS ? [each] : []))
        : [],
    );
    this.#topology = new Topology(cluster, new Set(staying), [...this.#queues.keys()]);
    this.#limits = new RemainingLimits(cluster, replaced, atMost?.price);
    const templates = cluster.templates.filter(({ name, closed, state }) =>
      staticPool ? name === staticPool && !state.closed : !closed,
    );
    this.#typeSelector = new InstanceTypeSelector(templates, this.#topology, this.#limits, objective);
    this.#maxNodes = atMost?.nodes ?? Infinity;
    this.#isSaving = !!atMost && !staticPool;
  }

  /** Small nodes can use up a limit on their number, or leave no room beside a pod that others must join. */
  get largerNodesMayHelp(): boolean {
    return this.#waiting.some(
      ({ podClass, pods }) => pods.length > 0 && this.#typeSelector.bestFitOf(podClass),
    );
  }

  run(): Plan {
    const byTurn = groupBy(this.#waiting, ({ podClass }) => isPendingPlaceholder(podClass.sample));
    this.#waiting = [false, true].flatMap((turn) => {
      this.#waiting = byTurn.get(turn) ?? [];
      if (this.#waiting.length > 0) this.#placeWaiting();
      return this.#waiting;
    });
    const unplaced = this.#explainRest();
    const placed = [...this.#existing].filter(([, { pods }]) => pods.length > 0);
    return {
      placed: new Map(placed.map(([stateNode, { pods }]) => [stateNode, pods])),
      purchases: this.#bought.map((plannedNode) => this.#settle(plannedNode)),
      unplaced,
    };
  }

  #placeWaiting(): void {
    this.#placeWhereBoughtFor();
    this.#joinHostGroups();
    // Existing nodes are filled first, or a new node would be sized for pods that do not need it.
    this.#rounds((queue) => this.#placeWithoutBuying(queue));
    // Pods that can go anywhere come last, and fill what the others have had to buy.
    const rank = ({ podClass }: Queue): number =>
      Number(!this.#typeSelector.bestFitOf(podClass)?.constrained);
    this.#waiting.sort((a, b) => rank(a) - rank(b));
    this.#rounds((queue) => this.#placeOrBuy(queue));
    if (this.#splitHostGroups()) this.#rounds((queue) => this.#placeOrBuy(queue));
  }

  #joinHostGroups(): void {
    this.#hostGroups = hostGroupsAmong(this.#waiting, this.#topology);
    if (this.#hostGroups.size === 0) return;
    const members = new Set([...this.#hostGroups.values()].flat());
    const wholes = [...this.#hostGroups.keys()];
    for (const whole of wholes) this.#queues.set(whole.podClass, whole);
    this.#waiting = [...wholes, ...this.#waiting.filter((queue) => !members.has(queue))].sort(largestFirst);
  }

  /** Of a group that no node holds whole, as many pods as possible still get a place. Says whether any is left. */
  #splitHostGroups(): boolean {
    const left = [...this.#hostGroups.values()].flat().filter(({ pods }) => pods.length > 0);
    for (const { podClass } of this.#hostGroups.keys()) this.#queues.delete(podClass);
    this.#waiting = [...left, ...this.#waiting.filter((queue) => !this.#hostGroups.has(queue))];
    return left.length > 0;
  }

  /** A pod that fails may succeed once others are placed, so it goes round until a round places none. */
  #rounds(placeOne: (queue: Queue) => boolean): void {
    for (let progress = true; progress;) {
      progress = false;
      for (const queue of this.#waiting) while (queue.pods.length > 0 && placeOne(queue)) progress = true;
      this.#waiting = this.#waiting.filter(({ pods }) => pods.length > 0);
    }
  }

  /**
   * Pods go first to the nodes that were bought for them. Packing is tight, so a new search might not find that fit
   * again.
   */
  #placeWhereBoughtFor(): void {
    const byUid = new Map(
      this.#waiting.flatMap((queue) => queue.pods.map((pod) => [pod.metadata.uid, { pod, queue }] as const)),
    );
    const placed = new Set<Pod>();
    for (const [stateNode, plannedNode] of this.#existing) {
      for (const { pod, queue } of stateNode.boughtFor.flatMap((uid) => byUid.get(uid) ?? [])) {
        const rules = queue.podClass.relaxations.at(-1);
        if (!rules || placed.has(pod) || this.#isRefused(queue.podClass, plannedNode)) continue;
        // Another group may have taken an open node, so a group is planned again as a whole.
        if (stateNode.initialized && sharedHostTermOf(queue.podClass)) continue;
        // Spread and affinity held for that plan as a whole, but need not hold part-way through it in this order.
        const terms = rules.terms.filter(({ type }) => stateNode.initialized || type === 'anti-affinity');
        if (!plannedNode.admits(queue.podClass, { ...rules, terms }, this.#topology)) continue;
        plannedNode.place(pod, queue.podClass, rules, this.#topology);
        placed.add(pod);
      }
    }
    if (placed.size > 0)
      for (const queue of this.#waiting) queue.pods = queue.pods.filter((pod) => !placed.has(pod));
  }

  /** Preferences are dropped only if no node could be bought that meets them. */
  #placeWithoutBuying(queue: Queue): boolean {
    for (const rules of this.#open.length > 0 ? queue.podClass.relaxations : []) {
      if (this.#place(queue, rules)) return true;
      if (rules === this.#typeSelector.bestFitOf(queue.podClass)?.rules) break;
    }
    return false;
  }

  #placeOrBuy(queue: Queue): boolean {
    for (const rules of queue.podClass.relaxations) {
      if (this.#place(queue, rules) || this.#buy(queue, rules)) return true;
      // A saving must not rest on dropping a preference, or the next pass would buy a node to honour it.
      if (this.#isSaving && this.#typeSelector.offersAny(queue.podClass, rules)) return false;
    }
    return false;
  }

  #place(queue: Queue, rules: Rules): boolean {
    const { cpu = 0, memory = 0 } = queue.podClass.requests;
    for (const plannedNode of this.#open) {
      if (plannedNode.cpu >= cpu && plannedNode.memory >= memory && this.#placeOn(plannedNode, queue, rules))
        return true;
    }
    return false;
  }

  #placeOn(plannedNode: PlannedNode, queue: Queue, rules: Rules): boolean {
    const { podClass, pods } = queue;
    if (this.#isRefused(podClass, plannedNode)) return false;
    const pod = plannedNode.admits(podClass, rules, this.#topology) && pods.pop();
    if (!pod) return false;
    const members = this.#hostGroups.get(queue);
    if (!members) plannedNode.place(pod, podClass, rules, this.#topology);
    for (const member of members ?? []) {
      const placeOne = () =>
        member.podClass.relaxations.some((each) => this.#placeOn(plannedNode, member, each));
      while (placeOne());
    }
    return true;
  }

  #isRefused({ refused }: PodClass, plannedNode: PlannedNode): boolean {
    return !!refused && this.#tried.has(plannedNode);
  }

  #buy(queue: Queue, rules: Rules): boolean {
    if (this.#bought.length >= this.#maxNodes) return false;
    this.#waiting = this.#waiting.filter(({ pods }) => pods.length > 0);
    const opened = this.#typeSelector.open(queue, rules, this.#waiting);
    if (!opened) return false;
    this.#bought.push(opened.plannedNode);
    this.#open.push(opened.plannedNode);
    for (const [podGroup, count] of opened.picks) {
      const from = this.#queues.get(podGroup.podClass);
      for (let left = count; from && left > 0 && this.#placeOn(opened.plannedNode, from, podGroup.rules);)
        left--;
    }
    return true;
  }

  #settle({ template, offer, charge, load, pods }: PlannedNodeClaim): Purchase {
    this.#limits.charge(template, charge, -1);
    const settled = settle(template, this.#limits, offer, load, pods);
    this.#limits.charge(template, settled.charge);
    return settled.purchase;
  }

  #explainRest(): Map<Pod, string> {
    const rest = [...this.#queues.values()].filter(({ pods }) => pods.length > 0);
    return new Map(
      rest.flatMap(({ podClass, pods }) => {
        const why = explain(podClass, this.#cluster, this.#topology, this.#limits);
        return pods.toReversed().map((pod) => [pod, why] as const);
      }),
    );
  }
}
