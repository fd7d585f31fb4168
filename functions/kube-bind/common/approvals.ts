import { kinds, retryOnConflict, type Context, type KubeObject } from '../../../shared/index.ts';
import { sameJson } from '../../../shared/util/json.ts';
import { qualifiedName, type GroupResource } from '../apis/fields.ts';
import { APPROVED } from '../apis/names.ts';

// A consumer can write export requests, and nothing on one proves who wrote it. So what the provider has approved is
// kept on the consumer's Namespace, which the consumer can only read.

const MAX_ATTEMPTS = 4;

interface Asking {
  resources?: readonly GroupResource[];
  permissionClaims?: readonly GroupResource[];
}

export const namesIn = ({ resources = [], permissionClaims = [] }: Asking): string[] =>
  [...resources, ...permissionClaims].map(qualifiedName);

/** Undefined if the namespace has no list. */
export const approvalsOf = (namespace: KubeObject | undefined): string[] | undefined =>
  namespace?.metadata.annotations?.[APPROVED]?.split(/[\s,]+/).filter(Boolean);

function edit(
  { kube }: Context,
  name: string,
  words: string,
  change: (approved: string[] | undefined) => string[] | undefined,
): Promise<void> {
  return retryOnConflict(async () => {
    const namespace = await kube.get(kinds.namespaces, name);
    const before = approvalsOf(namespace);
    const after = change(before);
    if (!namespace || namespace.metadata.deletionTimestamp || !after || sameJson(before, after)) return;
    const metadata = { annotations: { [APPROVED]: after.join() } };
    await kube.patch(kinds.namespaces, namespace, { metadata }, { words });
  }, MAX_ATTEMPTS);
}

export const approve = (context: Context, namespace: string, names: readonly string[]): Promise<void> =>
  edit(context, namespace, `approve ${names.join(', ')} for consumer ${namespace}`, (approved = []) => [
    ...new Set([...approved, ...names]),
  ]);

/** An empty list stays, since a consumer without a list may ask for more. */
export const withdraw = (context: Context, namespace: string, names: readonly string[]): Promise<void> =>
  edit(context, namespace, `withdraw the approval of ${names.join(', ')} from ${namespace}`, (approved) =>
    approved?.filter((each) => !names.includes(each)),
  );
