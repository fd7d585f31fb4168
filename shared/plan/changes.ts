import { LAST_APPLIED, redact } from '../effects/redact.ts';
import { secrets } from '../kube/kinds.ts';
import { sameKind } from '../kube/types.ts';
import { isJsonObject, mapLeaves, sameJson, type JsonObject } from '../util/json.ts';
import { Secret, unseal } from '../util/secret.ts';
import type { Raw } from './edits.ts';
import type { Entry } from './overlay.ts';

const MIN_SECRET = 4;

/** What a plan does to one object. It holds no secret value. */
export interface ObjectChange {
  action: 'create' | 'update' | 'delete';
  apiVersion: string;
  kind: string;
  namespace?: string;
  name: string;
  before?: JsonObject;
  after?: JsonObject;
  /** Why no dry run confirmed it. */
  unchecked?: string;
}

/** The net change; undefined if the writes leave the object as it is. */
export function changeOf(entry: Entry, revealed: ReadonlySet<string>): ObjectChange | undefined {
  const { kind, namespace, name = '', live, planned, unchecked } = entry;
  if (entry.assumed || isSame(live, planned)) return undefined;

  const hidden = [...revealed].filter((each) => each.length >= MIN_SECRET);
  const known = new Set<string>();
  const shown = (object: Raw, label: (value: string, path: string) => string): JsonObject => {
    const copy = structuredClone(tidied(object));
    redact(copy, sameKind(kind, secrets));
    return mapLeaves(copy, (leaf, path) => {
      if (leaf instanceof Secret) return label(unseal(leaf).toString('base64'), path.join());
      const holdsOne = typeof leaf === 'string' && hidden.some((each) => leaf.includes(each));
      return holdsOne ? label(leaf, path.join()) : leaf;
    }) as JsonObject;
  };
  const before = live && shown(live, (value, path) => (known.add(`${path} ${value}`), '[secret]'));
  const after =
    planned &&
    shown(planned, (value, path) => (!live || known.has(`${path} ${value}`) ? '[secret]' : '[new secret]'));

  const deleted = !planned || (planned.metadata.deletionTimestamp && !live?.metadata.deletionTimestamp);
  const action = !live ? 'create' : deleted ? 'delete' : 'update';
  return { action, apiVersion: kind.apiVersion, kind: kind.kind, namespace, name, before, after, unchecked };
}

const TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z$/;

/** A time in the status that has only moved on, such as that of the last check, is no change. */
export function isSame(before: Raw | undefined, after: Raw | undefined): boolean {
  const timeless = (object: Raw | undefined): unknown =>
    object &&
    mapLeaves(tidied(object), (leaf, [top]) =>
      top === 'status' && typeof leaf === 'string' && TIME.test(leaf) ? '' : leaf,
    );
  return sameJson(timeless(before), timeless(after));
}

/** Without the API server's bookkeeping. */
function tidied({ metadata, status, ...content }: Raw): JsonObject {
  const {
    uid,
    resourceVersion,
    creationTimestamp,
    generation,
    managedFields,
    annotations = {},
    ...rest
  } = metadata;
  const { [LAST_APPLIED]: copy, ...kept } = annotations;
  const unlessEmpty = (value: unknown) =>
    isJsonObject(value) && Object.keys(value).length === 0 ? undefined : value;
  return { ...content, metadata: { ...rest, annotations: unlessEmpty(kept) }, status: unlessEmpty(status) };
}
