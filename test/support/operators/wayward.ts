import { requestsOf, tolerates } from '../../../functions/karpenter/apis/pods.ts';
import { fits, parseResources, subtractResources, sumResources } from '../../../shared/kube/quantity.ts';
import { TYPE } from './planning.ts';

// Ways in which a kubelet and a scheduler can differ from what the autoscaler assumes.

/** Each changes the Node that a server registers. */
export const KUBELET_FAULTS = {
  'has a taint': ({ spec }) => spec.taints.push({ key: 'example.com/odd', effect: 'NoSchedule' }),
  'reserves more': ({ status: { allocatable } }) =>
    (allocatable.cpu = `${Math.floor(Number.parseInt(allocatable.cpu) * 0.6)}m`),
  'takes two pods': ({ status }) => (status.allocatable.pods = '2'),
  'is cordoned': ({ spec }) => (spec.unschedulable = true),
  'never gets Ready': ({ status }) => (status.conditions[0].status = 'False'),
  'keeps a startup taint': ({ spec }) =>
    spec.taints.push({
      key: 'node.cloudprovider.kubernetes.io/uninitialized',
      value: 'true',
      effect: 'NoSchedule',
    }),
};

/** Each is a filter of the scheduler's that the autoscaler knows nothing of. */
export const SCHEDULER_FAULTS = {
  'refuses one workload': ({ pod }) => pod.metadata.labels.app !== 'app-0',
  'refuses the smallest type': ({ node }) => node.metadata.labels[TYPE] !== 'cx23',
  'puts two pods on a node': ({ bound }) => bound.length < 2,
  'keeps a core free': ({ pod, room }) => room.cpu - requestsOf(pod.spec).cpu >= 1000,
  'keeps replicas apart': ({ pod, bound }) =>
    !bound.some(({ metadata }) => metadata.labels.app === pod.metadata.labels.app),
};

/** The nodes that a scheduler with this filter could bind the pod to. */
export const feasibleNodes = (pod, nodes, pods, filter = () => true) =>
  nodes.filter((node) => {
    const bound = pods.filter(({ spec }) => spec.nodeName === node.metadata.name);
    const used = sumResources(bound.map(({ spec }) => requestsOf(spec)));
    const room = subtractResources(parseResources(node.status.allocatable), used);
    const open =
      !node.spec.unschedulable &&
      node.status.conditions[0].status === 'True' &&
      (node.spec.taints ?? []).every((taint) =>
        tolerates(
          pod.spec.tolerations?.filter(({ effect }) => effect !== 'NoExecute'),
          taint,
        ),
      );
    return open && fits(requestsOf(pod.spec), room) && filter({ pod, node, bound, room });
  });
