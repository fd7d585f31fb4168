import { createOrRead, kinds, Stop, together } from '../../../shared/index.ts';
import { inParallel } from '../../../shared/util/concurrency.ts';
import { qualifiedName } from '../apis/fields.ts';
import { boundSchemas, serviceExports, serviceNamespaces, templates, type Export } from '../apis/kinds.ts';
import { SPEC_HASH, UPDATE_POLICY } from '../apis/names.ts';
import { approvalsOf } from '../common/approvals.ts';
import { createSchema, newSchemaSpec, readSource, type Scopes } from '../common/bound-schemas.ts';
import { namespaceProblem, providerNamespaceOf } from '../common/provider-namespace.ts';
import { hashOf } from '../common/schema-spec.ts';
import type { Pass } from './declaration.ts';
import { checkScopes, checkSource, notApproved, unapproved, wantedNamespaces } from './validation.ts';

/** Whatever can refuse the request is looked at before the first write. */
export async function createExport(pass: Pass): Promise<Export> {
  const { kube, object, settings } = pass;
  const { name, namespace = '' } = object.metadata;
  const { resources, permissionClaims, schemaUpdatePolicy } = object.spec;
  const { consumerScope: informerScope, isolation } = settings['kube-bind'];

  const [schemas, consumer, offered] = await together([
    planSchemas(pass, { informerScope, isolation }),
    kube.get(kinds.namespaces, namespace),
    permissionClaims?.length ? kube.listIfServed(templates) : undefined,
    checkNamespaces(pass),
  ]);
  const offer = { approved: approvalsOf(consumer), templates: offered ?? [] };
  const missing = unapproved(
    object.spec,
    schemas.map(({ spec }) => spec),
    offer,
  );
  if (missing.length > 0) throw notApproved(namespace, missing);

  // Before the export, since the konnector reads them as soon as it sees one.
  const stored = await inParallel(
    schemas,
    async (each) => each.existing ?? createSchema(pass, { name: each.name, namespace }, each.spec),
  );
  const annotations = {
    [SPEC_HASH]: hashOf(
      pass,
      stored.map(({ spec }) => spec),
    ),
    ...(schemaUpdatePolicy === 'Always' && { [UPDATE_POLICY]: schemaUpdatePolicy }),
  };
  return createOrRead(kube, serviceExports, {
    metadata: { name, namespace, annotations },
    spec: { resources, permissionClaims, informerScope, isolation },
  });
}

/** A BoundSchema that another export of this consumer already has is shared as it is. */
async function planSchemas(pass: Pass, scopes: Scopes) {
  const { metadata, spec } = pass.object;
  const schemas = await inParallel(spec.resources, async (resource) => {
    const name = qualifiedName(resource);
    const [found, existing] = await together([
      readSource(pass, name),
      pass.kube.get(boundSchemas, name, metadata.namespace),
    ]);
    const source = checkSource(resource, found);
    return { name, scope: source.scope, existing, spec: existing?.spec ?? newSchemaSpec(source, scopes) };
  });
  checkScopes(schemas, scopes.isolation);
  return schemas;
}

async function checkNamespaces({ kube, object, settings }: Pass): Promise<void> {
  await inParallel(wantedNamespaces(object), async (planned) => {
    const { name, namespace } = planned.metadata;
    const wanted = (await kube.get(serviceNamespaces, name, namespace)) ?? planned;
    const existing = await kube.get(kinds.namespaces, providerNamespaceOf(wanted, settings));
    const problem = namespaceProblem(wanted, existing, settings);
    if (problem) throw new Stop(problem);
  });
}
