import {
  combine,
  done,
  emitEvent,
  isTrue,
  MINUTE,
  PAUSED,
  SECOND,
  wait,
  type Context,
  type Outcome,
} from '../../../shared/index.ts';
import { inParallel } from '../../../shared/util/concurrency.ts';
import { isNodeReady, nodeClaims, type NodeClaim } from '../apis/kinds.ts';
import { DISRUPTED_TAINT, NODE_POOL, poolLabelOf, sameTaint } from '../apis/labels.ts';
import type { Pod } from '../apis/pods.ts';
import { holdsOn, podCost } from '../disruption/candidates.ts';
import { Evictions } from '../disruption/evictions.ts';
import { describeExpiry } from '../disruption/expiry.ts';
import { LocalVolumes } from '../disruption/local-volumes.ts';
import type { Cluster } from '../scheduling/cluster.ts';
import type { Snapshot } from '../scheduling/snapshot.ts';
import type { StateNode } from '../scheduling/state-node.ts';
import { causeOf, type CommandRecord, type IntentLog } from './intent-log.ts';

const COMMAND_TIMEOUT_MS = 10 * MINUTE;
/** No event tells that a PodDisruptionBudget allows an eviction again. */
const TURN_POLL_MS = 15 * SECOND;

export type Progress =
  { step: 'wait' | 'remove' | 'next turn' | 'finished' } | { step: 'roll back'; why: string };

const survivorsOf = (names: readonly string[], { claims }: Snapshot): NodeClaim[] =>
  claims.filter(({ metadata }) => names.includes(metadata.name) && !metadata.deletionTimestamp);

/**
 * Anything that has come to block a disruption since it was decided. A PodDisruptionBudget that is only used up for
 * now is left to the drain.
 */
function objectionTo(
  { reason }: CommandRecord,
  candidates: readonly NodeClaim[],
  snapshot: Snapshot,
): string | undefined {
  const evictions = new Evictions(snapshot);
  const localVolumes = new LocalVolumes(snapshot.storage, snapshot.nodes);
  for (const claim of candidates) {
    const node = snapshot.nodes.find(({ spec }) => spec?.providerID === claim.status?.providerID);
    const pods = node ? snapshot.pods.filter(({ spec }) => spec?.nodeName === node.metadata.name) : [];
    const hasDeadline = reason === 'Drifted' && claim.spec.terminationGracePeriod;
    const stuck = hasDeadline ? [] : pods.filter((pod) => evictions.isStuck(pod));
    const [blocker] = [
      ...(node ? localVolumes.blockersOn(node, claim, pods) : []),
      ...holdsOn(node, claim),
      ...stuck.flatMap((pod) => evictions.blockerOf(pod) ?? []),
    ];
    if (blocker) return blocker.message;
  }
  return undefined;
}

/**
 * The nodes that commands rely on without having closed them: replacements, which may be empty until the old nodes
 * drain, and the queued nodes of a merge. No other command may take them.
 */
export function replacementsIn(commands: readonly CommandRecord[], { stateNodes }: Cluster): StateNode[] {
  const names = new Set(commands.flatMap(({ replacements, queued = [] }) => [...replacements, ...queued]));
  return stateNodes.filter(({ claim }) => claim && names.has(claim.metadata.name));
}

export function progressOf(command: CommandRecord, snapshot: Snapshot, paused: boolean): Progress {
  const [candidates, replacements] = [
    survivorsOf(command.claims, snapshot),
    survivorsOf(command.replacements, snapshot),
  ];
  const remaining = [...candidates, ...survivorsOf(command.queued ?? [], snapshot)];
  if (remaining.length === 0) return { step: 'finished' };
  const pools = snapshot.pools
    .map(({ pool }) => pool)
    .filter((pool) => remaining.some(({ metadata }) => metadata.labels?.[NODE_POOL] === pool.metadata.name));
  if (paused || [...pools, ...candidates].some(({ metadata }) => metadata.annotations?.[PAUSED] === 'true'))
    return { step: 'roll back', why: 'disruption is paused' };
  const objection = objectionTo(command, candidates, snapshot);
  if (objection) return { step: 'roll back', why: objection };
  if (replacements.length < command.replacements.length)
    return { step: 'roll back', why: 'a replacement is gone' };
  if (snapshot.nowMs - command.startedMs >= COMMAND_TIMEOUT_MS)
    return { step: 'roll back', why: 'it was not finished within 10 minutes' };
  if (candidates.length === 0) return { step: 'next turn' };
  const isUp = (claim: NodeClaim): boolean =>
    isTrue(claim, 'Initialized') &&
    snapshot.nodes.some((node) => node.spec?.providerID === claim.status?.providerID && isNodeReady(node));
  return { step: replacements.every(isUp) ? 'remove' : 'wait' };
}

