import { MAX_ERROR_TEXT, OutboardError } from '../util/errors.ts';
import type { Reply } from '../util/http.ts';
import { isJsonObject } from '../util/json.ts';
import { shortened } from '../util/text.ts';
import type { Kind } from './types.ts';

export interface KubeRequest {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  path: string;
  query?: Record<string, string | number | undefined>;
  headers?: Record<string, string>;
  body?: unknown;
}

export const PATCH_TYPES = {
  merge: 'application/merge-patch+json',
  json: 'application/json-patch+json',
  apply: 'application/apply-patch+yaml',
};

/** A list and a watch need different types. A watch with the list's type answers 200 and delivers nothing. */
export const metadataOnly = (as: 'PartialObjectMetadata' | 'PartialObjectMetadataList') => ({
  accept: `application/json;as=${as};g=meta.k8s.io;v=v1`,
});

/** Whether any object could have this name. Others would change the meaning of a path. */
export const isAddressable = (name: string): boolean => !/^\.{0,2}$|[/%]/.test(name);

function segment(name: string): string {
  if (!isAddressable(name)) throw new OutboardError(`${JSON.stringify(name)} cannot be an object's name`);
  return encodeURIComponent(name);
}

export function collectionPath(kind: Kind, namespace?: string): string {
  const root = kind.apiVersion.includes('/') ? '/apis' : '/api';
  const scope = kind.namespaced && namespace !== undefined ? `/namespaces/${segment(namespace)}` : '';
  return `${root}/${kind.apiVersion}${scope}/${kind.plural}`;
}

export const objectPath = (kind: Kind, { name, namespace }: { name: string; namespace?: string }): string =>
  `${collectionPath(kind, namespace)}/${segment(name)}`;

export function pathWithQuery({ path, query = {} }: Pick<KubeRequest, 'path' | 'query'>): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== '');
  const search = new URLSearchParams(given.map(([key, value]): [string, string] => [key, String(value)]));
  return given.length > 0 ? `${path}?${search.toString()}` : path;
}

/** Whether the reply is from the API server itself, and not from a service behind its proxy. */
export const isKubeStatus = (body: unknown): body is { message?: string; reason?: string } =>
  isJsonObject(body) && body.kind === 'Status';

/** The API server answered with an error. */
export class KubeError extends OutboardError {
  readonly status: number;
  readonly reason: string | undefined;
  readonly retryAfterMs: number | undefined;

  constructor({ status, body, retryAfterMs }: Reply) {
    const said = isKubeStatus(body) ? body : {};
    super(explain(status, shortened(said.message ?? `the API server answered ${status}`, MAX_ERROR_TEXT)));
    this.status = status;
    this.reason = said.reason;
    this.retryAfterMs = retryAfterMs;
  }
}

function explain(status: number, message: string): string {
  if (status === 401) return 'the cluster refused our credentials (401); renew the token or the kubeconfig';
  if (status !== 403 || !/User ".*" cannot /.test(message)) return message;
  const [, verb, resource, group] =
    /cannot (\w+) resource "([^"]+)" in API group "([^"]*)"/.exec(message) ?? [];
  const line = `{ apiGroups: ['${group}'], resources: ['${resource}'], verbs: ['${verb}'] }`;
  const declare = verb ? `, or if it is not among them, add ${line} to the declaration's \`rights\`` : '';
  return `${message}; grant that permission (\`outboard rbac\` prints all that are needed)${declare}`;
}

export const hasStatus = (error: unknown, ...statuses: number[]): error is KubeError =>
  error instanceof KubeError && statuses.includes(error.status);
