import * as z from 'zod';
import {
  isTrue,
  maxResources,
  parseResources,
  subtractResources,
  sumResources,
  type Resources,
} from '../../../shared/index.ts';
import { compareText, groupBy } from '../../../shared/util/collections.ts';
import { parseJson } from '../../../shared/util/json.ts';
import { reachedAtMs } from '../apis/conditions.ts';
import { isNodeReady, type Node, type NodeClaim } from '../apis/kinds.ts';
import type { LabelSchema } from '../apis/label-schema.ts';
import * as key from '../apis/labels.ts';
import { heldBy, isDaemonPod, isFinished, type Pod, type Taint } from '../apis/pods.ts';
import { purposeOf, whyKept, type Purpose } from '../apis/purpose.ts';
import type { Labels } from '../apis/requirements.ts';
import { choicesFor } from '../cloud/offerings.ts';
import { classKey, type CloudProfile } from '../cloud/profile.ts';
import type { InstanceType, Offering } from '../cloud/provider.ts';
import { overheadOn, ownerUidOf, type Daemon } from './daemons.ts';
import { LABELLING_MS, type LateLabels } from './late-labels.ts';
import type { NodeInfo } from './placement.ts';
import { hostPortsOf, type HostPort } from './ports.ts';
import type { Snapshot } from './snapshot.ts';
import type { Attachment, Volumes } from './volumes.ts';

/** On a claim: the pods that it was bought for. A later pass places them there first, and so does not buy again. */
export const BOUGHT_FOR = 'outboard.dev/bought-for';
const boughtFor = z.object({ version: z.literal(1), pods: z.array(z.string()) });

export const boughtForAnnotation = (pods: readonly Pod[]) => ({
  [BOUGHT_FOR]: JSON.stringify({ version: 1, pods: pods.map(({ metadata }) => metadata.uid) }),
});

/** What is free on a node. */
export interface Space extends NodeInfo {
  room: Resources;
  ports: readonly HostPort[];
  attachments: readonly Attachment[];
  volumeLimits: Readonly<Record<string, number | undefined>>;
}

/** A Node, a claim, or both as one. */
export interface StateNode extends Space {
  node?: Node;
  claim?: NodeClaim;
  pool?: string;
  /** Bound and not finished. */
  pods: readonly Pod[];
  /** UIDs of pods. */
  boughtFor: readonly string[];
  purpose?: Purpose;
  /** Why its pods must not be moved to save money. */
  keptBecause?: string;
  initialized: boolean;
  /** Since it was initialized. Negative before that, and endless for a Node without a claim. */
  upForMs: number;
  /** Being deleted, or in a disruption command. */
  leaving: boolean;
  /** Before the launch, these two are upper bounds. The price of an unknown type is unset. */
  capacity: Resources;
  price?: number;
  /** What the cloud charges. It differs from `price` under a NodeOverlay. */
  listPrice?: number;
}

