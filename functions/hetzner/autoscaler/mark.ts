import { timestamp } from '../../../shared/duration.ts';
import { mergePatchBetween, type Fields } from '../../../shared/json.ts';
import { nodes } from '../../../shared/kube/kinds.ts';
import { combine, done, wait, type Outcome } from '../../../shared/queue/outcome.ts';
import type { Context } from '../../../shared/runtime/context.ts';
import { StatusDraft } from '../../../shared/runtime/status.ts';
import { POD_SET, type Calm } from '../disruption/calm.ts';
import { nodeClaims, type Node, type NodeClaim } from '../kinds.ts';
import { DISRUPTED_TAINT, sameTaint } from '../labels.ts';
import type { Host } from '../planner/hosts.ts';
import { ifChanged } from './conflict.ts';
import type { Command } from './ledger.ts';
import { inParallel } from './orders.ts';

/** Makes the disruption taint, and our part of each claim's status, agree with the commands and with `calm`. */
export async function mark(
  context: Context,
  hosts: readonly Host[],
  commands: readonly Command[],
  calm: ReadonlyMap<Host, Calm>,
  nowMs: number,
): Promise<Outcome> {
  const outcomes = await inParallel(hosts, async (host) => {
    const { node, claim } = host;
    // The drain has its own use for the taint.
    if (!claim || claim.metadata.deletionTimestamp || node?.metadata.deletionTimestamp) return done;
    const command = commands.find(({ claims }) => claims.includes(claim.metadata.name));
    try {
      const tainted = node && (await setTaint(context, node, !!command));
      await setStatus(context, claim, command, calm.get(host), nowMs);
      // Only a pass that lists its pods after this may delete it.
      return tainted && command ? wait(0, 'Disrupting', command.words) : done;
    } catch (error) {
      return ifChanged(host.name)(error);
    }
  });
  return combine(...outcomes);
}

/** Whether it had to write. */
async function setTaint({ kube }: Context, node: Node, wanted: boolean): Promise<boolean> {
  const all = node.spec?.taints ?? [];
  const others = all.filter((taint) => !sameTaint(taint, DISRUPTED_TAINT));
  const present = others.length < all.length;
  if (wanted === present) return false;
  const taints = wanted ? [...others, DISRUPTED_TAINT] : others;
  const words = `${wanted ? 'keep new pods off' : 'let pods back onto'} Node ${node.metadata.name}`;
  await kube.patch(nodes, node, { spec: { taints } }, { words });
  return true;
}

async function setStatus(
  { kube }: Context,
  claim: NodeClaim,
  command: Command | undefined,
  calm: Calm | undefined,
  nowMs: number,
) {
  const { name, generation } = claim.metadata;
  const draft = new StatusDraft<Fields>(claim.status, generation, () => nowMs);
  if (command) draft.condition('DisruptionReason', true, command.reason, command.words);
  else draft.drop('DisruptionReason');
  if (calm && calm.fromMs > nowMs) draft.drop('Consolidatable');
  else if (calm && !draft.find('Consolidatable')) draft.condition('Consolidatable', true, 'Consolidatable');
  if (calm?.lastPodEventMs) draft.set({ lastPodEventTime: timestamp(calm.lastPodEventMs) });

  const status = mergePatchBetween(claim.status ?? {}, draft.current);
  const saved =
    Object.keys(status).length > 0
      ? await kube.patch(nodeClaims, claim, { status }, { subresource: 'status' })
      : claim;
  // After the time, or a stop in between would lose the change.
  if (calm?.podSet) {
    const patch = { metadata: { annotations: { [POD_SET]: calm.podSet } } };
    await kube.patch(nodeClaims, saved, patch, { words: `note which pods run on ${name}` });
  }
}
