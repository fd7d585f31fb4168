import { ensure, kinds, retryOnConflict, type Context } from '../../../shared/index.ts';
import { inParallel } from '../../../shared/util/concurrency.ts';
import { sameJson } from '../../../shared/util/json.ts';
import { serviceExports } from '../apis/kinds.ts';
import { BINDER } from '../apis/names.ts';
import { FINALIZER } from './declaration.ts';
import { AGGREGATE, ALL_EXPORTS } from './grant-names.ts';

const MAX_ATTEMPTS = 3;

/** It shows in one place what is exported. We bind nobody to it. */
export async function ensureSharedRole({ kube }: Context): Promise<void> {
  const aggregationRule = { clusterRoleSelectors: [{ matchLabels: AGGREGATE }] };
  const role = await ensure(kube, kinds.clusterRoles, { metadata: { name: ALL_EXPORTS }, aggregationRule });
  if (!sameJson(role.aggregationRule, aggregationRule))
    await kube.patch(kinds.clusterRoles, { metadata: { name: ALL_EXPORTS } }, { aggregationRule });
}

/**
 * Upstream's backend leaves a consumer bound to the shared role, which reaches every other consumer's objects.
 * That ends once each of the consumer's exports has been taken over, and so has bindings of its own.
 */
export function unbindSharedRole({ kube }: Context): Promise<void> {
  return retryOnConflict(async () => {
    const binding = await kube.get(kinds.clusterRoleBindings, ALL_EXPORTS);
    const all = binding?.subjects ?? [];
    const stays = await inParallel(all, async ({ kind, name, namespace }) => {
      if (kind !== 'ServiceAccount' || name !== BINDER) return true;
      const exports = await kube.list(serviceExports, { namespace, metadataOnly: true });
      return exports.some(({ metadata }) => !metadata.finalizers?.includes(FINALIZER));
    });
    if (!binding || stays.every(Boolean)) return;
    const subjects = all.filter((_, index) => stays[index]);
    const words = `remove from ClusterRoleBinding ${ALL_EXPORTS} the consumers that have bindings of their own`;
    await kube.patch(kinds.clusterRoleBindings, binding, { subjects }, { words });
  }, MAX_ATTEMPTS);
}
