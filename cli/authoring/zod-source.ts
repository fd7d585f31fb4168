import { jsonSchemaToZod, parseSchema, type JsonSchemaObject, type Refs } from 'json-schema-to-zod';
import * as z from 'zod';
import { describeIssues, InputError } from '../../shared/util/errors.ts';
import { isJsonObject, type JsonObject } from '../../shared/util/json.ts';

const count = z.number().optional();

/** The keywords of one node. The library writes some into the source as they are, so their types are checked. */
const nodeSchema = z.object({
  type: z.enum(['object', 'array', 'string', 'integer', 'number', 'boolean']).optional(),
  $ref: z.undefined('a CRD may not have references').optional(),
  description: z.string().optional(),
  default: z.unknown().optional(),
  enum: z.array(z.unknown()).optional(),
  nullable: z.boolean().optional(),
  required: z.array(z.string()).optional(),
  pattern: z.string().optional(),
  properties: z.record(z.string(), z.unknown()).optional(),
  items: z.looseObject({}, 'must be one schema').optional(),
  additionalProperties: z.union([z.boolean(), z.looseObject({})]).optional(),
  minimum: count,
  maximum: count,
  minLength: count,
  maxLength: count,
  minItems: count,
  maxItems: count,
});

/** Kept as metadata: zod does not check them, and a CRD that is generated from the schema has them again. */
const CARRIED =
  /^(format|m(in|ax)Properties|multipleOf|x-kubernetes-(?!int-or-string|preserve-unknown-fields).*)$/;

/** Where a pass finds a secret handle in place of text. */
const MAY_BE_SECRET = /\.(userData|(env|extraEnv)\[\]\.value|(args|extraArgs|command)\[\])$/;

type Where = (path: readonly PropertyKey[]) => string;

/** The source of a zod schema for one top-level field of a CRD. */
export const zodSourceOf = (schema: unknown, field: string, where: Where): string =>
  jsonSchemaToZod(plain(schema, field, [], where) as JsonSchemaObject, { parserOverride });

const isJavaScript = (pattern: string): boolean => {
  try {
    // These classes mean something else in JavaScript than in Go.
    return !/\\[pPAzQ]|\\x\{|\[:\w+:\]/.test(new RegExp(pattern).source);
  } catch {
    return false;
  }
};

/** Without the checks that only the API server makes: `anyOf`, `oneOf`, `allOf` and `not` add no field to a CRD. */
function plain(given: unknown, name: string, path: PropertyKey[], where: Where): JsonObject {
  const { data, error } = nodeSchema.safeParse(given);
  if (!data || !isJsonObject(given))
    throw new InputError(`${where(path)}: ${name}: ${error ? describeIssues(error) : ''}`);
  const { properties, items, additionalProperties, pattern, ...node } = data;
  const keepsUnknown =
    given['x-kubernetes-preserve-unknown-fields'] === true || additionalProperties === true;
  const meta = Object.fromEntries(Object.entries(given).filter(([keyword]) => CARRIED.test(keyword)));
  const below = (schema: unknown, step: string, ...steps: string[]) =>
    plain(schema, name + step, [...path, ...steps], where);
  const special = given['x-kubernetes-int-or-string']
    ? 'fields.intOrString'
    : node.type === 'string' && name.startsWith('spec') && MAY_BE_SECRET.test(name)
      ? 'fields.text'
      : !node.type && keepsUnknown && 'z.unknown()';
  if (!special && !node.type) throw new InputError(`${where(path)}: ${name} has no type`);
  if (node.type === 'array' && !items)
    throw new InputError(`${where(path)}: ${name} is an array with no items`);
  const checked = pattern !== undefined && !special && isJavaScript(pattern);
  const values = isJsonObject(additionalProperties)
    ? below(additionalProperties, '.*', 'additionalProperties')
    : undefined;
  const fields = Object.entries(properties ?? {}).map(([key, each]) => [
    key,
    below(each, `.${key}`, 'properties', key),
  ]);
  return {
    ...node,
    ...(given.exclusiveMinimum === true && { exclusiveMinimum: true }),
    ...(given.exclusiveMaximum === true && { exclusiveMaximum: true }),
    pattern: checked ? pattern : undefined,
    items: items && below(items, '[]', 'items'),
    properties: node.type === 'object' && !values ? Object.fromEntries(fields) : undefined,
    additionalProperties: values,
    extra: {
      special,
      keepsUnknown,
      meta: { ...meta, ...(pattern !== undefined && !checked && { pattern }) },
    },
  };
}

type Extra = { special: string | false; keepsUnknown: boolean; meta: JsonObject };

/** Adds what Kubernetes has beyond JSON Schema to the library's source for a node. */
function parserOverride(schema: JsonSchemaObject, refs: Refs): string | undefined {
  const {
    extra,
    description,
    default: fallback,
    nullable,
    ...rest
  } = schema as JsonObject & { extra?: Extra };
  if (!extra) return undefined;
  const base = extra.special || parseSchema(rest as JsonSchemaObject, refs);
  return [
    extra.keepsUnknown ? base.replace(/^z\.object\(/, 'z.looseObject(') : base,
    Object.keys(extra.meta).length > 0 ? `.meta(${JSON.stringify(extra.meta)})` : '',
    nullable ? '.nullable()' : '',
    description ? `.describe(${JSON.stringify(description)})` : '',
    // Unlike `default`, this fills in the defaults inside the value too, as the API server does.
    fallback === undefined ? '' : `.prefault(${JSON.stringify(fallback)})`,
  ].join('');
}
