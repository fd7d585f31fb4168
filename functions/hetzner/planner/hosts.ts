import * as z from 'zod';
import { compareText, groupBy } from '../../../shared/collections.ts';
import { parseJson } from '../../../shared/json.ts';
import { isTrue } from '../../../shared/runtime/status.ts';
import type { InstanceType } from '../instance-types.ts';
import { isNodeReady, type Node, type NodeClaim } from '../kinds.ts';
import * as key from '../labels.ts';
import { isDaemonPod, isFinished, requestsOf, type Pod, type Taint } from '../pods.ts';
import {
  fits,
  maxResources,
  parseResources,
  subtractResources,
  sumResources,
  type Resources,
} from '../quantity.ts';
import { currentLabels, requirementsOf, unmetBy, type Labels } from '../requirements.ts';
import { overheadOn, ownerUidOf, type Daemon } from './daemons.ts';
import { cheapestFirst } from './offers.ts';
import type { Place } from './placement.ts';
import { hostPortsOf, type HostPort } from './ports.ts';
import type { Snapshot } from './snapshot.ts';
import type { Attachment, Volumes } from './volumes.ts';

/** On a claim: the pods that it was bought for. A later pass seats them there first, and so buys nothing again. */
export const BOUGHT_FOR = 'outboard.dev/bought-for';
const boughtFor = z.object({ version: z.literal(1), pods: z.array(z.string()) });

export const boughtForAnnotation = (pods: readonly Pod[]) => ({
  [BOUGHT_FOR]: JSON.stringify({ version: 1, pods: pods.map(({ metadata }) => metadata.uid) }),
});

/** What is free on a node. */
export interface Space extends Place {
  room: Resources;
  ports: readonly HostPort[];
  attachments: readonly Attachment[];
  volumeLimits: Readonly<Record<string, number | undefined>>;
}

/** A Node, a claim, or both as one. */
export interface Host extends Space {
  node?: Node;
  claim?: NodeClaim;
  pool?: string;
  /** Bound and not finished. */
  pods: readonly Pod[];
  /** UIDs of pods. */
  boughtFor: readonly string[];
  initialized: boolean;
  /** Being deleted, or in a disruption command. */
  leaving: boolean;
  /** Before the launch, these two are the most that it may come to. The price of an unknown type is unset. */
  capacity: Resources;
  price?: number;
}

