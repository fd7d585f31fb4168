import type { Capacity, CapacityQuestion, PodReport } from '../../../shared/index.ts';
import { compareText } from '../../../shared/util/collections.ts';
import { formatPrice } from '../../../shared/util/price.ts';
import {
  isDaemonPod,
  isPending,
  isPlaceholder,
  isTerminating,
  podCondition,
  type Pod,
} from '../apis/pods.ts';
import { daemonsLeftOut, failuresOf } from '../autoscaler/pod-events.ts';
import type { Cluster } from '../scheduling/cluster.ts';
import type { Plan } from '../scheduling/plan.ts';

const MAX_PODS = 200;

/** What would help, by the words of the reason that it answers. */
const HELP: [RegExp, string][] = [
  [/there is no NodePool/, 'Create a NodePool and its class.'],
  [
    /is not Ready|has not been checked/,
    'Make the pool Ready: `outboard why nodepool/NAME` says what it lacks.',
  ],
  [/is paused/, 'Remove the annotation outboard.dev/paused from the pool.'],
  [/does not tolerate/, 'Give the pod a toleration for that taint, or add a pool without it.'],
  [
    /no available server type with/,
    "Lower the pod's requests, or let the pool's requirements allow larger servers.",
  ],
  [
    /offers no node with|node affinity and volumes/,
    "Change the pod's nodeSelector or affinity, or widen a pool's requirements to match.",
  ],
  [/meets its own requirements/, "Widen the pool's requirements, or add locations to its class."],
  [/maxHourlyPrice/, "Raise maxHourlyPrice in the cluster's settings, or remove other nodes."],
  [/\blimit/, "Raise the pool's spec.limits, or free capacity in it."],
  [/quota/, "Ask the cloud to raise the project's limits, or delete servers that you do not need."],
  [/spread|affinity (by|allows|rules)/, 'Relax that spread or affinity rule, or give the pool more zones.'],
  [/host port/, 'Use another host port, or a pool that the DaemonSet leaves out.'],
  [
    /backing off|backs off|is stuck|has not (joined|registered)/,
    'Find out why new nodes do not start: `outboard why nodepool/NAME`.',
  ],
  [/volume|PersistentVolumeClaim/i, "Check the pod's volumes: `kubectl describe pvc`."],
  [/cannot read .* server types/, "Check the cloud's token and API: `outboard doctor`."],
];

export function reportPods(
  cluster: Cluster,
  planned: Plan,
  { pod: asked }: CapacityQuestion,
  said?: ReadonlyMap<string | undefined, string | undefined>,
): Pick<Capacity, 'pods' | 'pendingCount'> {
  const { pods, currency } = cluster.snapshot;
  const failures = new Map(
    [...failuresOf(cluster, planned), ...daemonsLeftOut(cluster)].map((each) => [
      each.regarding,
      each.message,
    ]),
  );
  const prospects = new Map<Pod, string>([
    ...[...planned.placed].flatMap(([{ name, initialized }, own]) =>
      own.map((pod): [Pod, string] => [
        pod,
        initialized
          ? `there is room for it on ${name}, so the scheduler should bind it`
          : `its node ${name} is starting`,
      ]),
    ),
    ...planned.purchases.flatMap(({ offer, pods: own }) =>
      own.map((pod): [Pod, string] => [
        pod,
        `the autoscaler's next pass would buy a ${offer.type.name} in ${offer.zone} for it, at ${formatPrice(offer.listPrice, currency)} an hour`,
      ]),
    ),
  ]);

  function reportOf(pod: Pod): PodReport {
    const { namespace = '', name, uid, creationTimestamp: since } = pod.metadata;
    const report = (why: string, ...help: string[]) => ({
      namespace,
      name,
      since,
      pending: pod.status?.phase === 'Pending',
      why,
      help,
    });
    const { nodeName } = pod.spec ?? {};
    const { reason, message } = podCondition(pod, 'PodScheduled') ?? {};
    if (nodeName && pod.status?.phase !== 'Pending') return report(`it runs on ${nodeName}`);
    if (nodeName)
      return report(
        `it has a node, ${nodeName}, and its containers have not started`,
        'More nodes would not help. `kubectl describe pod` shows a failing image pull or mount.',
      );
    if (reason === 'SchedulingGated')
      return report('it has scheduling gates', 'Whatever put the gates on it has to remove them.');
    if (pod.status?.nominatedNodeName)
      return report(`it waits for pods of lower priority to leave ${pod.status.nominatedNodeName}`);
    const failure = said?.get(uid) ?? failures.get(pod) ?? planned.unplaced.get(pod);
    if (failure)
      return report(failure, ...HELP.filter(([words]) => words.test(failure)).map(([, help]) => help));
    if (isDaemonPod(pod))
      return report(
        `it is a DaemonSet's, and can run only on its own node: ${message ?? 'it has not been tried yet'}`,
      );
    if (!isPending(pod))
      return report(
        'no scheduler has refused it yet, so no node is bought for it',
        'If this lasts, check that the scheduler in its spec.schedulerName runs.',
      );
    return report(prospects.get(pod) ?? message ?? 'the scheduler has refused it');
  }

  const waiting = pods
    .filter((pod) => !pod.spec?.nodeName && !isPlaceholder(pod) && !isTerminating(pod))
    .sort((a, b) => compareText(a.metadata.creationTimestamp, b.metadata.creationTimestamp));
  const isAsked = ({ metadata }: Pod): boolean =>
    metadata.name === asked?.name && metadata.namespace === asked.namespace;
  return {
    pods: [...new Set([...waiting.slice(0, MAX_PODS), ...pods.filter(isAsked)])].map(reportOf),
    pendingCount: waiting.length,
  };
}
