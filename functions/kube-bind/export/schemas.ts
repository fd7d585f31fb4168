import { controllerReference } from '../../../shared/index.ts';
import { inParallel } from '../../../shared/util/concurrency.ts';
import { mergePatchBetween } from '../../../shared/util/json.ts';
import { qualifiedName, type GroupResource, type Isolation } from '../apis/fields.ts';
import { boundSchemas, type BoundSchema, type BoundSchemaSpec } from '../apis/kinds.ts';
import { SPEC_HASH, UPDATE_POLICY } from '../apis/names.ts';
import type { ExportSpec } from '../apis/schemas.ts';
import { createSchema, newSchemaSpec, readSource } from '../common/bound-schemas.ts';
import { withOwner } from '../common/owners.ts';
import { hashOf, schemaSpecOf } from '../common/schema-spec.ts';
import type { Pass } from './declaration.ts';

/** The BoundSchema of an exported resource, or why it has none. */
export interface Bound extends GroupResource {
  schema?: BoundSchemaSpec;
  problem?: string;
}

/** `None` is what the konnector assumes. */
export const isolationOf = (spec: ExportSpec): Isolation =>
  spec.isolation ?? spec.clusterScopedIsolation ?? 'None';

/** One result for each entry of `spec.resources`, in order. */
export async function syncSchemas(pass: Pass): Promise<Bound[]> {
  const { resources } = pass.object.spec;
  const names = [...new Set(resources.map(qualifiedName))];
  const results = await inParallel(names, (name) => syncSchema(pass, name));
  return resources.map((each) => ({ ...each, ...results[names.indexOf(qualifiedName(each))] }));
}

async function syncSchema(pass: Pass, name: string): Promise<Pick<Bound, 'schema' | 'problem'>> {
  const { kube, object } = pass;
  const { namespace } = object.metadata;
  const live = await kube.get(boundSchemas, name, namespace);
  if (live) return { schema: (await update(pass, live)).spec };

  const { spec: source, problem } = await readSource(pass, name);
  if (!source) return { problem: `BoundSchema "${name}" is not available: ${problem}` };
  const spec = newSchemaSpec(source, { ...object.spec, isolation: isolationOf(object.spec) });
  const metadata = { name, namespace, ownerReferences: [controllerReference(object)] };
  return { schema: (await createSchema(pass, metadata, spec)).spec };
}

async function update(pass: Pass, live: BoundSchema): Promise<BoundSchema> {
  const ownerReferences = withOwner(live, pass.object);
  const spec = await newerSpec(pass, live);
  if (!spec && !ownerReferences) return live;
  const { name, namespace } = live.metadata;
  const patch = {
    metadata: { ownerReferences, annotations: spec && { [SPEC_HASH]: hashOf(pass, [spec]) } },
    spec: spec && mergePatchBetween({ ...schemaSpecOf(live.spec) }, { ...spec }),
  };
  const words = spec && `update BoundSchema ${namespace}/${name} from its CRD, and so the consumer's CRD`;
  return pass.kube.patch(boundSchemas, live, patch, { words });
}

/** What the CRD gives now, if the policy or a hand edit calls for it. */
async function newerSpec(pass: Pass, live: BoundSchema): Promise<BoundSchemaSpec | undefined> {
  const { metadata, spec: own } = pass.object;
  const follows = metadata.annotations?.[UPDATE_POLICY] === 'Always';
  const [recorded, actual] = [live.metadata.annotations?.[SPEC_HASH], hashOf(pass, [live.spec])];
  if (!follows && recorded === actual) return undefined;
  const { spec: source } = await readSource(pass, live.metadata.name);
  if (!source) return undefined;

  const original = newSchemaSpec(source, { ...own, isolation: isolationOf(own) });
  // A hand edit can be undone only while the CRD is still what the consumer was given.
  if (hashOf(pass, [original]) === recorded) return recorded === actual ? undefined : original;
  if (!follows) return undefined;
  // The scopes stay: a consumer's CRD cannot change its scope, and another export may share this schema.
  const { scope, informerScope } = live.spec;
  const spec = { ...original, scope, informerScope };
  const hash = hashOf(pass, [spec]);
  return hash === actual && hash === recorded ? undefined : spec;
}
