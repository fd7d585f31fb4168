import { MINUTE } from '../../../shared/duration.ts';
import { nodes } from '../../../shared/kube/kinds.ts';
import { done, wait, type Outcome } from '../../../shared/queue/outcome.ts';
import { emitEvent } from '../../../shared/runtime/events.ts';
import { readyConditionOf, type Node } from '../kinds.ts';
import { NODE_POOL } from '../labels.ts';
import type { LoosePass } from './steps.ts';

const TOLERATED_MS = 5 * MINUTE;
const MOST_UNHEALTHY_SHARE = 0.2;

export const whilePaused = (what: string): Outcome =>
  wait(MINUTE, 'DisruptionPaused', `${what}, but node disruption is paused; outboard resume lifts that`);

const isUnhealthy = (node: Pick<Node, 'status'>): boolean =>
  ['False', 'Unknown'].includes(readyConditionOf(node)?.status ?? '');

/** `due` if the node must be replaced now; otherwise when to look again. */
export async function repairVerdict(pass: LoosePass, node: Node): Promise<'due' | Outcome> {
  if (!pass.settings.hetzner.repair || !isUnhealthy(node)) return done;
  const sinceMs = Date.parse(readyConditionOf(node)?.lastTransitionTime ?? node.metadata.creationTimestamp);
  const leftMs = sinceMs + TOLERATED_MS - pass.now();
  if (leftMs > 0)
    return wait(leftMs, 'NodeUnhealthy', 'the Node is not Ready, and is replaced if that lasts');
  if (pass.settings.disruptionPaused) return whilePaused('the Node is due for repair');

  const pool = pass.object.metadata.labels?.[NODE_POOL];
  const peers = await pass.kube.list(nodes, {
    labelSelector: pool && `${NODE_POOL}=${pool}`,
    keep: ({ metadata, status }) => ({ metadata, status: { conditions: status?.conditions } }),
  });
  const unhealthy = peers.filter(isUnhealthy).length;
  if (unhealthy <= Math.ceil(peers.length * MOST_UNHEALTHY_SHARE)) return 'due';
  // So many at once points to the network or the control plane, which new servers would not mend.
  const message = `over a fifth of the nodes of ${pool ? `pool ${pool}` : 'the cluster'} are not Ready, so none is replaced`;
  const reason = 'NodeRepairBlocked';
  await emitEvent(pass, pass.object, { type: 'Warning', reason, message, onceEveryMs: 15 * MINUTE });
  return wait(5 * MINUTE, reason, message);
}
