import { compareText, groupBy } from '../../../shared/collections.ts';
import type { Pod } from '../pods.ts';
import { Allowance } from './allowance.ts';
import type { Cluster } from './cluster.ts';
import { explain } from './explain.ts';
import type { Host } from './hosts.ts';
import { settle, type Purchase } from './purchase.ts';
import { Seats, type NewSeats } from './seats.ts';
import type { Rules, Shape } from './shapes.ts';
import { Shopper, type Aim, type Queue } from './shopper.ts';
import { Topology } from './topology.ts';

export interface Question {
  /** Those that need a place. */
  pods: readonly Pod[];
  /** Hosts to plan without, beyond those that are leaving. */
  without?: readonly Host[];
  /** Hosts that stay, but take no more pods. */
  isFull?: (host: Host) => boolean;
  /** Buy one node at most, at this hourly price at most. */
  oneNodeAtMost?: number;
}

export interface Plan {
  /** Pods that fit on a node or a claim that exists. */
  seated: Map<Host, Pod[]>;
  purchases: Purchase[];
  /** The rest, each with what ruled each pool out. */
  unplaced: Map<Pod, string>;
}

/** Where the pods go and what must be bought. It is pure, and the order of its input does not matter. */
export function plan(cluster: Cluster, question: Question): Plan {
  if (question.oneNodeAtMost !== undefined) return new Planning(cluster, question, 'fewest nodes').run();
  const thrifty = new Planning(cluster, question, 'lowest price');
  const cheapest = thrifty.run();
  if (cheapest.purchases.length === 0 || !thrifty.largerNodesMayHelp) return cheapest;
  const compact = new Planning(cluster, question, 'fewest nodes').run();
  return compact.unplaced.size < cheapest.unplaced.size ? compact : cheapest;
}

const oldestFirst = ({ metadata: a }: Pod, { metadata: b }: Pod): number =>
  compareText(a.creationTimestamp, b.creationTimestamp) || compareText(a.uid, b.uid);

const largestFirst = ({ shape: { requests: a } }: Queue, { shape: { requests: b } }: Queue): number =>
  (b.cpu ?? 0) - (a.cpu ?? 0) || (b.memory ?? 0) - (a.memory ?? 0);

class Planning {
  readonly #cluster: Cluster;
  readonly #topology: Topology;
  readonly #allowance: Allowance;
  readonly #shopper: Shopper;
  readonly #mostNodes: number;
  readonly #queues: Map<Shape, Queue>;
  readonly #existing: Map<Host, Seats>;
  readonly #bought: NewSeats[] = [];
  /** Where a pod looks for a seat, in order. */
  readonly #open: Seats[];
  #waiting: Queue[];

