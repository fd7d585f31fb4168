import type { nodes } from '../../shared/kube/kinds.ts';
import { clusterKind, groupOf } from '../../shared/kube/types.ts';
import type { Resource } from '../../shared/runtime/declaration.ts';
import type * as claim from './node-claim/schema.ts';
import type * as nodeClass from './node-class/schema.ts';

export type NodeClass = Resource<nodeClass.Spec, nodeClass.Status>;
export type NodeClaim = Resource<claim.Spec, claim.Status>;
export type Node = NonNullable<typeof nodes.shape>;

export const nodeClasses = clusterKind<NodeClass>(
  'karpenter.hetzner.cloud/v1',
  'HCloudNodeClass',
  'hcloudnodeclasses',
);
export const nodeClaims = clusterKind<NodeClaim>('karpenter.sh/v1', 'NodeClaim');

/** Pools and claims of other providers may share the cluster. We leave them alone. */
export const isHetznerClass = (reference?: { group?: string; kind?: string }): boolean =>
  reference?.group === groupOf(nodeClasses) && reference.kind === nodeClasses.kind;

export const readyConditionOf = (node: Pick<Node, 'status'>) =>
  node.status?.conditions?.find(({ type }) => type === 'Ready');

export const isNodeReady = (node: Pick<Node, 'status'>): boolean => readyConditionOf(node)?.status === 'True';
