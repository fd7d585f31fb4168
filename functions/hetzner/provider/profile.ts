import { conditionOf, HOUR } from '../../../shared/index.ts';
import { LabelSchema } from '../../karpenter/apis/label-schema.ts';
import { REGION, ZONE } from '../../karpenter/apis/labels.ts';
import type { CloudProfile } from '../../karpenter/cloud/profile.ts';
import { nodeClasses, type HCloudNodeClass } from '../api/node-class.ts';

export const CPU_TYPE = 'karpenter.hetzner.cloud/cpu-type';
export const SERVER_FAMILY = 'karpenter.hetzner.cloud/server-family';
const CSI_LOCATION = 'csi.hetzner.cloud/location';
const PROVIDER_ID_PREFIX = 'hcloud://';

/** On a claim or its class: lets an inherited node drift because of its image. */
export const IMAGE_APPROVAL = 'outboard.dev/approve-image-drift';

export const HETZNER: CloudProfile = {
  name: 'Hetzner',
  id: 'hetzner',
  supportedNodeClasses: [nodeClasses],
  providerIdPrefix: PROVIDER_ID_PREFIX,
  labels: new LabelSchema({ wellKnown: [CPU_TYPE, SERVER_FAMILY], aliases: { [CSI_LOCATION]: ZONE } }),
  lateLabels: { 'instance.hetzner.cloud/provided-by': 'cloud' },
  // Our zones are locations, but Hetzner's cloud controller puts a datacenter in the zone label.
  zoneOf: ({ metadata: { labels = {} }, spec }) =>
    labels[CSI_LOCATION] ?? (spec?.providerID?.startsWith(PROVIDER_ID_PREFIX) ? labels[REGION] : undefined),
  volumeLimits: { 'csi.hetzner.cloud': 16 },
  billing: { incrementMs: HOUR, monthlyCap: true },
  driftInputs: (nodeClass: HCloudNodeClass) => [
    conditionOf(nodeClass, 'ImagesReady')?.observedGeneration,
    nodeClass.status?.resolvedImages,
  ],
  driftApproval: IMAGE_APPROVAL,
  // For `userDataSecretRef`.
  launchRules: [{ apiGroups: [''], resources: ['secrets'], verbs: ['get'] }],
};
