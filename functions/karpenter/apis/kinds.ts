import { clusterKind, kinds, type Resource } from '../../../shared/index.ts';
import type * as claim from './nodeclaim.ts';

/** Each cloud has a kind of its own. The core reads only its metadata and its `Ready` condition. */
export type NodeClass = Resource;
export type NodeClaim = Resource<claim.Spec, claim.Status>;
export type Node = NonNullable<typeof kinds.nodes.shape>;
export const nodeClaims = clusterKind<NodeClaim>('karpenter.sh/v1', 'NodeClaim');

export const readyConditionOf = (node: Pick<Node, 'status'>) =>
  node.status?.conditions?.find(({ type }) => type === 'Ready');

export const isNodeReady = (node: Pick<Node, 'status'>): boolean => readyConditionOf(node)?.status === 'True';
