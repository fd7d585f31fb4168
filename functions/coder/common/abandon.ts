import { kinds, type Pass } from '../../../shared/index.ts';

/** Set to "true", it lets a deletion finish although the clean-up in Coder keeps failing. */
export const ABANDON = 'outboard.dev/abandon';

/** Why a clean-up that has just failed should be given up, if it should. */
export async function reasonToAbandon({ object, kube }: Pick<Pass<unknown, unknown>, 'object' | 'kube'>) {
  if (object.metadata.annotations?.[ABANDON] === 'true') return `the annotation ${ABANDON} is set`;
  const namespace = await kube.get(kinds.namespaces, object.metadata.namespace ?? '');
  return namespace?.metadata.deletionTimestamp ? 'the namespace is being deleted' : undefined;
}
