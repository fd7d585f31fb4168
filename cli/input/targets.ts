import type { Command } from 'commander';
import * as kinds from '../../shared/kube/kinds.ts';
import { loadKubeconfig, type KubeconfigChoice } from '../../shared/kube/kubeconfig.ts';
import { isAddressable } from '../../shared/kube/request.ts';
import { groupOf } from '../../shared/kube/types.ts';
import type { Declaration } from '../../shared/operator/declaration.ts';
import type { ObjectFilter } from '../../shared/overview/history.ts';
import { InputError } from '../../shared/util/errors.ts';
import { withConfig, withKubeconfig, withOutput } from './command.ts';

export interface ClusterOptions extends KubeconfigChoice {
  config?: string;
  cluster?: string;
  namespace?: string;
  output: string;
}

/** The flags of a command that looks at one cluster and prints a result. */
export const withCluster = (command: Command): Command =>
  withOutput(withConfig(withKubeconfig(command)), 'text', 'json').option(
    '--cluster <name>',
    "the cluster's section of the settings",
  );

/** From `-n`, else the kubeconfig's context, as kubectl has it. */
export function namespaceOf(
  options: ClusterOptions,
  { withoutKubeconfig = false }: { withoutKubeconfig?: boolean } = {},
): string {
  const namespace =
    options.namespace || (!withoutKubeconfig && loadKubeconfig(options).namespace) || 'default';
  if (!isAddressable(namespace)) throw new InputError(`"${namespace}" cannot be a namespace`);
  return namespace;
}

/** Every way to name it: kubectl's for a kind, and its function's name. */
function spellings(declaration: Declaration): string[] {
  if (declaration.keyedBy === 'cluster') return [declaration.name];
  const { kind, shortNames = [] } = declaration;
  const [group, version] = [groupOf(kind), kind.apiVersion.split('/').at(-1)];
  const names = [kind.kind.toLowerCase(), kind.plural, ...shortNames];
  return [
    declaration.name,
    ...names.flatMap((each) => [each, `${each}.${group}`, `${each}.${version}.${group}`]),
  ];
}

/** Reads `KIND/NAME`, `KIND NAME` or `KIND`. */
export function parseTarget(
  words: readonly string[],
  declarations: readonly Declaration[],
): { declaration: Declaration; name?: string } {
  const [kind = '', name, ...extra] = words.flatMap((word) => word.split('/'));
  const declaration = declarations.find((each) => spellings(each).includes(kind.toLowerCase()));
  if (!declaration) {
    const known = declarations.map((each) => (each.keyedBy === 'object' ? each.kind.kind : each.name));
    throw new InputError(`Outboard has no operator for "${kind}"; choose from ${known.join(', ')}`);
  }
  if (extra.length > 0 || (name !== undefined && !isAddressable(name)))
    throw new InputError(`"${words.join(' ')}" is not KIND/NAME; name one object, and its namespace with -n`);
  if (declaration.keyedBy === 'cluster' && name !== undefined)
    throw new InputError(`${declaration.name} works on the whole cluster; leave out "${name}"`);
  return { declaration, name };
}

/** Reads `pod/NAME` and `node/NAME`. Undefined for any other kind. */
export function parseCapacityTarget(
  words: readonly string[],
): { about: 'pod' | 'node'; name: string } | undefined {
  const [kind = '', name = '', ...extra] = words.flatMap((word) => word.split('/'));
  const about = /^po(ds?)?$/i.test(kind) ? 'pod' : /^no(des?)?$/i.test(kind) ? 'node' : undefined;
  if (about && (extra.length > 0 || !isAddressable(name)))
    throw new InputError(
      `name one ${about}, as in ${about}/NAME${about === 'pod' ? ', and its namespace with -n' : ''}`,
    );
  return about && { about, name };
}

/** Kinds that Outboard writes to and has no function for, by the ways to name them. */
const otherKinds = new Map(
  Object.values(kinds).flatMap(({ kind, plural }) =>
    [kind.toLowerCase(), plural].map((word) => [word, kind] as const),
  ),
);

/** Reads the object of `outboard history`. What is left out matches anything. */
export function historyFilter(
  words: readonly string[],
  namespace: string | undefined,
  declarations: readonly Declaration[],
): ObjectFilter[] | undefined {
  if (words.length === 0) return namespace === undefined ? undefined : [{ namespace }];
  const [word = '', name, ...extra] = words.flatMap((each) => each.split('/'));
  const other = extra.length === 0 && otherKinds.get(word.toLowerCase());
  if (other) return [{ kind: other, namespace, name: name || undefined }];
  const { declaration, ...named } = parseTarget(words, declarations);
  if (declaration.keyedBy === 'cluster') return [{ by: declaration.name }];
  return [
    { ...named, kind: declaration.kind.kind, namespace: declaration.kind.namespaced ? namespace : undefined },
  ];
}
