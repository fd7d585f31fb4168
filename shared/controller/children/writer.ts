import { retryOnConflict } from '../../kube/conflict.ts';
import { namespaces } from '../../kube/kinds.ts';
import {
  controllerOf,
  controllerReference,
  controls,
  sameKind,
  type Kind,
  type KubeObject,
  type Manifest,
} from '../../kube/types.ts';
import { APPLIED, type ApplyOptions, type Children } from '../../operator/children.ts';
import type { Context } from '../../operator/context.ts';
import type { Resource } from '../../operator/declaration.ts';
import type { Unfinished } from '../../operator/outcome.ts';
import { replicaFailureOf } from '../../operator/replica-failure.ts';
import { Stop } from '../../operator/stop.ts';
import { describeHold, heldManifest, TEMPLATE_REVISION } from './held-template.ts';
import { stillOurs, wasMadeByUs } from './managed-fields.ts';
import { hasLabels, leavingOthersFields, MADE_FOR, madeFor, mayOwn, refuseIfForeign } from './ownership.ts';
import { placeOf, updateChild } from './update.ts';
import { isAutoscaled, rescales, restarts, specOf, withSpec } from './workloads.ts';

const MAX_ATTEMPTS = 3;
/** No object has this version, so an apply that names it creates the object or fails with 409. */
const ONLY_IF_ABSENT = '1';

/** Writes the children of one object. */
export class ChildWriter implements Children {
  /** By child: trouble that let the pass go on, and that it must still end with. */
  readonly problems = new Map<string, Unfinished>();
  /** By workload with a template revision: why it keeps an older template, if it does. */
  readonly holds = new Map<string, string | undefined>();
  readonly #context: Context;
  readonly #owner: Resource;

  readonly #foreign: boolean;
  /** Where children go unless they say otherwise. Those of a Namespace go inside it. */
  readonly #namespace: string | undefined;

  constructor(context: Context, owner: Resource, { foreign = false } = {}) {
    this.#foreign = foreign;
    this.#namespace = sameKind(owner, namespaces) ? owner.metadata.name : owner.metadata.namespace;
    this.#context = context;
    this.#owner = owner;
  }

