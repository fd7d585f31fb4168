import { declareKind, isTrue, kinds, MINUTE, watch, type Column } from '../../../shared/index.ts';
import { nodeClaims, readyConditionOf, type Node, type NodeClaim } from '../apis/kinds.ts';
import * as key from '../apis/labels.ts';
import { spec, status } from '../apis/nodeclaim.ts';
import { AUTOSCALER_SWEEP } from '../apis/sweeps.ts';
import { nodeClassRules, supports, type CloudProfile } from '../cloud/profile.ts';
import { EXPIRY_HORIZON_MS, expiryMsOf } from '../disruption/expiry.ts';
import { HOURLY_PRICE, priceColumn } from '../spend/rates.ts';
import { spendRule } from '../spend/record.ts';
import { DRAIN_RULES } from './drain-rules.ts';

/** Heartbeats, images and other labels are left out, because each invocation costs money. */
function whatMatters(node: Node, cloud: CloudProfile): unknown {
  const { metadata, spec, status } = node;
  if (!spec?.providerID?.startsWith(cloud.providerIdPrefix)) return undefined;
  const starting = !metadata.labels?.[key.INITIALIZED];
  return [
    spec.providerID,
    metadata.deletionTimestamp,
    metadata.labels?.[key.REGISTERED],
    metadata.labels?.[key.ZONE],
    readyConditionOf(node)?.status,
    status?.capacity,
    starting && [spec.taints, status?.allocatable],
  ];
}

const column = (name: string, jsonPath: string, priority?: number): Column => ({
  name,
  type: 'string',
  jsonPath,
  priority,
});
const label = (name: string): string => `.metadata.labels.${name.replaceAll('.', '\\.')}`;

export const declareNodeClaim = (cloud: CloudProfile) =>
  declareKind({
    name: `${cloud.id}-node-claim`,
    family: cloud.id,
    description: `One ${cloud.name} server and its Node, from purchase to drain and deletion.`,
    kind: nodeClaims,
    categories: ['karpenter'],
    spec,
    unknownFields: 'stall',
    status,
    columns: [
      column('Type', label(key.INSTANCE_TYPE)),
      column('Zone', label(key.ZONE)),
      column('Node', '.status.nodeName'),
      column('Ready', '.status.conditions[?(@.type=="Ready")].status'),
      priceColumn('Hourly', HOURLY_PRICE),
      column('ID', '.status.providerID', 1),
      column('NodePool', label(key.NODE_POOL), 1),
      column('NodeClass', '.spec.nodeClassRef.name', 1),
      column('Drifted', '.status.conditions[?(@.type=="Drifted")].status', 1),
    ],
    finalizer: key.TERMINATION_FINALIZER,
    manages: (claim) => supports(cloud, (claim as Partial<NodeClaim>).spec?.nodeClassRef),
    references: [
      {
        ...watch(kinds.nodes, { view: (node) => whatMatters(node, cloud) }),
        usedBy: ({ metadata, status }, { name }) => name === (status?.nodeName ?? metadata.name),
      },
    ],
    sweeps: [
      // With no forwarder, nothing else tells of a claim that the autoscaler has just made.
      { ...AUTOSCALER_SWEEP, wakes: (claim) => !claim.status?.conditions?.length },
      {
        name: `${cloud.id}-expiry`,
        everyMs: 5 * MINUTE,
        wakes: (claim, nowMs) =>
          expiryMsOf(claim) - nowMs < EXPIRY_HORIZON_MS ||
          !isTrue(claim, 'Ready') ||
          !!claim.metadata.deletionTimestamp,
      },
    ],
    rights: [
      { apiGroups: ['karpenter.sh'], resources: ['nodeoverlays'], verbs: ['list'] },
      ...DRAIN_RULES,
      { apiGroups: [''], resources: ['persistentvolumeclaims', 'persistentvolumes'], verbs: ['list'] },
      { apiGroups: ['karpenter.sh'], resources: ['nodeclaims'], verbs: ['delete'] },
      { apiGroups: ['karpenter.sh'], resources: ['nodepools'], verbs: ['get', 'patch'] },
      spendRule(cloud, 'get', 'create', 'patch'),
      ...nodeClassRules(cloud, 'get'),
      ...(cloud.launchRules ?? []),
    ],
  });
