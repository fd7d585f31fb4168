import { FIELD_MANAGER } from '../../effects/kube-operation.ts';
import type { FieldSet, KubeObject, ManagedFields, Manifest } from '../../kube/types.ts';
import { APPLIED } from '../../operator/children.ts';
import { isJsonObject, parseJson, sameJson } from '../../util/json.ts';
import { isNothing, SERVER_DEFAULTS } from './compare.ts';

const isOurApply = (entry: ManagedFields): boolean =>
  entry.manager === FIELD_MANAGER && entry.operation === 'Apply' && !entry.subresource;

const isUpdate = (entry: ManagedFields): boolean => entry.operation === 'Update' && !entry.subresource;

export const appliedFields = (live: KubeObject): FieldSet | undefined =>
  live.metadata.managedFields?.find(isOurApply)?.fieldsV1;

export const ownsPath = ({ fieldsV1 }: ManagedFields, ...path: string[]): boolean =>
  !!path.reduce<FieldSet | undefined>((fields, name) => fields?.[`f:${name}`], fieldsV1);

/** A manager that wrote our own annotation has copied the whole object, as a restore from a backup does. */
export const isCopier = (entry: ManagedFields): boolean =>
  isUpdate(entry) && ownsPath(entry, 'metadata', 'annotations', APPLIED);

/**
 * Whether every field of the manifest is still ours. Whoever changes or removes a field takes it from us,
 * so this finds drift without comparing values, which the server defaults and normalises.
 */
export function stillOurs(live: KubeObject, { metadata, ...content }: Manifest): boolean {
  const fields = appliedFields(live);
  const { labels, annotations, ownerReferences } = metadata;
  return !!fields && covers(fields, { ...content, metadata: { labels, annotations, ownerReferences } });
}

function covers(fields: FieldSet, value: unknown): boolean {
  const steps = Object.keys(fields);
  // A scalar, or a list or map that is owned as a whole.
  if (steps.length === 0) return true;
  if (Array.isArray(value))
    return value.every((item) =>
      Object.entries(fields).some(([step, below]) => namesItem(step, item) && covers(below, item)),
    );
  if (!isJsonObject(value)) return true;
  return Object.entries(value).every(([key, item]) => {
    const below = fields[`f:${key}`];
    return below ? covers(below, item) : isNothing(item);
  });
}

function namesItem(step: string, item: unknown): boolean {
  if (!isJsonObject(item)) return step === `v:${JSON.stringify(item)}`;
  // A key may hold defaults, such as a port's protocol, that the item leaves out.
  const key = step.startsWith('k:') && Object.entries(parseJson(step.slice(2)) ?? {});
  return !!key && key.every(([name, is]) => (item[name] ?? is) === is);
}

export interface Takeover {
  /** Whether this entry's manager is one whose fields all become ours. */
  replaces(entry: ManagedFields): boolean;
  /** Every other manager gives up the fields that this manifest sets, and keeps the rest. */
  manifest?: Manifest;
}

/** The operator that we replace is the manager that made our object the controller. A label proves nothing. */
export function isReplacedOperator(entry: ManagedFields, ownerUid: string): boolean {
  const references = entry.fieldsV1?.['f:metadata']?.['f:ownerReferences'];
  const isPerson = !!entry.manager?.startsWith('kubectl');
  return !!references?.[`k:${JSON.stringify({ uid: ownerUid })}`] && !isCopier(entry) && !isPerson;
}

/**
 * Returns `managedFields` after a takeover, or undefined if it changes nothing. Without one, an apply could never
 * remove a field that another manager had set too.
 */
export function upgradeManagedFields(live: KubeObject, takeover: Takeover): ManagedFields[] | undefined {
  const entries = live.metadata.managedFields ?? [];
  const replaced = new Set(entries.filter((each) => isUpdate(each) && takeover.replaces(each)).map(nameOf));
  const folded = entries.filter((each) => isOurApply(each) || (isUpdate(each) && replaced.has(each.manager)));
  const others = entries.filter((each) => !folded.includes(each));
  const reduced = others.map((each) =>
    takeover.manifest && isUpdate(each)
      ? { ...each, fieldsV1: without(each.fieldsV1 ?? {}, takeover.manifest) }
      : each,
  );
  if (replaced.size === 0 && sameJson(others, reduced)) return undefined;

  // The API server ignores an empty list of managers, so ours always holds a field.
  const digest = { 'f:metadata': { 'f:annotations': { [`f:${APPLIED}`]: {} } } };
  const ours: ManagedFields = {
    manager: FIELD_MANAGER,
    operation: 'Apply',
    apiVersion: live.apiVersion,
    fieldsType: 'FieldsV1',
    fieldsV1: folded.reduce((all: FieldSet, entry) => union(all, entry.fieldsV1 ?? {}), digest),
  };
  return [ours, ...reduced.filter(({ fieldsV1 }) => Object.keys(fieldsV1 ?? {}).length > 0)];
}

const nameOf = ({ manager }: ManagedFields): string | undefined => manager;

function union(a: FieldSet, b: FieldSet): FieldSet {
  const result = { ...a };
  for (const [step, below] of Object.entries(b)) result[step] = union(result[step] ?? {}, below);
  return result;
}

/** Without the fields of `value`, and without the defaults beside them, which would keep a removed part alive. */
function without(fields: FieldSet, value: unknown): FieldSet {
  const kept = Object.entries(fields).flatMap(([step, below]): [string, FieldSet][] => {
    const name = step.slice(2);
    const part: unknown = Array.isArray(value)
      ? value.find((item) => namesItem(step, item))
      : isJsonObject(value) && step.startsWith('f:')
        ? value[name]
        : undefined;
    if (part === undefined) return step === '.' || SERVER_DEFAULTS.has(name) ? [] : [[step, below]];
    const rest = without(below, part);
    return Object.keys(rest).length > 0 ? [[step, rest]] : [];
  });
  return Object.fromEntries(kept);
}

/** Whether we created or adopted the object. */
export const wasMadeByUs = ({ metadata }: KubeObject): boolean =>
  (metadata.managedFields ?? []).some(
    (entry) => entry.manager === FIELD_MANAGER && ownsPath(entry, 'metadata', 'ownerReferences'),
  );
