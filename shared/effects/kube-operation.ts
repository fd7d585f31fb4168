import { discoveryRequest } from '../kube/discovery.ts';
import { events, secrets } from '../kube/kinds.ts';
import {
  collectionPath,
  metadataOnly,
  objectPath,
  PATCH_TYPES,
  pathWithQuery,
  type KubeRequest,
} from '../kube/request.ts';
import { sameKind, type Kind, type KubeObject } from '../kube/types.ts';
import { succeeded, type Reply } from '../util/http.ts';
import { isJsonObject } from '../util/json.ts';
import type { Operation } from './operation.ts';
import { expose, redact } from './redact.ts';

export const FIELD_MANAGER = 'outboard';

/** The `input` of an operation whose system is `kube`. */
export interface KubeCall {
  verb: 'get' | 'list' | 'create' | 'apply' | 'merge' | 'json-patch' | 'delete';
  kind: Kind;
  namespace?: string;
  name?: string;
  subresource?: string;
  query?: KubeRequest['query'];
  metadataOnly?: boolean;
  body?: unknown;
}

const VERBS = {
  get: { method: 'GET', word: 'read' },
  list: { method: 'GET', word: 'list' },
  create: { method: 'POST', word: 'create' },
  apply: { method: 'PATCH', word: 'apply', type: PATCH_TYPES.apply },
  merge: { method: 'PATCH', word: 'update', type: PATCH_TYPES.merge },
  'json-patch': { method: 'PATCH', word: 'update', type: PATCH_TYPES.json },
  delete: { method: 'DELETE', word: 'delete' },
} as const;

export function requestFor(call: KubeCall): KubeRequest {
  const { verb, kind, namespace, name = '', subresource, body } = call;
  const how = VERBS[verb];
  const onCollection = verb === 'list' || (verb === 'create' && !subresource);
  const base = onCollection ? collectionPath(kind, namespace) : objectPath(kind, { name, namespace });
  const manages = how.method === 'POST' || how.method === 'PATCH';
  return {
    method: how.method,
    path: subresource ? `${base}/${subresource}` : base,
    query: {
      ...call.query,
      fieldManager: manages && subresource !== 'eviction' ? FIELD_MANAGER : undefined,
      force: verb === 'apply' ? 'true' : undefined,
    },
    headers: {
      // The API server compresses only replies of more than 128 KiB.
      ...(verb === 'list' && { 'accept-encoding': 'gzip' }),
      ...('type' in how && { 'content-type': how.type }),
      ...(call.metadataOnly &&
        metadataOnly(onCollection ? 'PartialObjectMetadataList' : 'PartialObjectMetadata')),
    },
    body,
  };
}

export interface KubeExtras {
  /** Replaces the default "update Deployment ns/name". */
  words?: string;
  /** For a list: cuts each item down before anything keeps or records it. It must keep `metadata`. */
  keep?: (item: never) => unknown;
  /** See `Operation.shared`. */
  shared?: boolean;
}

/** Patches are bookkeeping, such as a status or a finalizer, unless they change what a Secret holds. */
function isNotable({ verb, kind, body }: KubeCall): boolean {
  if (verb === 'merge' || verb === 'json-patch')
    return sameKind(kind, secrets) && isJsonObject(body) && !!body.data;
  return !sameKind(kind, events);
}

export function kubeOperation(call: KubeCall, { words, keep, shared }: KubeExtras = {}): Operation<Reply> {
  const request = requestFor(call);
  const { verb, kind, subresource } = call;
  const place = [kind.namespaced ? call.namespace : undefined, call.name].filter(Boolean).join('/');
  const subject = [subresource && `the ${subresource} of`, verb === 'list' ? kind.plural : kind.kind, place];
  return {
    system: 'kube',
    target: `${request.method} ${pathWithQuery({ path: request.path, query: call.query })}`,
    input: call,
    writes: request.method !== 'GET',
    words: words ?? [VERBS[verb].word, ...subject].filter(Boolean).join(' '),
    notable: isNotable(call),
    about: [kind.kind, kind.namespaced ? call.namespace : '', call.name].join('/'),
    http: true,
    shared,
    async run(io) {
      const reply = await io.connection.send({ ...request, body: expose(request.body, io) }, io.signal);
      const { body } = reply;
      if (!succeeded(reply) || !isJsonObject(body)) return reply;
      if (verb !== 'list') {
        redact(body, sameKind(kind, secrets));
        return reply;
      }
      // A reply without `items` must not be read as an empty list, or garbage collection would delete live servers.
      if (body.items !== null && !Array.isArray(body.items)) throw new Error('the reply is not a list');
      body.items = ((body.items ?? []) as KubeObject[]).map((item) => {
        delete item.metadata.managedFields;
        Object.assign(item, { apiVersion: kind.apiVersion, kind: kind.kind });
        const kept = keep ? keep(item as never) : item;
        redact(kept, sameKind(kind, secrets));
        return kept;
      });
      return reply;
    },
  };
}

export function discoveryOperation(kind: Kind): Operation<Reply> {
  const request = discoveryRequest(kind);
  return {
    system: 'kube',
    target: `GET ${request.path}`,
    input: {},
    writes: false,
    words: `ask whether ${kind.plural} are served`,
    http: true,
    run: (io) => io.connection.send(request, io.signal),
  };
}
