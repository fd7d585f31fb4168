import { FIELD_MANAGER } from '../../effects/kube-operation.ts';
import { bodyOf } from '../../effects/kube.ts';
import { hasStatus, type KubeError } from '../../kube/request.ts';
import { controls, type Kind, type KubeObject, type ManagedFields, type Manifest } from '../../kube/types.ts';
import type { Context } from '../../operator/context.ts';
import type { Unfinished } from '../../operator/outcome.ts';
import { outcomeOf } from '../../operator/stop.ts';
import { contains } from './compare.ts';
import { blameEdit, repairPatch } from './hand-edits.ts';
import { HELD_TEMPLATE } from './held-template.ts';
import { isCopier, isReplacedOperator, ownsPath, upgradeManagedFields } from './managed-fields.ts';

/** One write to a child that exists. */
export interface Update<T extends KubeObject> {
  kind: Kind<T>;
  owner: KubeObject;
  live: T;
  wanted: Manifest;
  words: string | undefined;
  /** False for a shared object. */
  own: boolean;
  /** The workload keeps its pod template, and `wanted` has none. */
  held: boolean;
  /** This very manifest has been applied before. */
  acceptedBefore: boolean;
  /** Write even if the child has changed since it was read. */
  regardless: boolean;
}

export const placeOf = ({ kind, metadata }: KubeObject): string =>
  `${kind} ${[metadata.namespace, metadata.name].filter(Boolean).join('/')}`;

const isInvalid = (error: unknown): error is KubeError =>
  hasStatus(error, 422) && outcomeOf(error).type === 'stalled';

/** If the API server refuses the write because of someone's edit, that edit is undone, or else returned. */
export async function updateChild<T extends KubeObject>(
  context: Context,
  update: Update<T>,
): Promise<{ child: T } | { edit: Unfinished }> {
  const { kube, secrets } = context;
  const { kind, live, wanted, own, held, acceptedBefore } = update;
  const write = held ? patchAroundTemplate : applyOver;
  let edit: Unfinished | undefined;
  try {
    return { child: await write(context, update) };
  } catch (error) {
    edit = own && isInvalid(error) ? blameEdit(live, error, acceptedBefore) : undefined;
    if (!edit) throw error;
  }

  const patch = repairPatch(secrets, live, wanted);
  if (!patch) return { edit };
  try {
    const repaired = await kube.patch(kind, live, patch, { words: `undo an edit of ${placeOf(live)}` });
    return { child: await write(context, { ...update, live: repaired }, true) };
  } catch (error) {
    if (!isInvalid(error)) throw error;
    return { edit };
  }
}

const wroteHold = (entry: ManagedFields): boolean =>
  entry.manager === FIELD_MANAGER && ownsPath(entry, 'metadata', 'annotations', HELD_TEMPLATE);

async function applyOver<T extends KubeObject>({ kube }: Context, update: Update<T>, repaired = false) {
  const { kind, owner, live, wanted, own, regardless, words } = update;
  const { name, namespace, managedFields: entries = [] } = live.metadata;
  const adopted = own && (!controls(owner, live) || entries.some(isCopier));
  const managedFields = upgradeManagedFields(live, {
    replaces: (entry) => isReplacedOperator(entry, owner.metadata.uid) || wroteHold(entry),
    manifest: adopted || repaired ? wanted : undefined,
  });
  let { resourceVersion } = live.metadata;
  if (managedFields) {
    const body = { metadata: { resourceVersion, managedFields } };
    const extras = { words: `take over the fields of ${kind.kind} ${namespace}/${name}` };
    const reply = await kube.send({ verb: 'merge', kind, name, namespace, body }, extras);
    ({ resourceVersion } = bodyOf<KubeObject>(reply).metadata);
  }
  const metadata = { ...wanted.metadata, resourceVersion: regardless ? undefined : resourceVersion };
  return kube.apply(kind, { ...wanted, metadata }, words);
}

/** A merge patch, because an apply without the template would remove it. */
async function patchAroundTemplate<T extends KubeObject>({ kube, secrets }: Context, update: Update<T>) {
  const { kind, owner, live, wanted, regardless } = update;
  const { name, namespace, labels, annotations, ownerReferences = [] } = wanted.metadata;
  const owners = controls(owner, live)
    ? undefined
    : [...(live.metadata.ownerReferences ?? []), ...ownerReferences];
  const patch = { ...wanted, metadata: { labels, annotations, ownerReferences: owners } };
  if (contains(secrets, live, patch)) return live;
  const words = `update ${placeOf(live)}, but keep its pod template`;
  return kube.patch(kind, regardless ? { metadata: { name, namespace } } : live, patch, { words });
}
