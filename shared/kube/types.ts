import type { Text } from '../util/secret.ts';

export interface OwnerReference {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
  controller?: boolean;
  blockOwnerDeletion?: boolean;
}

export interface ManagedFields {
  time?: string;
  manager?: string;
  operation?: string;
  apiVersion?: string;
  subresource?: string;
  fieldsType?: string;
  fieldsV1?: FieldSet;
}

export interface FieldSet {
  [step: string]: FieldSet;
}

/** The metadata of an object that we are about to write. */
export interface NewMetadata {
  name: string;
  namespace?: string;
  resourceVersion?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  finalizers?: string[];
  ownerReferences?: OwnerReference[];
}

/** The metadata of an object that the API server returned. */
export interface Metadata extends NewMetadata {
  uid: string;
  resourceVersion: string;
  creationTimestamp: string;
  generation?: number;
  deletionTimestamp?: string;
  deletionGracePeriodSeconds?: number;
  managedFields?: ManagedFields[];
}

export interface KubeObject {
  apiVersion: string;
  kind: string;
  metadata: Metadata;
}

/** An object to write. Its `apiVersion` and `kind` come from the `Kind` that it is written as. */
export interface Manifest {
  metadata: NewMetadata;
  [field: string]: unknown;
}

/** A client-node type as it arrives: times are text, and environment values may be secret handles. */
export type Wire<T> = T extends Date
  ? string
  : T extends (infer Item)[]
    ? Wire<Item>[]
    : T extends object
      ? {
          [K in keyof T]: K extends 'env'
            ? { name: string; value?: Text; valueFrom?: object }[] | undefined
            : Wire<T[K]>;
        }
      : T;

export type Stored<T> = Omit<Wire<T>, keyof KubeObject> & KubeObject;

export interface Kind<T extends KubeObject = KubeObject, Model = unknown> {
  apiVersion: string;
  kind: string;
  plural: string;
  namespaced: boolean;
  /** Never set: it carries the type that reads of this kind return. */
  readonly shape?: T;
  /** Never set: it carries the model that manifests of this kind are checked against. */
  readonly model?: Model;
}

export const namespacedKind = <T extends KubeObject = KubeObject, Model = unknown>(
  apiVersion: string,
  kind: string,
  plural = `${kind.toLowerCase()}s`,
): Kind<T, Model> => ({ apiVersion, kind, plural, namespaced: true });

export const clusterKind = <T extends KubeObject = KubeObject, Model = unknown>(
  apiVersion: string,
  kind: string,
  plural?: string,
): Kind<T, Model> => ({ ...namespacedKind<T, Model>(apiVersion, kind, plural), namespaced: false });

type Typed = Pick<Kind, 'apiVersion' | 'kind'>;

export const groupOf = ({ apiVersion }: Pick<Kind, 'apiVersion'>): string =>
  apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')));

/** Versions of one kind are the same kind. */
export const sameKind = (a: Typed, b: Typed): boolean => a.kind === b.kind && groupOf(a) === groupOf(b);

export const controllerOf = (object: { metadata: NewMetadata }): OwnerReference | undefined =>
  object.metadata.ownerReferences?.find((owner) => owner.controller);

export const controls = (owner: KubeObject, child: KubeObject): boolean =>
  controllerOf(child)?.uid === owner.metadata.uid;

export const controllerReference = ({ apiVersion, kind, metadata }: KubeObject): OwnerReference => ({
  apiVersion,
  kind,
  name: metadata.name,
  uid: metadata.uid,
  controller: true,
  blockOwnerDeletion: true,
});