const CORDONED = { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' };

/** Initialized ones first, then by name. */
export function stateNodesOf(
  snapshot: Snapshot,
  daemons: readonly Daemon[],
  volumes: Volumes,
  lateLabels: LateLabels,
): StateNode[] {
  const podsByNode = groupBy(
    snapshot.pods.filter((pod) => !isFinished(pod)),
    ({ spec }) => spec?.nodeName,
  );
  const typesByClass = new Map(
    snapshot.pools.map(({ pool, types }) => [classKey(pool.spec.template.spec.nodeClassRef), types]),
  );
  const states = new Map(snapshot.pools.map((state) => [state.pool.metadata.name, state]));

  function stateNodeOf(name: string, node?: Node, claim?: NodeClaim): StateNode {
    const initialized = !claim || isTrue(claim, 'Initialized');
    const pool = claim?.metadata.labels?.[key.NODE_POOL];
    const state = states.get(pool ?? '');
    const ofClass = state?.types ?? (claim && typesByClass.get(classKey(claim.spec.nodeClassRef)));
    const priceList = state?.priceList ?? snapshot.priceList;
    const types = (ofClass && !claim?.status?.providerID ? ofClass : priceList) ?? ofClass ?? [];
    const expected = claim && expectedOf(claim, types, snapshot.cloud.labels);
    const labels = labelsOf(node, expected?.labels, initialized, snapshot.cloud);
    const place = { name, labels, taints: taintsOf(node, claim, initialized) };
    const upForMs = claim ? snapshot.nowMs - (reachedAtMs(claim, 'Initialized') ?? Infinity) : Infinity;
    const late = upForMs < LABELLING_MS ? lateLabels.of(pool, labels[key.INSTANCE_TYPE]) : undefined;
    const purpose = purposeOf(claim);
    const pods = (node && podsByNode.get(name)) ?? [];
    const present = new Set(pods.filter(isDaemonPod).map(ownerUidOf));
    const overhead = overheadOn(
      place,
      daemons.filter(({ uid }) => !present.has(uid)),
      late?.all,
    );
    const reported = (list?: Record<string, string>, estimate?: Resources): Resources => ({
      ...(!initialized && estimate),
      ...Object.fromEntries(Object.entries(parseResources(list)).filter(([, amount]) => amount > 0)),
    });
    // A Node's reported size is used only after registration, when it has been learned. Any earlier, the same
    // too-small type would be bought repeatedly.
    const measured =
      !claim || initialized || isTrue(claim, 'Registered') ? node?.status?.allocatable : undefined;
    const used = sumResources([overhead.requests, ...pods.map(heldBy)]);
    return {
      ...place,
      labels: late ? { ...late.forPods, ...labels } : labels,
      node,
      claim,
      pool,
      purpose,
      keptBecause: whyKept(purpose, snapshot.pods, snapshot.nowMs),
      upForMs,
      pods,
      room: subtractResources(reported(measured, expected?.allocatable), used),
      ports: [...overhead.ports, ...pods.flatMap(({ spec }) => hostPortsOf(spec))],
      attachments: pods.flatMap((pod) => volumes.needsOf(pod).attachments),
      volumeLimits: volumes.limitsOf(node?.metadata.name),
      boughtFor: boughtFor.safeParse(parseJson(claim?.metadata.annotations?.[BOUGHT_FOR])).data?.pods ?? [],
      initialized,
      leaving:
        !!(node?.metadata.deletionTimestamp ?? claim?.metadata.deletionTimestamp) ||
        !!(claim && snapshot.disrupting?.includes(claim.metadata.name)),
      capacity: { ...expected?.capacity, nodes: 1 },
      price: expected?.offering?.price,
      listPrice: expected?.listPrice,
    };
  }

  const byProviderId = new Map(snapshot.nodes.map((node) => [node.spec?.providerID || node, node]));
  const byName = new Map(snapshot.nodes.map((node) => [node.metadata.name, node]));
  const managed = snapshot.claims.map((claim) => {
    // A Node is named after its server, and may join before it is given its provider ID.
    const node = byProviderId.get(claim.status?.providerID ?? '') ?? byName.get(claim.metadata.name);
    return stateNodeOf((node ?? claim).metadata.name, node, claim);
  });
  const taken = new Set(managed.map(({ node }) => node));
  const others = snapshot.nodes
    .filter((node) => !taken.has(node))
    .map((node) => stateNodeOf(node.metadata.name, node));
  return [...managed, ...others].sort(
    (a, b) => Number(b.initialized) - Number(a.initialized) || compareText(a.name, b.name),
  );
}

type Expected = {
  labels: Labels;
  capacity: Resources;
  allocatable: Resources;
  offering?: Offering;
  listPrice?: number;
};

const listPriceOf = ({ price, listPrice = price }: Offering): number => listPrice;

/** What a claim's server is, or what the provider is going to launch for it. */
function expectedOf(claim: NodeClaim, types: readonly InstanceType[], schema: LabelSchema): Expected {
  const { metadata, status } = claim;
  const labels = schema.normalize(metadata.labels);
  if (status?.providerID) {
    const type = types.find(({ name }) => name === labels[key.INSTANCE_TYPE]);
    const offering = type?.offerings.find(({ zone }) => zone === labels[key.ZONE]);
    return {
      labels,
      capacity: parseResources(status.capacity),
      allocatable: parseResources(status.allocatable),
      offering,
      listPrice: offering && listPriceOf(offering),
    };
  }
  const options = choicesFor(claim, types, schema);
  // If every offering has just sold out, the cheapest is assumed, because this claim may have got the last server.
  const likely = options.find(({ offering }) => offering.available) ?? options[0];
  return {
    labels: { ...likely?.type.labels, ...likely?.offering.labels, ...labels },
    capacity: options.map(({ type }) => type.capacity).reduce(maxResources, {}),
    allocatable: likely?.type.allocatable ?? {},
    offering: options.at(-1)?.offering,
    listPrice: likely && Math.max(...options.map(({ offering }) => listPriceOf(offering))),
  };
}

/** A cloud controller may overwrite the zone label with a name that offerings do not use. */
function labelsOf(
  node: Node | undefined,
  ofClaim: Labels | undefined,
  initialized: boolean,
  cloud: CloudProfile,
): Labels {
  const own = cloud.labels.normalize(node?.metadata.labels);
  const zone = ofClaim?.[key.ZONE] ?? (node && cloud.zoneOf?.(node));
  const labels = own[key.REGISTERED] ? own : { ...own, ...ofClaim };
  if (!zone) return labels;
  // Initialization corrects the label of a claim's Node.
  const labelled = initialized && own[key.ZONE] !== zone && own[key.ZONE];
  return { ...labels, [key.ZONE]: zone, ...(labelled && { [key.LABELLED_ZONE]: labelled }) };
}

function taintsOf(node: Node | undefined, claim: NodeClaim | undefined, initialized: boolean): Taint[] {
  const actual = [...(node?.spec?.taints ?? []), ...(node?.spec?.unschedulable ? [CORDONED] : [])];
  if (initialized && !(node && isNodeReady(node))) actual.push(key.NOT_READY_TAINT);
  // A disruption taint that a rolled-back command left is about to be removed, so it is ignored.
  if (!claim || initialized)
    return actual.filter((taint) => !claim || !key.sameTaint(taint, key.DISRUPTED_TAINT));
  if (!isTrue(claim, 'Registered')) return claim.spec.taints ?? [];
  const startup = claim.spec.startupTaints ?? [];
  return actual.filter(
    (taint) => !key.isEphemeralTaint(taint) && !startup.some((each) => key.sameTaint(each, taint)),
  );
}
