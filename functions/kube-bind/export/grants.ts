import {
  kinds,
  type Kind,
  type KubeObject,
  type NewMetadata,
  type PolicyRule,
} from '../../../shared/index.ts';
import { compareText } from '../../../shared/util/collections.ts';
import { rule } from '../apis/declaring.ts';
import { qualifiedName, type GroupResource } from '../apis/fields.ts';
import type { BoundSchemaSpec, Export } from '../apis/kinds.ts';
import { BINDER, GROUP, RBAC } from '../apis/names.ts';
import { isWatchedClusterWide } from '../common/bound-schemas.ts';
import { isClaimable } from '../common/claims.ts';
import { AGGREGATE, globalName, localName, type Purpose } from './grant-names.ts';
import { isolationOf } from './schemas.ts';

// The roles are upstream's. The bindings are not: upstream binds one consumer at a time, across the cluster, to the
// rules of all exports. Here each export is bound to its own consumer, and only where the konnector needs it.

const ALL_VERBS = 'get list watch create update patch delete';

/** A role or a binding. */
export interface Grant {
  kind: Kind;
  metadata: NewMetadata;
  rules?: PolicyRule[];
  roleRef?: { apiGroup: string; kind: string; name: string };
  subjects?: { kind: string; name: string; namespace?: string }[];
}

export interface Granting {
  /** The export's own namespace. */
  consumer: KubeObject;
  /** The exported resources that have a BoundSchema. All have the same scope. */
  resources: readonly (GroupResource & { schema: BoundSchemaSpec })[];
  /** The provider namespaces that are known to be this consumer's. */
  namespaces: readonly string[];
}

const rulesFor = (resources: readonly GroupResource[], verbs: string): PolicyRule[] =>
  [...new Map(resources.map((each) => [qualifiedName(each), each]))]
    .sort(([a], [b]) => compareText(a, b))
    .map(([, { group, resource }]) => rule(group, resource, verbs));

/** Makes the roles and bindings of one export. */
function makerFor(object: Export, { apiVersion, kind, metadata: { name, uid } }: KubeObject) {
  // So that they go with the consumer's namespace, also when Outboard no longer runs.
  const ownerReferences = [{ apiVersion, kind, name, uid }];
  const metadataFor = (purpose: Purpose, namespace?: string): NewMetadata =>
    namespace
      ? { name: localName(purpose, object), namespace }
      : { name: globalName(purpose, object), ownerReferences };
  return {
    role: (purpose: Purpose, rules: PolicyRule[], namespace?: string): Grant => ({
      kind: namespace ? kinds.roles : kinds.clusterRoles,
      metadata: {
        ...metadataFor(purpose, namespace),
        labels: namespace || purpose === 'watch' ? {} : AGGREGATE,
      },
      rules,
    }),
    binding: (purpose: Purpose, role: Grant, namespace?: string): Grant => ({
      kind: namespace ? kinds.roleBindings : kinds.clusterRoleBindings,
      metadata: metadataFor(purpose, namespace),
      roleRef: { apiGroup: RBAC, kind: role.kind.kind, name: role.metadata.name },
      subjects: [{ kind: 'ServiceAccount', name: BINDER, namespace: name }],
    }),
  };
}

/** Every role and binding that the export should have. */
export function grantsFor(object: Export, { consumer, resources, namespaces }: Granting): Grant[] {
  const [first] = resources;
  if (!first) return [];
  const { role, binding } = makerFor(object, consumer);
  const bound = (purpose: Purpose, rules: PolicyRule[], namespace?: string): Grant[] => {
    const own = role(purpose, rules, namespace);
    return [own, binding(purpose, own, namespace)];
  };
  const { name, namespace: home } = object.metadata;

  // Where the konnector writes exported objects. Undefined is the cluster scope.
  const places: readonly (string | undefined)[] =
    first.schema.scope === 'Namespaced'
      ? namespaces
      : [isolationOf(object.spec) === 'Namespaced' ? home : undefined];
  const resourceRole = role('resources', rulesFor(resources, ALL_VERBS));

  const claims = (object.spec.permissionClaims ?? []).filter(isClaimable);
  const claimRules = rulesFor(claims, ALL_VERBS);
  const watchesClaims = resources.some(({ schema }) => schema.informerScope === 'Cluster');
  const claimRole = role('claims', watchesClaims ? claimRules : []);
  const claimGrants = (claims.length > 0 ? namespaces : []).flatMap((namespace) =>
    watchesClaims ? [binding('claims', claimRole, namespace)] : bound('claims', claimRules, namespace),
  );

  const watched = [
    ...(places.includes(undefined) ? [] : resources.filter(({ schema }) => isWatchedClusterWide(schema))),
    ...(watchesClaims ? claims : []),
  ];
  // The konnector makes the export the owner of its APIServiceNamespaces. Some clusters ask for this first.
  const mayOwn = { ...rule(GROUP, 'apiserviceexports/finalizers', 'update'), resourceNames: [name] };
  return [
    resourceRole,
    ...places.map((namespace) => binding('resources', resourceRole, namespace)),
    claimRole,
    ...claimGrants,
    ...(watched.length > 0 ? bound('watch', rulesFor(watched, 'list watch')) : []),
    ...bound('owner', [mayOwn], home),
  ];
}
