import { stalled, Stop, type ClusterSettings } from '../../../shared/index.ts';
import { qualifiedName, type ExportedResource, type Isolation } from '../apis/fields.ts';
import type { BoundSchemaSpec, ExportRequest, Template } from '../apis/kinds.ts';
import { APPROVED } from '../apis/names.ts';
import type { ExportRequestSpec } from '../apis/schemas.ts';
import { namesIn } from '../common/approvals.ts';
import { isWatchedClusterWide, type CrdSpec, type Source } from '../common/bound-schemas.ts';
import { forbiddenClaim } from '../common/claims.ts';
import { nameProblem } from '../common/provider-namespace.ts';

/** Each resource and namespace costs calls, and a consumer chooses how many there are. */
const MAX_ITEMS = 100;

/** A fault that only another request can fix. It ends this one as `Failed`. */
export class Rejection extends Stop {
  constructor({ reason, message }: { reason: string; message: string }) {
    super(stalled(reason, message));
  }
}

export const wantedNamespaces = ({ metadata: { namespace }, spec }: ExportRequest) =>
  [...new Set(spec.namespaces?.map(({ name }) => name))].map((name) => ({ metadata: { name, namespace } }));

/** What can be judged without a call. */
export function checkSpec(object: ExportRequest, settings: ClusterSettings): void {
  const { resources, namespaces = [], permissionClaims = [] } = object.spec;
  if (Math.max(resources.length, namespaces.length) > MAX_ITEMS) {
    const message = `a request may list at most ${MAX_ITEMS} resources and ${MAX_ITEMS} namespaces`;
    throw new Rejection({ reason: 'InvalidSpec', message });
  }
  const forbidden = forbiddenClaim(permissionClaims);
  if (forbidden) throw new Rejection(forbidden);
  const claimed = permissionClaims.map(qualifiedName);
  const repeated = claimed.find((name, index) => claimed.indexOf(name) < index);
  if (repeated) {
    const message = `Duplicate permission claim found for group/resource ${repeated}; merge their selectors`;
    throw new Rejection({ reason: 'DuplicatePermissionClaim', message });
  }
  for (const wanted of wantedNamespaces(object)) {
    const problem = nameProblem(wanted, settings);
    if (problem) throw new Rejection(problem);
  }
}

/** The request stays Pending, since the provider can still add or label the CRD. */
export function checkSource(resource: ExportedResource, { spec, problem }: Source): CrdSpec {
  const notFound = (cause: string): Stop =>
    new Stop(stalled('SchemaNotFound', `Schema ${qualifiedName(resource)} not found: ${cause}`));
  if (!spec) throw notFound(problem);
  const served = spec.versions.filter((version) => version.served).map(({ name }) => name);
  const absent = resource.versions?.find((version) => !served.includes(version));
  if (absent !== undefined) throw notFound(`its CRD does not serve version ${JSON.stringify(absent)}`);
  return spec;
}

export function checkScopes(sources: readonly { name: string; scope: string }[], isolation: Isolation): void {
  const [namespaced, cluster] = ['Namespaced', 'Cluster'].map((scope) =>
    sources.find((each) => each.scope === scope),
  );
  if (namespaced && cluster) {
    const message = `Different scopes found: ${namespaced.name} is namespaced and ${cluster.name} is cluster-scoped; ask for them separately`;
    throw new Rejection({ reason: 'DifferentScopes', message });
  }
  if (cluster && isolation === 'Namespaced') {
    const message = `${cluster.name} is cluster-scoped, but Namespaced isolation needs a namespaced CRD on the provider`;
    throw new Rejection({ reason: 'DifferentScopes', message });
  }
}

export interface Offer {
  /** The list on the consumer's namespace, if it has one. */
  approved: readonly string[] | undefined;
  templates: readonly Template[];
}

/**
 * What the request asks for beyond what this consumer may have. A consumer with a list gets only what is on it.
 * One without may ask for what stays within its own namespaces, with the claims that the provider's templates make.
 */
export function unapproved(
  spec: ExportRequestSpec,
  schemas: readonly BoundSchemaSpec[],
  { approved, templates }: Offer,
): string[] {
  if (approved) return namesIn(spec).filter((name) => !approved.includes(name));
  if (schemas.some(isWatchedClusterWide)) return namesIn(spec);
  if (templates.length === 0) return [];
  const asked = spec.resources.map(qualifiedName);
  const offered = templates
    .map((template) => namesIn(template.spec ?? {}))
    .filter((names) => names.some((name) => asked.includes(name)))
    .flat();
  const claimed = namesIn({ permissionClaims: spec.permissionClaims });
  return claimed.every((name) => offered.includes(name)) ? [] : namesIn(spec);
}

export function notApproved(namespace: string, names: readonly string[]): Stop {
  const message =
    `the provider has not approved ${[...new Set(names)].join()} for this consumer; an administrator can add ` +
    `them to the annotation ${APPROVED} of namespace ${namespace}, or ask for a template with a BindableResourcesRequest`;
  return new Stop(stalled('NotApproved', message));
}
