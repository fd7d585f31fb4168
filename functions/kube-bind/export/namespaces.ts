import {
  combine,
  controllerReference,
  done,
  kinds,
  MINUTE,
  SECOND,
  wait,
  type Outcome,
} from '../../../shared/index.ts';
import { inParallel } from '../../../shared/util/concurrency.ts';
import { isLive, serviceNamespaces, type Export, type ServiceNamespace } from '../apis/kinds.ts';
import { isOwnedBy } from '../common/owners.ts';
import { namespaceProblem, providerNamespaceOf } from '../common/provider-namespace.ts';
import type { LoosePass, Pass } from './declaration.ts';
import type { Held } from './permissions.ts';

export const listServiceNamespaces = async ({ kube, object }: LoosePass): Promise<ServiceNamespace[]> =>
  (await kube.list(serviceNamespaces, { namespace: object.metadata.namespace })).filter(isLive);

/** The provider namespaces that are this consumer's, and what is wrong with those that it asked for in vain. */
export async function checkNamespaces(
  { kube, settings }: Pass,
  all: readonly ServiceNamespace[],
  held: readonly Held[],
): Promise<{ names: string[]; outcome: Outcome }> {
  // A binding goes with its namespace, so one that is still there was checked when the binding was made.
  const checked = new Set(held.map(({ live }) => live.metadata.namespace));
  const results = await inParallel(all, async (each): Promise<{ name?: string; outcome: Outcome }> => {
    const given = each.status?.namespace;
    if (given && checked.has(given)) return { name: given, outcome: done };
    const name = providerNamespaceOf(each, settings);
    const existing = await kube.get(kinds.namespaces, name);
    const problem = namespaceProblem(each, existing, settings);
    // The event for its status follows.
    if (problem || !given) return { outcome: problem ?? done };
    if (existing && isLive(existing)) return { name, outcome: done };
    return {
      outcome: wait(2 * SECOND, 'NamespaceTerminating', `namespace ${name} is being replaced`, MINUTE),
    };
  });
  return {
    names: results.flatMap(({ name }) => name ?? []),
    outcome: combine(...results.map(({ outcome }) => outcome)),
  };
}

/**
 * The garbage collector would delete the APIServiceNamespaces that only this export owns, and with them the
 * consumer's objects. We do it here, so that a plan shows it. While the consumer has another export, they pass to
 * that one instead, since its objects are in the same namespaces.
 */
export async function releaseNamespaces(pass: LoosePass, heir: Export | undefined): Promise<void> {
  const { kube, object } = pass;
  // `kubectl delete --cascade=orphan`.
  if (object.metadata.finalizers?.includes('orphan')) return;
  const owned = (await listServiceNamespaces(pass)).filter(
    (each) => isOwnedBy(each, object) && each.metadata.ownerReferences?.length === 1,
  );
  await inParallel(owned, async (each) => {
    if (!heir) return kube.delete(serviceNamespaces, each);
    const { name, namespace } = each.metadata;
    const ownerReferences = [controllerReference(heir)];
    const words = `keep APIServiceNamespace ${namespace}/${name} for export ${heir.metadata.name}`;
    await kube.patch(serviceNamespaces, each, { metadata: { ownerReferences } }, { words });
  });
}
