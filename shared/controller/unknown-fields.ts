import { bodyOf, type Kube } from '../effects/kube.ts';
import { customResourceDefinitions } from '../kube/kinds.ts';
import { groupOf, type Kind } from '../kube/types.ts';
import type { Resource } from '../operator/declaration.ts';
import { stalled, type Unfinished } from '../operator/outcome.ts';
import { isJsonObject, sameJson } from '../util/json.ts';

/** On an object: the unknown fields to ignore, as in `spec.a.b,spec.c`. List indexes do not count. */
export const ACCEPT_UNKNOWN_FIELDS = 'outboard.dev/accept-unknown-fields';
const MAX_NAMED = 10;

interface UnknownField {
  path: (string | number)[];
  value: unknown;
}

/** The part of a CRD's schema that says what the API server fills in. */
interface Schema {
  default?: unknown;
  properties?: Record<string, Schema>;
  items?: Schema;
  additionalProperties?: Schema;
}

/** The fields that parsing has dropped. */
function dropped(given: unknown, parsed: unknown, path: UnknownField['path']): UnknownField[] {
  if (Array.isArray(given) && Array.isArray(parsed))
    return given.flatMap((item, index) => dropped(item, parsed[index], [...path, index]));
  if (!isJsonObject(given) || !isJsonObject(parsed)) return [];
  return Object.entries(given).flatMap(([name, value]) => {
    if (Object.hasOwn(parsed, name)) return dropped(value, parsed[name], [...path, name]);
    return value === null ? [] : [{ path: [...path, name], value }];
  });
}

/** `spec.a[0].b`. An unknown map is followed down for as long as it has one field, which is the one that was set. */
function nameOf({ path, value }: UnknownField): string {
  const [only, ...more] = isJsonObject(value) ? Object.entries(value) : [];
  if (only && more.length === 0) return nameOf({ path: [...path, only[0]], value: only[1] });
  return path
    .map((step) => (typeof step === 'number' ? `[${step}]` : `.${step}`))
    .join('')
    .slice(1);
}

const plain = (name: string): string => name.trim().replace(/\[[\d*]*\]/g, '');

function isAccepted(field: UnknownField, accepted: readonly string[]): boolean {
  const name = plain(nameOf({ path: field.path, value: undefined }));
  if (accepted.some((each) => `${name}.`.startsWith(`${each}.`))) return true;
  const parts = isJsonObject(field.value) ? Object.entries(field.value) : [];
  return (
    parts.length > 0 &&
    parts.every(([key, value]) => isAccepted({ path: [...field.path, key], value }, accepted))
  );
}

function isDefault(value: unknown, schema: Schema | undefined): boolean {
  if (schema?.default === undefined) return false;
  const given = schema.default;
  if (!isJsonObject(value) || !isJsonObject(given)) return sameJson(value, given);
  return Object.keys({ ...given, ...value }).every((name) =>
    name in given ? sameJson(value[name], given[name]) : isDefault(value[name], schema.properties?.[name]),
  );
}

const schemaAt = (root: Schema | undefined, path: UnknownField['path']): Schema | undefined =>
  path.reduce(
    (schema, step) =>
      typeof step === 'number' ? schema?.items : (schema?.properties?.[step] ?? schema?.additionalProperties),
    root,
  );

/** Undefined if the CRD may not be read. */
async function installedSchema(kube: Kube, kind: Kind): Promise<Schema | undefined> {
  const name = `${kind.plural}.${groupOf(kind)}`;
  const reply = await kube.send({ verb: 'get', kind: customResourceDefinitions, name });
  if (reply.status === 403 || reply.status === 404) return undefined;
  const { spec } = bodyOf<NonNullable<typeof customResourceDefinitions.shape>>(reply);
  const version = spec.versions.find((each) => kind.apiVersion.endsWith(`/${each.name}`));
  return version?.schema?.openAPIV3Schema as Schema | undefined;
}

/**
 * The stall for an object whose spec has fields that parsing dropped. A field that holds the default of the
 * installed CRD does not count: nobody asked for it, and a newer CRD would otherwise stall every object.
 */
export async function refuseUnknownFields(
  kube: Kube,
  kind: Kind,
  object: Resource,
  parsedSpec: unknown,
): Promise<Unfinished | undefined> {
  const accepted = (object.metadata.annotations?.[ACCEPT_UNKNOWN_FIELDS] ?? '')
    .split(/[\s,]+/)
    .filter(Boolean)
    .map(plain)
    .map((each) => (/^spec($|\.)/.test(each) ? each : `spec.${each}`));
  const found = dropped(object.spec, parsedSpec, ['spec']).filter((each) => !isAccepted(each, accepted));
  if (found.length === 0) return undefined;
  const schema = await installedSchema(kube, kind);
  const names = found.filter(({ path, value }) => !isDefault(value, schemaAt(schema, path))).map(nameOf);
  if (names.length === 0) return undefined;

  const shown = names.slice(0, MAX_NAMED);
  const more = names.length > shown.length ? ` and ${names.length - shown.length} more` : '';
  const annotation = `${ACCEPT_UNKNOWN_FIELDS}=${[...new Set([...accepted, ...shown.map(plain)])].join()}`;
  const fix = `remove it, upgrade Outboard, or have it ignored with the annotation ${annotation}`;
  return stalled('UnknownField', `${shown.join(', ')}${more}: unknown field, so nothing is changed; ${fix}`);
}
