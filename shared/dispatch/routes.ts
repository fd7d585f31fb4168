import type { Change } from '../../events/schema.ts';
import type { ClusterSettings } from '../config/schema.ts';
import { sameKind } from '../kube/types.ts';
import { concerns } from '../operator/controller.ts';
import {
  withParsedSpec,
  type Declaration,
  type KindDeclaration,
  type Resource,
} from '../operator/declaration.ts';
import type { Key } from '../operator/key.ts';
import type { FanOut } from './inbox.ts';

type Place = Omit<Key, 'cluster'>;

export const echoOf = ({ uid, resourceVersion, deleted }: Change): string | undefined =>
  uid && resourceVersion && !deleted ? `${uid}@${resourceVersion}` : undefined;

export const describeChange = ({ kind, name, deleted }: Change): string =>
  `${kind} ${name} ${deleted ? 'deleted' : 'changed'}`;

/** The keys that a change names by itself, and whether finding the rest takes a list. */
export function routeChange(declaration: Declaration, change: Change): { keys: Place[]; needsList: boolean } {
  if (declaration.keyedBy === 'cluster') {
    return {
      keys: declaration.watches.some(({ kind }) => sameKind(kind, change)) ? [{}] : [],
      needsList: false,
    };
  }
  const { kind, children } = declaration;
  const namespace = kind.namespaced ? change.namespace : undefined;
  const { owner } = change;
  if (owner && sameKind(owner, kind) && children.some((child) => sameKind(child.kind, change))) {
    return { keys: [{ namespace, name: owner.name }], needsList: false };
  }
  const references = referencesTo(declaration, change);
  const own = sameKind(kind, change) ? [{ namespace, name: change.name }] : [];
  return {
    keys: [...own, ...references.flatMap((reference) => reference.keys?.(change) ?? [])],
    needsList: references.some((reference) => reference.usedBy),
  };
}

const referencesTo = ({ references }: KindDeclaration, change: Change) =>
  references.filter(({ kind }) => sameKind(kind, change));

/** Where the users of a changed object can be; undefined for anywhere. */
export function namespaceToList(
  declaration: KindDeclaration,
  change: Change | undefined,
): string | undefined {
  if (!change || !declaration.kind.namespaced) return undefined;
  const anywhere = referencesTo(declaration, change).some((reference) =>
    reference.usedAcrossNamespaces?.(change),
  );
  return anywhere ? undefined : change.namespace;
}

/** Which of the listed objects a fan-out wakes. */
export function selectFor(
  declaration: KindDeclaration,
  what: FanOut['fanOut'],
  listed: readonly Resource[],
  { settings, nowMs }: { settings: ClusterSettings; nowMs: number },
): Resource[] {
  const objects = listed.filter((object) => concerns(declaration, object));
  const where = (test: (object: Resource) => boolean | undefined): Resource[] =>
    objects.filter((object) => {
      const parsed = withParsedSpec(declaration, object);
      return parsed && test(parsed);
    });
  if ('change' in what) {
    const references = referencesTo(declaration, what.change);
    return where((object) =>
      references.some((reference) => reference.usedBy?.(object, what.change, settings)),
    );
  }
  const sweep = 'sweep' in what ? declaration.sweeps.find(({ name }) => name === what.sweep) : undefined;
  return sweep?.wakes ? where((object) => sweep.wakes?.(object, nowMs)) : objects;
}
