import {
  done,
  emitEvent,
  HOUR,
  isTrue,
  kinds,
  MINUTE,
  SECOND,
  together,
  wait,
  type Outcome,
} from '../../../shared/index.ts';
import { timestamp } from '../../../shared/util/duration.ts';
import { NODE_POOL, TERMINATION_DEADLINE } from '../apis/labels.ts';
import { nodePools } from '../apis/nodepool.ts';
import { isFinished, type Pod } from '../apis/pods.ts';
import {
  describeExpiry,
  EXPIRY_HORIZON_MS,
  expiryMsOf,
  gracePeriodMsOf,
  hardLimitMsOf,
} from '../disruption/expiry.ts';
import { LocalVolumes } from '../disruption/local-volumes.ts';
import { whilePaused } from './repair.ts';
import type { Pass } from './steps.ts';

/**
 * `due` if the claim must be deleted now; otherwise when to look again. The autoscaler replaces the expired nodes of
 * a pool, so for those only the hard limit is enforced here.
 */
export async function expiryVerdict(pass: Pass): Promise<{ type: 'due'; message: string } | Outcome> {
  const { object: claim } = pass;
  const nowMs = pass.now();
  const leftMs = expiryMsOf(claim) - nowMs;
  if (leftMs > 0) return within(leftMs, 'it is near its expireAfter');
  const message = describeExpiry(claim);
  if (pass.settings.disruptionPaused) return whilePaused(message);
  if (!(await isReplacedByPool(pass))) return (await heldByVolume(pass, message)) ?? { type: 'due', message };

  const limitMs = hardLimitMsOf(claim);
  if (limitMs === Infinity) return done;
  // The drain begins early enough for the pods to end in order, but leaves half of the time for a replacement.
  const pods = await podsOn(pass);
  const longestMs =
    Math.max(0, ...pods.map(({ spec }) => spec?.terminationGracePeriodSeconds ?? 30)) * SECOND;
  const drainMs = Math.min(longestMs, gracePeriodMsOf(claim) / 2);
  if (nowMs < limitMs - drainMs)
    return within(limitMs - drainMs - nowMs, `${message}, and waits for its turn`);
  const held = await heldByVolume(pass, message);
  if (held) return held;
  const words = `set the drain's deadline on NodeClaim ${claim.metadata.name}`;
  await pass.annotate({ [TERMINATION_DEADLINE]: timestamp(nowMs + drainMs) }, words);
  return { type: 'due', message: `${message}, and was not replaced within its terminationGracePeriod` };
}

const within = (leftMs: number, message: string): Outcome =>
  leftMs < EXPIRY_HORIZON_MS ? wait(leftMs, 'Expiring', message) : done;

async function isReplacedByPool({ kube, object }: Pass): Promise<boolean> {
  const pool = object.metadata.labels?.[NODE_POOL];
  return !!pool && isTrue(object, 'Initialized') && !!(await kube.get(nodePools, pool));
}

async function podsOn({ kube, status }: Pass): Promise<Pod[]> {
  const pods = await kube.list(kinds.pods, { fieldSelector: `spec.nodeName=${status.current.nodeName}` });
  return pods.filter((pod) => !isFinished(pod));
}

/** A wait, with a Warning, if deleting the claim would destroy a local volume. `cause` is why it would be deleted. */
export async function heldByVolume(pass: Pass, cause: string): Promise<Outcome | undefined> {
  const { kube, object: claim } = pass;
  const { nodeName } = pass.status.current;
  const volumes = nodeName ? await kube.list(kinds.persistentVolumes) : [];
  if (volumes.length === 0) return undefined;
  const [claims, nodes, pods] = await together([
    kube.list(kinds.persistentVolumeClaims),
    kube.list(kinds.nodes, { keep: (node) => ({ ...node, status: undefined }) }),
    podsOn(pass),
  ]);
  const node = nodes.find(({ metadata }) => metadata.name === nodeName);
  const [blocker] = node ? new LocalVolumes({ claims, volumes }, nodes).blockersOn(node, claim, pods) : [];
  if (!blocker) return undefined;
  const [reason, message] = ['DisruptionBlocked', `${cause}, but ${blocker.message}`];
  await emitEvent(pass, claim, { type: 'Warning', reason, message, onceEveryMs: HOUR });
  return wait(5 * MINUTE, reason, message);
}
