import { conditionOf } from '../../../shared/index.ts';
import { AWAITS_APPROVAL } from '../../karpenter/apis/conditions.ts';
import type { NodeClaim } from '../../karpenter/apis/kinds.ts';
import { INSTANCE_TYPE } from '../../karpenter/apis/labels.ts';
import { firstDrift, type DriftRule } from '../../karpenter/cloud/drift-rules.ts';
import type { DriftVerdict } from '../../karpenter/cloud/provider.ts';
import { LAUNCH } from '../../karpenter/nodeclaim/launch-record.ts';
import { firewallsOf, type HCloudNodeClass } from '../api/node-class.ts';
import type { Server } from '../api/schemas.ts';
import { IMAGE_APPROVAL } from './profile.ts';
import { hasLabels } from './server-labels.ts';

/** How a server differs from its class. The first rule that holds gives the reason. */
export function serverDrift(claim: NodeClaim, nodeClass: HCloudNodeClass, server: Server): DriftVerdict {
  const image = imageVerdict(claim, nodeClass, server);
  return image.type === 'drifted' ? image : (firstDrift(serverRules(claim, nodeClass, server)) ?? image);
}

function imageVerdict(claim: NodeClaim, nodeClass: HCloudNodeClass, server: Server): DriftVerdict {
  const drifted = (message: string): DriftVerdict => ({ type: 'drifted', reason: 'ImageDrift', message });
  const launchedFrom = claim.status?.imageID;
  if (!launchedFrom) return { type: 'not-drifted' };
  if (server.image && String(server.image.id) !== launchedFrom)
    return drifted('the server has been rebuilt from another image');

  const resolved = conditionOf(nodeClass, 'ImagesReady');
  if (resolved?.status === 'Unknown' || resolved?.observedGeneration !== nodeClass.metadata.generation) {
    // While the images are unknown, a verdict that depends on them is kept, and any other is cleared.
    const resting =
      conditionOf(claim, 'Drifted')?.reason === 'ImageDrift' || conditionOf(claim, AWAITS_APPROVAL);
    return { type: resting ? 'unknown' : 'not-drifted' };
  }
  const { architecture } = server.server_type;
  const wanted = nodeClass.status?.resolvedImages?.find(
    (each) => each.architecture === architecture,
  )?.imageID;
  if (resolved?.status !== 'True' || wanted === undefined || String(wanted) === launchedFrom)
    return { type: 'not-drifted' };

  // The Go provider has no such rule, so a takeover would otherwise replace every node with an older image.
  const inherited = !claim.metadata.annotations?.[LAUNCH];
  const approved = [claim, nodeClass].some(
    ({ metadata }) => metadata.annotations?.[IMAGE_APPROVAL] === 'true',
  );
  return inherited && !approved
    ? { type: 'needs-approval', reason: 'InheritedImage', message: howToApprove(claim) }
    : drifted(`the class now resolves to image ${wanted}`);
}

function serverRules({ metadata }: NodeClaim, { spec }: HCloudNodeClass, server: Server): DriftRule[] {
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

const howToApprove = ({ spec, status }: NodeClaim): string =>
  `this inherited node runs image ${status?.imageID}, which is not the class's; to replace such nodes, run: ` +
  `kubectl annotate hcloudnodeclass ${spec.nodeClassRef.name} ${IMAGE_APPROVAL}=true`;
