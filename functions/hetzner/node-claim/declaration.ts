import { MINUTE, parseDuration } from '../../../shared/duration.ts';
import { nodes } from '../../../shared/kube/kinds.ts';
import { declareKind, watch, type Column } from '../../../shared/runtime/declaration.ts';
import { isTrue } from '../../../shared/runtime/status.ts';
import { AUTOSCALER_SWEEP } from '../autoscaler/declaration.ts';
import { DRAIN_RIGHTS } from '../drain-rights.ts';
import { isHetznerClass, nodeClaims, readyConditionOf, type Node, type NodeClaim } from '../kinds.ts';
import * as key from '../labels.ts';
import { spec, status } from './schema.ts';

/** A claim sets a timer for its expiry only once it is this near. Until then the sweep looks. */
export const EXPIRY_HORIZON_MS = 10 * MINUTE;

export const expiryMsOf = ({ metadata, spec }: NodeClaim): number =>
  Date.parse(metadata.creationTimestamp) + (parseDuration(spec.expireAfter) ?? Infinity);

/** Not the heartbeats, the images or the labels of others: each wake-up is paid for. */
function whatMatters(node: Node): unknown {
  const { metadata, spec, status } = node;
  if (!spec?.providerID?.startsWith('hcloud://')) return undefined;
  const starting = !metadata.labels?.[key.INITIALIZED];
  return [
    spec.providerID,
    metadata.deletionTimestamp,
    metadata.labels?.[key.REGISTERED],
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

export const nodeClaim = declareKind({
  name: 'hetzner-node-claim',
  family: 'hetzner',
  description: 'One Hetzner server and its Node, from purchase to drain and deletion.',
  kind: nodeClaims,
  categories: ['karpenter'],
  spec,
  status,
  columns: [
    column('Type', label(key.INSTANCE_TYPE)),
    column('Zone', label(key.ZONE)),
    column('Node', '.status.nodeName'),
    column('Ready', '.status.conditions[?(@.type=="Ready")].status'),
    column('ID', '.status.providerID', 1),
    column('NodePool', label(key.NODE_POOL), 1),
    column('NodeClass', '.spec.nodeClassRef.name', 1),
    column('Drifted', '.status.conditions[?(@.type=="Drifted")].status', 1),
  ],
  finalizer: key.TERMINATION_FINALIZER,
  manages: (claim) => isHetznerClass((claim as Partial<NodeClaim>).spec?.nodeClassRef),
  references: [
    {
      ...watch(nodes, { view: whatMatters }),
      usedBy: ({ metadata, status }, { name }) => name === (status?.nodeName ?? metadata.name),
    },
  ],
  sweeps: [
    // With no forwarder, nothing else tells of a claim that the autoscaler has just made.
    { ...AUTOSCALER_SWEEP, wakes: (claim) => !claim.status?.conditions?.length },
    {
      name: 'hetzner-expiry',
      everyMs: 5 * MINUTE,
      wakes: (claim, nowMs) =>
        expiryMsOf(claim) - nowMs < EXPIRY_HORIZON_MS ||
        !isTrue(claim, 'Ready') ||
        !!claim.metadata.deletionTimestamp,
    },
  ],
  rights: [
    ...DRAIN_RIGHTS,
    { apiGroups: ['karpenter.sh'], resources: ['nodeclaims'], verbs: ['delete'] },
    { apiGroups: ['karpenter.sh'], resources: ['nodepools'], verbs: ['get', 'patch'] },
    { apiGroups: ['karpenter.hetzner.cloud'], resources: ['hcloudnodeclasses'], verbs: ['get'] },
    { apiGroups: [''], resources: ['secrets'], verbs: ['get'] },
  ],
});
