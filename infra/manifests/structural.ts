import * as z from 'zod';
import { RULES, type Rule } from '../../shared/operator/fields.ts';
import { InputError } from '../../shared/util/errors.ts';
import { isJsonObject, type JsonObject } from '../../shared/util/json.ts';

// From a zod schema to the structural schema that a CRD accepts.

const VALIDATIONS = 'x-kubernetes-validations';
const PRESERVE = 'x-kubernetes-preserve-unknown-fields';
/** Where the conversion to JSON Schema leaves a note for the walk, which knows the path. */
const PROBLEM = 'x-outboard-problem';

/** The keywords that carry over as they are. The API server refuses a CRD with one that it does not know. */
const KEYWORDS =
  /^(type|format|title|description|default|enum|nullable|required|pattern|multipleOf|m(in|ax)(imum|Length|Items|Properties)|exclusiveM(in|ax)imum|x-kubernetes-.*)$/;

const NOT_JSON: Record<string, string> = {
  date: 'a Date; use fields.time',
  bigint: 'a bigint; use fields.int64',
  map: 'a Map; use z.record',
  set: 'a Set; use z.array',
  tuple: 'a tuple; use an object, or z.array with min and max',
  intersection: 'an intersection; merge the two objects with extend',
  ...Object.fromEntries(['symbol', 'function', 'file', 'nan', 'void'].map((type) => [type, `a ${type}`])),
};

