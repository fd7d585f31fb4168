import { roundTripRule } from '../../shared/dispatch/round-trip.ts';
import { watchedBy } from '../../shared/dispatch/watches.ts';
import {
  clusterRoleBindings,
  clusterRoles,
  customResourceDefinitions,
  horizontalPodAutoscalers,
  roleBindings,
} from '../../shared/kube/kinds.ts';
import { groupOf, type Kind } from '../../shared/kube/types.ts';
import type { Declaration, DeclaredRule, PolicyRule } from '../../shared/operator/declaration.ts';
import { HISTORY_RULE } from '../../shared/overview/cluster-history.ts';
import { SAFETY_RULES } from '../../shared/safety/rules.ts';
import type { Document } from './crds.ts';

const on = (kind: Kind, verbs: string[], subresource?: string): PolicyRule => ({
  apiGroups: [groupOf(kind)],
  resources: [subresource ? `${kind.plural}/${subresource}` : kind.plural],
  verbs,
});

/** What a function needs: its own kind, its children, reading its references, and what it declares. */
export const rulesOf = (declaration: Declaration): DeclaredRule[] =>
  impliedRules(declaration).map((rule) => ({ ...rule, feature: rule.feature ?? declaration.feature }));

/** The settings on which some of these functions' permissions depend. */
export const featuresOf = (declarations: readonly Declaration[]): string[] =>
  [...new Set(declarations.flatMap(rulesOf).flatMap(({ feature }) => feature ?? []))].sort();

/** The functions that are on when these settings, and no others, are true. */
export const enabledBy = <T extends Pick<Declaration, 'feature'>>(
  declarations: readonly T[],
  features: readonly string[],
): T[] => declarations.filter(({ feature }) => !feature || features.includes(feature));

function impliedRules(declaration: Declaration): DeclaredRule[] {
  const common = [
    { apiGroups: [''], resources: ['events'], verbs: ['create'] },
    ...SAFETY_RULES,
    ...declaration.rights,
  ];
  if (declaration.keyedBy === 'cluster')
    return [...watchedBy(declaration).map(({ kind }) => on(kind, ['get', 'list'])), ...common];
  const { kind, children, references, unknownFields, foreign, finalizer } = declaration;
  const ownCrd = {
    ...on(customResourceDefinitions, ['get']),
    resourceNames: [`${kind.plural}.${groupOf(kind)}`],
  };
  return [
    on(kind, ['get', 'list', ...(foreign && !finalizer ? [] : ['patch'])]),
    ...(foreign ? [] : [on(kind, ['patch'], 'status')]),
    // Some clusters, OpenShift among them, ask for this before a child may block its owner's deletion.
    ...(foreign && children.length === 0 ? [] : [on(kind, ['update'], 'finalizers')]),
    ...children.map((child) => on(child.kind, ['get', 'create', 'patch', 'delete'])),
    ...references.map((reference) => on(reference.kind, ['get'])),
    // To leave a workload's replicas to its autoscaler, and to tell a CRD's defaults from unknown fields.
    ...(children.some((child) => groupOf(child.kind) === 'apps')
      ? [on(horizontalPodAutoscalers, ['list'])]
      : []),
    ...(unknownFields === 'stall' ? [ownCrd] : []),
    ...common,
  ];
}

export const forwarderRules = (declarations: readonly Declaration[]): PolicyRule[] =>
  merged([
    ...declarations.flatMap(watchedBy).map(({ kind }) => on(kind, ['list', 'watch'])),
    roundTripRule(['list', 'watch']),
  ]);

/** Every operator's role has them. They are not among `rulesOf`, because no pass needs them. */
export const OWN_STATE_RULES = [roundTripRule(['get', 'create', 'patch', 'delete']), HISTORY_RULE];

/** For leader election, in the Lease's namespace alone. */
export const ELECTION_RULES: PolicyRule[] = [
  { apiGroups: ['coordination.k8s.io'], resources: ['leases'], verbs: ['get', 'create', 'update'] },
];

/** One rule per resource, in a fixed order. */
export function merged(given: readonly PolicyRule[]): PolicyRule[] {
  const rules = new Map<string, PolicyRule>();
  for (const { apiGroups, resources, verbs, resourceNames } of given) {
    for (const group of apiGroups) {
      for (const resource of resources) {
        const id = `${group} ${resource} ${resourceNames?.join() ?? ''}`;
        const all = [...new Set([...(rules.get(id)?.verbs ?? []), ...verbs])].sort();
        rules.set(id, {
          apiGroups: [group],
          resources: [resource],
          ...(resourceNames && { resourceNames }),
          verbs: all,
        });
      }
    }
  }
  return [...rules].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, rule]) => rule);
}

/** One ClusterRole per operator, one for the forwarder's watches, and one for its Lease. */
export function clusterRolesOf(
  declarations: readonly Declaration[],
  features: readonly string[] = [],
): Document[] {
  const families = [...new Set(declarations.map(({ family }) => family))];
  const rulesByName: [string, PolicyRule[]][] = [
    ...families.map((family): [string, PolicyRule[]] => [
      family,
      merged([
        ...OWN_STATE_RULES,
        ...declarations
          .filter((each) => each.family === family)
          .flatMap(rulesOf)
          .filter(({ feature }) => !feature || features.includes(feature)),
      ]),
    ]),
    ['forwarder', forwarderRules(enabledBy(declarations, features))],
    ['election', ELECTION_RULES],
  ];
  const { apiVersion, kind } = clusterRoles;
  return rulesByName.map(([name, rules]) => ({
    apiVersion,
    kind,
    metadata: { name: `outboard-${name}` },
    rules,
  }));
}

export interface Subject {
  kind: 'ServiceAccount' | 'Group' | 'User';
  name: string;
  namespace?: string;
}

/** Binds the roles of `clusterRolesOf` to one subject. The role for the leader Lease is bound only where that is. */
export function bindingsOf(roles: readonly Document[], subject: Subject): Document[] {
  const apiGroup = groupOf(clusterRoles);
  return roles.map(({ metadata: { name } }) => {
    const namespace = name === 'outboard-election' ? (subject.namespace ?? 'kube-system') : undefined;
    const { apiVersion, kind } = namespace ? roleBindings : clusterRoleBindings;
    const suffix = [subject.namespace, subject.name].filter(Boolean).join(':').replace(/[/%]/g, '-');
    return {
      apiVersion,
      kind,
      metadata: { name: `${name}:${suffix}`, ...(namespace && { namespace }) },
      roleRef: { apiGroup, kind: clusterRoles.kind, name },
      subjects: [subject.kind === 'ServiceAccount' ? subject : { apiGroup, ...subject }],
    };
  });
}
