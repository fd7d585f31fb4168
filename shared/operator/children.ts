import type { CheckedManifest } from '../kube/manifest.ts';
import type { Kind, KubeObject, Manifest } from '../kube/types.ts';

/** A digest of the manifest that we last applied. */
export const APPLIED = 'outboard.dev/applied';

export interface ApplyOptions<T> {
  /**
   * What to do with an existing object of that name that has no controller and lacks our labels. `share` sets our
   * fields on it but never owns it. `refuse`, the default, stalls with the reason `ChildConflict`.
   */
  unowned?: 'refuse' | 'share';
  /** The live object, if the pass has just read it; null if it is absent. */
  live?: T | null;
  /** What a change to an existing object means, for plans and history. */
  words?: string;
}

/** The objects that a pass's object controls. They go in its namespace unless their manifest names another. */
export interface Children {
  /** Server-side apply, skipped when nothing differs. Returns the live object. */
  apply<T extends KubeObject, Model = unknown, Given extends Manifest = Manifest>(
    kind: Kind<T, Model>,
    manifest: CheckedManifest<Given, Model>,
    options?: ApplyOptions<T>,
  ): Promise<T>;
  /** Deletes a child that is no longer wanted, if this object controls it. */
  remove(kind: Kind, name: string): Promise<void>;
  /** Stops the pass if something else controls this object. */
  refuseIfForeign(live: KubeObject): void;
}
