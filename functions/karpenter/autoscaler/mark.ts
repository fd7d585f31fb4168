import {
  combine,
  done,
  kinds,
  StatusDraft,
  wait,
  type Context,
  type Outcome,
} from '../../../shared/index.ts';
import { inParallel } from '../../../shared/util/concurrency.ts';
import { timestamp } from '../../../shared/util/duration.ts';
import { mergePatchBetween, type JsonObject } from '../../../shared/util/json.ts';
import { nodeClaims, type Node, type NodeClaim } from '../apis/kinds.ts';
import { DISRUPTED_TAINT, sameTaint } from '../apis/labels.ts';
import { POD_SET, type Consolidatability } from '../disruption/consolidatability.ts';
import type { StateNode } from '../scheduling/state-node.ts';
import { ifChanged } from './conflict.ts';
import { causeOf, type CommandRecord } from './intent-log.ts';

/** Makes the disruption taint, and our part of each claim's status, agree with the commands and with `consolidatability`. */
export async function mark(
  context: Context,
  stateNodes: readonly StateNode[],
  commands: readonly CommandRecord[],
  consolidatability: ReadonlyMap<StateNode, Consolidatability>,
  nowMs: number,
): Promise<Outcome> {
  const outcomes = await inParallel(stateNodes, async (stateNode) => {
    const { node, claim } = stateNode;
    // The drain manages the taint of a node that is being deleted.
    if (!claim || claim.metadata.deletionTimestamp || node?.metadata.deletionTimestamp) return done;
    const command = commands.find(({ claims }) => claims.includes(claim.metadata.name));
    try {
      const tainted = node && (await setTaint(context, node, !!command));
      await setStatus(context, claim, command, consolidatability.get(stateNode), nowMs);
      // The node may be deleted only by a pass that lists its pods after the taint was set.
      return tainted && command ? wait(0, 'Disrupting', command.words) : done;
    } catch (error) {
      return ifChanged(stateNode.name)(error);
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
  await kube.patch(kinds.nodes, node, { spec: { taints } }, { words });
  return true;
}

async function setStatus(
  { kube }: Context,
  claim: NodeClaim,
  command: CommandRecord | undefined,
  consolidatability: Consolidatability | undefined,
  nowMs: number,
) {
  const { name, generation } = claim.metadata;
  const draft = new StatusDraft<JsonObject>(claim.status, generation, () => nowMs);
  if (command) draft.condition('DisruptionReason', true, causeOf(command), command.words);
  else draft.drop('DisruptionReason');
  if (consolidatability && consolidatability.fromMs > nowMs) draft.drop('Consolidatable');
  else if (consolidatability && !draft.find('Consolidatable'))
    draft.condition('Consolidatable', true, 'Consolidatable');
  if (consolidatability?.lastPodEventMs)
    draft.set({ lastPodEventTime: timestamp(consolidatability.lastPodEventMs) });

  const status = mergePatchBetween(claim.status ?? {}, draft.current);
  const saved =
    Object.keys(status).length > 0
      ? await kube.patch(nodeClaims, claim, { status }, { subresource: 'status' })
      : claim;
  // The annotation is written after the time. In the other order, a stop in between would lose the change.
  if (consolidatability?.podSet) {
    const patch = { metadata: { annotations: { [POD_SET]: consolidatability.podSet } } };
    await kube.patch(nodeClaims, saved, patch, { words: `note which pods run on ${name}` });
  }
}
