import { done, kinds, wait, type Context, type Outcome } from '../../../shared/index.ts';
import type { Node } from '../apis/kinds.ts';
import { RESERVED_TAINT, sameTaint } from '../apis/labels.ts';
import { isReserved, MAX_RESERVED_MS } from '../scheduling/reservations.ts';
import { sinceMs, type Pass } from './steps.ts';

export function openNode({ kube }: Context, node: Node): Promise<Node> {
  const taints = node.spec?.taints?.filter((taint) => !sameTaint(taint, RESERVED_TAINT));
  const words = `open Node ${node.metadata.name} to all pods`;
  return kube.patch(kinds.nodes, node, { spec: { taints } }, { words });
}

/** The autoscaler opens reserved nodes. The claim keeps the deadline too, in case the autoscaler is failing. */
export async function openIfOverdue(pass: Pass, node: Node): Promise<{ node: Node; outcome: Outcome }> {
  if (!isReserved({ node })) return { node, outcome: done };
  const leftMs = sinceMs(pass, 'Registered') + MAX_RESERVED_MS - pass.now();
  return leftMs > 0
    ? { node, outcome: wait(leftMs, 'Reserved', 'the Node is kept for the pods that it was bought for') }
    : { node: await openNode(pass, node), outcome: done };
}
