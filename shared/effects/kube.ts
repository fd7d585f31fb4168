import { kindIn } from '../kube/discovery.ts';
import type { CheckedManifest } from '../kube/manifest.ts';
import { hasStatus, isAddressable, isKubeStatus, KubeError } from '../kube/request.ts';
import type { Kind, KubeObject, Manifest, Metadata, NewMetadata } from '../kube/types.ts';
import { succeeded, type Reply } from '../util/http.ts';
import { isJsonObject, type JsonObject } from '../util/json.ts';
import { discoveryOperation, kubeOperation, type KubeCall, type KubeExtras } from './kube-operation.ts';
import type { Operation, Trace } from './operation.ts';

const PAGE_SIZE = 500;

export interface ListOptions<T, Kept> {
  /** All namespaces when left out. */
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
  metadataOnly?: boolean;
  /** Cuts each item down, page by page, before anything keeps or records it. It must keep `metadata`. */
  keep?: (item: T) => Kept;
}

export interface WriteOptions {
  subresource?: string;
  /** For plans and history, where "update Node a" says too little. */
  words?: string;
}

type Named = { metadata: NewMetadata };

/** The cluster, as a pass sees it: always live, never cached. A refusal throws `KubeError`. */
export class Kube {
  readonly #call: (operation: Operation<Reply>) => Promise<Reply>;
  readonly #trace: Trace;

  constructor(call: (operation: Operation<Reply>) => Promise<Reply>, trace: Trace) {
    this.#call = call;
    this.#trace = trace;
  }

  /** Undefined if the object, or its CRD, does not exist. `shared` suits one that many objects refer to. */
  async get<T extends KubeObject>(
    kind: Kind<T>,
    name: string,
    namespace?: string,
    { shared = false } = {},
  ): Promise<T | undefined> {
    if (!isAddressable(name) || (kind.namespaced && !isAddressable(namespace ?? ''))) return undefined;
    const reply = await this.send({ verb: 'get', kind, name, namespace }, { shared });
    return isAbsent(reply) ? undefined : bodyOf<T>(reply);
  }

  /** Every page of one consistent list, without `managedFields`. An absent CRD throws. */
  async list<T extends KubeObject, Kept = T>(
    kind: Kind<T>,
    options: ListOptions<T, Kept> = {},
  ): Promise<Kept[]> {
    const { namespace, labelSelector, fieldSelector, metadataOnly, keep } = options;
    const items: Kept[] = [];
    let next: string | undefined;
    do {
      const query = { labelSelector, fieldSelector, limit: PAGE_SIZE, continue: next };
      const reply = await this.send({ verb: 'list', kind, namespace, query, metadataOnly }, { keep });
      const page = bodyOf<{ items: Kept[]; metadata?: { continue?: string } }>(reply);
      items.push(...page.items);
      next = page.metadata?.continue;
    } while (next);
    return items;
  }

  /** As `list`, but undefined when the kind's CRD is not installed. */
  async listIfServed<T extends KubeObject, Kept = T>(
    kind: Kind<T>,
    options?: ListOptions<T, Kept>,
  ): Promise<Kept[] | undefined> {
    try {
      return await this.list(kind, options);
    } catch (error) {
      if (hasStatus(error, 404)) return undefined;
      // The API server checks permissions before existence, so a kind that is not installed may answer 403.
      if (hasStatus(error, 403) && !(await this.isServed(kind))) return undefined;
      throw error;
    }
  }

  /** Whether the kind's CRD is installed. It needs no permission. */
  async isServed(kind: Kind): Promise<boolean> {
    return !!kindIn(await this.#call(discoveryOperation(kind)), kind);
  }

  /** Creates the object only if it is absent. Returns undefined if the name is taken. */
  async create<T extends KubeObject, Model = unknown, Given extends Manifest = Manifest>(
    kind: Kind<T, Model>,
    manifest: CheckedManifest<Given, Model>,
    words?: string,
  ): Promise<T | undefined> {
    const reply = await this.send({ verb: 'create', ...addressed(kind, manifest) }, { words });
    const taken = reply.status === 409 && isKubeStatus(reply.body) && reply.body.reason === 'AlreadyExists';
    return taken ? undefined : bodyOf<T>(reply);
  }

  /** A merge patch that fails with 409 if `object` is stale. Pass no `resourceVersion` to patch regardless. */
  async patch<T extends KubeObject>(
    kind: Kind<T>,
    object: Named,
    patch: JsonObject,
    options: WriteOptions = {},
  ) {
    const { name, namespace, resourceVersion } = object.metadata;
    const body = {
      ...patch,
      metadata: { ...(isJsonObject(patch.metadata) && patch.metadata), resourceVersion },
    };
    const call = { verb: 'merge', kind, name, namespace, subresource: options.subresource, body } as const;
    return bodyOf<T>(await this.send(call, options));
  }

  /** A forced server-side apply. For children use `pass.children`, which also skips needless writes. */
  async apply<T extends KubeObject, Model = unknown, Given extends Manifest = Manifest>(
    kind: Kind<T, Model>,
    manifest: CheckedManifest<Given, Model>,
    words?: string,
  ): Promise<T> {
    return bodyOf<T>(await this.send({ verb: 'apply', ...addressed(kind, manifest) }, { words }));
  }

  /**
   * Deletes the object with this UID, never another of the same name. An object that is already gone is not an
   * error.
   */
  async delete(
    kind: Kind,
    { metadata }: { metadata: Pick<Metadata, 'name' | 'namespace' | 'uid'> },
    { words, ...options }: { words?: string; gracePeriodSeconds?: number; propagationPolicy?: string } = {},
  ): Promise<void> {
    const { name, namespace, uid } = metadata;
    const body = { propagationPolicy: 'Background', ...options, preconditions: { uid } };
    const reply = await this.send({ verb: 'delete', kind, name, namespace, body }, { words });
    const replaced = reply.status === 409 && isKubeStatus(reply.body) && /UID/.test(reply.body.message ?? '');
    if (!isAbsent(reply) && !replaced) bodyOf(reply);
  }

  /** The raw call, for subresources such as `eviction`. Any status is a reply. */
  async send(call: KubeCall, extras?: KubeExtras): Promise<Reply> {
    const reply = await this.#call(kubeOperation(call, extras));
    const [sent, got] = [metadataOf(call.body), metadataOf(reply.body)];
    // After an unconditional write, the version in the reply may be someone else's, whose event we need.
    const ours =
      reply.status === 201 || (sent?.resourceVersion && sent.resourceVersion !== got?.resourceVersion);
    if (ours && succeeded(reply) && got?.uid) this.#trace.echoes.push(`${got.uid}@${got.resourceVersion}`);
    return reply;
  }
}

export function bodyOf<T>(reply: Reply): T {
  if (!succeeded(reply)) throw new KubeError(reply);
  return reply.body as T;
}

const isAbsent = (reply: Reply): boolean => reply.status === 404;

const metadataOf = (body: unknown): Partial<Metadata> | undefined =>
  isJsonObject(body) && isJsonObject(body.metadata) ? body.metadata : undefined;

function addressed(kind: Kind, manifest: Manifest): Omit<KubeCall, 'verb'> {
  const { name, namespace } = manifest.metadata;
  return { kind, name, namespace, body: { apiVersion: kind.apiVersion, kind: kind.kind, ...manifest } };
}
