import { done, kinds, MINUTE, SECOND, Stop, wait, type Outcome } from '../../../shared/index.ts';
import { timestamp } from '../../../shared/util/duration.ts';
import { setTrue } from '../apis/conditions.ts';
import { isNodeReady, type Node } from '../apis/kinds.ts';
import { poolLabelOf, REGISTERED, TERMINATION_DEADLINE, TERMINATION_FINALIZER } from '../apis/labels.ts';
import type { Pod } from '../apis/pods.ts';
import { deleteInstance, ignoreGone, outcomeOfCall } from '../cloud/errors.ts';
import type { Instance } from '../cloud/provider.ts';
import { drainDeadlineMsOf } from '../disruption/expiry.ts';
import { chargedFor } from '../spend/rates.ts';
import { recordEnd } from '../spend/record.ts';
import { attachedVolumes, drain, removeNode } from './drain.ts';
import { repairVerdict } from './repair.ts';
import { nodesOf, poll, sinceMs, type LoosePass as Pass } from './steps.ts';

/** Time for the scheduler and the load balancers to notice the taint and the label. */
const MIN_DRAIN_MS = 5 * SECOND;
/** Kubernetes itself detaches a volume by force after six minutes. */
const MAX_DETACH_MS = 10 * MINUTE;
const DELETION_POLL_MS = 5 * SECOND;

/** Drains the Node, deletes the server, and lets go only once the cloud says that it is gone. */
export async function terminate(pass: Pass): Promise<Outcome> {
  try {
    const { found } = await nodesOf(pass);
    // Both records are checked, because the label can be removed by hand and the status is written after the label.
    const { nodeName } = pass.status.current;
    const node = found.find(({ metadata }) => metadata.labels?.[REGISTERED] || metadata.name === nodeName);
    const emptied = pass.status.find('InstanceTerminating')?.status === 'True';
    if (node && !emptied && !(await hasLostServer(pass, node))) await empty(pass, node);
    await release(pass);
    const server = chargedFor(pass.object);
    if (server)
      await recordEnd(pass, pass.cloud, { ...server, endedMs: sinceMs(pass, 'InstanceTerminating') });
    for (const each of found) {
      if (!(await removeNode(pass, each)))
        return wait(
          5 * SECOND,
          'NodeTerminating',
          `another finalizer holds Node ${each.metadata.name}`,
          MINUTE,
        );
    }
    if (nodeName) countTermination(pass);
    return done;
  } catch (error) {
    return outcomeOfCall(error, 'TerminationFailed');
  }
}

function countTermination({ metrics, object, now }: Pass): void {
  if (!metrics.scraped) return;
  const tookMs = now() - Date.parse(object.metadata.deletionTimestamp ?? '');
  metrics.count('karpenter_nodes_terminated_total', poolLabelOf(object));
  metrics.observe('karpenter_nodes_termination_duration_seconds', tookMs / SECOND, poolLabelOf(object));
}

/** Pods on a server that is gone never end by themselves. If the cloud cannot say, the drain goes on. */
async function hasLostServer(pass: Pass, node: Node): Promise<boolean> {
  if (isNodeReady(node)) return false;
  const isGone = async () => !(await instanceOf(pass));
  return (await poll(pass, 'lost', 2 * MINUTE, () => isGone().catch(() => false))) ?? false;
}

/** Returns once pods and volumes have left. Until then it ends the pass with a wait. */
async function empty(pass: Pass, node: Node): Promise<void> {
  const { status } = pass;
  const deadlineMs = await settleDeadline(pass, node);
  const { remaining, obstacle, nextDueMs, onNode } = await drain(pass, node, deadlineMs);
  const { finalizers, deletionTimestamp } = node.metadata;
  // Without our finalizer the Node would vanish before its pods.
  if (!deletionTimestamp && finalizers?.includes(TERMINATION_FINALIZER))
    await pass.kube.delete(kinds.nodes, node);

  const before = status.find('Drained');
  const settlesInMs = before?.status === 'True' ? 0 : sinceMs(pass, 'Drained') + MIN_DRAIN_MS - pass.now();
  if (remaining.length > 0 || settlesInMs > 0) {
    const message = obstacle ?? 'waiting for the pods to end';
    if (obstacle && obstacle !== before?.message) pass.event('Warning', 'FailedDraining', obstacle);
    status.condition('Drained', 'Unknown', 'Draining', message);
    throw remaining.length > 0
      ? lookAgain(pass, nextDueMs, 'Draining', message)
      : new Stop(wait(settlesInMs, 'Draining', message));
  }
  setTrue(status, 'Drained');
  await awaitVolumes(pass, node, onNode, deadlineMs);
}