  constructor(cluster: Cluster, { pods, without = [], isFull, oneNodeAtMost }: Question, aim: Aim) {
    const replaced = new Set(without);
    const staying = cluster.hosts.filter((host) => !host.leaving && !replaced.has(host));
    const byShape = groupBy(pods.toSorted(oldestFirst), (pod) => cluster.shapes.of(pod));
    const queues = [...byShape].map(([shape, each]) => ({ shape, pods: each.reverse() })).sort(largestFirst);
    this.#cluster = cluster;
    this.#queues = new Map(queues.map((queue) => [queue.shape, queue]));
    this.#waiting = queues.filter(({ shape }) => !shape.problem);
    this.#existing = new Map(
      staying.filter((host) => !isFull?.(host)).map((host) => [host, new Seats(host)]),
    );
    this.#open = [...this.#existing.values()];
    this.#topology = new Topology(cluster, new Set(staying), [...this.#queues.keys()]);
    this.#allowance = new Allowance(cluster, replaced, oneNodeAtMost);
    this.#shopper = new Shopper(cluster.markets, this.#topology, this.#allowance, aim);
    this.#mostNodes = oneNodeAtMost === undefined ? Infinity : 1;
  }

  /** Small nodes can use up a limit on their number, or leave no room beside a pod that others must join. */
  get largerNodesMayHelp(): boolean {
    return this.#waiting.some(({ shape, pods }) => pods.length > 0 && this.#shopper.homeOf(shape));
  }

  run(): Plan {
    this.#seatWhereBoughtFor();
    // Room that is paid for goes first, or a new node would be sized for pods that have no need of it.
    this.#rounds((queue) => this.#seatWithoutBuying(queue));
    // Pods that can go anywhere come last, and fill what the others have had to buy.
    const rank = ({ shape }: Queue): number => Number(!this.#shopper.homeOf(shape)?.choosy);
    this.#waiting.sort((a, b) => rank(a) - rank(b));
    this.#rounds((queue) => this.#seatOrBuy(queue));
    const unplaced = this.#explainRest();
    const seated = [...this.#existing].filter(([, { pods }]) => pods.length > 0);
    return {
      seated: new Map(seated.map(([host, { pods }]) => [host, pods])),
      purchases: this.#bought.map((seats) => this.#settle(seats)),
      unplaced,
    };
  }

  /** A pod that fails may succeed once others are placed, so it goes round until a round places none. */
  #rounds(placeOne: (queue: Queue) => boolean): void {
    for (let progress = true; progress;) {
      progress = false;
      for (const queue of this.#waiting) while (queue.pods.length > 0 && placeOne(queue)) progress = true;
      this.#waiting = this.#waiting.filter(({ pods }) => pods.length > 0);
    }
  }

  /** Packing is tight, so a fresh start might not find again how these pods fit on the nodes bought for them. */
  #seatWhereBoughtFor(): void {
    const byUid = new Map(
      this.#waiting.flatMap((queue) => queue.pods.map((pod) => [pod.metadata.uid, { pod, queue }] as const)),
    );
    const seated = new Set<Pod>();
    for (const [host, seats] of this.#existing) {
      for (const { pod, queue } of host.boughtFor.flatMap((uid) => byUid.get(uid) ?? [])) {
        const rules = queue.shape.relaxations.at(-1);
        if (!rules || seated.has(pod)) continue;
        // Spread and affinity held for that plan as a whole, but need not hold part-way through it in this order.
        const terms = rules.terms.filter(({ type }) => host.initialized || type === 'anti-affinity');
        if (!seats.admits(queue.shape, { ...rules, terms }, this.#topology)) continue;
        seats.seat(pod, queue.shape, rules, this.#topology);
        seated.add(pod);
      }
    }
    if (seated.size > 0)
      for (const queue of this.#waiting) queue.pods = queue.pods.filter((pod) => !seated.has(pod));
  }

  /** It relaxes only past the steps for which no node could be bought anyway. */
  #seatWithoutBuying(queue: Queue): boolean {
    for (const rules of this.#open.length > 0 ? queue.shape.relaxations : []) {
      if (this.#seat(queue, rules)) return true;
      if (rules === this.#shopper.homeOf(queue.shape)?.rules) break;
    }
    return false;
  }

  #seatOrBuy(queue: Queue): boolean {
    for (const rules of queue.shape.relaxations) {
      if (this.#seat(queue, rules) || this.#buy(queue, rules)) return true;
      // A saving must not rest on dropping a preference, or the next pass would buy a node to honour it.
      if (this.#mostNodes === 1 && this.#shopper.offersAny(queue.shape, rules)) return false;
    }
    return false;
  }

  #seat(queue: Queue, rules: Rules): boolean {
    const { cpu = 0, memory = 0 } = queue.shape.requests;
    for (const seats of this.#open) {
      if (seats.cpu >= cpu && seats.memory >= memory && this.#seatOn(seats, queue, rules)) return true;
    }
    return false;
  }

  #seatOn(seats: Seats, { shape, pods }: Queue, rules: Rules): boolean {
    const pod = seats.admits(shape, rules, this.#topology) && pods.pop();
    if (pod) seats.seat(pod, shape, rules, this.#topology);
    return !!pod;
  }

  #buy(queue: Queue, rules: Rules): boolean {
    if (this.#bought.length >= this.#mostNodes) return false;
    this.#waiting = this.#waiting.filter(({ pods }) => pods.length > 0);
    const opened = this.#shopper.open(queue, rules, this.#waiting);
    if (!opened) return false;
    this.#bought.push(opened.seats);
    this.#open.push(opened.seats);
    for (const [lot, count] of opened.picks) {
      const from = this.#queues.get(lot.shape);
      for (let left = count; from && left > 0 && this.#seatOn(opened.seats, from, lot.rules);) left--;
    }
    return true;
  }

  #settle({ market, offer, charge, load, pods }: NewSeats): Purchase {
    this.#allowance.charge(market, charge, -1);
    const settled = settle(market, this.#allowance, offer, load, pods);
    this.#allowance.charge(market, settled.charge);
    return settled.purchase;
  }

  #explainRest(): Map<Pod, string> {
    const rest = [...this.#queues.values()].filter(({ pods }) => pods.length > 0);
    return new Map(
      rest.flatMap(({ shape, pods }) => {
        const why = explain(shape, this.#cluster.markets, this.#topology, this.#allowance);
        return pods.toReversed().map((pod) => [pod, why] as const);
      }),
    );
  }
}