const CORDONED = { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' };

/** Initialized ones first, then by name. */
export function hostsOf(snapshot: Snapshot, daemons: readonly Daemon[], volumes: Volumes): Host[] {
  const podsByNode = groupBy(
    snapshot.pods.filter((pod) => !isFinished(pod)),
    ({ spec }) => spec?.nodeName,
  );
  const typesByClass = new Map(
    snapshot.pools.map(({ pool, types }) => [pool.spec.template.spec.nodeClassRef.name, types]),
  );

  function hostOf(name: string, node?: Node, claim?: NodeClaim): Host {
    const initialized = !claim || isTrue(claim, 'Initialized');
    const ofClass = typesByClass.get(claim?.spec.nodeClassRef.name ?? '');
    const types = (ofClass && !claim?.status?.providerID ? ofClass : snapshot.priceList) ?? ofClass ?? [];
    const expected = claim && expectedOf(claim, types);
    const place = {
      name,
      labels: labelsOf(node, expected?.labels),
      taints: taintsOf(node, claim, initialized),
    };
    const pods = (node && podsByNode.get(name)) ?? [];
    const present = new Set(pods.filter(isDaemonPod).map(ownerUidOf));
    const overhead = overheadOn(
      place,
      daemons.filter(({ uid }) => !present.has(uid)),
    );
    const reported = (list?: Record<string, string>, estimate?: Resources): Resources => ({
      ...(!initialized && estimate),
      ...Object.fromEntries(Object.entries(parseResources(list)).filter(([, amount]) => amount > 0)),
    });
    // A Node's real size is learned at registration. Trusted sooner, a small one would be bought again and again.
    const measured =
      !claim || initialized || isTrue(claim, 'Registered') ? node?.status?.allocatable : undefined;
    const used = sumResources([overhead.requests, ...pods.map(({ spec }) => requestsOf(spec))]);
    return {
      ...place,
      node,
      claim,
      pool: claim?.metadata.labels?.[key.NODE_POOL],
      pods,
      room: subtractResources(reported(measured, expected?.allocatable), used),
      ports: [...overhead.ports, ...pods.flatMap(({ spec }) => hostPortsOf(spec))],
      attachments: pods.flatMap((pod) => volumes.needsOf(pod).attachments),
      volumeLimits: volumes.limitsOf(node?.metadata.name),
      boughtFor: boughtFor.safeParse(parseJson(claim?.metadata.annotations?.[BOUGHT_FOR])).data?.pods ?? [],
      initialized,
      leaving:
        !!(node?.metadata.deletionTimestamp ?? claim?.metadata.deletionTimestamp) ||
        !!(claim && snapshot.condemned?.includes(claim.metadata.name)),
      capacity: { ...expected?.capacity, nodes: 1 },
      price: expected?.price,
    };
  }

  const byProviderId = new Map(snapshot.nodes.map((node) => [node.spec?.providerID || node, node]));
  const byName = new Map(snapshot.nodes.map((node) => [node.metadata.name, node]));
  const managed = snapshot.claims.map((claim) => {
    // A Node is named after its server, and may join before it is given its provider ID.
    const node = byProviderId.get(claim.status?.providerID ?? '') ?? byName.get(claim.metadata.name);
    return hostOf((node ?? claim).metadata.name, node, claim);
  });
  const taken = new Set(managed.map(({ node }) => node));
  const others = snapshot.nodes
    .filter((node) => !taken.has(node))
    .map((node) => hostOf(node.metadata.name, node));
  return [...managed, ...others].sort(
    (a, b) => Number(b.initialized) - Number(a.initialized) || compareText(a.name, b.name),
  );
}

type Expected = { labels: Labels; capacity: Resources; allocatable: Resources; price?: number };

/** What a claim's server is, or what the provider is going to launch for it. */
function expectedOf({ metadata, spec, status }: NodeClaim, types: readonly InstanceType[]): Expected {
  const labels = currentLabels(metadata.labels ?? {});
  if (status?.providerID) {
    const type = types.find(({ name }) => name === labels[key.INSTANCE_TYPE]);
    return {
      labels,
      capacity: parseResources(status.capacity),
      allocatable: parseResources(status.allocatable),
      price: type?.offerings.find(({ zone }) => zone === labels[key.ZONE])?.price,
    };
  }
  const [requirements, requests] = [
    requirementsOf(spec.requirements),
    parseResources(spec.resources?.requests),
  ];
  const options = types
    .filter(({ allocatable }) => fits(requests, allocatable))
    .flatMap((type) =>
      type.offerings.map((each) => ({
        ...each,
        type,
        labels: { ...type.labels, ...each.labels, ...labels },
      })),
    )
    .filter((each) => unmetBy(each.labels, requirements) === undefined)
    .sort(cheapestFirst);
  // One that has just sold out still holds its pods: it may have got the last server.
  const likely = options.find(({ available }) => available) ?? options[0];
  return {
    labels: likely?.labels ?? labels,
    capacity: options.map(({ type }) => type.capacity).reduce(maxResources, {}),
    allocatable: likely?.type.allocatable ?? {},
    price: options.at(-1)?.price,
  };
}

/** Hetzner's cloud controller may put a datacenter in the zone label. Our zones are locations. */
function labelsOf(node: Node | undefined, ofClaim: Labels | undefined): Labels {
  const own = node?.metadata.labels ?? {};
  const region = node?.spec?.providerID?.startsWith('hcloud://') ? own[key.REGION] : undefined;
  const zone = ofClaim?.[key.ZONE] ?? own[key.CSI_LOCATION] ?? region;
  const labels = own[key.REGISTERED] ? currentLabels(own) : { ...currentLabels(own), ...ofClaim };
  return zone ? { ...labels, [key.ZONE]: zone } : labels;
}

function taintsOf(node: Node | undefined, claim: NodeClaim | undefined, initialized: boolean): Taint[] {
  const actual = [...(node?.spec?.taints ?? []), ...(node?.spec?.unschedulable ? [CORDONED] : [])];
  if (initialized && !(node && isNodeReady(node))) actual.push(key.NOT_READY_TAINT);
  // One left by a command that was rolled back is about to be removed.
  if (!claim || initialized)
    return actual.filter((taint) => !claim || !key.sameTaint(taint, key.DISRUPTED_TAINT));
  if (!isTrue(claim, 'Registered')) return claim.spec.taints ?? [];
  const startup = claim.spec.startupTaints ?? [];
  return actual.filter(
    (taint) => !key.isEphemeralTaint(taint) && !startup.some((each) => key.sameTaint(each, taint)),
  );
}
