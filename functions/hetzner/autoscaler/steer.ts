import { messageOf } from '../../../shared/errors.ts';
import { nodes, pods } from '../../../shared/kube/kinds.ts';
import { hasStatus } from '../../../shared/kube/request.ts';
import { combine, done, wait, type Outcome } from '../../../shared/queue/outcome.ts';
import type { Context } from '../../../shared/runtime/context.ts';
import type { Node } from '../kinds.ts';
import { RESERVED_TAINT, sameTaint } from '../labels.ts';
import type { Batch } from '../planner/reservations.ts';
import { podName, type Pod } from '../pods.ts';
import { ifChanged } from './conflict.ts';
import type { Remark } from './notices.ts';
import { inParallel } from './orders.ts';

const MOST_PER_PASS = 500;

/** Lets each pod onto the node that is reserved for it, and opens the nodes that have waited enough. */
export async function steer(context: Context, batches: readonly Batch[]) {
  const outcomes: Outcome[] = [];
  const remarks: Remark[] = [];
  let allowance = context.settings.hetzner.steerPods ? MOST_PER_PASS : 0;
  for (const { uninvited, closed } of batches) {
    const now = uninvited.slice(0, allowance);
    allowance -= now.length;
    const refusals: Remark[] = [];
    const invited = await inParallel(now, ({ pod, claim }) =>
      unlessChanged(invite(context, pod, claim)).catch((error: unknown) => {
        if (!hasStatus(error, 400, 403, 422)) throw error;
        refusals.push(refusal(pod, error));
        return done;
      }),
    );
    // A pod that cannot be let on must not be kept out.
    const givenUp = refusals.length > 0 || !context.settings.hetzner.steerPods;
    const opened = await inParallel(closed, async ({ host: { node, name }, remainsMs }) =>
      node && (givenUp || remainsMs === 0)
        ? unlessChanged(openNode(context, node))
        : wait(remainsMs, 'Reserved', `${name} is kept for the pods that it was bought for`),
    );
    if (!givenUp && now.length < uninvited.length) outcomes.push(wait(0, 'MoreToSteer'));
    outcomes.push(...invited, ...opened);
    remarks.push(...refusals);
  }
  return { outcome: combine(...outcomes), remarks };
}

function invite({ kube }: Context, pod: Pod, claim: string): Promise<unknown> {
  const tolerations = [...(pod.spec?.tolerations ?? []), { ...RESERVED_TAINT, value: claim }];
  const words = `let pod ${podName(pod)} onto ${claim}`;
  return kube.patch(pods, pod, { spec: { tolerations } }, { words });
}

export function openNode({ kube }: Context, node: Node): Promise<unknown> {
  const taints = node.spec?.taints?.filter((taint) => !sameTaint(taint, RESERVED_TAINT));
  return kube.patch(
    nodes,
    node,
    { spec: { taints } },
    { words: `open Node ${node.metadata.name} to all pods` },
  );
}

const unlessChanged = (write: Promise<unknown>): Promise<Outcome> =>
  write.then(() => done, ifChanged('a pod or a new node'));

const refusal = (regarding: Pod, error: unknown): Remark => ({
  regarding,
  type: 'Warning',
  reason: 'SteeringRefused',
  message: `no node is kept for it, since it could not be given a toleration: ${messageOf(error)}`,
});
