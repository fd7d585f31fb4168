import type { JsonObject } from '../util/json.ts';
import type { Capacity, CapacityQuestion, Usage } from './capacity.ts';
import type { Children } from './children.ts';
import type { Context } from './context.ts';
import type { ClusterDeclaration, KindDeclaration, Resource } from './declaration.ts';
import type { EventContent } from './events.ts';
import type { Outcome } from './outcome.ts';
import type { StatusDraft } from './status.ts';

/** The context of a pass over one object. */
export interface Pass<Spec, Status, Section = unknown> extends Context {
  settings: Context['settings'] & Section;
  /** As read at the start of the pass. */
  object: Resource<Spec, Status>;
  status: StatusDraft<Status>;
  children: Children;
  /**
   * Records something on the object; null removes it. It fails if anyone else has written to the object
   * since the pass began, which makes it the write to put before a purchase or a rotation.
   */
  annotate(annotations: Record<string, string | null>, words?: string): Promise<void>;
  /** Any other merge patch of the object, under the same condition. */
  patch(patch: JsonObject, words?: string): Promise<void>;
  /**
   * Starts reads now that the pass will make later, so that they do not wait for each other. The same call, once, then
   * gets that answer. A write discards the answers about its own kind, and an outside write all outside ones.
   */
  readAhead(read: (early: Context) => Promise<unknown>): void;
  /** Saves the status now, where it must not wait for the end of the pass. */
  saveStatus(): Promise<void>;
  /** Queues a Kubernetes Event about the object. Call it on a change, not on every pass. */
  event(type: EventContent['type'], reason: string, message: string): void;
}

/** The pass type for a declaration: `PassOf<typeof declaration>`. */
export type PassOf<D> =
  D extends KindDeclaration<infer Spec, infer Status, infer Section> ? Pass<Spec, Status, Section> : never;

/** The same where the spec is undefined if it does not parse, as in `finalize` and `conclude`. */
export type LoosePassOf<D> =
  D extends KindDeclaration<infer Spec, infer Status, infer Section>
    ? Pass<Spec | undefined, Status, Section>
    : never;

export type ResourceOf<D> =
  D extends KindDeclaration<infer Spec, infer Status> ? Resource<Spec, Status> : never;

export interface Check {
  name: string;
  /** What is wrong, and its fix. Unset if the check passed. */
  problem?: string;
}

/** For `outboard doctor`: whether the outside systems answer, from where the function runs. It only reads. */
export type Probe = (context: Context) => Promise<Check[]>;

/** A step ends the pass early by throwing: a `Stop` for a chosen outcome, anything else for a failure. */
export interface Reconciler<Spec, Status, Section = unknown> {
  reconcile(pass: Pass<Spec, Status, Section>): Promise<Outcome | void>;
  /** Runs while the object is being deleted. The finalizer comes off when it ends as done. */
  finalize?(pass: Pass<Spec | undefined, Status, Section>): Promise<Outcome | void>;
  /**
   * Sets the final status on every exit, also for a spec that does not parse (stalled, `InvalidSpec`). It must make
   * no call. The default sets `Ready` from the outcome.
   */
  conclude?(pass: Pass<Spec | undefined, Status, Section>, outcome: Outcome): void;
  probe?: Probe;
}

export interface KindOperator<Spec = unknown, Status = unknown> extends Reconciler<Spec, Status> {
  declaration: KindDeclaration<Spec, Status>;
}

/** Both only read. Both give undefined for a cluster in which the operator has nothing to do. */
export interface CapacityReporter {
  usage(context: Context): Promise<Usage | undefined>;
  capacity(context: Context, question: CapacityQuestion): Promise<Capacity | undefined>;
}

export interface ClusterOperator {
  /** Set where the declaration has `reportsCapacity`. */
  reporter?: CapacityReporter;
  declaration: ClusterDeclaration;
  reconcile(context: Context): Promise<Outcome | void>;
  probe?: Probe;
}

export type Operator = KindOperator | ClusterOperator;

/** The runtime parses with the declaration's own schema, so it can hold all operators under one type. */
export const defineOperator = <Spec, Status, Section = unknown>(
  declaration: KindDeclaration<Spec, Status, Section>,
  reconciler: Reconciler<Spec, Status, Section>,
): KindOperator => ({ declaration, ...reconciler }) as unknown as KindOperator;

export const defineClusterOperator = (
  declaration: ClusterDeclaration,
  reconcile: ClusterOperator['reconcile'],
): ClusterOperator => ({ declaration, reconcile });

export const isKindOperator = (operator: Operator): operator is KindOperator =>
  operator.declaration.keyedBy === 'object';
