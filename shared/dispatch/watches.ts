import { rulePattern, type Pattern } from '../../events/pattern.ts';
import { configMaps, secrets } from '../kube/kinds.ts';
import { controllerOf, sameKind, type Kind } from '../kube/types.ts';
import type { WatchSpec } from '../kube/watch.ts';
import type { ClusterDeclaration, Declaration, KindDeclaration, Watch } from '../operator/declaration.ts';

/** The part of a declaration that says what wakes its function. */
export type Watcher =
  | Pick<ClusterDeclaration, 'name' | 'keyedBy' | 'kind' | 'watches'>
  | (Pick<KindDeclaration, 'name' | 'keyedBy' | 'foreign' | 'children'> & {
      kind: Kind;
      references: Watch[];
    });

/** Labels, finalizers and deletion decide what a pass does with someone else's object, so no view may hide them. */
function ownWatch(kind: Kind, { view, ...selectors }: Omit<Watch, 'kind'> = {}): Watch {
  const shown: Watch['view'] = (object) => {
    const { labels, annotations, finalizers, deletionTimestamp } = object.metadata;
    return [labels, annotations, finalizers, deletionTimestamp, view?.(object)];
  };
  return { kind, ...selectors, ...(view && { view: shown }) };
}

/** Everything that wakes a function, its own kind first. */
export function watchedBy(declaration: Watcher): Watch[] {
  const { kind } = declaration;
  if (declaration.keyedBy === 'cluster') {
    // Even when nothing about it matters, its watch tells whether the CRD is installed.
    return [{ kind, view: () => undefined }, ...declaration.watches];
  }
  const children = declaration.children.map((child): Watch => {
    const view: Watch['view'] = (object) => {
      const owner = controllerOf(object);
      if (!owner || !sameKind(owner, kind)) return undefined;
      const { generation, labels, resourceVersion } = object.metadata;
      return child.view ? [generation, labels, child.view(object)] : resourceVersion;
    };
    return { ...child, view };
  });
  return [ownWatch(kind, declaration.foreign), ...children, ...declaration.references];
}

/** The forwarder's watches: one per kind and selector, however many functions share it. */
export function watchesOf(declarations: readonly Watcher[]): WatchSpec[] {
  const specs = new Map<string, WatchSpec>();
  for (const declaration of declarations) {
    for (const { kind, labelSelector, fieldSelector, view, ignores } of watchedBy(declaration)) {
      const id = [kind.apiVersion, kind.kind, labelSelector, fieldSelector].join(' ');
      const metadataOnly = sameKind(kind, secrets) || sameKind(kind, configMaps);
      const spec = specs.get(id) ?? { kind, labelSelector, fieldSelector, metadataOnly, interests: [] };
      const needs = sameKind(kind, declaration.kind) ? undefined : declaration.kind;
      spec.interests.push({ name: declaration.name, needs, view, ...(ignores && { ignores }) });
      specs.set(id, spec);
    }
  }
  return [...specs.values()];
}

/** Every rule takes ConfigMaps, for `outboard doctor --round-trip`. `concerns` keeps the other ConfigMaps out. */
export const patternOf = (declaration: Declaration): Pattern =>
  rulePattern(declaration.name, [...watchedBy(declaration).map(({ kind }) => kind.kind), configMaps.kind]);
