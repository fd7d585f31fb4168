import {
  controllerOf,
  controls,
  sameKind,
  type FieldSet,
  type KubeObject,
  type Manifest,
} from '../../kube/types.ts';
import { APPLIED, type ApplyOptions } from '../../operator/children.ts';
import { stalled, wait } from '../../operator/outcome.ts';
import { Stop } from '../../operator/stop.ts';
import { isJsonObject, type JsonObject } from '../../util/json.ts';
import { appliedFields, isCopier } from './managed-fields.ts';

/** On a child that we made and might also have shared, so that the two can be told apart without an owner. */
export const MADE_FOR = 'outboard.dev/made-for';
const MANAGED_BY = 'app.kubernetes.io/managed-by';

export const madeFor = ({ kind, metadata }: KubeObject): string => `${kind}/${metadata.name}`;

/** Objects that we do not own are not watched, so a timer checks whether the conflict has ended. */
const conflict = (message: string): Stop => new Stop(stalled('ChildConflict', message, 10_000));

export function refuseIfForeign(owner: KubeObject, live: KubeObject): void {
  const controller = controllerOf(live);
  if (!controller || controls(owner, live)) return;
  const what = `${live.kind} ${live.metadata.name}`;
  if (sameKind(controller, owner) && controller.name === owner.metadata.name) {
    const message = `${what} belongs to a deleted object of the same name and is about to be collected`;
    throw new Stop(wait(1000, 'ChildTerminating', message, 60_000));
  }
  throw conflict(`${what} is controlled by ${controller.kind} ${controller.name}; rename one of the two`);
}

/** A restore changes the owner's UID, and may change its namespace, so labels that hold those may differ. */
export function hasLabels(owner: KubeObject, live: KubeObject, labels: Record<string, string> = {}): boolean {
  const { uid, name, namespace } = owner.metadata;
  const mayDiffer = [uid, namespace !== name && live.metadata.namespace === namespace && namespace];
  const found = live.metadata.labels ?? {};
  const lasting = Object.entries(labels).filter(([, value]) => !mayDiffer.includes(value));
  return (
    Object.keys(labels).length > 0 &&
    Object.entries(labels).every(([key, value]) =>
      lasting.length > 0 && mayDiffer.includes(value) ? key in found : found[key] === value,
    )
  );
}

/**
 * Whether the live object is the owner's, also where it was orphaned or restored, or is in another namespace.
 * False means that it is shared. `wanted` is the manifest as we would apply it to a child of our own.
 */
export function mayOwn(
  owner: KubeObject,
  live: KubeObject,
  wanted: Manifest,
  unowned: ApplyOptions<unknown>['unowned'] = 'refuse',
): boolean {
  refuseIfForeign(owner, live);
  if (controls(owner, live) || unowned === 'adopt') return true;
  const { name, namespace, annotations = {} } = live.metadata;
  if (unowned === 'share') return annotations[MADE_FOR] === madeFor(owner);
  const { labels = {} } = wanted.metadata;
  const applied = annotations[APPLIED];
  if (hasLabels(owner, live, labels) || applied === wanted.metadata.annotations?.[APPLIED]) return true;
  if (applied && Object.keys(labels).length === 0) return true;
  throw conflict(
    `${live.kind} ${namespace}/${name} exists and is not ours; delete it, or rename one of the two`,
  );
}

/** The manifest for a shared object: without the fields that someone else has set there. */
export function leavingOthersFields(manifest: Manifest, live: KubeObject): Manifest {
  const manager = manifest.metadata.labels?.[MANAGED_BY];
  // In a restored object every field seems to be someone else's, so the label has to decide.
  const restored = live.metadata.managedFields?.some(isCopier);
  if (restored && manager && live.metadata.labels?.[MANAGED_BY] === manager) return manifest;
  const { metadata, ...content } = leaving(manifest, { ...live }, appliedFields(live) ?? {}) as Manifest;
  const { name, namespace } = manifest.metadata;
  return { ...content, metadata: { ...metadata, name, namespace } };
}

function leaving(wanted: JsonObject, live: JsonObject, ours: FieldSet): JsonObject {
  const kept = Object.entries(wanted).flatMap(([name, value]): [string, unknown][] => {
    const [present, owned] = [live[name], ours[`f:${name}`]];
    if (isJsonObject(value) && isJsonObject(present)) {
      const isAtomic = owned && Object.keys(owned).length === 0;
      return [[name, isAtomic ? value : leaving(value, present, owned ?? {})]];
    }
    return present === undefined || owned ? [[name, value]] : [];
  });
  return Object.fromEntries(kept);
}
