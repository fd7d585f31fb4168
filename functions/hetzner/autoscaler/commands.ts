import { MINUTE } from '../../../shared/duration.ts';
import { combine, done, wait, type Outcome } from '../../../shared/queue/outcome.ts';
import type { Context } from '../../../shared/runtime/context.ts';
import { emitEvent } from '../../../shared/runtime/events.ts';
import { PAUSED } from '../../../shared/runtime/object-pass.ts';
import { isTrue } from '../../../shared/runtime/status.ts';
import { isHeld, podCost } from '../disruption/candidates.ts';
import { Evictions } from '../disruption/evictions.ts';
import { isNodeReady, nodeClaims, type NodeClaim } from '../kinds.ts';
import { DISRUPTED_TAINT, NODE_POOL, sameTaint } from '../labels.ts';
import type { Cluster } from '../planner/cluster.ts';
import type { Host } from '../planner/hosts.ts';
import type { Snapshot } from '../planner/snapshot.ts';
import { DO_NOT_DISRUPT, type Pod } from '../pods.ts';
import type { Command, Ledger } from './ledger.ts';
import { inParallel } from './orders.ts';

const COMMAND_TIMEOUT_MS = 10 * MINUTE;

export type Progress =
  { step: 'wait' } | { step: 'remove' } | { step: 'finished' } | { step: 'roll back'; why: string };

const survivorsOf = (names: readonly string[], { claims }: Snapshot): NodeClaim[] =>
  claims.filter(({ metadata }) => names.includes(metadata.name) && !metadata.deletionTimestamp);

/** What has come to forbid a disruption since it was decided. A budget that is only spent for now is left to the drain. */
function objectionTo(
  { reason }: Command,
  candidates: readonly NodeClaim[],
  snapshot: Snapshot,
): string | undefined {
  const evictions = new Evictions(snapshot);
  for (const claim of candidates) {
    const node = snapshot.nodes.find(({ spec }) => spec?.providerID === claim.status?.providerID);
    if (isHeld(node, claim)) return `${claim.metadata.name} has the annotation ${DO_NOT_DISRUPT}`;
    if (!node || (reason === 'Drifted' && claim.spec.terminationGracePeriod)) continue;
    const [obstacle] = snapshot.pods
      .filter((pod) => pod.spec?.nodeName === node.metadata.name && evictions.isStuck(pod))
      .flatMap((pod) => evictions.obstacleTo(pod) ?? []);
    if (obstacle) return obstacle;
  }
  return undefined;
}

/** They may stand empty until the old nodes drain, and to remove one would start its command all over again. */
export const replacementsIn = (commands: readonly Command[], { hosts }: Cluster): Host[] =>
  hosts.filter(
    ({ claim }) => claim && commands.some(({ replacements }) => replacements.includes(claim.metadata.name)),
  );

export function progressOf(command: Command, snapshot: Snapshot, paused: boolean): Progress {
  const [candidates, replacements] = [
    survivorsOf(command.claims, snapshot),
    survivorsOf(command.replacements, snapshot),
  ];
  if (candidates.length === 0) return { step: 'finished' };
  const pools = snapshot.pools
    .map(({ pool }) => pool)
    .filter((pool) => candidates.some(({ metadata }) => metadata.labels?.[NODE_POOL] === pool.metadata.name));
  if (paused || [...pools, ...candidates].some(({ metadata }) => metadata.annotations?.[PAUSED] === 'true'))
    return { step: 'roll back', why: 'disruption is paused' };
  const objection = objectionTo(command, candidates, snapshot);
  if (objection) return { step: 'roll back', why: objection };
  if (replacements.length < command.replacements.length)
    return { step: 'roll back', why: 'a replacement is gone' };
  if (snapshot.nowMs - command.startedMs >= COMMAND_TIMEOUT_MS)
    return { step: 'roll back', why: 'it was not finished within 10 minutes' };
  const isUp = (claim: NodeClaim): boolean =>
    isTrue(claim, 'Initialized') &&
    snapshot.nodes.some((node) => node.spec?.providerID === claim.status?.providerID && isNodeReady(node));
  return { step: replacements.every(isUp) ? 'remove' : 'wait' };
}

/** Strikes off the commands that are over. `mark` then takes the taint and the condition off what they leave. */
export async function closeCommands(context: Context, ledger: Ledger, snapshot: Snapshot): Promise<void> {
  const { commands } = ledger.entries;
  const over = commands
    .map((command) => ({ command, ...progressOf(command, snapshot, !!context.settings.disruptionPaused) }))
    .filter(({ step }) => step === 'finished' || step === 'roll back');
  if (over.length === 0) return;
  const open = commands.filter((each) => !over.some(({ command }) => command === each));
  const words = over.map(({ step, command }) => `${step === 'finished' ? 'close' : step}: ${command.words}`);
  await ledger.write({ commands: open }, words.join('; '));
  for (const ending of over) {
    if (ending.step !== 'roll back') continue;
    const message = `will not ${ending.command.words}: ${ending.why}`;
    for (const claim of survivorsOf(ending.command.claims, snapshot))
      await emitEvent(context, claim, { type: 'Warning', reason: 'DisruptionRolledBack', message });
  }
}

/**
 * Whether the nodes were tainted before their pods were listed, and each of those pods has a place that is up.
 * Pods may have arrived, or room gone, since the command was decided.
 */
export function isClear(
  { reason, claims }: Command,
  { hosts }: Cluster,
  homeless: ReadonlySet<Pod>,
): boolean {
  return hosts
    .filter(({ claim }) => claim && claims.includes(claim.metadata.name))
    .every(
      ({ node, pods }) =>
        (!node || node.spec?.taints?.some((taint) => sameTaint(taint, DISRUPTED_TAINT))) &&
        // On an empty node, pods that cost nothing to move are not waited for.
        !pods.some((pod) => homeless.has(pod) && (reason !== 'Empty' || podCost(pod) > 0)),
    );
}

/** Deletes the claims whose replacements are up. Their own finalizer drains them. */
export async function advanceCommands(
  context: Context,
  commands: readonly Command[],
  snapshot: Snapshot,
  mayRemove: (command: Command) => boolean,
): Promise<Outcome> {
  const outcomes: Outcome[] = [];
  for (const command of commands) {
    const { reason, words, claims, startedMs } = command;
    if (progressOf(command, snapshot, false).step !== 'remove' || !mayRemove(command)) {
      outcomes.push(wait(startedMs + COMMAND_TIMEOUT_MS - snapshot.nowMs, 'Replacing', words));
      continue;
    }
    await inParallel(survivorsOf(claims, snapshot), async (claim) => {
      await emitEvent(context, claim, { type: 'Normal', reason: 'DisruptionTerminating', message: words });
      await context.kube.delete(nodeClaims, claim, {
        words: `delete NodeClaim ${claim.metadata.name} (${reason})`,
      });
      context.metrics.count('karpenter_nodeclaims_disrupted_total', { reason });
    });
    outcomes.push(wait(0, 'Removing', words));
  }
  return combine(done, ...outcomes);
}
