import type * as z from 'zod';
import type { Change } from '../../events/schema.ts';
import type { ClusterSettings } from '../config/schema.ts';
import { deployments } from '../kube/kinds.ts';
import { sameKind, type Kind, type KubeObject } from '../kube/types.ts';
import { HOUR } from '../util/duration.ts';
import type { Key } from './key.ts';
import { replicaFailureOf } from './replica-failure.ts';

export interface Resource<Spec = unknown, Status = unknown> extends KubeObject {
  spec: Spec;
  status?: Status;
}

export interface Watch<Seen extends KubeObject = KubeObject> {
  kind: Kind<Seen>;
  labelSelector?: string;
  fieldSelector?: string;
  /**
   * The part of an object that matters, as JSON: the forwarder drops changes that leave it the same.
   * Undefined means that the object does not matter. Secrets and ConfigMaps show their metadata only.
   */
  view?(object: Seen): unknown;
}

/** Types the `view` of a watch or a reference from its kind. */
export const watch = <Seen extends KubeObject>(
  kind: Kind<Seen>,
  rest: Omit<Watch<Seen>, 'kind'> = {},
): Watch => ({
  kind,
  ...rest,
});

export interface Reference<T = Resource> extends Watch {
  /** Whether this object of ours uses the changed one. It costs one list per namespace and batch. */
  usedBy?(object: T, change: Change, settings: ClusterSettings): boolean;
  /** Whether objects in other namespaces may use the changed one, so that finding them takes a list of all. */
  usedAcrossNamespaces?(change: Change): boolean;
  /** For when the change itself names the objects to wake. */
  keys?(change: Change): Omit<Key, 'cluster'>[];
}

export interface Sweep<T = Resource> {
  /** Its name in `outboard.yaml` and in the scheduled rule. */
  name: string;
  everyMs: number;
  /** Which objects it wakes; all, when left out. */
  wakes?(object: T, nowMs: number): boolean;
}

export interface PolicyRule {
  apiGroups: string[];
  resources: string[];
  verbs: string[];
  resourceNames?: string[];
}

export interface DeclaredRule extends PolicyRule {
  /** The path of a boolean setting, such as `dns.deleteZones`. The rule is granted only where that is true. */
  feature?: string;
}

export interface Column {
  name: string;
  type: 'string' | 'integer' | 'boolean' | 'date';
  jsonPath: string;
  priority?: number;
}

interface Common {
  /** Of the function, its queue and its rule. */
  name: string;
  /** The operator that it belongs to, as `outboard.yaml` names it. */
  family: string;
  description: string;
  /** The path of a boolean setting. The function is off, and gets no permissions, unless that is true. */
  feature?: string;
  /** Its Lambda handler, where `serverless.yml` does not list the function: `path/to/file.handler`. */
  handler?: string;
  timeoutSeconds: number;
  memoryMb: number;
  /** Those beyond what the rest of the declaration implies; see `infra/manifests/rbac.ts`. */
  rights: DeclaredRule[];
}

/** A function with one key per object of a kind. */
export interface KindDeclaration<Spec = unknown, Status = unknown> extends Common {
  keyedBy: 'object';
  kind: Kind<Resource<Spec, Status>>;
  shortNames?: string[];
  categories?: string[];
  spec: z.ZodType<Spec>;
  /**
   * What to do with a spec field that `spec` does not list. `stall` is for a CRD that others publish too, and that
   * may be newer than this code. The default is `ignore`.
   */
  unknownFields?: 'ignore' | 'stall';
  status: z.ZodObject & z.ZodType<Status>;
  columns: Column[];
  /** Gives the CRD a scale subresource, for `kubectl scale`. */
  scale?: { specReplicasPath: string; statusReplicasPath: string };
  /** Added before the pass's first write, and removed once `finalize` is done. */
  finalizer?: string;
  /** Whether this object has anything to clean up; all have, when left out. */
  needsFinalizer?(object: Resource<Spec, Status>): boolean;
  /** False leaves an object wholly alone, as one that belongs to another controller. Its spec is not parsed yet. */
  manages?(object: Resource): boolean;
  /** Kinds that it controls by owner reference. */
  children: Watch[];
  references: Reference<Resource<Spec, Status>>[];
  sweeps: Sweep<Resource<Spec, Status>>[];
}

/** All that a CRD is made from. */
export type KindDefinition = { kind: Kind; spec: z.ZodType; status: z.ZodType } & Pick<
  KindDeclaration,
  'description' | 'shortNames' | 'categories' | 'columns' | 'scale'
>;

/** A function with one key per cluster, which any of its watches wakes. */
export interface ClusterDeclaration extends Common {
  keyedBy: 'cluster';
  /** It does nothing in a cluster without this kind's CRD. */
  kind: Kind;
  /** Kinds that have no function of their own, and whose CRDs come with this one. */
  defines?: KindDefinition[];
  watches: Watch[];
  sweeps: Pick<Sweep, 'name' | 'everyMs'>[];
}

/** Data and pure functions only: the forwarder and the deployment read it without loading a reconciler. */
export type Declaration = KindDeclaration | ClusterDeclaration;

/** Every function has it, and it wakes everything. */
export const RESYNC = { name: 'resync', everyMs: HOUR };

const DEFAULTS = { timeoutSeconds: 60, memoryMb: 512, rights: [] };

type Optional<T, K extends keyof T> = Omit<T, K | 'keyedBy'> & Partial<Pick<T, K>>;
type Defaulted = keyof typeof DEFAULTS | 'sweeps';

/** The runtime reports a Deployment's `ReplicaFailure`, so no view may hide it. */
const showingReplicaFailure = (child: Watch): Watch =>
  child.view && sameKind(child.kind, deployments)
    ? { ...child, view: (object) => [child.view?.(object), !!replicaFailureOf(object)] }
    : child;

export function declareKind<Spec, Status>(
  given: Optional<
    Omit<KindDeclaration<Spec, Status>, 'kind'>,
    Defaulted | 'children' | 'references' | 'columns'
  > & {
    kind: Kind;
  },
): KindDeclaration<Spec, Status> {
  return {
    ...DEFAULTS,
    references: [],
    columns: [],
    ...given,
    children: (given.children ?? []).map(showingReplicaFailure),
    keyedBy: 'object',
    kind: given.kind as Kind<Resource<Spec, Status>>,
    sweeps: [...(given.sweeps ?? []), RESYNC],
  };
}

export const declareClusterLoop = (given: Optional<ClusterDeclaration, Defaulted>): ClusterDeclaration => ({
  ...DEFAULTS,
  ...given,
  keyedBy: 'cluster',
  sweeps: [...(given.sweeps ?? []), RESYNC],
});

export const isKindDeclaration = (each: Declaration): each is KindDeclaration => each.keyedBy === 'object';

/** The object with its spec parsed, or undefined if it does not parse. */
export function withParsedSpec<Spec, Status>(
  declaration: KindDeclaration<Spec, Status>,
  object: Resource<unknown, Status>,
): Resource<Spec, Status> | undefined {
  const spec = declaration.spec.safeParse(object.spec ?? {});
  return spec.success ? { ...object, spec: spec.data } : undefined;
}

export const PAUSED = 'outboard.dev/paused';
