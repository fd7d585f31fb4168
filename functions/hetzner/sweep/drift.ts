import { HOUR } from '../../../shared/duration.ts';
import { conditionOf, isTrue } from '../../../shared/runtime/status.ts';
import type { Server, ServerType } from '../api/schemas.ts';
import type { NodeClaim, NodeClass } from '../kinds.ts';
import { INSTANCE_TYPE, ZONE } from '../labels.ts';
import { LAUNCH } from '../node-claim/launch-record.ts';
import { firewallsOf } from '../node-class/schema.ts';
import { hashesDiffer } from '../node-pool/hash.ts';
import type { NodePool } from '../node-pool/schema.ts';
import { currentLabels, requirementsOf, unmetBy } from '../requirements.ts';
import { hasLabels } from '../server-labels.ts';
import { IMAGE_APPROVAL } from './declaration.ts';

export const AWAITS_APPROVAL = 'DriftAwaitsApproval';

/** What is undefined is missing, or could not be read. */
export interface Evidence {
  nowMs: number;
  pool?: NodePool;
  nodeClass?: NodeClass;
  server?: Server;
  serverTypes?: readonly ServerType[];
}

export type Verdict =
  | { type: 'drifted'; reason: string; message: string }
  /** It would be `ImageDrift`, had we launched the node. */
  | { type: 'needs-approval' }
  | { type: 'in-step' }
  /** Too little is known, so the claim stays as it is. */
  | { type: 'unknown' };

type Rule = [reason: string, message: string | false | undefined];

function firstOf(rules: readonly Rule[]): Verdict | undefined {
  const [reason, message] = rules.find((rule) => rule[1]) ?? [];
  return reason && message ? { type: 'drifted', reason, message } : undefined;
}

/** The first rule that holds gives the reason. */
export function driftOf(
  claim: NodeClaim,
  { nowMs, pool, nodeClass, server, serverTypes }: Evidence,
): Verdict {
  const byPool = pool && firstOf(poolRules(claim, pool));
  if (byPool) return byPool;
  if (!nodeClass || !serverTypes) return { type: 'unknown' };
  const byType = firstOf([typeRule(claim, nodeClass, serverTypes, nowMs)]);
  if (byType) return byType;
  // Until it registers, a server may still be getting its network and firewalls.
  if (!server || !isTrue(claim, 'Registered')) return { type: 'unknown' };

  const image = imageVerdict(claim, nodeClass, server);
  if (image.type === 'drifted') return image;
  return firstOf(serverRules(claim, nodeClass, server)) ?? image;
}

function poolRules(claim: NodeClaim, pool: NodePool): Rule[] {
  const labels = currentLabels(claim.metadata.labels ?? {});
  const unmet = unmetBy(labels, requirementsOf(pool.spec.template.spec.requirements));
  return [
    ['NodePoolDrifted', hashesDiffer(pool, claim) && "the pool's template has changed"],
    ['RequirementsDrifted', unmet && `the node no longer meets the pool's requirement on ${unmet}`],
  ];
}

function typeRule(
  { metadata }: NodeClaim,
  { spec }: NodeClass,
  types: readonly ServerType[],
  nowMs: number,
): Rule {
  const { [INSTANCE_TYPE]: name, [ZONE]: zone } = metadata.labels ?? {};
  const listed = types
    .find((type) => type.name === name)
    ?.prices.some(({ location }) => spec.locations.includes(location) && (!zone || zone === location));
  const old = nowMs - Date.parse(metadata.creationTimestamp) > HOUR;
  return [
    'InstanceTypeNotFound',
    old && !!name && !listed && `the class no longer offers ${name} in ${zone}`,
  ];
}

function imageVerdict(claim: NodeClaim, nodeClass: NodeClass, server: Server): Verdict {
  const drifted = (message: string): Verdict => ({ type: 'drifted', reason: 'ImageDrift', message });
  const launchedFrom = claim.status?.imageID;
  if (!launchedFrom) return { type: 'in-step' };
  if (server.image && String(server.image.id) !== launchedFrom)
    return drifted('the server has been rebuilt from another image');

  const resolved = conditionOf(nodeClass, 'ImagesReady');
  if (resolved?.status === 'Unknown' || resolved?.observedGeneration !== nodeClass.metadata.generation) {
    // An outage must not clear a verdict that rests on the images, nor keep any other alive.
    const resting =
      conditionOf(claim, 'Drifted')?.reason === 'ImageDrift' || conditionOf(claim, AWAITS_APPROVAL);
    return { type: resting ? 'unknown' : 'in-step' };
  }
  const { architecture } = server.server_type;
  const wanted = nodeClass.status?.resolvedImages?.find(
    (each) => each.architecture === architecture,
  )?.imageID;
  if (resolved?.status !== 'True' || wanted === undefined || String(wanted) === launchedFrom)
    return { type: 'in-step' };

  // The Go provider has no such rule, so a takeover would otherwise replace every node with an older image.
  const inherited = !claim.metadata.annotations?.[LAUNCH];
  const approved = [claim, nodeClass].some(
    ({ metadata }) => metadata.annotations?.[IMAGE_APPROVAL] === 'true',
  );
  return inherited && !approved
    ? { type: 'needs-approval' }
    : drifted(`the class now resolves to image ${wanted}`);
}

function serverRules({ metadata }: NodeClaim, { spec }: NodeClass, server: Server): Rule[] {
  const applied = new Set(server.public_net.firewalls?.map(({ id }) => id));
  const firewall = firewallsOf(spec).find((id) => !applied.has(id));
  const joined = server.private_net.some(({ network }) => network === spec.networkID);
  const [ordered, actual] = [metadata.labels?.[INSTANCE_TYPE], server.server_type.name];
  const location = server.location?.name;
  return [
    ['NetworkDrift', !joined && `the server is not in network ${spec.networkID}`],
    ['FirewallDrift', firewall !== undefined && `the server lacks firewall ${firewall}`],
    ['ServerTypeDrift', !!ordered && ordered !== actual && `the server has been resized to ${actual}`],
    [
      'LocationDrift',
      !!location && !spec.locations.includes(location) && `the class no longer lists ${location}`,
    ],
    [
      'LabelsDrift',
      !hasLabels(server.labels, spec.labels ?? {}) && "the server lacks one of the class's labels",
    ],
  ];
}
