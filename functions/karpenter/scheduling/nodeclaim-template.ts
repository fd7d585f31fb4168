import { fits, subtractResources, type Resources } from '../../../shared/index.ts';
import { remember } from '../../../shared/util/collections.ts';
import { NODE_POOL } from '../apis/labels.ts';
import { isStatic, type NodePool } from '../apis/nodepool.ts';
import {
  combineRequirements,
  intersect,
  someValue,
  unmetBy,
  type Labels,
  type Requirements,
} from '../apis/requirements.ts';
import { cheapestFirst } from '../cloud/offerings.ts';
import type { CloudProfile } from '../cloud/profile.ts';
import type { InstanceType } from '../cloud/provider.ts';
import { overheadOn, type Daemon } from './daemons.ts';
import type { LateLabels } from './late-labels.ts';
import { accepts, untolerated, type NodeInfo, type Placement } from './placement.ts';
import type { HostPort } from './ports.ts';
import type { PoolState } from './snapshot.ts';

/** A node that a pool could buy now: one type in one zone, with the labels that it would have. */
export interface Offer extends NodeInfo {
  type: InstanceType;
  zone: string;
  price: number;
  /** What the cloud charges. It differs from `price` under a NodeOverlay. */
  listPrice: number;
  /** The values chosen for the pool's own requirement keys. */
  custom: Labels;
  /** What DaemonSets take, and what they leave. */
  overhead: Resources;
  room: Resources;
  ports: readonly HostPort[];
}

const classLabelOf = ({ group, kind }: { group: string; kind: string }): string =>
  `${group}/${kind.toLowerCase()}`;

export const poolLabelsOf = ({ metadata, spec: { template } }: NodePool): Labels => ({
  ...template.metadata?.labels,
  [NODE_POOL]: metadata.name,
  [classLabelOf(template.spec.nodeClassRef)]: template.spec.nodeClassRef.name,
});

/** What one pool has to offer. */
export class NodeClaimTemplate {
  readonly name: string;
  readonly state: PoolState;
  readonly cloud: CloudProfile;
  /** Its requirements together with its labels. */
  readonly requirements: Requirements;
  readonly taints: NodeInfo['taints'];
  readonly #labels: Labels;
  readonly #daemons: readonly Daemon[];
  readonly #byCustom = new Map<string, Offer[]>();
  readonly #late: LateLabels;
  readonly #bySize = new Map<readonly Offer[], Map<Resources, Offer[]>>();
  readonly #byPlacement = new Map<Placement, Map<string, Offer[]>>();

  constructor(state: PoolState, daemons: readonly Daemon[], cloud: CloudProfile, late: LateLabels) {
    const { metadata, spec } = state.pool;
    this.name = metadata.name;
    this.state = state;
    this.cloud = cloud;
    this.taints = spec.template.spec.taints ?? [];
    this.#labels = cloud.labels.normalize(poolLabelsOf(state.pool));
    this.#daemons = daemons;
    this.#late = late;
    this.requirements = combineRequirements(
      cloud.labels.requirementsOf(spec.template.spec.requirements),
      cloud.labels.requirementsOfLabels(this.#labels),
    );
  }

  /** Why it buys nothing for pods, as a phrase that follows its name. */
  get closed(): string | undefined {
    return this.state.closed ?? (isStatic(this.state.pool) ? 'has a fixed number of nodes' : undefined);
  }

  /** Those that the placement accepts, cheapest first. For each of `varying`, every value of the label is offered. */
  offersFor(placement: Placement, varying: readonly string[] = []): readonly Offer[] {
    const keys = varying.filter((key) => this.#isCustom(key));
    const known = remember(this.#byPlacement, placement, () => new Map<string, Offer[]>());
    return remember(known, keys.join(), () => {
      if (untolerated(placement, this.taints) || placement.barredFrom?.includes(this.name)) return [];
      const choices = placement.alternatives.flatMap((wanted) => this.#customLabelsFor(wanted, keys));
      const offers = new Set(choices.flatMap((custom) => this.offersWith(custom)));
      return [...offers].filter((offer) => accepts(placement, offer)).sort(cheapestFirst);
    });
  }

  /** Those of them that have room for these requests. */
  offersHolding(requests: Resources, placement: Placement, varying: readonly string[]): readonly Offer[] {
    const offers = this.offersFor(placement, varying);
    const known = remember(this.#bySize, offers, () => new Map<Resources, Offer[]>());
    return remember(known, requests, () => offers.filter(({ room }) => fits(requests, room)));
  }

  offersWith(custom: Labels): readonly Offer[] {
    return remember(this.#byCustom, JSON.stringify(custom), () =>
      this.state.types
        .flatMap((type) =>
          type.offerings.flatMap(({ zone, price, listPrice = price, available, labels: local }) => {
            const labels = { ...this.#labels, ...custom, ...type.labels, ...local };
            if (!available || unmetBy(labels, this.requirements) !== undefined) return [];
            const late = this.#late.of(this.name, type.name);
            const bare = { name: '', labels, taints: this.taints };
            const { requests: overhead, ports } = overheadOn(bare, this.#daemons, late.all);
            const place = { ...bare, labels: { ...late.forPods, ...labels } };
            const room = subtractResources(type.allocatable, overhead);
            return [{ ...place, type, zone, price, listPrice, custom, overhead, room, ports }];
          }),
        )
        .sort(cheapestFirst),
    );
  }

  /** A label that the pool leaves open and no server type settles, so that we choose its value. */
  #isCustom(key: string): boolean {
    return (
      this.requirements.has(key) && !this.cloud.labels.wellKnown.has(key) && !Object.hasOwn(this.#labels, key)
    );
  }

  #customLabelsFor(wanted: Requirements, varying: readonly string[]): Labels[] {
    let choices: Labels[] = [{}];
    for (const [key, offered] of this.requirements) {
      if (!this.#isCustom(key)) continue;
      const allowed = intersect(offered, wanted.get(key) ?? offered);
      if (allowed.optional && !varying.includes(key)) continue;
      const values =
        varying.includes(key) && !allowed.excluding ? [...allowed.values].sort() : [someValue(allowed)];
      choices = choices.flatMap((choice) =>
        values.flatMap((value) => (value === undefined ? [] : [{ ...choice, [key]: value }])),
      );
    }
    return choices;
  }
}
