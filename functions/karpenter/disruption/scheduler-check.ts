import { parseResources, type Resources } from '../../../shared/index.ts';
import type { Pod } from '../apis/pods.ts';
import type { Cluster } from '../scheduling/cluster.ts';
import { PlannedNode } from '../scheduling/planned-node.ts';
import { Topology } from '../scheduling/topology.ts';
import type { Command } from './command.ts';
import { largestFirst } from './evictions.ts';

interface Place {
  plannedNode: PlannedNode;
  size: Resources;
}

/**
 * Whether the pods would also fit where the scheduler puts them. It does not know the plan, and by default it picks
 * the emptiest node for each pod. If that left a pod over, the removal would only lead to another purchase.
 */
export function schedulerWouldFit(cluster: Cluster, { candidates, replacements }: Command): boolean {
  const going = new Set(candidates.map(({ stateNode }) => stateNode));
  const staying = cluster.stateNodes.filter((each) => each.initialized && !each.leaving && !going.has(each));
  let waiting = candidates.flatMap(({ pods }) => largestFirst(pods).flat());
  const podClasses = new Set(waiting.map((pod) => cluster.podClasses.of(pod)));
  const topology = new Topology(cluster, new Set(staying), [...podClasses]);
  const places: Place[] = staying.map((each) => ({
    plannedNode: new PlannedNode(each),
    size: each.claim ? each.capacity : parseResources(each.node?.status?.allocatable),
  }));
  for (const [index, { offer }] of replacements.entries()) {
    const { volumeLimits } = cluster.snapshot.cloud;
    const plannedNode = new PlannedNode({
      ...offer,
      name: `new node ${index}`,
      attachments: [],
      volumeLimits,
    });
    topology.addPlace(plannedNode);
    places.push({ plannedNode, size: offer.type.capacity });
  }

  function place(pod: Pod): boolean {
    const podClass = cluster.podClasses.of(pod);
    const { cpu = 0, memory = 0 } = podClass.requests;
    const freeShareOf = ({ plannedNode, size }: Place): number =>
      (plannedNode.cpu - cpu) / (size.cpu || 1) + (plannedNode.memory - memory) / (size.memory || 1);
    const emptiestFirst = places
      .filter(({ plannedNode }) => plannedNode.cpu >= cpu && plannedNode.memory >= memory)
      .sort((a, b) => freeShareOf(b) - freeShareOf(a));
    return podClass.relaxations.some((rules) => {
      const found = emptiestFirst.find(({ plannedNode }) => plannedNode.admits(podClass, rules, topology));
      found?.plannedNode.place(pod, podClass, rules, topology);
      return !!found;
    });
  }

  // The scheduler tries a refused pod again once others have been placed.
  for (let before = Infinity; waiting.length > 0 && waiting.length < before;) {
    before = waiting.length;
    waiting = waiting.filter((pod) => !place(pod));
  }
  return waiting.length === 0;
}
