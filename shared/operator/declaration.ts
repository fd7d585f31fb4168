import * as z from 'zod';
import type { Change } from '../../events/schema.ts';
import type { SecretReference } from '../config/fields.ts';
import type { ClusterSettings } from '../config/schema.ts';
import { deployments } from '../kube/kinds.ts';
import { groupOf, sameKind, type Kind, type KubeObject } from '../kube/types.ts';
import { HOUR } from '../util/duration.ts';
import { valueAt, type JsonObject } from '../util/json.ts';
import { conditions, observedGeneration, type Condition, type Rule } from './fields.ts';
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
  /** A `view` as dotted paths, such as `status.readyReplicas`. The stock forwarder can apply these, and no function. */
  fields?: string[];
  /** Drops every event about such an object. Unlike a `view`, it takes no memory in the forwarder. */
  ignores?(object: Seen): boolean;
}

/** On a Secret or a ConfigMap: only the function that wrote it reads it. */
export const PRIVATE = 'outboard.dev/private';

/** For `ignores`, in a reference to the user's Secrets or ConfigMaps. */
export const isPrivate = ({ metadata }: KubeObject): boolean => metadata.annotations?.[PRIVATE] === 'true';

export const viewOf = ({ view, fields }: Pick<Watch, 'view' | 'fields'>): Watch['view'] =>
  view ?? (fields && ((object) => fields.map((path) => valueAt(object, path))));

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

export interface IamStatement {
  /** `Allow`, when left out. */
  Effect?: 'Allow' | 'Deny';
  Action: string | string[];
  Resource?: unknown;
  Condition?: JsonObject;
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
  /** Its operator's section in each cluster of `outboard.yaml`. The functions of one operator share the section. */
  settings?: z.ZodObject;
  /** What each credential is, by its name. Each is a reference in that section. */
  credentials?: Record<string, string>;
  /** Added to this function's IAM role, and to no other. */
  iam?: IamStatement[];
}

/** What `settings` and `credentials` add to the type of `pass.settings`. */
export type SectionOf<Family extends string, Settings, Credential extends string> = string extends Family
  ? unknown
  : Record<Family, Settings & Partial<Record<Credential, SecretReference>>>;

/** The fields from which `SectionOf` is inferred. */
export interface Sectioned<Family extends string, Settings, Credential extends string> {
  family: Family;
  settings?: z.ZodObject & z.ZodType<Settings>;
  credentials?: Record<Credential, string>;
}

/** A function with one key per object of a kind. */
export interface KindDeclaration<Spec = unknown, Status = unknown, Section = unknown> extends Common {
  keyedBy: 'object';
  /** Never set: it carries the type of the operator's settings. */
  readonly section?: Section;
  /** Set for a kind that is someone else's: it gets no CRD and no status from us. It says which objects count. */
  foreign?: Omit<Watch, 'kind'>;
  /** CEL rules on the whole object, which can see `metadata.name` and `status`. */
  rules?: Rule[];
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
  /** False for an object that is not meant to be Ready, such as one with no replicas. It then raises no alarm. */
  expectsReady?(object: Resource<Spec, Status>): boolean;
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
  'description' | 'shortNames' | 'categories' | 'columns' | 'scale' | 'rules'
>;

/** A function with one key per cluster, which any of its watches wakes. */
export interface ClusterDeclaration extends Common {
  keyedBy: 'cluster';
  /** It does nothing in a cluster without this kind's CRD. */
  kind: Kind;
  /** Kinds that have no function of their own, and whose CRDs come with this one. */
  defines?: KindDefinition[];
  /** Its operator has a `reporter`, which answers for nodes, pending pods and spend. */
  reportsCapacity?: boolean;
  watches: Watch[];
  sweeps: Pick<Sweep, 'name' | 'everyMs'>[];
}

/** Data and pure functions only: the forwarder and the deployment read it without loading a reconciler. */
export type Declaration = KindDeclaration | ClusterDeclaration;

/** Every function has it, and it wakes everything. */
export const RESYNC = { name: 'resync', everyMs: HOUR };

const DEFAULTS = { timeoutSeconds: 60, memoryMb: 512, rights: [] };

export type Optional<T, K extends keyof T> = Omit<T, K | 'keyedBy'> & Partial<Pick<T, K>>;
type Defaulted = keyof typeof DEFAULTS | 'sweeps';

/** The runtime reports a Deployment's `ReplicaFailure`, so no view may hide it. */
const showingReplicaFailure = (child: Watch): Watch =>
  child.view && sameKind(child.kind, deployments)
    ? { ...child, view: (object) => [child.view?.(object), !!replicaFailureOf(object)] }
    : child;

const withView = <T extends Watch>(each: T): T => (each.fields ? { ...each, view: viewOf(each) } : each);

const DEFAULT_STATUS = z.object({ conditions, observedGeneration }).describe('What the last pass found.');
type DefaultStatus = { conditions?: Condition[]; observedGeneration?: number };

/** No CRD may be in one of these groups, so a kind there is Kubernetes' own. */
const isReserved = (kind: Kind): boolean => /^[^.]*$|(^|\.)(k8s|kubernetes)\.io$/.test(groupOf(kind));

export function declareKind<
  Spec,
  Status = DefaultStatus,
  Family extends string = string,
  Settings = unknown,
  Credential extends string = never,
>(
  given: Optional<
    Omit<KindDeclaration<Spec, Status>, 'kind' | 'section' | keyof Sectioned<Family, Settings, Credential>>,
    Defaulted | 'children' | 'references' | 'columns' | 'status'
  > &
    Sectioned<Family, Settings, Credential> & { kind: Kind },
): KindDeclaration<Spec, Status, SectionOf<Family, Settings, Credential>> {
  return {
    ...DEFAULTS,
    columns: [],
    status: DEFAULT_STATUS as unknown as KindDeclaration<Spec, Status>['status'],
    ...(isReserved(given.kind) && { foreign: {} }),
    ...given,
    children: (given.children ?? []).map(withView).map(showingReplicaFailure),
    references: (given.references ?? []).map(withView),
    keyedBy: 'object',
    kind: given.kind as Kind<Resource<Spec, Status>>,
    sweeps: [...(given.sweeps ?? []), RESYNC],
  };
}

export const declareClusterLoop = (given: Optional<ClusterDeclaration, Defaulted>): ClusterDeclaration => ({
  ...DEFAULTS,
  ...given,
  keyedBy: 'cluster',
  watches: given.watches.map(withView),
  sweeps: [...(given.sweeps ?? []), RESYNC],
});

export const isKindDeclaration = (each: Declaration): each is KindDeclaration => each.keyedBy === 'object';

/** Whether the function's kind is ours to define, and its objects ours to delete. */
export const ownsKind = (each: Declaration): boolean => each.keyedBy === 'cluster' || !each.foreign;

/** The object with its spec parsed, or undefined if it does not parse. */
export function withParsedSpec<Spec, Status>(
  declaration: KindDeclaration<Spec, Status>,
  object: Resource<unknown, Status>,
): Resource<Spec, Status> | undefined {
  const spec = declaration.spec.safeParse(object.spec ?? {});
  return spec.success ? { ...object, spec: spec.data } : undefined;
}

export const PAUSED = 'outboard.dev/paused';
