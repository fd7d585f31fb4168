import { Unreachable } from '../../../shared/kube/connection.ts';
import { KubeError } from '../../../shared/kube/request.ts';
import { remember } from '../../../shared/util/collections.ts';
import { isJsonObject } from '../../../shared/util/json.ts';

/** A call from Lambda to a cluster, across the internet. */
export const CLUSTER_LATENCY_MS = 30;
const PATH =
  /^\/(?:api|apis\/[^/]+)\/[^/]+(?:\/namespaces\/([^/]+)(?=\/))?\/([^/]+)(?:\/([^/]+))?(?:\/(.*))?$/;

const refusal = (status, reason) => ({ status, body: { kind: 'Status', reason, message: reason } });

function merged(base, patch) {
  if (!isJsonObject(patch)) return patch;
  const result = isJsonObject(base) ? { ...base } : {};
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete result[key];
    else result[key] = merged(result[key], value);
  }
  return result;
}

/**
 * A stand-in for an API server and the connection to it, on a virtual clock. It stores objects, checks resource
 * versions and proxies to services. It validates nothing; the tests on a real API server do that.
 */
export class SimulatedCluster {
  /** `dropping` answers nothing, `refusing` fails at once, and `no etcd` answers 500. */
  state = 'up';
  latencyMs = CLUSTER_LATENCY_MS;
  /** What answers behind the service proxy, by namespace. */
  services = new Map();
  /** Told of each object that is written. */
  onWrite = () => {};
  calls = 0;
  #clock;
  #endpoint = {};
  #version = 1;
  /** JSON by plural, then by namespace and name. */
  #objects = new Map();

  constructor(clock) {
    this.#clock = clock;
    this.put('namespaces', { metadata: { name: 'kube-system' } });
  }

  endpoint = async () => this.#endpoint;

  async json(request, signal) {
    const reply = await this.send(request, signal);
    if (reply.status >= 300) throw new KubeError(reply);
    return reply.body;
  }

  async open(request, signal) {
    const { status, body = '' } = await this.send(request, signal);
    return {
      statusCode: status,
      headers: {},
      [Symbol.asyncIterator]: () => [Buffer.from(JSON.stringify(body))].values(),
    };
  }

  async send(request, signal) {
    const unreachable = (why) => new Unreachable(`cannot reach the cluster: ${why}`);
    this.calls++;
    await this.#clock.sleep(this.state === 'dropping' ? Infinity : this.latencyMs, signal).catch(() => {
      throw unreachable('no answer in time');
    });
    if (this.state === 'refusing') throw unreachable('connect ECONNREFUSED');
    if (this.state === 'no etcd') return refusal(500, 'etcdserver: request timed out');
    const [, namespace, plural, name, rest] = PATH.exec(request.path);
    if (rest?.startsWith('proxy/'))
      return this.services.get(namespace)({ ...request, path: rest.slice(5) }, signal);
    if (request.method !== 'GET') return this.#write(request, { namespace, plural, name });
    if (!name) return { status: 200, body: this.#page(plural, namespace, request.query) };
    const body = this.get(plural, namespace, name);
    return body ? { status: 200, body } : refusal(404, 'NotFound');
  }

  get(plural, namespace, name) {
    const text = this.#objects.get(plural)?.get(`${namespace}/${name}`);
    return text && JSON.parse(text);
  }

  remove(plural, namespace, name) {
    const object = this.get(plural, namespace, name);
    this.#objects.get(plural).delete(`${namespace}/${name}`);
    this.onWrite(object, true);
  }

  /** Creates the object, or merges this into it. */
  put(plural, patch) {
    const { namespace, name } = patch.metadata;
    const before = this.get(plural, namespace, name);
    const object = merged(before, patch);
    if (before && JSON.stringify(before) === JSON.stringify(object)) return before;
    const isEdited = JSON.stringify(before?.spec) !== JSON.stringify(object.spec);
    Object.assign(object.metadata, {
      uid: before?.metadata.uid ?? `uid-${this.#version}`,
      creationTimestamp: before?.metadata.creationTimestamp ?? new Date(Date.now()).toISOString(),
      generation: (before?.metadata.generation ?? 0) + Number(isEdited),
      resourceVersion: String(++this.#version),
    });
    remember(this.#objects, plural, () => new Map()).set(`${namespace}/${name}`, JSON.stringify(object));
    this.onWrite(object, false);
    return object;
  }

  #write({ method, headers, body }, { namespace, plural, name = body.metadata.name }) {
    if (plural === 'events') return { status: 201, body };
    const live = this.get(plural, namespace, name);
    const isApply = headers['content-type']?.includes('apply');
    if (!live && method !== 'POST' && !isApply) return refusal(404, 'NotFound');
    if (live && method === 'POST') return refusal(409, 'AlreadyExists');
    if (method === 'DELETE') return (this.remove(plural, namespace, name), { status: 200, body: {} });
    const { resourceVersion, ...metadata } = JSON.parse(JSON.stringify(body.metadata ?? {}));
    if (live && resourceVersion && resourceVersion !== live.metadata.resourceVersion)
      return refusal(409, 'Conflict');
    // An empty set of fields reads as owning all of them.
    if (isApply) metadata.managedFields = [{ manager: 'outboard', operation: 'Apply', fieldsV1: {} }];
    const patch = { ...JSON.parse(JSON.stringify(body)), metadata: { ...metadata, namespace, name } };
    return { status: live ? 200 : 201, body: this.put(plural, patch) };
  }

  #page(plural, namespace, { limit = Infinity, continue: next = 0 } = {}) {
    const all = [...(this.#objects.get(plural) ?? [])].filter(
      ([id]) => !namespace || id.startsWith(`${namespace}/`),
    );
    const end = Number(next) + limit;
    return {
      items: all.slice(Number(next), end).map(([, text]) => JSON.parse(text)),
      metadata: { continue: end < all.length ? String(end) : undefined },
    };
  }
}
