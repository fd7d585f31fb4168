import { done, emitEvent, kinds, MINUTE, wait, type Outcome } from '../../../shared/index.ts';
import { counted } from '../../../shared/util/collections.ts';
import type { Node } from '../apis/kinds.ts';
import { NODE_POOL } from '../apis/labels.ts';
import type { RepairPolicy } from '../cloud/provider.ts';
import type { LoosePass } from './steps.ts';
const MAX_UNHEALTHY_SHARE = 0.2;

export const whilePaused = (what: string): Outcome =>
  wait(MINUTE, 'DisruptionPaused', `${what}, but node disruption is paused; outboard resume lifts that`);

/** The policy that a node falls under first, and when it is due for repair. */
function unhealthiness(
  { metadata, status }: Pick<Node, 'metadata' | 'status'>,
  policies: readonly RepairPolicy[],
) {
  const matches = policies.flatMap((policy) => {
    const condition = status?.conditions?.find(
      (each) => each.type === policy.conditionType && each.status === policy.conditionStatus,
    );
    const sinceMs = Date.parse(condition?.lastTransitionTime ?? metadata.creationTimestamp);
    return condition ? [{ policy, dueMs: sinceMs + policy.tolerationMs }] : [];
  });
  return matches.sort((a, b) => a.dueMs - b.dueMs)[0];
}

const describePolicy = ({ conditionType, conditionStatus }: RepairPolicy): string =>
  conditionType === 'Ready' ? 'not been Ready' : `had ${conditionType}=${conditionStatus}`;

/** `due` if the node must be replaced now; otherwise when to look again. */
export async function repairVerdict(
  pass: LoosePass,
  node: Node,
): Promise<{ type: 'due'; message: string } | Outcome> {
  const policies = pass.cloud.repairPolicies();
  const found = unhealthiness(node, policies);
  if (!found) return done;
  const leftMs = found.dueMs - pass.now();
  if (leftMs > 0)
    return wait(leftMs, 'NodeUnhealthy', 'the Node is unhealthy, and will be replaced if it stays so');
  if (pass.settings.disruptionPaused) return whilePaused('the Node is due for repair');

  const pool = pass.object.metadata.labels?.[NODE_POOL];
  const peers = await pass.kube.list(kinds.nodes, {
    labelSelector: pool && `${NODE_POOL}=${pool}`,
    keep: ({ metadata, status }) => ({ metadata, status: { conditions: status?.conditions } }),
  });
  const unhealthy = peers.filter((peer) => unhealthiness(peer, policies)).length;
  if (unhealthy <= Math.ceil(peers.length * MAX_UNHEALTHY_SHARE))
    return {
      type: 'due',
      message: `its Node has ${describePolicy(found.policy)} for ${counted(found.policy.tolerationMs / MINUTE, 'minute')}`,
    };
  // So many at once points to the network or the control plane, which new servers would not fix.
  const message = `over a fifth of the nodes of ${pool ? `pool ${pool}` : 'the cluster'} are not Ready, so none is replaced`;
  const reason = 'NodeRepairBlocked';
  await emitEvent(pass, pass.object, { type: 'Warning', reason, message, onceEveryMs: 15 * MINUTE });
  return wait(5 * MINUTE, reason, message);
}
