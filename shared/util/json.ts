import { isDeepStrictEqual } from 'node:util';

export type JsonObject = Record<string, unknown>;

/** A plain object: not an array, and not an instance such as a secret handle. */
export function isJsonObject(value: unknown): value is JsonObject {
  if (typeof value !== 'object' || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

export function parseJson(text: string | undefined): unknown {
  try {
    return text === undefined ? undefined : JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** A copy with every leaf replaced. `path` holds the keys above the leaf, without list indexes. */
export function mapLeaves(
  value: unknown,
  replace: (leaf: unknown, path: readonly string[]) => unknown,
  path: readonly string[] = [],
): unknown {
  if (Array.isArray(value)) return value.map((item) => mapLeaves(item, replace, path));
  if (!isJsonObject(value)) return replace(value, path);
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key, mapLeaves(item, replace, [...path, key])]),
  );
}

/** A copy with keys in order and without undefined fields, so that equal content gives equal JSON. */
export function canonical(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(canonical);
  if (!isJsonObject(value)) return value;
  const keys = Object.keys(value).filter((key) => value[key] !== undefined);
  return Object.fromEntries(keys.sort().map((key) => [key, canonical(value[key])]));
}

export const sameJson = (a: unknown, b: unknown): boolean => isDeepStrictEqual(canonical(a), canonical(b));

/** The JSON merge patch (RFC 7386) that turns `before` into `after`. */
export function mergePatchBetween(before: JsonObject, after: JsonObject): JsonObject {
  const changed = [...new Set([...Object.keys(before), ...Object.keys(after)])].filter(
    (key) => !sameJson(before[key], after[key]),
  );
  return Object.fromEntries(
    changed.map((key) => {
      const [was, is] = [before[key], after[key]];
      return [key, isJsonObject(was) && isJsonObject(is) ? mergePatchBetween(was, is) : (is ?? null)];
    }),
  );
}

/** The value at a dotted path, such as `status.readyReplicas`. */
export const valueAt = (value: unknown, path: string): unknown =>
  path.split('.').reduce((at, step) => (isJsonObject(at) ? at[step] : undefined), value);