const lookAgain = (pass: Pass, dueMs: number, reason: string, message: string): Stop =>
  new Stop(wait(SECOND, reason, message, Math.max(SECOND, Math.min(10 * SECOND, dueMs - pass.now()))));

/** The earliest of the recorded deadline, the grace period's end, and now for a node that is due for repair. */
async function settleDeadline(pass: Pass, node: Node): Promise<number> {
  const { metadata } = pass.object;
  const recordedMs = Date.parse(metadata.annotations?.[TERMINATION_DEADLINE] ?? '') || Infinity;
  // A dead node cannot end its pods in order, so nothing may hold its drain up.
  const dead = recordedMs > pass.now() && (await repairVerdict(pass, node)).type === 'due';
  const deadlineMs = Math.min(drainDeadlineMsOf(pass.object), dead ? pass.now() : Infinity);
  if (deadlineMs >= recordedMs) return recordedMs;
  const words = `set the drain's deadline on NodeClaim ${metadata.name}`;
  await pass.annotate({ [TERMINATION_DEADLINE]: timestamp(deadlineMs) }, words);
  return deadlineMs;
}

async function awaitVolumes(pass: Pass, node: Node, onNode: Pod[], deadlineMs: number): Promise<void> {
  const attached = await attachedVolumes(pass, node, onNode);
  if (attached.length === 0) return setTrue(pass.status, 'VolumesDetached');
  const message = `still attached: ${attached.sort().join(', ')}`;
  if (pass.now() > deadlineMs)
    return pass.status.condition('VolumesDetached', false, 'TerminationGracePeriodElapsed', message);
  // No pod uses the volumes by now, and they outlive the server, which bills for as long as we wait.
  if (pass.now() >= sinceMs(pass, 'Drained') + MAX_DETACH_MS) {
    const reason = 'VolumeDetachmentTimeout';
    pass.event(
      'Warning',
      reason,
      `the server is deleted 10 minutes after the drain, with volumes ${message}`,
    );
    return pass.status.condition('VolumesDetached', false, reason, message);
  }
  pass.status.condition('VolumesDetached', 'Unknown', 'AwaitingVolumeDetachment', message);
  throw lookAgain(pass, deadlineMs, 'AwaitingVolumeDetachment', message);
}

/** Returns once the server is gone. */
async function release(pass: Pass): Promise<void> {
  const begun = pass.status.find('InstanceTerminating')?.status === 'True';
  // The polling interval grows with the time since the deletion began.
  const elapsedMs = pass.now() - sinceMs(pass, 'InstanceTerminating');
  const everyMs = Math.min(MINUTE, Math.max(DELETION_POLL_MS, elapsedMs / 2));
  const gone = await poll(pass, 'deletion', begun ? everyMs : 0, async () => {
    const instance = await instanceOf(pass);
    return !instance || deleteInstance(pass.cloud, instance);
  });
  setTrue(pass.status, 'InstanceTerminating');
  if (!gone)
    throw new Stop(wait(everyMs, 'InstanceTerminating', `${pass.cloud.name} is deleting the server`));
}

/** Without a provider ID there may still be a server, bought by a pass that died. */
async function instanceOf({ object, status, cloud }: Pass): Promise<Instance | undefined> {
  const { providerID } = status.current;
  if (providerID) return cloud.get(providerID).catch(ignoreGone);
  const named = await cloud.findByName(object.metadata.name);
  return named?.claimName === object.metadata.name ? named : undefined;
}
