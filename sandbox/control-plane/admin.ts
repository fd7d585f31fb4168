import { ignoreNotFound } from '../../shared/kube/conflict.ts';
import type { Connection } from '../../shared/kube/connection.ts';
import { discoverKind } from '../../shared/kube/discovery.ts';
import { collectionPath, objectPath, PATCH_TYPES } from '../../shared/kube/request.ts';
import type { Kind, KubeObject, Manifest } from '../../shared/kube/types.ts';
import { parseYaml } from '../../shared/util/yaml.ts';
import type { JsonObject } from '../../shared/util/json.ts';
import { eventually } from './daemon.ts';

export type Document = Manifest & { apiVersion: string; kind: string };
type Named = { metadata: { name: string; namespace?: string } };

/** What a person with kubectl would do. Nothing is redacted: a Secret's data is base64 here. */
export class Admin {
  readonly connection: Connection;
  readonly #kinds = new Map<string, Kind>();

  constructor(connection: Connection) {
    this.connection = connection;
  }

  /** Applies YAML text or objects, in order. Those without a namespace go into this one. */
  async applyAll(manifests: string | readonly Document[], namespace = 'default'): Promise<KubeObject[]> {
    const documents =
      typeof manifests === 'string'
        ? parseYaml(manifests, 'manifest').map(({ value }) => value as Document)
        : manifests;
    const applied: KubeObject[] = [];
    for (const document of documents) {
      const kind = await this.kindOf(document);
      const metadata = { ...(kind.namespaced && { namespace }), ...document.metadata };
      applied.push(await this.apply(kind, { ...document, metadata }));
    }
    return applied;
  }

  apply<T extends KubeObject>(kind: Kind<T>, manifest: Manifest): Promise<T> {
    return this.connection.json({
      method: 'PATCH',
      path: objectPath(kind, manifest.metadata),
      query: { fieldManager: 'sandbox', force: 'true' },
      headers: { 'content-type': PATCH_TYPES.apply },
      body: { apiVersion: kind.apiVersion, kind: kind.kind, ...manifest },
    });
  }

  /** `fieldManager` lets a test leave an object as another operator would. */
  create<T extends KubeObject>(kind: Kind<T>, manifest: Manifest, fieldManager = 'sandbox'): Promise<T> {
    const body = { apiVersion: kind.apiVersion, kind: kind.kind, ...manifest };
    const path = collectionPath(kind, manifest.metadata.namespace);
    return this.connection.json({ method: 'POST', path, query: { fieldManager }, body });
  }

  get<T extends KubeObject>(kind: Kind<T>, name: string, namespace?: string): Promise<T | undefined> {
    return unlessAbsent(
      this.connection.json<T>({ method: 'GET', path: objectPath(kind, { name, namespace }) }),
    );
  }

  async list<T extends KubeObject>(
    kind: Kind<T>,
    { namespace, ...query }: { namespace?: string; labelSelector?: string; fieldSelector?: string } = {},
  ): Promise<T[]> {
    const path = collectionPath(kind, namespace);
    const { items } = await this.connection.json<{ items: T[] }>({ method: 'GET', path, query });
    return items.map((item) => ({ ...item, apiVersion: kind.apiVersion, kind: kind.kind }));
  }

  /** An unconditional merge patch. */
  patch<T extends KubeObject>(
    kind: Kind<T>,
    { metadata }: Named,
    body: JsonObject,
    subresource?: string,
  ): Promise<T> {
    const path = objectPath(kind, metadata) + (subresource ? `/${subresource}` : '');
    const headers = { 'content-type': PATCH_TYPES.merge };
    return this.connection.json({
      method: 'PATCH',
      path,
      query: { fieldManager: 'sandbox-edit' },
      headers,
      body,
    });
  }

  patchStatus<T extends KubeObject>(kind: Kind<T>, object: Named, status: JsonObject): Promise<T> {
    return this.patch(kind, object, { status }, 'status');
  }

  async delete(kind: Kind, { metadata }: Named, options: JsonObject = {}): Promise<void> {
    const body = { propagationPolicy: 'Background', ...options };
    await unlessAbsent(this.connection.json({ method: 'DELETE', path: objectPath(kind, metadata), body }));
  }

  /** Waits until the kind is served, which takes a moment after its CRD is applied. */
  async kindOf(typed: { apiVersion: string; kind: string }): Promise<Kind> {
    const id = `${typed.apiVersion} ${typed.kind}`;
    const kind =
      this.#kinds.get(id) ?? (await eventually(id, () => discoverKind(this.connection, typed), 30_000));
    this.#kinds.set(id, kind);
    return kind;
  }

  async installCrds(crds: readonly Document[]): Promise<void> {
    await this.applyAll(crds);
    for (const crd of crds) {
      const { group, names, versions } = crd.spec as {
        group: string;
        names: { kind: string };
        versions: JsonObject[];
      };
      const version = versions.find((each) => each.storage);
      const kind = await this.kindOf({ apiVersion: `${group}/${String(version?.name)}`, kind: names.kind });
      await eventually(`${kind.kind} to be served`, () => this.list(kind));
    }
  }
}

export const unlessAbsent = <T>(call: Promise<T>): Promise<T | undefined> => call.catch(ignoreNotFound);
