import { FIELD_MANAGER } from '../effects/kube-operation.ts';
import type { FieldSet, KubeObject, ManagedFields, Manifest } from '../kube/types.ts';
import { isJsonObject, parseJson } from '../util/json.ts';

const isOurApply = (entry: ManagedFields): boolean =>
  entry.manager === FIELD_MANAGER && entry.operation === 'Apply' && !entry.subresource;

/**
 * Whether every field of the manifest is still ours. Whoever changes or removes a field takes it from us,
 * so this finds drift without comparing values, which the server defaults and normalises.
 */
export function stillOurs(live: KubeObject, { metadata, ...content }: Manifest): boolean {
  const fields = live.metadata.managedFields?.find(isOurApply)?.fieldsV1;
  const { labels, annotations, ownerReferences } = metadata;
  return !!fields && covers(fields, { ...content, metadata: { labels, annotations, ownerReferences } });
}

function covers(fields: FieldSet, value: unknown): boolean {
  const steps = Object.keys(fields);
  // A scalar, or a list or map that is owned as a whole.
  if (steps.length === 0) return true;
  if (Array.isArray(value)) return coversList(fields, value);
  if (!isJsonObject(value)) return true;
  return Object.entries(value).every(([key, item]) => {
    const below = fields[`f:${key}`];
    return below ? covers(below, item) : isNothing(item);
  });
}

function coversList(fields: FieldSet, items: unknown[]): boolean {
  const keyed = Object.entries(fields)
    .filter(([step]) => step.startsWith('k:'))
    .map(([step, below]) => ({ key: Object.entries(parseJson(step.slice(2)) ?? {}), below }));
  return items.every((item) => {
    if (!isJsonObject(item)) return `v:${JSON.stringify(item)}` in fields;
    // A key may hold defaults, such as a port's protocol, that the item leaves out.
    return keyed.some(
      ({ key, below }) => key.every(([name, is]) => (item[name] ?? is) === is) && covers(below, item),
    );
  });
}

const isNothing = (value: unknown): boolean =>
  value === undefined ||
  value === null ||
  (Array.isArray(value) ? value.length === 0 : isJsonObject(value) && Object.values(value).every(isNothing));

/**
 * Returns `managedFields` with the Go operator's `Update` entries merged into our `Apply` entry, or undefined if
 * there are none. Without this, a forced apply could never remove a field that it set. The Go operator is the
 * manager that set the owner reference or the `managed-by` label, so kubectl's edits are not taken over.
 */
export function upgradeManagedFields(live: KubeObject, ownerUid: string): ManagedFields[] | undefined {
  const entries = live.metadata.managedFields ?? [];
  const updates = entries.filter((entry) => entry.operation === 'Update' && !entry.subresource);
  const makers = updates
    .filter(({ fieldsV1 }) => {
      const metadata = fieldsV1?.['f:metadata'];
      const reference = metadata?.['f:ownerReferences']?.[`k:${JSON.stringify({ uid: ownerUid })}`];
      return reference ?? metadata?.['f:labels']?.['f:app.kubernetes.io/managed-by'];
    })
    .map((entry) => entry.manager);
  const theirs = updates.filter((entry) => makers.includes(entry.manager));
  if (theirs.length === 0) return undefined;

  const folded = [...theirs, ...entries.filter(isOurApply)];
  const ours: ManagedFields = {
    manager: FIELD_MANAGER,
    operation: 'Apply',
    apiVersion: live.apiVersion,
    fieldsType: 'FieldsV1',
    fieldsV1: folded.reduce((all: FieldSet, entry) => union(all, entry.fieldsV1 ?? {}), {}),
  };
  return [ours, ...entries.filter((entry) => !folded.includes(entry))];
}

function union(a: FieldSet, b: FieldSet): FieldSet {
  const result = { ...a };
  for (const [step, below] of Object.entries(b)) result[step] = union(result[step] ?? {}, below);
  return result;
}