/** Go's regular expressions have no lookaround and no backreference. */
const NOT_IN_GO = /\(\?<?[=!]|(?<!\\)\\([1-9]|k<)/;

interface Place {
  path: string;
  /** The API server can tell which stored value this one replaces. It cannot inside a plain list. */
  correlated: boolean;
}

export function structuralSchema(schema: z.ZodType, path: string): JsonObject {
  const converted = z.toJSONSchema(schema, {
    target: 'openapi-3.0',
    io: 'input',
    unrepresentable: 'any',
    override({ zodSchema: { _zod }, jsonSchema }) {
      if (NOT_JSON[_zod.def.type]) jsonSchema[PROBLEM] = NOT_JSON[_zod.def.type];
      // JSON Schema has no place for the flag, and Go takes it inside the pattern.
      const patterns = (_zod.def.checks ?? []).flatMap(({ _zod: { def } }) =>
        'pattern' in def && def.pattern instanceof RegExp ? def.pattern : [],
      );
      if (patterns.some(({ source, ignoreCase }) => ignoreCase && source === jsonSchema.pattern))
        jsonSchema.pattern = `(?i)${jsonSchema.pattern}`;
    },
  });
  const named = (converted.definitions ?? {}) as Record<string, JsonObject>;
  return walk(converted, { path, correlated: true }, { named, open: [] });
}

const refusal = ({ path }: Place, problem: string): InputError =>
  new InputError(`${path}: a CRD cannot express ${problem}`);

interface References {
  named: Record<string, JsonObject>;
  /** Those that the walk is inside. */
  open: string[];
}

function walk(given: JsonObject, place: Place, references: References): JsonObject {
  const { $ref, allOf, anyOf, oneOf, properties, items, additionalProperties, ...rest } = given;
  if (typeof given[PROBLEM] === 'string') throw refusal(place, given[PROBLEM]);
  if (typeof $ref === 'string') {
    const target = references.named[$ref.replace('#/definitions/', '')];
    if (!target || references.open.includes($ref))
      throw refusal(place, 'a schema that contains itself; use fields.embedded below some depth');
    return walk({ ...target, ...rest }, place, { ...references, open: [...references.open, $ref] });
  }
  const parts = (allOf ?? []) as JsonObject[];
  // zod wraps a reference in `allOf` when it has to put a description beside it.
  if (parts[0]?.$ref) return walk({ ...parts[0], ...rest }, place, references);

  const node = Object.fromEntries(Object.entries(rest).filter(([keyword]) => KEYWORDS.test(keyword)));
  if (node.minimum === Number.MIN_SAFE_INTEGER) delete node.minimum;
  if (node.maximum === Number.MAX_SAFE_INTEGER) delete node.maximum;
  const patterns = [node, ...parts].flatMap(({ pattern }) => patternForGo(pattern, node.format, place));
  delete node.pattern;
  if (patterns.length > 0) Object.assign(node, patterns.length > 1 ? { allOf: patterns } : patterns[0]);

  const below = (schema: unknown, step: string, correlated = place.correlated) =>
    walk(schema as JsonObject, { path: place.path + step, correlated }, references);
  if (isJsonObject(items))
    node.items = below(items, '[]', place.correlated && node['x-kubernetes-list-type'] === 'map');
  const fields = Object.entries(isJsonObject(properties) ? properties : {});
  if (fields.length > 0)
    node.properties = Object.fromEntries(fields.map(([name, each]) => [name, below(each, `.${name}`)]));
  if (isJsonObject(additionalProperties)) {
    if (Object.keys(additionalProperties).length === 0) node[PRESERVE] = true;
    else if (fields.length === 0) node.additionalProperties = below(additionalProperties, '.*');
    else throw refusal(place, 'named fields beside typed other ones; use z.looseObject or z.record');
  }
  const { [VALIDATIONS]: added = [] } = validationsOf(rest[RULES] as Rule[] | undefined, {
    correlated: place.correlated && node.type === 'object',
  });
  if (added.length > 0)
    node[VALIDATIONS] = [...((node[VALIDATIONS] as unknown[] | undefined) ?? []), ...added];

  const choices = (anyOf ??
    oneOf ??
    (Array.isArray(node.type) && node.type.map((type: unknown) => ({ type })))) as JsonObject[] | false;
  if (!choices) return node.type ? node : { ...node, [PRESERVE]: true };
  const { type, ...shared } = node;
  return {
    ...unionOf(
      choices.map((each) => below(each, '')),
      place,
    ),
    ...shared,
  };
}

function patternForGo(pattern: unknown, format: unknown, place: Place): { pattern: string }[] {
  if (typeof pattern !== 'string') return [];
  if (!NOT_IN_GO.test(pattern)) return [{ pattern: pattern.replace(/\\u\{?([\da-fA-F]{4})\}?/g, '\\x{$1}') }];
  // The pattern is zod's own, for a format such as email. The pass still checks it.
  if (format !== undefined) return [];
  throw refusal(place, 'a pattern with lookaround or a backreference; check that part with refine');
}

/** Kubernetes has one union of types, that of an integer and text. Other unions must come down to one type. */
function unionOf(all: readonly JsonObject[], place: Place): JsonObject {
  const isNull = (each: JsonObject): boolean =>
    each.type === 'null' || (Array.isArray(each.enum) && each.enum.every((value) => value === null));
  const choices = all.filter((each) => !isNull(each));
  const nullable = choices.length < all.length ? { nullable: true } : {};
  const types = [...new Set(choices.map(({ type }) => type))].sort().join(' or ');
  if (choices.length === 1) return { ...choices[0], ...nullable };
  if (/^(integer|number) or string$/.test(types))
    return {
      'x-kubernetes-int-or-string': true,
      anyOf: [{ type: 'integer' }, { type: 'string' }],
      ...nullable,
    };
  if (/^(string|integer|number|boolean)$/.test(types)) {
    const values = choices.every((each) => each.enum) && { enum: choices.flatMap((each) => each.enum) };
    return { type: types, ...values, ...nullable };
  }
  const fix =
    types === 'object'
      ? 'use one object with optional fields, and say which go together with fields.withRules'
      : 'use one type, or a field for each';
  throw refusal(place, `a union of ${types === 'object' ? 'objects' : types || 'any values'}; ${fix}`);
}

/** The API server estimates such a call on `oldSelf.value()` as endless, and refuses the CRD. */
const COSTLY = /\.(?!orValue)\w+\(/;

/**
 * The API server excuses a stored value only while nothing in it changes. So a rule across an object's fields is
 * widened to excuse an object that broke it before, or a new rule would block every edit of an older object.
 */
export function validationsOf(rules: readonly Rule[] = [], { correlated }: Pick<Place, 'correlated'>) {
  const widened = rules.map(({ rule, message }) => {
    if (rule.includes('oldSelf.hasValue()')) return { rule, message, optionalOldSelf: true };
    if (!correlated || /\boldSelf\b/.test(rule) || COSTLY.test(rule)) return { rule, message };
    const before = rule.replace(/'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|(?<![.\w])self\b/g, (word) =>
      word === 'self' ? 'oldSelf.value()' : word,
    );
    return { rule: `(${rule}) || (oldSelf.hasValue() && !(${before}))`, message, optionalOldSelf: true };
  });
  return widened.length > 0 ? { [VALIDATIONS]: widened } : {};
}
