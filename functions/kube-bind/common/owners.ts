import {
  controllerOf,
  controllerReference,
  type KubeObject,
  type OwnerReference,
} from '../../../shared/index.ts';

export const isOwnedBy = (object: KubeObject, owner: KubeObject): boolean =>
  !!object.metadata.ownerReferences?.some(({ uid }) => uid === owner.metadata.uid);

/**
 * The object's owner references with this owner added, or undefined if nothing changes. Several exports can share
 * an object, and the first is its controller.
 */
export function withOwner(object: KubeObject, owner: KubeObject): OwnerReference[] | undefined {
  const controller = controllerOf(object);
  if (controller && isOwnedBy(object, owner)) return undefined;
  const others = object.metadata.ownerReferences?.filter(({ uid }) => uid !== owner.metadata.uid) ?? [];
  return [...others, { ...controllerReference(owner), controller: !controller }];
}
