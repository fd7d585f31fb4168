import { kinds, Secret, stalled, Stop, together, type Context, type Text } from '../../../shared/index.ts';
import { valueSource, volumeSource } from './inputs.ts';
import type { ControlPlane } from './manifests.ts';
import { mountsOf } from './mounts.ts';
import { variablesOf } from './validate.ts';

export interface Source {
  kind: 'Secret' | 'ConfigMap';
  name: string;
}
type Entries = Record<string, Text> | undefined;

const REFERENCE = /\$\$|\$\(([^)]+)\)/g;

export const sourceMissing = (field: string, { kind, name }: Source, problem = 'does not exist'): Stop =>
  new Stop(stalled(`${kind}Missing`, `${field}: ${kind} ${name} ${problem}`));

/** The variables and files that Coder's container gets, worked out as the kubelet does. It reads on demand. */
export class ContainerView {
  readonly #context: Context;
  readonly #plane: ControlPlane;
  readonly #read = new Map<string, Promise<Entries>>();

  constructor(context: Context, plane: ControlPlane) {
    this.#context = context;
    this.#plane = plane;
  }

  /** Whether the spec sets a variable. A missing source sets none. */
  async sets(name: string): Promise<boolean> {
    const listed = variablesOf(this.#plane.spec).some((each) => each.name === name);
    return listed || (await this.#imported(name)) !== undefined;
  }

  /** The first `envFrom` source without which no pod can start. */
  async missingSource(): Promise<Source | undefined> {
    return (await this.#imports()).find(({ entries, optional }) => !entries && !optional)?.source;
  }

  /** `before` hides the listed variables from that index on, as the kubelet does when it expands `$(NAME)`. */
  async variable(name: string, before = Infinity): Promise<Text | undefined> {
    const { spec } = this.#plane;
    const listed = variablesOf(spec);
    const index = listed.findLastIndex((each, at) => at < before && each.name === name);
    const variable = listed[index];
    if (!variable) return this.#imported(name);
    if (variable.value) return this.#expanded(variable.value, index);

    const { secretKeyRef, configMapKeyRef } = valueSource.parse(variable.valueFrom);
    const ref = secretKeyRef ?? configMapKeyRef;
    if (!ref) return undefined;
    const source: Source = { kind: secretKeyRef ? 'Secret' : 'ConfigMap', name: ref.name };
    const field =
      spec.database && index === 0 ? 'spec.database.connectionSecretRef' : `spec.extraEnv ${name}`;
    if (!ref.optional) return this.entry(field, source, ref.key);
    return valueIn(await this.entries(source), ref.key) ?? this.variable(name, index);
  }

  /** A file from a mounted Secret or ConfigMap; undefined if the path lies in neither. */
  async file(path: string): Promise<Text | undefined> {
    const { volumes, volumeMounts } = mountsOf(this.#plane.spec);
    const [mount] = volumeMounts
      .map((each) => ({
        name: each.name,
        subPath: each.subPath,
        at: String(each.mountPath).replace(/\/$/, ''),
      }))
      .filter(({ at }) => `${path}/`.startsWith(`${at}/`))
      .sort((a, b) => b.at.length - a.at.length);
    if (!mount) return undefined;
    const { secret, configMap } = volumeSource.parse(volumes.find(({ name }) => name === mount.name));
    const inVolume = [mount.subPath, path.slice(mount.at.length + 1)].filter(Boolean).join('/');
    const key = (secret ?? configMap)?.items?.find((item) => item.path === inVolume)?.key ?? inVolume;
    if (secret) return this.entry(path, { kind: 'Secret', name: secret.secretName }, key);
    return configMap && this.entry(path, { kind: 'ConfigMap', name: configMap.name }, key);
  }

  /** `field` is what needs it, for the message if it is missing. */
  async entry(field: string, source: Source, key: string): Promise<Text> {
    const entries = await this.entries(source);
    const value = valueIn(entries, key);
    if (value !== undefined) return value;
    throw sourceMissing(field, source, entries && `has nothing under "${key}"`);
  }

  async #expanded(template: Text, index: number): Promise<Text> {
    const { secrets } = this.#context;
    const known = await this.#knownNames(index);
    // Only variable names are returned, because a password may look like a reference too.
    const names = secrets.derive('find references', [template], (bytes) =>
      [...bytes.toString().matchAll(REFERENCE)].flatMap(([whole, name = '']) =>
        whole === '$$' ? [''] : known.filter((each) => each === name),
      ),
    );
    if (names.length === 0) return template;
    const values = await together(
      names.map(async (name) => (name && (await this.variable(name, index))) ?? ''),
    );
    return secrets.derive('expand references', [template, ...values], (bytes, ...plain) => {
      const replace = (whole: string, name?: string): string =>
        name === undefined ? '$' : (plain[names.indexOf(name)]?.toString() ?? whole);
      return new Secret(bytes.toString().replace(REFERENCE, replace));
    });
  }

  async #knownNames(before: number): Promise<string[]> {
    const imported = (await this.#imports()).flatMap(({ prefix, entries }) =>
      Object.keys(entries ?? {}).map((key) => prefix + key),
    );
    return [
      ...imported,
      ...variablesOf(this.#plane.spec)
        .slice(0, before)
        .map(({ name }) => name),
    ];
  }

  async #imported(name: string): Promise<Text | undefined> {
    return (await this.#imports())
      .map(({ prefix, entries }) =>
        name.startsWith(prefix) ? valueIn(entries, name.slice(prefix.length)) : undefined,
      )
      .findLast((value) => value !== undefined);
  }

  #imports() {
    const named = (this.#plane.spec.envFrom ?? []).filter((each) => each.secretRef ?? each.configMapRef);
    return together(
      named.map(async ({ prefix = '', secretRef, configMapRef }) => {
        const { name = '', optional } = secretRef ?? configMapRef ?? {};
        const source: Source = { kind: secretRef ? 'Secret' : 'ConfigMap', name };
        return { prefix, source, optional, entries: await this.entries(source) };
      }),
    );
  }

  /** Undefined if the source does not exist. */
  entries({ kind, name }: Source): Promise<Entries> {
    const { kube } = this.#context;
    const { namespace } = this.#plane.metadata;
    const read = async (): Promise<Entries> => {
      const object = await (kind === 'Secret'
        ? kube.get(kinds.secrets, name, namespace)
        : kube.get(kinds.configMaps, name, namespace));
      return object && (object.data ?? {});
    };
    const entries = this.#read.get(`${kind} ${name}`) ?? read();
    this.#read.set(`${kind} ${name}`, entries);
    return entries;
  }
}

const valueIn = (entries: Entries, key: string): Text | undefined =>
  entries && Object.hasOwn(entries, key) ? entries[key] : undefined;
