import { MINUTE } from '../../../shared/index.ts';
import { HOSTNAME } from '../apis/labels.ts';
import { isPending, isPlaceholder, type Pod } from '../apis/pods.ts';
import type { Cluster } from '../scheduling/cluster.ts';
import { plan } from '../scheduling/plan.ts';
import type { Candidate, DisruptionCandidates } from './candidates.ts';
import { awaitedIn, type Command } from './command.ts';

// Nodes do not open in the same instant, so the scheduler may begin several groups that must each share a host on the
// first one. The last pods then have no place for good. Draining that node lets the groups begin again, apart.

/** Later, a group that outgrows its node is no fault of the purchase. */
const PATIENCE_MS = 30 * MINUTE;

/** A replacement is never drained for this, so it happens once for a purchase. */
const isFresh = ({ stateNode: { purpose, upForMs }, blockers }: Candidate): boolean =>
  !!purpose && !purpose.replacing && upForMs < PATIENCE_MS && blockers.length === 0;

const mustJoin = ({ podClasses }: Cluster, pod: Pod, others: readonly Pod[]): boolean =>
  podClasses
    .of(pod)
    .terms.some(
      ({ type, weight, group }) =>
        type === 'affinity' &&
        weight === undefined &&
        group.key === HOSTNAME &&
        others.some((each) => group.includes(each)),
    );

export function regroup(disruptable: DisruptionCandidates): Command | undefined {
  const { cluster, candidates, budgets } = disruptable;
  const pending = cluster.snapshot.pods.filter(
    (pod) => pod.spec?.affinity?.podAffinity && isPending(pod) && !isPlaceholder(pod),
  );
  if (pending.length === 0) return undefined;
  const stuck = [...plan(cluster, { pods: pending }).unplaced.keys()];
  for (const candidate of candidates.filter(isFresh)) {
    const left = stuck.filter((pod) => mustJoin(cluster, pod, candidate.pods));
    if (left.length === 0 || budgets.blockerOf(candidate, 'Drifted')) continue;
    // They count as moving with their group, which marks what is bought as a replacement.
    const joined = left.map((pod) => ({
      ...pod,
      spec: pod.spec && { ...pod.spec, nodeName: candidate.stateNode.name },
    }));
    const planned = plan(cluster, { pods: [...candidate.pods, ...joined], without: [candidate.stateNode] });
    if (planned.unplaced.size === 0 && !awaitedIn(planned))
      return { candidates: [candidate], replacements: planned.purchases };
  }
  return undefined;
}
