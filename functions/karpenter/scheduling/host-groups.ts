import { sumResources } from '../../../shared/index.ts';
import { groupBy } from '../../../shared/util/collections.ts';
import { HOSTNAME } from '../apis/labels.ts';
import type { Queue } from './instance-type-selector.ts';
import type { PodClass } from './pod-class.ts';
import type { TopologyTerm } from './terms.ts';
import type { Topology } from './topology.ts';

/** The required affinity that ties a pod to the host of its own kind. */
export const sharedHostTermOf = ({ terms }: PodClass): TopologyTerm | undefined =>
  terms.find(
    ({ type, self, weight, group }) =>
      type === 'affinity' && self && weight === undefined && group.key === HOSTNAME,
  );

const NO_HOST = { name: '', labels: {}, taints: [] };

/**
 * Pods that must share a host, none of which has one yet. The first decides the host for all, so they are planned as
 * one large pod. The result maps the queue of that pod to the queues of the members.
 */
export function hostGroupsAmong(waiting: readonly Queue[], topology: Topology): Map<Queue, Queue[]> {
  const free = waiting.filter(({ podClass }) => {
    const term = sharedHostTermOf(podClass);
    return term && topology.holds(term, NO_HOST);
  });
  const wholes = new Map<Queue, Queue[]>();
  for (const members of groupBy(free, ({ podClass }) => sharedHostTermOf(podClass)?.group).values()) {
    const each = members.flatMap(({ podClass, pods }) => pods.map(() => podClass));
    // The member with the most rules speaks for all. Each is still checked when it is placed.
    const [first] = each.toSorted((a, b) => requiredLabelsOf(b) - requiredLabelsOf(a));
    if (!first || each.length < 2) continue;
    const podClass = {
      ...first,
      requests: sumResources(each.map(({ requests }) => requests)),
      attachments: each.flatMap(({ attachments }) => attachments),
    };
    topology.treatAs(podClass, first);
    wholes.set({ podClass, pods: [first.sample] }, members);
  }
  return wholes;
}

const requiredLabelsOf = ({ relaxations }: PodClass): number =>
  relaxations.at(-1)?.placement.alternatives[0]?.size ?? 0;
