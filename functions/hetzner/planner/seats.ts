import type { Pod } from '../pods.ts';
import { addResources, fits } from '../quantity.ts';
import type { Requirements } from '../requirements.ts';
import type { Charge } from './allowance.ts';
import type { Space } from './hosts.ts';
import type { Market, Offer } from './offers.ts';
import { accepts, alternativeFor, type Place } from './placement.ts';
import { portsClash } from './ports.ts';
import { leastChoice, minValuesOf, substitutes, type Load } from './purchase.ts';
import type { Rules, Shape } from './shapes.ts';
import type { Topology } from './topology.ts';
import { canAttach, NEW_NODE_VOLUME_LIMITS } from './volumes.ts';

/** A node as it fills up during one plan. */
export class Seats implements Place {
  readonly name: string;
  readonly labels: Place['labels'];
  readonly taints: Place['taints'];
  readonly pods: Pod[] = [];
  /** Kept apart from `room` because nearly every refusal is decided by these two. */
  cpu: number;
  memory: number;
  #space: Pick<Space, 'room' | 'ports' | 'attachments' | 'volumeLimits'>;

  constructor(space: Space) {
    this.name = space.name;
    this.labels = space.labels;
    this.taints = space.taints;
    this.cpu = space.room.cpu ?? 0;
    this.memory = space.room.memory ?? 0;
    this.#space = space;
  }

  /** Everything but the rules about other pods. */
  hasRoomFor({ requests, ports, attachments }: Shape, { placement }: Rules): boolean {
    const space = this.#space;
    return (
      fits(requests, space.room) &&
      accepts(placement, this) &&
      !portsClash(ports, space.ports) &&
      canAttach(attachments, space.attachments, space.volumeLimits)
    );
  }

  admits(shape: Shape, rules: Rules, topology: Topology): boolean {
    return topology.allows(shape, rules, this) && this.hasRoomFor(shape, rules);
  }

  seat(pod: Pod, shape: Shape, _rules: Rules, topology: Topology): void {
    const { ports, attachments, volumeLimits } = this.#space;
    const room = { ...this.#space.room };
    for (const name in shape.requests) room[name] = (room[name] ?? 0) - (shape.requests[name] ?? 0);
    this.#space = {
      room,
      ports: ports.concat(shape.ports),
      attachments: attachments.concat(shape.attachments),
      volumeLimits,
    };
    this.cpu = room.cpu ?? 0;
    this.memory = room.memory ?? 0;
    this.pods.push(pod);
    topology.record(shape, this);
  }
}

const NO_LOAD: Load = { requests: {}, ports: [], requirements: new Set(), pinned: new Set() };

/** A node that this plan would buy. It has a definite type and zone while it fills, and may shrink at the end. */
export class NewSeats extends Seats {
  readonly market: Market;
  readonly offer: Offer;
  readonly charge: Charge;
  load = NO_LOAD;
  /** Only where the pool has `minValues`: the offers that limits allowed when the node was opened. */
  readonly #choice: readonly Offer[] | undefined;

  constructor(name: string, market: Market, offer: Offer, charge: Charge, choice?: readonly Offer[]) {
    super({ ...offer, name, attachments: [], volumeLimits: NEW_NODE_VOLUME_LIMITS });
    this.market = market;
    this.offer = offer;
    this.charge = charge;
    this.#choice = minValuesOf(market).length > 0 ? choice : undefined;
  }

  override admits(shape: Shape, rules: Rules, topology: Topology): boolean {
    if (!super.admits(shape, rules, topology)) return false;
    if (!this.#choice) return true;
    const able = substitutes(this.#choice, this.offer, this.#loadWith(shape, rules, topology));
    return leastChoice(this.market, able) !== undefined;
  }

  override seat(pod: Pod, shape: Shape, rules: Rules, topology: Topology): void {
    this.load = this.#loadWith(shape, rules, topology);
    super.seat(pod, shape, rules, topology);
  }

  #loadWith(shape: Shape, { placement }: Rules, topology: Topology): Load {
    const { requests, ports, requirements, pinned } = this.load;
    const met: Requirements = alternativeFor(placement, this.labels) ?? new Map();
    return {
      requests: addResources(requests, shape.requests),
      ports: ports.concat(shape.ports),
      requirements: new Set([...requirements, met]),
      pinned: new Set([...pinned, ...topology.keysOf(shape)]),
    };
  }
}
