import { compareText, remember } from '../../../shared/collections.ts';
import { isTerminating } from '../pods.ts';
import { daemonsOf, type Daemon } from './daemons.ts';
import { hostsOf, type Host } from './hosts.ts';
import { Market } from './offers.ts';
import { Shapes, type Shape } from './shapes.ts';
import type { Snapshot } from './snapshot.ts';
import { Terms, type Group } from './terms.ts';
import { Volumes } from './volumes.ts';

/** A snapshot, digested once for the many plans that one pass may try. Planning never changes it. */
export class Cluster {
  readonly snapshot: Snapshot;
  readonly hosts: readonly Host[];
  readonly daemons: readonly Daemon[];
  /** In the order in which pools are tried. */
  readonly markets: readonly Market[];
  readonly shapes: Shapes;
  /** For each group that bound pods refuse to be near, where those pods are. */
  readonly repelling = new Map<Group, Set<Host>>();
  readonly #members = new Map<Group, [Host, number][]>();
  readonly #repelled = new Map<Shape, Group[]>();

  constructor(snapshot: Snapshot) {
    const [daemons, volumes, terms] = [
      daemonsOf(snapshot),
      new Volumes(snapshot.storage),
      new Terms(snapshot.namespaces),
    ];
    const weightOf = (market: Market): number => market.state.pool.spec.weight ?? 0;
    this.snapshot = snapshot;
    this.daemons = daemons;
    this.hosts = hostsOf(snapshot, daemons, volumes);
    this.markets = snapshot.pools
      .map((state) => new Market(state, daemons))
      .sort((a, b) => weightOf(b) - weightOf(a) || compareText(b.name, a.name));
    this.shapes = new Shapes(terms, volumes);
    for (const host of this.hosts) {
      for (const { group } of host.pods.flatMap((pod) => (isTerminating(pod) ? [] : terms.repelling(pod))))
        remember(this.repelling, group, () => new Set()).add(host);
    }
  }

  /** The hosts that have bound pods of the group, and how many. */
  membersOf(group: Group): readonly [Host, number][] {
    return remember(this.#members, group, () =>
      this.hosts.flatMap((host): [Host, number][] => {
        const { length } = host.pods.filter((pod) => group.includes(pod) && !isTerminating(pod));
        return length > 0 && group.countsOn(host) ? [[host, length]] : [];
      }),
    );
  }

  /** Which of `repelling` the shape belongs to. */
  repelledIn(shape: Shape): readonly Group[] {
    return remember(this.#repelled, shape, () =>
      [...this.repelling.keys()].filter((group) => group.includes(shape.sample)),
    );
  }
}
