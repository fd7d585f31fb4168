import {
  createOrRead,
  hasStatus,
  kinds,
  MINUTE,
  stalled,
  Stop,
  type Context,
  type OwnerReference,
} from '../../../shared/index.ts';
import type { InformerScope, Isolation } from '../apis/fields.ts';
import { boundSchemas, isLive, type BoundSchema, type BoundSchemaSpec } from '../apis/kinds.ts';
import { EXPORTED, SPEC_HASH } from '../apis/names.ts';
import { hashOf, schemaSpecOf } from './schema-spec.ts';

export interface Scopes {
  informerScope: InformerScope;
  isolation: Isolation;
}

export type CrdSpec = Omit<BoundSchemaSpec, 'informerScope'>;
export type Source = { spec: CrdSpec; problem?: undefined } | { spec?: undefined; problem: string };

/** The spec of a CRD that the provider offers, or why there is none. */
export async function readSource({ kube }: Context, name: string): Promise<Source> {
  const crd = await kube.get(kinds.customResourceDefinitions, name);
  if (!crd || !isLive(crd)) return { problem: 'the provider has no CRD of that name' };
  if (crd.metadata.labels?.[EXPORTED] !== 'true')
    return { problem: `its CRD is not exported; label it ${EXPORTED}=true` };
  return { spec: crd.spec as unknown as CrdSpec };
}

/** With `Namespaced` isolation, what is namespaced on the provider is cluster-scoped on the consumer. */
export const newSchemaSpec = (source: CrdSpec, { informerScope, isolation }: Scopes): BoundSchemaSpec =>
  schemaSpecOf({ ...source, informerScope, scope: isolation === 'Namespaced' ? 'Cluster' : source.scope });

/** Whether the konnector lists the resource across the cluster, and so sees other consumers' objects. */
export const isWatchedClusterWide = ({ scope, informerScope }: BoundSchemaSpec): boolean =>
  scope === 'Cluster' || informerScope === 'Cluster';

export async function createSchema(
  context: Context,
  metadata: { name: string; namespace?: string; ownerReferences?: OwnerReference[] },
  spec: BoundSchemaSpec,
): Promise<BoundSchema> {
  const annotations = { [SPEC_HASH]: hashOf(context, [spec]) };
  try {
    return await createOrRead(context.kube, boundSchemas, { metadata: { ...metadata, annotations }, spec });
  } catch (error) {
    // A namespace that is missing is reported with a reason; a kind that is missing has none.
    if (!hasStatus(error, 404) || error.reason) throw error;
    const message = "the cluster does not serve BoundSchemas; install kube-bind's CRDs";
    throw new Stop(stalled('BoundSchemaNotFound', message, MINUTE));
  }
}
