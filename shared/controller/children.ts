import { bodyOf } from '../effects/kube.ts';
import { retryOnConflict } from '../kube/conflict.ts';
import {
  controllerOf,
  controllerReference,
  controls,
  sameKind,
  type Kind,
  type KubeObject,
  type Manifest,
} from '../kube/types.ts';
import { APPLIED, type ApplyOptions, type Children } from '../operator/children.ts';
import type { Context } from '../operator/context.ts';
import type { Resource } from '../operator/declaration.ts';
import { stalled, wait } from '../operator/outcome.ts';
import { Stop } from '../operator/stop.ts';
import { stillOurs, upgradeManagedFields } from './managed-fields.ts';
const MAX_ATTEMPTS = 3;
/** No object has this version, so an apply that names it creates the object or fails with 409. */
const ONLY_IF_ABSENT = '1';

/** Objects that we do not own are not watched, so a timer checks whether the conflict has ended. */
const conflict = (message: string): Stop => new Stop(stalled('ChildConflict', message, 10_000));

/** Writes the children of one object. */
export class ChildWriter implements Children {
  readonly #context: Context;
  readonly #owner: Resource;

  constructor(context: Context, owner: Resource) {
    this.#context = context;
    this.#owner = owner;
  }

  async apply<T extends KubeObject>(
    kind: Kind<T>,
    given: Manifest,
    options: ApplyOptions<T> = {},
  ): Promise<T> {
    const { kube } = this.#context;
    const { name, namespace = this.#owner.metadata.namespace } = given.metadata;
    const manifest = { ...given, metadata: { ...given.metadata, namespace } };
    // The children of a new object rarely exist, so try creating them without a read.
    const known = options.live !== undefined ? options.live : this.#isNew() ? null : undefined;

    return retryOnConflict(async ({ first, last }) => {
      const live =
        first && known !== undefined ? (known ?? undefined) : await kube.get(kind, name, namespace);
      const wanted = this.#stamped(manifest, !live || this.#mayOwn(live, manifest, options.unowned));
      const same = live?.metadata.annotations?.[APPLIED] === wanted.metadata.annotations?.[APPLIED];
      if (live && same && stillOurs(live, wanted)) return live;
      const seen = live ? await this.#inherit(kind, live) : ONLY_IF_ABSENT;
      // The version only lets us recognize our own event. A child whose status keeps changing is written without it.
      const resourceVersion = last && live && controls(this.#owner, live) ? undefined : seen;
      const words = live ? options.words : `create ${kind.kind} ${namespace}/${name}`;
      return kube.apply(kind, { ...wanted, metadata: { ...wanted.metadata, resourceVersion } }, words);
    }, MAX_ATTEMPTS);
  }

  async remove(kind: Kind, name: string): Promise<void> {
    const { kube } = this.#context;
    const live = await kube.get(kind, name, this.#owner.metadata.namespace);
    if (live && controls(this.#owner, live) && !live.metadata.deletionTimestamp)
      await kube.delete(kind, live);
  }

  refuseIfForeign(live: KubeObject): void {
    const controller = controllerOf(live);
    if (!controller || controls(this.#owner, live)) return;
    const what = `${live.kind} ${live.metadata.name}`;
    if (sameKind(controller, this.#owner) && controller.name === this.#owner.metadata.name) {
      const message = `${what} belongs to a deleted object of the same name and is about to be collected`;
      throw new Stop(wait(1000, 'ChildTerminating', message, 60_000));
    }
    const message = `${what} is controlled by ${controller.kind} ${controller.name}; rename one of the two`;
    throw conflict(message);
  }

  #isNew(): boolean {
    return this.#owner.status === undefined && !this.#owner.metadata.finalizers;
  }

  #mayOwn(live: KubeObject, manifest: Manifest, unowned = 'refuse'): boolean {
    this.refuseIfForeign(live);
    if (controls(this.#owner, live)) return true;
    if (unowned === 'share') return false;
    // Ours, but orphaned, restored from a backup, or in another namespace.
    const labels = Object.entries(manifest.metadata.labels ?? {});
    if (labels.length > 0 && labels.every(([key, value]) => live.metadata.labels?.[key] === value))
      return true;
    const { name, namespace } = live.metadata;
    const message = `${live.kind} ${namespace}/${name} exists and is not ours; delete it, or rename one of the two`;
    throw conflict(message);
  }

  #stamped(manifest: Manifest, own: boolean): Manifest {
    // An owner reference across namespaces would have the child collected at once.
    const owned = own && manifest.metadata.namespace === this.#owner.metadata.namespace;
    const metadata = {
      ...manifest.metadata,
      ownerReferences: owned ? [controllerReference(this.#owner)] : undefined,
    };
    const digest = this.#context.secrets.digest({ ...manifest, metadata }).slice(0, 20);
    return {
      ...manifest,
      metadata: { ...metadata, annotations: { ...metadata.annotations, [APPLIED]: digest } },
    };
  }

  /** Takes over the fields of the operator that made the object. Returns the version to apply on. */
  async #inherit(kind: Kind, live: KubeObject): Promise<string> {
    const { name, namespace, resourceVersion } = live.metadata;
    const managedFields = upgradeManagedFields(live, this.#owner.metadata.uid);
    if (!managedFields) return resourceVersion;
    const words = `take over the fields of ${kind.kind} ${namespace}/${name}`;
    const body = { metadata: { resourceVersion, managedFields } };
    const reply = await this.#context.kube.send({ verb: 'merge', kind, name, namespace, body }, { words });
    return bodyOf<KubeObject>(reply).metadata.resourceVersion;
  }
}
