import { conditionOf, formatAmount, parseResources, type Resources } from '../../../shared/index.ts';
import { LABELLED_ZONE, ZONE } from '../apis/labels.ts';
import { describeTaint, heldBy, isDaemonPod, podName, type Pod } from '../apis/pods.ts';
import { describeRequirement, unmetBy } from '../apis/requirements.ts';
import type { Cluster } from '../scheduling/cluster.ts';
import { overheadOn } from '../scheduling/daemons.ts';
import { alternativeFor, untolerated } from '../scheduling/placement.ts';
import { portsClash } from '../scheduling/ports.ts';
import type { StateNode } from '../scheduling/state-node.ts';
import { canAttach } from '../scheduling/volumes.ts';
import { objectionTo } from './refusals.ts';

/** How a node differs from what its pod needs: the taint, label or resource. It follows the node's name. */
export function misfitOf(cluster: Cluster, stateNode: StateNode, pod: Pod): string {
  const { requests, ports, attachments, relaxations, terms, problem } = cluster.podClasses.of(pod);
  const placement = relaxations.at(-1)?.placement;
  const name = `pod ${podName(pod)}`;
  if (problem || !placement) return `is of no use to ${name}, since ${problem}`;

  const taint = untolerated(placement, stateNode.taints);
  if (taint) return `has the taint ${describeTaint(taint)}, which ${name} does not tolerate`;

  const [wanted] = alternativeFor(placement, stateNode.labels) ? [] : placement.alternatives;
  const key = wanted && (unmetBy(stateNode.labels, wanted) ?? ZONE);
  const requirement = key && wanted.get(key);
  if (key && requirement) {
    const value = (key === ZONE && stateNode.labels[LABELLED_ZONE]) || stateNode.labels[key];
    const has = value === undefined ? `lacks the label ${key}` : `has the label ${key}=${value}`;
    return `${has}, and ${name} needs ${describeRequirement(key, requirement)}`;
  }
  const spread = terms.find(
    ({ type, weight, group }) =>
      type !== 'anti-affinity' && weight === undefined && !group.domainOf(stateNode),
  );
  if (spread) return `lacks the label ${spread.group.key}, which the ${spread.type} of ${name} needs`;

  const short = Object.entries(requests).find(([each, amount]) => amount > (stateNode.room[each] ?? 0));
  if (short) {
    const [resource, amount] = short;
    const free = formatAmount(resource, stateNode.room[resource] ?? 0);
    const why = shortfallOf(cluster, stateNode, resource);
    return `has ${free} ${resource} free, and ${name} needs ${formatAmount(resource, amount)}${why && ` (${why})`}`;
  }
  if (portsClash(ports, stateNode.ports)) return `has a host port in use that ${name} needs`;
  if (!canAttach(attachments, stateNode.attachments, stateNode.volumeLimits))
    return `cannot attach the volumes of ${name}`;
  return cluster.snapshot.refused?.has(pod)
    ? `should hold ${name}, but ${objectionTo(pod)}`
    : `does not meet the spread or affinity rules of ${name}`;
}

/** Where the resource went. */
function shortfallOf({ daemons }: Cluster, stateNode: StateNode, resource: string): string {
  const { claim, node, pods } = stateNode;
  const [expected = 0, real = 0] = [claim, node].map(
    (each) => parseResources(each?.status?.allocatable)[resource],
  );
  const takers: { who: string; requests: Resources }[] = [
    ...overheadOn(stateNode, daemons).running.map(({ name, requests }) => ({
      who: `DaemonSet ${name}`,
      requests,
    })),
    ...pods
      .filter((pod) => !isDaemonPod(pod))
      .map((pod) => ({ who: `pod ${podName(pod)}`, requests: heldBy(pod) })),
  ];
  const [largest] = takers.sort((a, b) => (b.requests[resource] ?? 0) - (a.requests[resource] ?? 0));
  const taken = largest?.requests[resource];
  return [
    real < expected &&
      `its allocatable is ${formatAmount(resource, real)}, not ${formatAmount(resource, expected)}`,
    taken && `${largest.who} takes ${formatAmount(resource, taken)}`,
  ]
    .filter(Boolean)
    .join(', and ');
}

/** What keeps a registered node from starting. It follows the node's name. */
export const whyNotUp = ({ claim }: StateNode): string =>
  `has not been initialized: ${(claim && conditionOf(claim, 'Initialized')?.message) || 'its Node is not Ready'}`;
