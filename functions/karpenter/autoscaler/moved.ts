import { conditionOf, MINUTE } from '../../../shared/index.ts';
import { isPlaceholder, type Pod } from '../apis/pods.ts';
import { digestOfAll, sizesOf, workloadOf, workloadsOf } from '../apis/workloads.ts';
import type { Cluster } from '../scheduling/cluster.ts';
import type { IntentLog } from './intent-log.ts';

// A consolidation counts on the scheduler to put the pods where the plan did. If a node has to be bought for them
// after all, the same plan would remove it again. So that node is marked, and is not consolidated.

/** How long after a move a purchase is blamed on it. */
const BLAME_MS = 20 * MINUTE;
/** A slow drain renews the entry this often. */
const RENEW_MS = 10 * MINUTE;

/** Notes the workloads on the nodes that are being consolidated. Call it before those nodes are deleted. */
export async function noteMoves(intentLog: IntentLog, { stateNodes, snapshot }: Cluster): Promise<void> {
  const { commands, moved = {} } = intentLog.entries;
  const { nowMs } = snapshot;
  const named = commands.flatMap(({ reason, claims }) => (reason === 'Underutilized' ? claims : []));
  const leaving = stateNodes.filter(
    ({ claim, leaving }) =>
      claim &&
      leaving &&
      (named.includes(claim.metadata.name) ||
        conditionOf(claim, 'DisruptionReason')?.reason === 'Underutilized'),
  );
  // Placeholders are placed anew in each pass, so any move may cost them their room.
  const spare = leaving.length > 0 ? snapshot.pods.filter(isPlaceholder) : [];
  const due = [...workloadsOf([...leaving.flatMap(({ pods }) => pods), ...spare])].filter(
    (id) =>
      (moved[id]?.untilMs ?? 0) < nowMs + BLAME_MS || moved[id]?.pods !== sizesOf(snapshot.pods).get(id),
  );
  if (due.length === 0) return;
  const entries = [
    ...Object.entries(moved).filter(([, { untilMs }]) => untilMs > nowMs),
    ...due.map(
      (id) =>
        [id, { pods: sizesOf(snapshot.pods).get(id) ?? 0, untilMs: nowMs + BLAME_MS + RENEW_MS }] as const,
    ),
  ];
  await intentLog.write({ moved: Object.fromEntries(entries) }, 'note which workloads a consolidation moves');
}

/** A purchase's `correcting`: set if an earlier plan had found room for one of these pods. */
export function correctionFor(
  pods: readonly Pod[],
  intentLog: IntentLog,
  { snapshot }: Cluster,
): string | undefined {
  const { moved } = intentLog.entries;
  const wasMoved = (pod: Pod): boolean => {
    const entry = moved?.[workloadOf(pod)];
    // A workload that has grown needs the node in any case.
    return (
      !!entry && entry.untilMs > snapshot.nowMs && entry.pods === sizesOf(snapshot.pods).get(workloadOf(pod))
    );
  };
  return pods.some((pod) => snapshot.refused?.has(pod) || wasMoved(pod))
    ? digestOfAll(snapshot.pods)
    : undefined;
}
