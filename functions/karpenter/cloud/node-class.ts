import { together, type Context } from '../../../shared/index.ts';
import type { NodeClaim, NodeClass } from '../apis/kinds.ts';
import { classKindOf, type CloudProfile } from './profile.ts';
import type { WithCloud } from './provider.ts';

/** The class that a pool or a claim names. */
export async function getNodeClass(
  { kube }: Context,
  cloud: CloudProfile,
  reference: NodeClaim['spec']['nodeClassRef'],
): Promise<NodeClass | undefined> {
  const kind = classKindOf(cloud, reference);
  return kind && kube.get(kind, reference.name);
}

/** Undefined if none of the cloud's class CRDs is installed. */
export async function listNodeClasses({ kube, cloud }: WithCloud): Promise<NodeClass[] | undefined> {
  const lists = await together(cloud.supportedNodeClasses.map((kind) => kube.listIfServed(kind)));
  return lists.some(Boolean) ? lists.flatMap((list) => list ?? []) : undefined;
}
