import { randomUUID } from 'node:crypto';
import { requestFor, type KubeCall } from '../effects/kube-operation.ts';
import { LAST_APPLIED } from '../effects/redact.ts';
import type { Connection } from '../kube/connection.ts';
import { discoverKind } from '../kube/discovery.ts';
import { customResourceDefinitions, secrets } from '../kube/kinds.ts';
import { groupOf, sameKind, type Kind } from '../kube/types.ts';
import { InputError } from '../util/errors.ts';
import { isJsonObject, mergePatchBetween, parseJson, type JsonObject } from '../util/json.ts';
import { mergePatched, writable, type Raw } from './edits.ts';
import type { Planner } from './planner.ts';
import { assumePods } from './workloads.ts';

type Typed = { apiVersion: string; kind: string };
type Given = Typed & { metadata: { name?: string; generateName?: string; namespace?: string | null } };

/** Plans what `kubectl apply` would do with manifests. */
export class Applier {
  readonly #planner: Planner;
  readonly #connection: Connection;
  readonly #kinds = new Map<string, Kind>();

  constructor(planner: Planner, connection: Connection) {
    this.#planner = planner;
    this.#connection = connection;
  }

  /** Returns where the object goes. The API server's refusal throws `KubeError`. */
  async apply(
    manifest: Given,
    defaultNamespace: string,
  ): Promise<{ kind: Kind; name: string; namespace?: string }> {
    const kind = await this.#kindOf(manifest);
    const name = manifest.metadata.name ?? `${manifest.metadata.generateName}${randomUUID().slice(0, 5)}`;
    const namespace = kind.namespaced ? manifest.metadata.namespace || defaultNamespace : undefined;
    const given = { ...manifest, metadata: { ...manifest.metadata, name, namespace } };
    const body = normalized(kind, given);

    const address = { kind, name, namespace };
    const { overlay, send } = this.#planner.simulation;
    const read = { verb: 'get', ...address } as const;
    const current = (await overlay.read(read, () => send(requestFor(read)))).body as Partial<Raw>;
    // Server-side apply would keep a field that the file has dropped since a plain `kubectl apply`.
    const last = parseJson(current.metadata?.annotations?.[LAST_APPLIED]);
    const call: KubeCall = isJsonObject(last)
      ? { verb: 'merge', ...address, body: withRemovals(normalized(kind, last), body) }
      : { verb: 'apply', ...address, body };
    const request = requestFor(call);
    const query = { ...request.query, fieldManager: 'kubectl', fieldValidation: 'Strict' };
    await assumePods(this.#planner, await this.#planner.write(call, { ...request, query }));
    return address;
  }

  async #kindOf(typed: Typed): Promise<Kind> {
    const id = `${typed.kind} in ${typed.apiVersion}`;
    const kind =
      this.#kinds.get(id) ?? (await discoverKind(this.#connection, typed)) ?? this.#plannedKind(typed);
    if (!kind)
      throw new InputError(`the cluster has no kind ${id}; check the spelling, or install its CRD first`);
    this.#kinds.set(id, kind);
    return kind;
  }

  #plannedKind({ apiVersion, kind }: Typed): Kind | undefined {
    const definition = this.#planner.simulation.overlay.entries
      .filter((entry) => sameKind(entry.kind, customResourceDefinitions))
      .map(({ planned }) => (planned as typeof customResourceDefinitions.shape)?.spec)
      .find((spec) => spec?.group === groupOf({ apiVersion }) && spec.names.kind === kind);
    return (
      definition && {
        apiVersion,
        kind,
        plural: definition.names.plural,
        namespaced: definition.scope === 'Namespaced',
      }
    );
  }
}

/** Without what `kubectl get` adds, without empty fields, and with a Secret's text as the API server stores it. */
function normalized(kind: Kind, manifest: JsonObject): JsonObject {
  const dropped = { metadata: { selfLink: null, annotations: { [LAST_APPLIED]: null } } };
  const plain = mergePatched(
    {},
    mergePatched(writable({ metadata: {}, ...manifest } as Raw), dropped),
  ) as JsonObject;
  if (!sameKind(kind, secrets) || !isJsonObject(plain.stringData)) return plain;
  const data = Object.entries(plain.stringData).map(([key, value]): [string, string] => {
    if (typeof value !== 'string') throw new InputError(`stringData.${key}: must be text; put it in quotes`);
    return [key, Buffer.from(value).toString('base64')];
  });
  return mergePatched(plain, { stringData: null, data: Object.fromEntries(data) }) as JsonObject;
}

/** A merge patch that sets all of `wanted`, and removes what only `last` had. */
function withRemovals(last: JsonObject, wanted: JsonObject): JsonObject {
  const nested = Object.entries(wanted).map(([key, value]) => {
    const before = last[key];
    return [key, isJsonObject(before) && isJsonObject(value) ? withRemovals(before, value) : value];
  });
  return { ...mergePatchBetween(last, wanted), ...(Object.fromEntries(nested) as JsonObject) };
}
