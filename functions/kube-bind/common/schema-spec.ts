import { createHash } from 'node:crypto';
import { Secret, type Context } from '../../../shared/index.ts';
import { isJsonObject, mapLeaves, type JsonObject } from '../../../shared/util/json.ts';
import type { BoundSchemaSpec } from '../apis/kinds.ts';

/** The fields to keep, in order. `true` keeps a value whole; a shape applies to an object or to each item. */
interface Shape {
  [field: string]: Shape | true;
}

const whole = (names: string): Shape => Object.fromEntries(names.split(' ').map((name) => [name, true]));

/** The order is that of upstream's Go types, since its hash is of their JSON. */
const SPEC: Shape = {
  ...whole('informerScope group'),
  names: whole('plural singular shortNames kind listKind categories'),
  scope: true,
  versions: {
    ...whole('name served storage deprecated deprecationWarning schema'),
    subresources: { status: true, scale: whole('specReplicasPath statusReplicasPath labelSelectorPath') },
    additionalPrinterColumns: whole('name type format description priority jsonPath'),
  },
  // A webhook's `service` is left out: it names a Service of this cluster, which a consumer cannot reach.
  conversion: {
    strategy: true,
    webhook: { clientConfig: whole('url caBundle'), conversionReviewVersions: true },
  },
};

function cutTo(shape: Shape | true, value: unknown): unknown {
  if (shape === true) return value;
  if (Array.isArray(value)) return value.map((item) => cutTo(shape, item));
  if (!isJsonObject(value)) return value;
  const present = Object.entries(shape).filter(([name]) => value[name] !== undefined);
  return Object.fromEntries(present.map(([name, below]) => [name, cutTo(below, value[name])]));
}

/** The BoundSchema fields of a CRD's spec, or of a stored BoundSchema's. */
export function schemaSpecOf(spec: BoundSchemaSpec): BoundSchemaSpec {
  const versions = spec.versions.map((version) => ({ subresources: {}, ...version }));
  return cutTo(SPEC, { ...spec, versions }) as BoundSchemaSpec;
}

const byBytes = (a: string, b: string): number => Buffer.compare(Buffer.from(a), Buffer.from(b));

/** Go sorts the keys of a version's `schema`. `JSON.stringify` cannot, because it puts numeric keys first. */
function encode(value: unknown, sorted = false): string {
  if (Array.isArray(value)) return `[${value.map((item) => encode(item, sorted)).join()}]`;
  if (!isJsonObject(value)) return JSON.stringify(value);
  const keys = sorted ? Object.keys(value).sort(byBytes) : Object.keys(value);
  const member = (key: string) => `${JSON.stringify(key)}:${encode(value[key], sorted || key === 'schema')}`;
  return `{${keys.map(member).join()}}`;
}

const escapeAsGo = (json: string): string =>
  json.replace(/[<>&\u2028\u2029]/g, (sign) => `\\u${sign.charCodeAt(0).toString(16).padStart(4, '0')}`);

/** Upstream's `kube-bind.io/source-spec-hash`: of one spec for a BoundSchema, and of all of them for an export. */
export function hashOf({ secrets }: Pick<Context, 'secrets'>, specs: readonly BoundSchemaSpec[]): string {
  const ordered = specs.map(schemaSpecOf);
  // A default or an example in a schema can look like a secret, and is then read as a handle.
  const handles: Secret[] = [];
  mapLeaves(ordered, (leaf) => leaf instanceof Secret && handles.push(leaf));
  const hash = (...values: Buffer[]): string => {
    const plain = mapLeaves(ordered, (leaf) => (leaf instanceof Secret ? String(values.shift()) : leaf));
    const lines = (plain as JsonObject[]).map((spec) => `${escapeAsGo(encode(spec))}\n`);
    return createHash('sha256').update(lines.join('')).digest('hex');
  };
  return handles.length > 0 ? secrets.derive('hash a schema', handles, hash) : hash();
}
