import { compareText, remember } from '../../../shared/util/collections.ts';
import { isTerminating } from '../apis/pods.ts';
import { daemonsOf, type Daemon } from './daemons.ts';
import { LateLabels } from './late-labels.ts';
import { NodeClaimTemplate } from './nodeclaim-template.ts';
import { PodClasses, type PodClass } from './pod-class.ts';
import type { Snapshot } from './snapshot.ts';
import { stateNodesOf, type StateNode } from './state-node.ts';
import { Terms, type TopologyGroup } from './terms.ts';
import { Volumes } from './volumes.ts';

/** A snapshot, indexed once for the many plans that one pass may try. Planning never changes it. */
export class Cluster {
  readonly snapshot: Snapshot;
  readonly stateNodes: readonly StateNode[];
  readonly daemons: readonly Daemon[];
  /** In the order in which pools are tried. */
  readonly templates: readonly NodeClaimTemplate[];
  readonly podClasses: PodClasses;
  /** For each group that bound pods have anti-affinity to, the nodes of those pods. */
  readonly repelling = new Map<TopologyGroup, Set<StateNode>>();
  readonly #members = new Map<TopologyGroup, [StateNode, number][]>();
  readonly #repelled = new Map<PodClass, TopologyGroup[]>();

  constructor(snapshot: Snapshot) {
    const [daemons, volumes, terms] = [
      daemonsOf(snapshot),
      new Volumes(snapshot.storage, snapshot.cloud.volumeLimits, snapshot.pods),
      new Terms(snapshot.cloud.labels, snapshot.namespaces),
    ];
    const weightOf = (template: NodeClaimTemplate): number => template.state.pool.spec.weight ?? 0;
    const late = new LateLabels(snapshot);
    this.snapshot = snapshot;
    this.daemons = daemons;
    this.stateNodes = stateNodesOf(snapshot, daemons, volumes, late);
    this.templates = snapshot.pools
      .map((state) => new NodeClaimTemplate(state, daemons, snapshot.cloud, late))
      .sort((a, b) => weightOf(b) - weightOf(a) || compareText(b.name, a.name));
    this.podClasses = new PodClasses(terms, volumes, snapshot);
    for (const stateNode of this.stateNodes) {
      for (const { group } of stateNode.pods.flatMap((pod) =>
        isTerminating(pod) ? [] : terms.repelling(pod),
      ))
        remember(this.repelling, group, () => new Set()).add(stateNode);
    }
  }

  /** The nodes that have bound pods of the group, and how many. */
  membersOf(group: TopologyGroup): readonly [StateNode, number][] {
    return remember(this.#members, group, () =>
      this.stateNodes.flatMap((stateNode): [StateNode, number][] => {
        const { length } = stateNode.pods.filter((pod) => group.includes(pod) && !isTerminating(pod));
        return length > 0 && group.countsOn(stateNode) ? [[stateNode, length]] : [];
      }),
    );
  }

  /** The groups in `repelling` that the pod class belongs to. */
  repelledIn(podClass: PodClass): readonly TopologyGroup[] {
    return remember(this.#repelled, podClass, () =>
      [...this.repelling.keys()].filter((group) => group.includes(podClass.sample)),
    );
  }
}