/** Removes finished and rolled-back commands from the intent log. `mark` then removes their taints and conditions. */
export async function closeCommands(
  context: Context,
  intentLog: IntentLog,
  snapshot: Snapshot,
): Promise<void> {
  const { commands } = intentLog.entries;
  const over = commands
    .map((command) => ({ command, ...progressOf(command, snapshot, !!context.settings.disruptionPaused) }))
    .filter(({ step }) => step === 'finished' || step === 'roll back');
  if (over.length === 0) return;
  const open = commands.filter((each) => !over.some(({ command }) => command === each));
  const words = over.map(({ step, command }) => `${step === 'finished' ? 'close' : step}: ${command.words}`);
  await intentLog.write({ commands: open }, words.join('; '));
  for (const ending of over) {
    if (ending.step !== 'roll back') continue;
    const message = `will not ${ending.command.words}: ${ending.why}`;
    const { claims, queued = [] } = ending.command;
    for (const claim of survivorsOf([...claims, ...queued], snapshot))
      await emitEvent(context, claim, { type: 'Warning', reason: 'DisruptionRolledBack', message });
  }
}

/**
 * Whether the nodes were tainted before their pods were listed, and each of those pods fits on an initialized node.
 * Pods may have been added, or capacity lost, since the command was decided.
 */
export function isClear(
  { reason, claims, surplus }: CommandRecord,
  { stateNodes, snapshot }: Cluster,
  unschedulable: ReadonlySet<Pod>,
): boolean {
  const localVolumes = new LocalVolumes(snapshot.storage, snapshot.nodes);
  // Pods that cost nothing to move do not keep an empty node, and a pod that is tied to the node has no other place.
  const isAwaited = (pod: Pod): boolean =>
    unschedulable.has(pod) && (reason !== 'Empty' || podCost(pod) > 0) && !localVolumes.ties(pod);
  return stateNodes
    .filter(({ claim }) => claim && claims.includes(claim.metadata.name))
    .every(
      ({ node, pods }) =>
        (!node || node.spec?.taints?.some((taint) => sameTaint(taint, DISRUPTED_TAINT))) &&
        (surplus || !pods.some(isAwaited)),
    );
}

/** Deletes the claims whose replacements are up. Their own finalizer drains them. */
export async function advanceCommands(
  context: Context,
  commands: readonly CommandRecord[],
  snapshot: Snapshot,
  mayRemove: (command: CommandRecord) => boolean,
): Promise<Outcome> {
  const outcomes: Outcome[] = [];
  for (const command of commands) {
    const { words, claims, startedMs, expired } = command;
    const { step } = progressOf(command, snapshot, false);
    if (step !== 'remove' || !mayRemove(command)) {
      const leftMs = startedMs + COMMAND_TIMEOUT_MS - snapshot.nowMs;
      outcomes.push(wait(step === 'next turn' ? TURN_POLL_MS : leftMs, 'Replacing', words));
      continue;
    }
    const cause = causeOf(command);
    context.noteInHistory(`decide to ${words}`);
    await inParallel(survivorsOf(claims, snapshot), async (claim) => {
      await emitEvent(context, claim, { type: 'Normal', reason: 'DisruptionTerminating', message: words });
      if (expired)
        await emitEvent(context, claim, {
          type: 'Normal',
          reason: 'Expired',
          message: describeExpiry(claim),
        });
      await context.kube.delete(nodeClaims, claim, {
        words: `delete NodeClaim ${claim.metadata.name} (${cause})`,
      });
      const { metrics } = context;
      // In CloudWatch a further label would be another series, and one that is billed.
      const pool = metrics.scraped && poolLabelOf(claim);
      metrics.count('karpenter_nodeclaims_disrupted_total', { reason: cause, ...pool });
    });
    outcomes.push(wait(0, 'Removing', words));
  }
  return combine(done, ...outcomes);
}
