import { kinds, parseResources } from '../../../shared/index.ts';
import { sameJson } from '../../../shared/util/json.ts';
import { setTrue } from '../apis/conditions.ts';
import { isNodeReady, type Node, type NodeClaim } from '../apis/kinds.ts';
import * as key from '../apis/labels.ts';
import { describeTaint } from '../apis/pods.ts';
import { learn, learnedFor, reportedBy } from '../cloud/allocatable.ts';
import { getNodeClass } from '../cloud/node-class.ts';
import { recordRegistration } from '../nodepool/registrations.ts';
import { launchRecordOf } from './launch-record.ts';
import type { Pass } from './steps.ts';

/** Makes the Node the claim's, in one write. Returns the Node as it then is. */
export async function register(pass: Pass, found: Node): Promise<Node> {
  const { name } = found.metadata;
  let node = found;
  // Only once: a second time would bring back startup taints that have been removed.
  if (!found.metadata.labels?.[key.REGISTERED]) {
    const words = `register Node ${name} for its claim`;
    node = await pass.kube.patch(kinds.nodes, found, registrationPatch(pass.object, found), { words });
    if (!found.spec?.taints?.some((each) => key.sameTaint(each, key.UNREGISTERED_TAINT))) {
      const fix = `have the kubelet register with the taint ${describeTaint(key.UNREGISTERED_TAINT)}`;
      pass.event('Warning', 'UnregisteredTaintMissing', `pods could land before the claim's taints; ${fix}`);
    }
  }
  if (pass.status.find('Registered')?.status !== 'True') {
    await recordRegistration(pass, pass.object);
    if (pass.metrics.scraped)
      pass.metrics.count('karpenter_nodes_created_total', key.poolLabelOf(pass.object));
  }
  pass.status.set({ nodeName: name });
  setTrue(pass.status, 'Registered');
  return node;
}

/** The cloud controller manager puts a datacenter in both zone labels, and our zones are locations. */
const zoneLabelsOf = (zone: string | undefined) => ({ [key.ZONE]: zone, [key.BETA_ZONE]: zone });

/** On a Node that we launched, whose zone has been replaced by a datacenter in that zone. */
function hasLostZone(claim: NodeClaim, node: Node): boolean {
  const [ours, theirs] = [claim, node].map(({ metadata }) => metadata.labels?.[key.ZONE]);
  return !!launchRecordOf(claim) && !!theirs?.startsWith(`${ours}-`);
}

export function registrationPatch({ apiVersion, kind, metadata, spec }: NodeClaim, node: Node) {
  const { name, uid, labels = {}, annotations = {} } = metadata;
  const { finalizers = [], ownerReferences = [], labels: had = {} } = node.metadata;
  const reserved = annotations[key.RESERVED_WITH] ? [{ ...key.RESERVED_TAINT, value: name }] : [];
  const wanted =
    had[key.DO_NOT_SYNC_TAINTS] === 'true'
      ? []
      : [...(spec.taints ?? []), ...(spec.startupTaints ?? []), ...reserved];
  const taints = [...(node.spec?.taints ?? []), ...wanted].filter(
    (taint, index, all) =>
      !key.sameTaint(taint, key.UNREGISTERED_TAINT) &&
      all.findIndex((each) => key.sameTaint(each, taint)) === index,
  );
  return {
    metadata: {
      labels: { ...labels, ...zoneLabelsOf(labels[key.ZONE]), [key.REGISTERED]: 'true' },
      annotations: Object.fromEntries(
        Object.entries(annotations).filter(([each]) => !each.startsWith('outboard.dev/')),
      ),
      finalizers: [...new Set([...finalizers, key.TERMINATION_FINALIZER])],
      ownerReferences: [
        ...ownerReferences.filter((owner) => owner.uid !== uid),
        { apiVersion, kind, name, uid, blockOwnerDeletion: true },
      ],
    },
    spec: { taints },
  };
}

/** The reason and message for which the Node cannot take the claim's pods yet. */
export function whyUninitialized({ spec }: NodeClaim, node: Node): [string, string] | undefined {
  const taints = node.spec?.taints ?? [];
  const startup = taints.find((taint) => spec.startupTaints?.some((each) => key.sameTaint(each, taint)));
  const ephemeral = taints.find(key.isEphemeralTaint);
  const allocatable = parseResources(node.status?.allocatable);
  const missing = requested(spec).find((name) => !allocatable[name]);
  if (!isNodeReady(node)) return ['NodeNotReady', 'the Node is not Ready'];
  if (startup) return ['StartupTaintsExist', `the Node still has the taint ${describeTaint(startup)}`];
  if (ephemeral)
    return ['KnownEphemeralTaintsExist', `the Node still has the taint ${describeTaint(ephemeral)}`];
  return missing ? ['ResourceNotRegistered', `the Node reports no allocatable ${missing}`] : undefined;
}

const requested = ({ resources }: NodeClaim['spec']): string[] =>
  Object.entries(parseResources(resources?.requests)).flatMap(([name, amount]) => (amount > 0 ? [name] : []));

export async function initialize(pass: Pass, node: Node): Promise<void> {
  const { status, object, kube } = pass;
  const labelled = !!node.metadata.labels?.[key.INITIALIZED];
  const already = status.find('Initialized')?.status === 'True';
  if (!labelled) await learnSize(pass, node);
  const obstacle = labelled ? undefined : whyUninitialized(object, node);
  if (obstacle) return already ? undefined : status.condition('Initialized', 'Unknown', ...obstacle);
  if (!labelled || hasLostZone(object, node)) {
    // A kubelet that sets its own provider ID registers before the cloud controller manager has labelled the Node.
    const labels = { ...zoneLabelsOf(object.metadata.labels?.[key.ZONE]), [key.INITIALIZED]: 'true' };
    const { name } = node.metadata;
    const words = labelled ? `restore the zone of Node ${name}` : `mark Node ${name} as initialized`;
    await kube.patch(kinds.nodes, node, { metadata: { labels } }, { words });
  }
  setTrue(status, 'Initialized');
  checkConsistency(pass, node);
}

/**
 * The size is learned at registration, because the planner uses what a Node reports from then on. If this waited
 * for initialization, more nodes of the same type would be bought for a pod that does not fit.
 */
async function learnSize(pass: Pass, node: Node): Promise<void> {
  const type = pass.object.metadata.labels?.[key.INSTANCE_TYPE];
  const nodeClass = await getNodeClass(pass, pass.cloud, pass.object.spec.nodeClassRef);
  if (!nodeClass || !type) return;
  const known = (await learnedFor(pass, nodeClass))[type] ?? {};
  // A kubelet that is starting may report only some resources.
  const size = { ...known, ...reportedBy(node) };
  if (!sameJson(size, known)) await learn(pass, nodeClass, { [type]: size });
}

function checkConsistency({ status, object }: Pass, node: Node): void {
  const [expected, actual] = [parseResources(status.current.capacity), parseResources(node.status?.capacity)];
  const short = requested(object.spec).find((name) => (actual[name] ?? 0) < 0.9 * (expected[name] ?? 0));
  if (!short) return setTrue(status, 'ConsistentStateFound');
  const message = `the Node has under 90% of the ${short} that its server type advertises`;
  status.condition('ConsistentStateFound', false, 'ConsistencyCheckFailed', message);
}
