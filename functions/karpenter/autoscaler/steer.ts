import {
  attempt,
  combine,
  done,
  hasStatus,
  ignoreNotFound,
  kinds,
  retryOnConflict,
  SECOND,
  wait,
  type Context,
  type Outcome,
} from '../../../shared/index.ts';
import { inParallel } from '../../../shared/util/concurrency.ts';
import { messageOf } from '../../../shared/util/errors.ts';
import { RESERVED_TAINT } from '../apis/labels.ts';
import { podName, type Pod } from '../apis/pods.ts';
import type { WithCloud } from '../cloud/provider.ts';
import { openNode } from '../nodeclaim/open.ts';
import { isReserved, type Batch } from '../scheduling/reservations.ts';
import { ifChanged } from './conflict.ts';
import type { DedupedEvent } from './events.ts';

const MAX_PER_PASS = 500;
/** A slow admission webhook must leave time for the rest of the pass. */
const TIME_LIMIT_MS = 20 * SECOND;

/** Lets each pod onto the node that is reserved for it, and opens the nodes that have waited enough. It never throws. */
export async function steer(context: WithCloud, batches: readonly Batch[]) {
  const { steerPods } = context.cloud.options;
  const { outcome, events, refused } = await addTolerations(context, steerPods ? batches : []);
  const closed = batches.flatMap((batch) => {
    // Where pods get no toleration, the taint serves only to open the nodes together.
    const isUseful = (steerPods && !refused.has(batch)) || batch.mustOpenTogether;
    return batch.closed.map(({ stateNode, remainsMs }) => ({ stateNode, ms: isUseful ? remainsMs : 0 }));
  });
  const opened = await inParallel(closed, async ({ stateNode: { node, name }, ms }) =>
    node && ms === 0
      ? attempt(() => unlessChanged(openNode(context, node)), 'SteeringFailed')
      : wait(ms, 'Reserved', `${name} is kept for the pods that it was bought for`),
  );
  return { outcome: combine(outcome, ...opened), events };
}

async function addTolerations(context: Context, batches: readonly Batch[]) {
  const events: DedupedEvent[] = [];
  const refused = new Set<Batch>();
  const all = batches.flatMap((batch) => batch.withoutToleration.map((each) => ({ ...each, batch })));
  const untilMs = all.length > 0 ? context.now() + TIME_LIMIT_MS : 0;
  const more = wait(0, 'MoreToSteer');
  const outcomes = await inParallel(all.slice(0, MAX_PER_PASS), async ({ pod, claim, batch }) => {
    if (refused.has(batch)) return done;
    if (context.now() > untilMs) return more;
    try {
      return await unlessChanged(addToleration(context, pod, claim));
    } catch (error) {
      if (!isRefusal(error)) return wait(SECOND, 'SteeringFailed', messageOf(error), 30 * SECOND);
      refused.add(batch);
      events.push(refusal(pod, error));
      return done;
    }
  });
  const isLeft = all.slice(MAX_PER_PASS).some(({ batch }) => !refused.has(batch));
  return { outcome: combine(...outcomes, isLeft && refused.size === 0 ? more : done), events, refused };
}

/** The API server answers 500 when an admission webhook is down. */
const isRefusal = (error: unknown): boolean =>
  hasStatus(error, 400, 403, 422) || /webhook/.test(messageOf(error));

function addToleration({ kube }: Context, pod: Pod, claim: string): Promise<unknown> {
  const tolerations = [...(pod.spec?.tolerations ?? []), { ...RESERVED_TAINT, value: claim }];
  const words = `let pod ${podName(pod)} onto ${claim}`;
  return kube.patch(kinds.pods, pod, { spec: { tolerations } }, { words });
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
