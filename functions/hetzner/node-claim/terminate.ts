import { MINUTE, parseDuration, SECOND, timestamp } from '../../../shared/duration.ts';
import { nodes } from '../../../shared/kube/kinds.ts';
import { done, wait, type Outcome } from '../../../shared/queue/outcome.ts';
import { Stop } from '../../../shared/runtime/stop.ts';
import { Hetzner } from '../api/client.ts';
import { outcomeOfCall } from '../api/errors.ts';
import type { Server } from '../api/schemas.ts';
import { affirm } from '../conditions.ts';
import { attachedVolumes, drain, removeNode } from '../drain.ts';
import { isNodeReady, type Node } from '../kinds.ts';
import { REGISTERED, TERMINATION_DEADLINE, TERMINATION_FINALIZER } from '../labels.ts';
import type { Pod } from '../pods.ts';
import { deleteServer, getServer, isFor, serverIdOf, serverNamed } from '../servers.ts';
import { repairVerdict } from './repair.ts';
import { nodesOf, poll, sinceMs, type LoosePass as Pass } from './steps.ts';

/** Time for the scheduler and the load balancers to notice the taint and the label. */
const SHORTEST_DRAIN_MS = 5 * SECOND;
const DELETION_POLL_MS = 5 * SECOND;

/** Drains the Node, deletes the server, and lets go only once Hetzner says that it is gone. */
export async function terminate(pass: Pass): Promise<Outcome> {
  try {
    const found = await nodesOf(pass);
    // Either record will do: the label can be edited away, and the status is written after it.
    const { nodeName } = pass.status.current;
    const node = found.find(({ metadata }) => metadata.labels?.[REGISTERED] || metadata.name === nodeName);
    const emptied = pass.status.find('InstanceTerminating')?.status === 'True';
    if (node && !emptied && !(await hasLostServer(pass, node))) await empty(pass, node);
    await release(pass);
    for (const each of found) {
      if (!(await removeNode(pass, each)))
        return wait(
          5 * SECOND,
          'NodeTerminating',
          `another finalizer holds Node ${each.metadata.name}`,
          MINUTE,
        );
    }
    return done;
  } catch (error) {
    return outcomeOfCall(error, 'TerminationFailed');
  }
}

/** Pods on a server that is gone never end by themselves. If Hetzner cannot say, the drain goes on. */
async function hasLostServer(pass: Pass, node: Node): Promise<boolean> {
  if (isNodeReady(node)) return false;
  const isGone = async () => !(await serverOf(pass, new Hetzner(pass, 'urgent')));
  return (await poll(pass, 'lost', 2 * MINUTE, () => isGone().catch(() => false))) ?? false;
}

/** Returns once pods and volumes have left. Until then it ends the pass with a wait. */
async function empty(pass: Pass, node: Node): Promise<void> {
  const { status } = pass;
  const deadlineMs = await settleDeadline(pass, node);
  const { remaining, obstacle, nextDueMs, onNode } = await drain(pass, node, deadlineMs);
  const { finalizers, deletionTimestamp } = node.metadata;
  // Without our finalizer the Node would vanish before its pods.
  if (!deletionTimestamp && finalizers?.includes(TERMINATION_FINALIZER)) await pass.kube.delete(nodes, node);

  const before = status.find('Drained');
  const settlesInMs =
    before?.status === 'True' ? 0 : sinceMs(pass, 'Drained') + SHORTEST_DRAIN_MS - pass.now();
  if (remaining.length > 0 || settlesInMs > 0) {
    const message = obstacle ?? 'waiting for the pods to end';
    if (obstacle && obstacle !== before?.message) pass.event('Warning', 'FailedDraining', obstacle);
    status.condition('Drained', 'Unknown', 'Draining', message);
    throw remaining.length > 0
      ? lookAgain(pass, nextDueMs, 'Draining', message)
      : new Stop(wait(settlesInMs, 'Draining', message));
  }
  affirm(status, 'Drained');
  await awaitVolumes(pass, node, onNode, deadlineMs);
}

const lookAgain = (pass: Pass, dueMs: number, reason: string, message: string): Stop =>
  new Stop(wait(SECOND, reason, message, Math.max(SECOND, Math.min(10 * SECOND, dueMs - pass.now()))));

/** The earliest of the recorded deadline, the grace period's end, and now for a node that is due for repair. */
async function settleDeadline(pass: Pass, node: Node): Promise<number> {
  const { metadata, spec } = pass.object;
  const recordedMs = Date.parse(metadata.annotations?.[TERMINATION_DEADLINE] ?? '') || Infinity;
  const graceMs = parseDuration(spec?.terminationGracePeriod ?? '') ?? Infinity;
  // A dead node cannot end its pods in order, so nothing may hold its drain up.
  const dead = recordedMs > pass.now() && (await repairVerdict(pass, node)) === 'due';
  const deadlineMs = Math.min(
    Date.parse(metadata.deletionTimestamp ?? '') + graceMs,
    dead ? pass.now() : Infinity,
  );
  if (deadlineMs >= recordedMs) return recordedMs;
  const words = `set the drain's deadline on NodeClaim ${metadata.name}`;
  await pass.annotate({ [TERMINATION_DEADLINE]: timestamp(deadlineMs) }, words);
  return deadlineMs;
}

async function awaitVolumes(pass: Pass, node: Node, onNode: Pod[], deadlineMs: number): Promise<void> {
  const attached = await attachedVolumes(pass, node, onNode);
  if (attached.length === 0) return affirm(pass.status, 'VolumesDetached');
  const message = `still attached: ${attached.sort().join(', ')}`;
  if (pass.now() > deadlineMs)
    return pass.status.condition('VolumesDetached', false, 'TerminationGracePeriodElapsed', message);
  pass.status.condition('VolumesDetached', 'Unknown', 'AwaitingVolumeDetachment', message);
  throw lookAgain(pass, deadlineMs, 'AwaitingVolumeDetachment', message);
}

/** Returns once the server is gone. */
async function release(pass: Pass): Promise<void> {
  const hetzner = new Hetzner(pass, 'urgent');
  const begun = pass.status.find('InstanceTerminating')?.status === 'True';
  // Each look comes twice as long after the start as the one before.
  const elapsedMs = pass.now() - sinceMs(pass, 'InstanceTerminating');
  const everyMs = Math.min(MINUTE, Math.max(DELETION_POLL_MS, elapsedMs / 2));
  const gone = await poll(pass, 'deletion', begun ? everyMs : 0, async () => {
    const server = await serverOf(pass, hetzner);
    return !server || deleteServer(hetzner, server);
  });
  affirm(pass.status, 'InstanceTerminating');
  if (!gone) throw new Stop(wait(everyMs, 'InstanceTerminating', 'Hetzner is deleting the server'));
}

/** Without a provider ID there may still be a server, bought by a pass that died. */
async function serverOf({ object, status }: Pass, hetzner: Hetzner): Promise<Server | undefined> {
  const { providerID } = status.current;
  if (providerID) return getServer(hetzner, serverIdOf(providerID));
  const named = await serverNamed(hetzner, object.metadata.name);
  return named && isFor(hetzner, named, object) ? named : undefined;
}
