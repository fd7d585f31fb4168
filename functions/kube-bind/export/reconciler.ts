import {
  attempt,
  combine,
  defineOperator,
  done,
  kinds,
  stalled,
  together,
  type Outcome,
} from '../../../shared/index.ts';
import { isLive, serviceExports, type BoundSchemaSpec } from '../apis/kinds.ts';
import { SPEC_HASH } from '../apis/names.ts';
import { namesIn, withdraw } from '../common/approvals.ts';
import { forbiddenClaim } from '../common/claims.ts';
import { problemOf, setCondition } from '../common/conditions.ts';
import { hashOf } from '../common/schema-spec.ts';
import { serviceExport, type LoosePass, type Pass } from './declaration.ts';
import { grantsFor } from './grants.ts';
import { checkNamespaces, listServiceNamespaces, releaseNamespaces } from './namespaces.ts';
import { readHeld, setGrants } from './permissions.ts';
import { syncSchemas, type Bound } from './schemas.ts';
import { ensureSharedRole, unbindSharedRole } from './shared-role.ts';

async function reconcile(pass: Pass): Promise<Outcome> {
  const { kube, object } = pass;
  const [bound, consumer, serviceNamespaces, held] = await together([
    syncSchemas(pass),
    kube.get(kinds.namespaces, object.metadata.namespace ?? ''),
    listServiceNamespaces(pass),
    readHeld(pass),
  ]);
  // The export is about to be deleted with its namespace.
  if (!consumer || !isLive(consumer)) return done;

  const { resources, outcome: inSync } = judgeSchemas(bound);
  const namespaces = await checkNamespaces(pass, serviceNamespaces, held);
  const claim = forbiddenClaim(object.spec.permissionClaims);
  const grants = grantsFor(object, { consumer, resources, namespaces: namespaces.names });
  const granted = await attempt(async () => {
    if (held.length === 0 && grants.length > 0) await ensureSharedRole(pass);
    await setGrants(pass, grants, held);
    await unbindSharedRole(pass);
    return claim && stalled(claim.reason, claim.message);
  }, 'PermissionsNotGranted');
  if (inSync.type === 'done')
    await recordHash(
      pass,
      resources.map(({ schema }) => schema),
    );

  setCondition(pass, 'ProviderInSync', problemOf(inSync));
  setCondition(
    pass,
    'PermissionsGranted',
    problemOf(granted) ?? (grants.length > 0 ? undefined : problemOf(inSync)),
  );
  setCondition(pass, 'NamespacesReady', problemOf(namespaces.outcome));
  return combine(inSync, granted, namespaces.outcome);
}

/** The resources to grant. One without a BoundSchema gets nothing, and the others keep what they have. */
function judgeSchemas(bound: readonly Bound[]) {
  const resources = bound.flatMap(({ schema, ...resource }) => (schema ? [{ ...resource, schema }] : []));
  // A cluster-scoped resource is bound across the cluster, which would open up the namespaced ones too.
  if (new Set(resources.map(({ schema }) => schema.scope)).size > 1) {
    const message = 'Different scopes found: namespaced and cluster-scoped resources need separate exports';
    return { resources: [], outcome: stalled('DifferentScopes', message) };
  }
  const problem = bound.find((each) => each.problem)?.problem;
  return { resources, outcome: problem ? stalled('BoundSchemaMissing', problem) : done };
}

/** The konnector learns of a new schema from this change to the export. */
async function recordHash(pass: Pass, schemas: BoundSchemaSpec[]): Promise<void> {
  const hash = hashOf(pass, schemas);
  if (pass.object.metadata.annotations?.[SPEC_HASH] !== hash) await pass.annotate({ [SPEC_HASH]: hash });
}

async function finalize(pass: LoosePass): Promise<void> {
  const { kube, object } = pass;
  const { namespace = '', uid } = object.metadata;
  const [held, all] = await together([readHeld(pass), kube.list(serviceExports, { namespace })]);
  const others = all.filter((each) => isLive(each) && each.metadata.uid !== uid);
  const stillUsed = others.flatMap(({ spec }) => namesIn(spec));

  await setGrants(pass, [], held);
  // Or the consumer could ask for the same export again.
  await withdraw(
    pass,
    namespace,
    namesIn(object.spec ?? {}).filter((name) => !stillUsed.includes(name)),
  );
  await releaseNamespaces(pass, others[0]);
}

export const exportOperator = defineOperator(serviceExport, {
  reconcile,
  finalize,
  // `Connected` and `ConsumerInSync` are the konnector's, and do not count: `Ready` is about this side.
  conclude: (pass, outcome) => setCondition(pass, 'Ready', problemOf(outcome)),
});
