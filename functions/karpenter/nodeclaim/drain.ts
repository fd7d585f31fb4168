import {
  ignoreNotFound,
  kinds,
  KubeError,
  MINUTE,
  retryOnConflict,
  SECOND,
  succeeded,
  together,
  type Context,
} from '../../../shared/index.ts';
import type { Node } from '../apis/kinds.ts';
import { DISRUPTED_TAINT, sameTaint, TERMINATION_FINALIZER } from '../apis/labels.ts';
import * as pod from '../apis/pods.ts';
import type { Pod } from '../apis/pods.ts';
import { largestFirst } from '../disruption/evictions.ts';

const NO_LOAD_BALANCERS = 'node.kubernetes.io/exclude-from-external-load-balancers';
const CRITICAL = new Set(['system-cluster-critical', 'system-node-critical']);
const STUCK_AFTER_MS = MINUTE;

export interface DrainStep {
  /** All that the drain still waits for. */
  remaining: Pod[];
  evict: Pod[];
  /** Those of the current wave that ask not to be disrupted. */
  held: Pod[];
  /** Those that must go now to end by the deadline, with `graceSeconds`. */
  force: Pod[];
  graceSeconds: number;
  /** When the deadline next forces a pod out. */
  nextDueMs: number;
}

const endOf = ({ metadata }: Pod): number => Date.parse(metadata.deletionTimestamp ?? '');

const isIgnored = (each: Pod, nowMs: number): boolean =>
  pod.isFinished(each) ||
  pod.isStaticPod(each) ||
  pod.tolerates(each.spec?.tolerations, DISRUPTED_TAINT) ||
  nowMs > endOf(each) + STUCK_AFTER_MS;

const waveOf = (each: Pod): number =>
  (CRITICAL.has(each.spec?.priorityClassName ?? '') ? 2 : 0) + (pod.isDaemonPod(each) ? 1 : 0);

/** What to do now about a node's pods. Without a deadline, pass `Infinity`. */
export function planDrain(onNode: readonly Pod[], nowMs: number, deadlineMs: number): DrainStep {
  const remaining = onNode.filter((each) => !isIgnored(each, nowMs));
  const graceSeconds = Math.max(1, Math.floor((deadlineMs - nowMs) / SECOND));
  const dueMs = (each: Pod): number => deadlineMs - (each.spec?.terminationGracePeriodSeconds ?? 30) * SECOND;
  const force = remaining.filter((each) =>
    pod.isTerminating(each)
      ? endOf(each) > deadlineMs && (each.metadata.deletionGracePeriodSeconds ?? Infinity) > graceSeconds
      : nowMs > dueMs(each),
  );
  const running = remaining.filter((each) => !pod.isTerminating(each) && !force.includes(each));
  const wave = Math.min(...remaining.map(waveOf));
  const next = running.filter((each) => waveOf(each) === wave);
  return {
    remaining,
    evict: next.filter((each) => !pod.isProtected(each, nowMs)),
    held: next.filter((each) => pod.isProtected(each, nowMs)),
    force,
    graceSeconds,
    nextDueMs: Math.min(...running.map(dueMs)),
  };
}

export interface DrainProgress extends Pick<DrainStep, 'remaining' | 'nextDueMs'> {
  /** Why a pod could not be asked to leave. */
  obstacle?: string;
  onNode: Pod[];
}

/** Closes the node to new pods, and takes the drain one step on. */
export async function drain(context: Context, node: Node, deadlineMs: number): Promise<DrainProgress> {
  await cordon(context, node);
  const onNode = await context.kube.list(kinds.pods, {
    fieldSelector: `spec.nodeName=${node.metadata.name}`,
  });
  const step = planDrain(onNode, context.now(), deadlineMs);
  const options = { gracePeriodSeconds: step.graceSeconds };
  await together(step.force.map((each) => context.kube.delete(kinds.pods, each, options)));
  const refusals: (string | undefined)[] = [];
  for (const same of largestFirst(step.evict))
    refusals.push(...(await together(same.map((each) => evict(context, each)))));
  const holds = step.held.map(
    (each) => `pod ${pod.podName(each)} has the annotation ${pod.protectionOf(each)}`,
  );
  return { ...step, onNode, obstacle: [...refusals, ...holds].find(Boolean) };
}

async function cordon({ kube }: Context, node: Node): Promise<void> {
  const taints = node.spec?.taints ?? [];
  const tainted = taints.some((each) => sameTaint(each, DISRUPTED_TAINT));
  if (tainted && node.metadata.labels?.[NO_LOAD_BALANCERS] !== undefined) return;
  const patch = {
    metadata: { labels: { [NO_LOAD_BALANCERS]: 'karpenter' } },
    spec: { taints: tainted ? taints : [...taints, DISRUPTED_TAINT] },
  };
  await kube.patch(kinds.nodes, node, patch, {
    words: `close Node ${node.metadata.name} to new pods and traffic`,
  });
}

/** Returns the refusal, if there is one. */
async function evict({ kube }: Context, each: Pod): Promise<string | undefined> {
  const { name, namespace, uid } = each.metadata;
  const body = {
    apiVersion: 'policy/v1',
    kind: 'Eviction',
    metadata: { name, namespace },
    deleteOptions: { preconditions: { uid } },
  };
  const call = { verb: 'create', kind: kinds.pods, namespace, name, subresource: 'eviction', body } as const;
  const reply = await kube.send(call, { words: `evict pod ${pod.podName(each)}` });
  if (succeeded(reply) || reply.status === 404 || reply.status === 409) return undefined;
  return `pod ${pod.podName(each)} was not evicted: ${new KubeError(reply).message}`;
}

/** The volumes still attached to a drained node, except those of pods that are not evicted. */
export async function attachedVolumes({ kube }: Context, node: Node, onNode: readonly Pod[]) {
  const attached = (await kube.list(kinds.volumeAttachments))
    .filter(({ spec }) => spec.nodeName === node.metadata.name)
    .flatMap(({ spec }) => spec.source.persistentVolumeName ?? []);
  if (attached.length === 0) return [];
  const staying = onNode.filter((each) => !pod.isFinished(each));
  const reads = staying.flatMap(({ metadata, spec }) =>
    (spec?.volumes ?? []).flatMap(({ name, persistentVolumeClaim, ephemeral }) => {
      const claimName = ephemeral ? `${metadata.name}-${name}` : persistentVolumeClaim?.claimName;
      return claimName ? [kube.get(kinds.persistentVolumeClaims, claimName, metadata.namespace)] : [];
    }),
  );
  const exempt = new Set((await together(reads)).map((claim) => claim?.spec?.volumeName));
  return attached.filter((name) => !exempt.has(name));
}

/** For a Node whose server is gone. Returns whether the Node is gone too. */
export async function removeNode({ kube }: Context, node: Node): Promise<boolean> {
  const { name, uid, deletionTimestamp } = node.metadata;
  if (!deletionTimestamp) await kube.delete(kinds.nodes, node);
  // Other controllers write to a Node as its server goes, and a new pass would cost a call to the cloud.
  const release = retryOnConflict(async () => {
    const latest = await kube.get(kinds.nodes, name);
    if (latest?.metadata.uid !== uid) return true;
    const { finalizers = [] } = latest.metadata;
    const others = finalizers.filter((each) => each !== TERMINATION_FINALIZER);
    if (others.length === finalizers.length) return false;
    await kube.patch(
      kinds.nodes,
      latest,
      { metadata: { finalizers: others } },
      { words: `release Node ${name}` },
    );
    return others.length === 0;
  });
  return (await release.catch(ignoreNotFound)) ?? true;
}
