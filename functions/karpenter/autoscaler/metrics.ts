import {
  isTrue,
  MINUTE,
  parseResources,
  SECOND,
  sumResources,
  type Context,
  type Resources,
} from '../../../shared/index.ts';
import { groupBy } from '../../../shared/util/collections.ts';
import { quantilesOf, type Sample } from '../../../shared/util/telemetry.ts';
import { ARCH, CAPACITY_TYPE, INSTANCE_TYPE, ZONE } from '../apis/labels.ts';
import { heldBy, isDaemonPod, isPlaceholder, podCondition, type Pod } from '../apis/pods.ts';
import { isEmpty, type DisruptionCandidates } from '../disruption/candidates.ts';
import { mayConsolidate, mayRemoveAsEmpty } from '../disruption/consolidation.ts';
import type { Decision } from '../disruption/decide.ts';
import type { StateNode } from '../scheduling/state-node.ts';

// What Karpenter's Grafana dashboards query, under its names. There is a series for each node and pod, so they are
// kept only where metrics are scraped.

type Metrics = Context['metrics'];

const STARTUP_WINDOW_MS = 10 * MINUTE;

const labelsOf = (stateNode: StateNode | undefined) => ({
  nodepool: stateNode?.pool ?? 'N/A',
  arch: stateNode?.labels[ARCH] ?? '',
  capacity_type: stateNode?.labels[CAPACITY_TYPE] ?? '',
  instance_type: stateNode?.labels[INSTANCE_TYPE] ?? '',
  zone: stateNode?.labels[ZONE] ?? '',
});

const samplesOf = (resources: Resources, labels: Sample['labels']): Sample[] =>
  Object.entries(resources).map(([name, amount]) => ({
    labels: { ...labels, resource_type: name.toLowerCase().replaceAll('-', '_') },
    value: name === 'cpu' ? amount / 1000 : amount,
  }));

function startupSecondsOf(pod: Pod, nowMs: number): number[] {
  const ready = podCondition(pod, 'Ready');
  const [createdMs, readyMs] = [
    Date.parse(pod.metadata.creationTimestamp),
    Date.parse(ready?.lastTransitionTime ?? ''),
  ];
  // An older pod may only have become Ready again.
  const isNew = nowMs - readyMs < STARTUP_WINDOW_MS && nowMs - createdMs < 6 * STARTUP_WINDOW_MS;
  return ready?.status === 'True' && isNew ? [(readyMs - createdMs) / SECOND] : [];
}

export function stateSamples(disruptable: DisruptionCandidates | undefined): Record<string, Sample[]> {
  const { stateNodes = [], snapshot } = disruptable?.cluster ?? {};
  const { pools = [], nowMs = 0 } = snapshot ?? {};
  const pods = snapshot?.pods.filter((pod) => !isPlaceholder(pod)) ?? [];
  const running = stateNodes.filter(({ node }) => node);
  const byName = groupBy(running, ({ name }) => name);
  const perNode = (read: (stateNode: StateNode) => Resources) =>
    running.flatMap((each) => samplesOf(read(each), { ...labelsOf(each), node_name: each.name }));
  const requested = (ofDaemons: boolean) =>
    perNode((each) =>
      sumResources(
        each.pods.filter((pod) => !isPlaceholder(pod) && isDaemonPod(pod) === ofDaemons).map(heldBy),
      ),
    );
  const perPool = (read: (pool: (typeof pools)[number]['pool']) => Parameters<typeof parseResources>[0]) =>
    pools.flatMap(({ pool }) => samplesOf(parseResources(read(pool)), { nodepool: pool.metadata.name }));
  const candidates = disruptable?.candidates ?? [];
  const eligible = {
    empty: candidates.filter(mayRemoveAsEmpty),
    drifted: candidates.filter(({ claim, expired }) => expired || isTrue(claim, 'Drifted')),
    underutilized: candidates.filter((each) => mayConsolidate(each) && !isEmpty(each)),
  };
  return {
    karpenter_nodes_allocatable: perNode(({ node }) => parseResources(node?.status?.allocatable)),
    karpenter_nodes_total_pod_requests: requested(false),
    karpenter_nodes_total_daemon_requests: requested(true),
    karpenter_nodepools_usage: perPool(({ status }) => status?.resources),
    karpenter_nodepools_limit: perPool(({ spec }) => spec.limits),
    karpenter_pods_state: pods.map(({ metadata: { name, namespace = '' }, spec, status }) => {
      const node = spec?.nodeName ?? '';
      return {
        labels: { ...labelsOf(byName.get(node)?.[0]), name, namespace, node, phase: status?.phase ?? '' },
        value: 1,
      };
    }),
    karpenter_pods_startup_duration_seconds: quantilesOf(pods.flatMap((pod) => startupSecondsOf(pod, nowMs))),
    karpenter_voluntary_disruption_eligible_nodes: Object.entries(eligible).map(([reason, { length }]) => ({
      labels: { reason },
      value: length,
    })),
  };
}

/** Without a cluster, it clears the series. */
export function publishState({ scraped }: Metrics, disruptable?: DisruptionCandidates): void {
  if (!scraped) return;
  for (const [name, samples] of Object.entries(stateSamples(disruptable))) scraped.replace(name, samples);
}

export function countDecision(metrics: Metrics, { reason, candidates, replacements }: Decision): void {
  const size = candidates.length > 1 ? 'multi' : 'single';
  if (metrics.scraped)
    metrics.count('karpenter_voluntary_disruption_decisions_total', {
      decision: replacements.length > 0 ? 'replace' : 'delete',
      reason: reason.toLowerCase(),
      consolidation_type: { Empty: 'empty', Underutilized: size, Drifted: '' }[reason],
    });
}
