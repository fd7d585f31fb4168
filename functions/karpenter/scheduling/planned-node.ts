import { addResources, fits } from '../../../shared/index.ts';
import type { Pod } from '../apis/pods.ts';
import type { Requirements } from '../apis/requirements.ts';
import type { LimitUsage } from './limits.ts';
import type { NodeClaimTemplate, Offer } from './nodeclaim-template.ts';
import { accepts, alternativeFor, type NodeInfo } from './placement.ts';
import type { PodClass, Rules } from './pod-class.ts';
import { portsClash } from './ports.ts';
import { leastChoice, minValuesOf, NO_LOAD, substitutes, type Load } from './purchase.ts';
import type { Space } from './state-node.ts';
import type { Topology } from './topology.ts';
import { canAttach } from './volumes.ts';

/** A node as it fills up during one plan. */
export class PlannedNode implements NodeInfo {
  readonly name: string;
  readonly labels: NodeInfo['labels'];
  readonly taints: NodeInfo['taints'];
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
  hasRoomFor({ requests, ports, attachments }: PodClass, { placement }: Rules): boolean {
    const space = this.#space;
    return (
      fits(requests, space.room) &&
      accepts(placement, this) &&
      !portsClash(ports, space.ports) &&
      canAttach(attachments, space.attachments, space.volumeLimits)
    );
  }

  admits(podClass: PodClass, rules: Rules, topology: Topology): boolean {
    return topology.allows(podClass, rules, this) && this.hasRoomFor(podClass, rules);
  }

  place(pod: Pod, podClass: PodClass, _rules: Rules, topology: Topology): void {
    const { ports, attachments, volumeLimits } = this.#space;
    const room = { ...this.#space.room };
    for (const name in podClass.requests) room[name] = (room[name] ?? 0) - (podClass.requests[name] ?? 0);
    this.#space = {
      room,
      ports: ports.concat(podClass.ports),
      attachments: attachments.concat(podClass.attachments),
      volumeLimits,
    };
    this.cpu = room.cpu ?? 0;
    this.memory = room.memory ?? 0;
    this.pods.push(pod);
    topology.record(podClass, this);
  }
}

/** A node that this plan would buy. It has a definite type and zone while it fills, and may shrink at the end. */
export class PlannedNodeClaim extends PlannedNode {
  readonly template: NodeClaimTemplate;
  readonly offer: Offer;
  readonly charge: LimitUsage;
  load = NO_LOAD;
  /** Only where the pool has `minValues`: the offers that limits allowed when the node was opened. */
  readonly #choice: readonly Offer[] | undefined;

  constructor(
    name: string,
    template: NodeClaimTemplate,
    offer: Offer,
    charge: LimitUsage,
    choice?: readonly Offer[],
  ) {
    super({ ...offer, name, attachments: [], volumeLimits: template.cloud.volumeLimits });
    this.template = template;
    this.offer = offer;
    this.charge = charge;
    this.#choice = minValuesOf(template).length > 0 ? choice : undefined;
  }

  override admits(podClass: PodClass, rules: Rules, topology: Topology): boolean {
    if (!super.admits(podClass, rules, topology)) return false;
    if (!this.#choice) return true;
    const able = substitutes(this.#choice, this.offer, this.#loadWith(podClass, rules, topology));
    return leastChoice(this.template, able) !== undefined;
  }

  override place(pod: Pod, podClass: PodClass, rules: Rules, topology: Topology): void {
    this.load = this.#loadWith(podClass, rules, topology);
    super.place(pod, podClass, rules, topology);
  }

  #loadWith(podClass: PodClass, { placement }: Rules, topology: Topology): Load {
    const { requests, ports, requirements, pinned } = this.load;
    const met: Requirements = alternativeFor(placement, this.labels) ?? new Map();
    return {
      requests: addResources(requests, podClass.requests),
      ports: ports.concat(podClass.ports),
      requirements: new Set([...requirements, met]),
      pinned: new Set([...pinned, ...topology.keysOf(podClass)]),
    };
  }
}
