import type * as k8s from '@kubernetes/client-node';
import type { CheckedManifest } from '../kube/manifest.ts';
import type { Kind, KubeObject, Manifest, Wire } from '../kube/types.ts';

/** A digest of the manifest that we last applied. */
export const APPLIED = 'outboard.dev/applied';

export type PodTemplate = Wire<k8s.V1PodTemplateSpec>;

/** Lets a new version of an operator change a pod template without restarting the pods that exist. */
export interface TemplateOptions {
  /** Raise it whenever the same object and inputs give another template. */
  revision: number;
  /**
   * The parts of a template that do not come from the object's spec, such as the checksum of a Secret. If they
   * differ between the live template and the new one, the pods restart. Leave out what a revision changes.
   */
  inputs?: (template: PodTemplate) => unknown;
}

export interface ApplyOptions<T> {
  /**
   * What to do with an existing object of that name that has no controller and lacks our labels. `share` sets those
   * of our fields that nobody else has set, and never owns it. `adopt` is for a caller that knows it to be ours.
   * `refuse`, the default, stalls with the reason `ChildConflict`.
   */
  unowned?: 'refuse' | 'share' | 'adopt';
  /** For a workload. One with an older revision keeps its template until its object is edited or a person asks. */
  template?: TemplateOptions;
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
  /**
   * For a child that is not applied, such as a generated Secret: becomes its controller again, if it has none and
   * has `labels`. A child that we made or adopted gets `labels` and `otherLabels` back. Returns the live object.
   */
  adopt<T extends KubeObject>(
    kind: Kind<T>,
    live: T,
    labels: Record<string, string>,
    otherLabels?: Record<string, string>,
  ): Promise<T>;
  /** Deletes a child that is no longer wanted, if this object controls it. */
  remove(kind: Kind, name: string, namespace?: string): Promise<void>;
  /** Stops the pass if something else controls this object. */
  refuseIfForeign(live: KubeObject): void;
}