  async apply<T extends KubeObject>(
    kind: Kind<T>,
    given: Manifest,
    options: ApplyOptions<T> = {},
  ): Promise<T> {
    const { kube } = this.#context;
    const { name, namespace = kind.namespaced ? this.#namespace : undefined } = given.metadata;
    const manifest = { ...given, metadata: { ...given.metadata, namespace } };
    // The children of a new object rarely exist, so try creating them without a read.
    const known = options.live !== undefined ? options.live : this.#isNew() ? null : undefined;

    const child = await retryOnConflict(async ({ first, last }) => {
      const live =
        first && known !== undefined ? (known ?? undefined) : await kube.get(kind, name, namespace);
      if (options.template) this.holds.set(`${kind.kind} ${name}`, undefined);
      if (live) return this.#converge(kind, live, manifest, options, last);
      const wanted = this.#stamped(manifest, true, options);
      const metadata = { ...wanted.metadata, resourceVersion: ONLY_IF_ABSENT };
      return kube.apply(kind, { ...wanted, metadata }, `create ${kind.kind} ${namespace}/${name}`);
    }, MAX_ATTEMPTS);
    const failure = replicaFailureOf(child);
    if (failure) this.problems.set(placeOf(child), failure);
    return child;
  }

  async adopt<T extends KubeObject>(
    kind: Kind<T>,
    live: T,
    labels: Record<string, string>,
    otherLabels = {},
  ): Promise<T> {
    const owner = this.#owner;
    const { kube } = this.#context;
    const { namespace = live.metadata.namespace, deletionTimestamp } = owner.metadata;
    const { ownerReferences = [] } = live.metadata;
    const hasOwner = controllerOf(live) ?? ownerReferences.find(({ uid }) => uid === owner.metadata.uid);
    // Either way, an owner reference would have the object collected.
    const unsafe = deletionTimestamp ?? live.metadata.namespace !== namespace;
    if (unsafe) return live;
    const all = { ...otherLabels, ...labels };
    const lacksLabels = Object.entries(all).some(([key, value]) => live.metadata.labels?.[key] !== value);
    // One that the replaced operator made may never have had them.
    if (lacksLabels && controls(owner, live) && wasMadeByUs(live))
      return kube.patch(kind, live, { metadata: { labels: all } }, { words: `label ${placeOf(live)}` });
    if (hasOwner || !hasLabels(owner, live, labels)) return live;
    const metadata = { labels: all, ownerReferences: [...ownerReferences, controllerReference(owner)] };
    return kube.patch(kind, live, { metadata }, { words: `adopt ${placeOf(live)}` });
  }

  async remove(kind: Kind, name: string, namespace = this.#namespace): Promise<void> {
    const { kube } = this.#context;
    const live = await kube.get(kind, name, namespace);
    if (live && controls(this.#owner, live) && !live.metadata.deletionTimestamp)
      await kube.delete(kind, live);
  }

  refuseIfForeign(live: KubeObject): void {
    refuseIfForeign(this.#owner, live);
  }

  #isNew(): boolean {
    return !this.#foreign && this.#owner.status === undefined && !this.#owner.metadata.finalizers;
  }

  #stamped(manifest: Manifest, own: boolean, { unowned, template }: ApplyOptions<unknown>): Manifest {
    // An owner reference across namespaces would have the child collected at once.
    const { namespace = manifest.metadata.namespace } = this.#owner.metadata;
    const owned = own && manifest.metadata.namespace === namespace;
    const marks = {
      ...(own && unowned === 'share' && { [MADE_FOR]: madeFor(this.#owner) }),
      ...(template && { [TEMPLATE_REVISION]: String(template.revision) }),
    };
    const metadata = {
      ...manifest.metadata,
      ...(Object.keys(marks).length > 0 && { annotations: { ...manifest.metadata.annotations, ...marks } }),
      ownerReferences: owned ? [controllerReference(this.#owner)] : undefined,
    };
    const digest = this.#context.secrets.digest({ ...manifest, metadata }).slice(0, 20);
    return {
      ...manifest,
      metadata: { ...metadata, annotations: { ...metadata.annotations, [APPLIED]: digest } },
    };
  }

  async #converge<T extends KubeObject>(
    kind: Kind<T>,
    live: T,
    manifest: Manifest,
    options: ApplyOptions<T>,
    last: boolean,
  ): Promise<T> {
    const { kube, secrets } = this.#context;
    const owner = this.#owner;
    const asOurs = this.#stamped(manifest, true, options);
    const own = mayOwn(owner, live, asOurs, options.unowned);
    const stamped = own ? asOurs : this.#stamped(leavingOthersFields(manifest, live), false, options);

    const rescaling = kind.apiVersion === 'apps/v1' && rescales(live, stamped);
    const autoscaled = rescaling && (await isAutoscaled(kube, live));
    const same = live.metadata.annotations?.[APPLIED] === stamped.metadata.annotations?.[APPLIED];
    const enforced = autoscaled ? withSpec(stamped, { replicas: undefined }) : stamped;
    if (same && rescaling === autoscaled && stillOurs(live, enforced)) return live;
    // Leaving the field out would reset it to 1 for as long as it is ours.
    const wanted = autoscaled ? withSpec(stamped, { replicas: specOf(live).replicas }) : stamped;

    const workload = { owner, live, wanted };
    const held = own && options.template && heldManifest(secrets, workload, options.template);
    if (held && options.template)
      this.holds.set(`${kind.kind} ${live.metadata.name}`, describeHold(workload, options.template));
    // The version only lets us recognize our own event. A child whose status keeps changing is written without it.
    const regardless = last && controls(owner, live) && !autoscaled;
    const update = { kind, owner, live, wanted: held || wanted, words: options.words, own, regardless };
    const result = await updateChild(this.#context, { ...update, held: !!held, acceptedBefore: same });
    if ('child' in result) {
      if (restarts(live, result.child)) this.#context.noteInHistory(`restart the pods of ${placeOf(live)}`);
      return result.child;
    }
    // What follows a workload, such as revoking the key of its old pods, must not take it for updated.
    if (specOf(live).template) throw new Stop(result.edit);
    this.problems.set(placeOf(live), result.edit);
    return live;
  }
}
