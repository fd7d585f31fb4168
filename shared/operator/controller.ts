import * as z from 'zod';
import { isSelected } from '../kube/list-selectors.ts';
import type { Kind, KubeObject } from '../kube/types.ts';
import {
  declareKind,
  viewOf,
  type KindDeclaration,
  type Reference,
  type Sectioned,
  type SectionOf,
  type Sweep,
  type Watch,
} from './declaration.ts';
import type { KindOperator, Pass, Probe } from './operator.ts';
import type { Outcome } from './outcome.ts';

// Controllers for kinds that are someone else's, such as Namespace or another project's CRD.

export interface ControllerDeclaration<T = KubeObject, Section = unknown> extends KindDeclaration<
  unknown,
  unknown,
  Section
> {
  /** Never set: it carries the type of the objects. */
  readonly object?: T;
}

type Passed =
  'feature' | 'handler' | 'timeoutSeconds' | 'memoryMb' | 'rights' | 'iam' | 'finalizer' | 'children';

export interface ControllerOptions<T extends KubeObject>
  extends Watch<T>, Partial<Pick<KindDeclaration, Passed>> {
  name: string;
  description: string;
  references?: Reference<T>[];
  sweeps?: Sweep<T>[];
}

/** One key for each object that the selectors match. One that stops matching is finalized, as if it were deleted. */
export function declareController<
  T extends KubeObject,
  Family extends string = string,
  Settings = unknown,
  Credential extends string = never,
>(
  options: ControllerOptions<T> & Sectioned<Family, Settings, Credential>,
): ControllerDeclaration<T, SectionOf<Family, Settings, Credential>> {
  const { labelSelector, fieldSelector, view, fields, references, sweeps, ...rest } = options;
  return declareKind<unknown, unknown, Family, Settings, Credential>({
    ...rest,
    kind: rest.kind as Kind,
    foreign: { labelSelector, fieldSelector, fields, view: viewOf({ view, fields } as Watch) },
    spec: z.unknown(),
    status: z.object({}),
    references: references as Reference[] | undefined,
    sweeps: sweeps as Sweep[] | undefined,
  });
}

/** Whether a pass has anything to do with the object: it is selected, or it still has to be let go. */
export const concerns = ({ foreign, finalizer }: KindDeclaration, object: KubeObject): boolean =>
  isSelected(object, foreign) || !!object.metadata.finalizers?.includes(finalizer ?? '');

/** What narrows a list of a function's objects. With a finalizer, it must also find those that no longer match. */
export const listSelectorsOf = ({ foreign, finalizer }: KindDeclaration) =>
  foreign && !finalizer ? { labelSelector: foreign.labelSelector, fieldSelector: foreign.fieldSelector } : {};

export interface ControllerPass<T, Section = unknown> extends Omit<
  Pass<unknown, unknown, Section>,
  'object' | 'status' | 'saveStatus'
> {
  object: T;
}

export interface Controller<T, Section = unknown> {
  reconcile(pass: ControllerPass<T, Section>): Promise<Outcome | void>;
  /** Runs when the object is being deleted or no longer matches. It needs a `finalizer` in the declaration. */
  finalize?(pass: ControllerPass<T, Section>): Promise<Outcome | void>;
  probe?: Probe;
}

export const defineController = <T, Section>(
  declaration: ControllerDeclaration<T, Section>,
  controller: Controller<T, Section>,
): KindOperator => ({ declaration, ...controller }) as unknown as KindOperator;
