import {
  combine,
  done,
  hasStatus,
  ignoreNotFound,
  kinds,
  retryOnConflict,
  wait,
  type Context,
  type Outcome,
} from '../../../shared/index.ts';
import { inParallel } from '../../../shared/util/concurrency.ts';
import { messageOf } from '../../../shared/util/errors.ts';
import type { Node } from '../apis/kinds.ts';
import { RESERVED_TAINT, sameTaint } from '../apis/labels.ts';
import { podName, type Pod } from '../apis/pods.ts';
import type { WithCloud } from '../cloud/provider.ts';
import { isReserved, type Batch } from '../scheduling/reservations.ts';
import { ifChanged } from './conflict.ts';
import type { DedupedEvent } from './events.ts';

const MAX_PER_PASS = 500;

/** Lets each pod onto the node that is reserved for it, and opens the nodes that have waited enough. */
export async function steer(context: WithCloud, batches: readonly Batch[]) {
  const outcomes: Outcome[] = [];
  const events: DedupedEvent[] = [];
  let allowance = context.cloud.options.steerPods ? MAX_PER_PASS : 0;
  for (const { withoutToleration, closed } of batches) {
    const now = withoutToleration.slice(0, allowance);
    allowance -= now.length;
    const refusals: DedupedEvent[] = [];
    const tolerated = await inParallel(now, ({ pod, claim }) =>
      unlessChanged(addToleration(context, pod, claim)).catch((error: unknown) => {
        if (!hasStatus(error, 400, 403, 422)) throw error;
        refusals.push(refusal(pod, error));
        return done;
      }),
    );
    // If a pod cannot be given the toleration, the taint is removed instead.
    const givenUp = refusals.length > 0 || !context.cloud.options.steerPods;
    const opened = await inParallel(closed, async ({ stateNode: { node, name }, remainsMs }) =>
      node && (givenUp || remainsMs === 0)
        ? unlessChanged(openNode(context, node))
        : wait(remainsMs, 'Reserved', `${name} is kept for the pods that it was bought for`),
    );
    if (!givenUp && now.length < withoutToleration.length) outcomes.push(wait(0, 'MoreToSteer'));
    outcomes.push(...tolerated, ...opened);
    events.push(...refusals);
  }
  return { outcome: combine(...outcomes), events };
}

function addToleration({ kube }: Context, pod: Pod, claim: string): Promise<unknown> {
  const tolerations = [...(pod.spec?.tolerations ?? []), { ...RESERVED_TAINT, value: claim }];
  const words = `let pod ${podName(pod)} onto ${claim}`;
  return kube.patch(kinds.pods, pod, { spec: { tolerations } }, { words });
}

export function openNode({ kube }: Context, node: Node): Promise<unknown> {
  const taints = node.spec?.taints?.filter((taint) => !sameTaint(taint, RESERVED_TAINT));
  return kube.patch(
    kinds.nodes,
    node,
    { spec: { taints } },
    { words: `open Node ${node.metadata.name} to all pods` },
  );
}

const unlessChanged = (write: Promise<unknown>): Promise<Outcome> =>
  write.then(() => done, ifChanged('a pod or a new node'));

const refusal = (regarding: Pod, error: unknown): DedupedEvent => ({
  regarding,
  type: 'Warning',
  reason: 'SteeringRefused',
  message: `no node is kept for it, since it could not be given a toleration: ${messageOf(error)}`,
});

/** For handing a cluster over: Karpenter would never take our taint off a node. */
export async function openReservedNodes(context: Context): Promise<void> {
  await retryOnConflict(async () => {
    const reserved = (await context.kube.list(kinds.nodes)).filter((node) => isReserved({ node }));
    await inParallel(reserved, (node) => openNode(context, node).catch(ignoreNotFound));
  });
}
