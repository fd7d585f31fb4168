import type { FieldSet, KubeObject, ManagedFields } from '../kube/types.ts';
import { isJsonObject, sameJson, type JsonObject } from '../util/json.ts';

// What the API server does with a write, near enough for when it cannot be asked. Nothing here sets defaults.

/** An object as it goes over the wire: no handles, and a Secret's data in base64. */
export type Raw = KubeObject & JsonObject;

/** RFC 7386. */
export function mergePatched(target: unknown, patch: unknown): unknown {
  if (!isJsonObject(patch)) return patch;
  const result = new Map(Object.entries(isJsonObject(target) ? target : {}));
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) result.delete(key);
    else if (value !== undefined) result.set(key, mergePatched(result.get(key), value));
  }
  return Object.fromEntries(result);
}

/** A server-side apply, except that a list is replaced whole. */
export function applied(current: Raw, manifest: JsonObject, manager: string): Raw {
  const entries = current.metadata.managedFields ?? [];
  const isOwn = (entry: ManagedFields): boolean =>
    entry.manager === manager && entry.operation === 'Apply' && !entry.subresource;
  const others = entries.filter((entry) => !isOwn(entry));
  const shared = others.map((entry) => entry.fieldsV1 ?? {});
  const rest = without(current, entries.find(isOwn)?.fieldsV1 ?? {}, shared);
  const result = mergePatched(rest, manifest) as Raw;
  const own = { manager, operation: 'Apply', fieldsV1: fieldSetOf(manifest) };
  return {
    ...result,
    metadata: { ...result.metadata, ...identityOf(current), managedFields: [own, ...others] },
  };
}

function without(value: JsonObject, owned: FieldSet, shared: FieldSet[]): JsonObject {
  const kept = Object.entries(value).flatMap(([key, item]): [string, unknown][] => {
    const below = owned[`f:${key}`];
    if (!below) return [[key, item]];
    const sharedBelow = shared.flatMap((fields) => fields[`f:${key}`] ?? []);
    const rest = isJsonObject(item) && Object.keys(below).length > 0 ? without(item, below, sharedBelow) : {};
    if (Object.keys(rest).length > 0) return [[key, rest]];
    return sharedBelow.length > 0 ? [[key, item]] : [];
  });
  return Object.fromEntries(kept);
}

const fieldSetOf = (value: unknown): FieldSet =>
  Object.fromEntries(
    Object.entries(isJsonObject(value) ? value : {}).map(([key, item]) => [`f:${key}`, fieldSetOf(item)]),
  );

/** The metadata that only the API server sets. */
export function identityOf({ metadata }: Raw) {
  const { uid, resourceVersion, creationTimestamp, generation, deletionTimestamp } = metadata;
  return { uid, resourceVersion, creationTimestamp, generation, deletionTimestamp };
}

/** What a client may write through the object's main resource. */
export function writable({ status, metadata, ...content }: Raw): JsonObject {
  const { uid, resourceVersion, creationTimestamp, generation, managedFields, ...rest } = metadata;
  const { deletionTimestamp, deletionGracePeriodSeconds, ...given } = rest;
  return { ...content, metadata: given };
}

/** The result of an update: a new generation for a new spec, and gone with its last finalizer. */
export function afterUpdate(previous: Raw, next: Raw): Raw | undefined {
  const { generation } = previous.metadata;
  const { deletionTimestamp, finalizers = [] } = next.metadata;
  if (deletionTimestamp && finalizers.length === 0 && previous.metadata.finalizers?.length) return undefined;
  if (generation === undefined) return next;
  const step = sameJson(previous.spec, next.spec) ? 0 : 1;
  return { ...next, metadata: { ...next.metadata, generation: generation + step } };
}

export function afterDelete(current: Raw, at: string): Raw | undefined {
  const { finalizers = [], deletionTimestamp = at } = current.metadata;
  return finalizers.length > 0
    ? { ...current, metadata: { ...current.metadata, deletionTimestamp } }
    : undefined;
}
