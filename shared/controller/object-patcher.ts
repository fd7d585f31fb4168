import type { Kube } from '../effects/kube.ts';
import type { Trace } from '../effects/operation.ts';
import { ignoreNotFound, retryOnConflict } from '../kube/conflict.ts';
import type { Kind } from '../kube/types.ts';
import type { Resource } from '../operator/declaration.ts';
import { mergePatchBetween, type JsonObject } from '../util/json.ts';
import { rebaseStatus } from './rebase-status.ts';

const MAX_ATTEMPTS = 4;

/** The object of a pass, and every write to it. Each write is conditional on the copy that we last saw. */
export class ObjectPatcher {
  readonly #kind: Kind<Resource>;
  readonly #trace: Trace;
  readonly #finalizer: string | undefined;
  #latest: Resource;
  /** The draft as it was last saved. */
  #saved: JsonObject;
  /**
   * The version that the reconciler's decisions are based on. It is no longer updated once someone else has
   * written.
   */
  #decidedOn: string;
  #adding: Promise<void> | undefined;

  constructor(kind: Kind<Resource>, object: Resource, finalizer: string | undefined, trace: Trace) {
    this.#kind = kind;
    this.#trace = trace;
    this.#finalizer = finalizer;
    this.#latest = object;
    this.#saved = statusOf(object);
    this.#decidedOn = object.metadata.resourceVersion;
  }

  get latest(): Resource {
    return this.#latest;
  }

  /** The status as this pass found it, or last saved it. */
  get savedStatus(): JsonObject {
    return this.#saved;
  }

  /** Put off until the first write, so that it can share a call with `annotate`. */
  ensureFinalizer(kube: Kube): Promise<void> {
    this.#adding ??= this.#missingFinalizers() ? this.annotate(kube, {}) : Promise.resolve();
    return this.#adding;
  }

  /** Null removes an annotation. Fails with 409 if anyone else has written since the pass began. */
  async annotate(kube: Kube, annotations: Record<string, string | null>, words?: string): Promise<void> {
    const named = Object.keys(annotations).length > 0;
    const metadata = { annotations: named ? annotations : undefined, finalizers: this.#missingFinalizers() };
    await this.patch(kube, { metadata }, words ?? (named ? undefined : `add finalizer ${this.#finalizer}`));
  }

  async patch(kube: Kube, patch: JsonObject, words?: string): Promise<void> {
    const seen = { metadata: { ...this.#latest.metadata, resourceVersion: this.#decidedOn } };
    this.#latest = await kube.patch(this.#kind, seen, patch, { words });
    this.#decidedOn = this.#latest.metadata.resourceVersion;
  }

  async removeFinalizer(kube: Kube): Promise<void> {
    const finalizers = this.#latest.metadata.finalizers?.filter((each) => each !== this.#finalizer);
    await this.patch(kube, { metadata: { finalizers } }, `remove finalizer ${this.#finalizer}`).catch(
      ignoreNotFound,
    );
  }

  /** Whether it wrote. After a conflict our changes are laid over a fresh read. */
  async saveStatus(kube: Kube, draft: JsonObject): Promise<boolean> {
    const save = retryOnConflict(async ({ first }) => {
      if (!first && !(await this.#refresh(kube))) return false;
      const theirs = statusOf(this.#latest);
      const status = mergePatchBetween(theirs, rebaseStatus(this.#saved, draft, theirs));
      if (Object.keys(status).length === 0) return false;
      const upToDate = this.#decidedOn === this.#latest.metadata.resourceVersion;
      this.#latest = await kube.patch(this.#kind, this.#latest, { status }, { subresource: 'status' });
      this.#saved = draft;
      const { uid, resourceVersion } = this.#latest.metadata;
      if (upToDate) this.#decidedOn = resourceVersion;
      // This status rests on an older copy of the object, so its event must cause a pass that checks it.
      else this.#trace.echoes = this.#trace.echoes.filter((echo) => echo !== `${uid}@${resourceVersion}`);
      return true;
    }, MAX_ATTEMPTS);
    return (await save.catch(ignoreNotFound)) ?? false;
  }

  /** False if the object is gone, or was replaced by another of the same name. */
  async #refresh(kube: Kube): Promise<boolean> {
    const { name, namespace, uid } = this.#latest.metadata;
    const fresh = await kube.get(this.#kind, name, namespace);
    if (fresh?.metadata.uid !== uid) return false;
    this.#latest = fresh;
    return true;
  }

  #missingFinalizers(): string[] | undefined {
    const { finalizers = [], deletionTimestamp } = this.#latest.metadata;
    const wanted = this.#finalizer;
    return wanted && !deletionTimestamp && !finalizers.includes(wanted) ? [...finalizers, wanted] : undefined;
  }
}

const statusOf = (object: Resource): JsonObject => (object.status ?? {}) as JsonObject;
