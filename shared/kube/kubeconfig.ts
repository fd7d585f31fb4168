import { existsSync, readFileSync, statSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve, sep } from 'node:path';
import type * as z from 'zod';
import { describeIssues, InputError, messageOf } from '../util/errors.ts';
import { readTextFile } from '../util/files.ts';
import { parseYaml } from '../util/yaml.ts';
import { isJsonObject, type JsonObject } from '../util/json.ts';
import {
  clusterSchema,
  contextSchema,
  PATH_FIELDS,
  userSchema,
  type Kubeconfig,
} from './kubeconfig-schema.ts';

export const SERVICE_ACCOUNT_DIR = '/var/run/secrets/kubernetes.io/serviceaccount';

export interface KubeconfigChoice {
  kubeconfig?: string;
  context?: string;
}

interface Source {
  name: string;
  content: JsonObject;
  /** Absent for a kubeconfig that is not a file. */
  file?: string;
}

/** Looks where kubectl does: the flag, `KUBECONFIG`, the home folder, then the pod's service account. */
export function loadKubeconfig({ kubeconfig, context }: KubeconfigChoice): Kubeconfig {
  const named = process.env.KUBECONFIG?.split(delimiter).filter(Boolean) ?? [];
  const candidates = named.length > 0 ? named : [join(homedir(), '.kube', 'config')];
  const files = kubeconfig ? [kubeconfig] : candidates.filter((file) => existsSync(file));
  const sources = files.map((name) => ({ ...parse(() => readOnce(name), name), file: resolve(name) }));

  const inPod = !!process.env.KUBERNETES_SERVICE_HOST && existsSync(`${SERVICE_ACCOUNT_DIR}/token`);
  if (inPod && !kubeconfig && !context && !currentContextOf(sources)) return serviceAccount();
  if (sources.length === 0)
    throw new InputError(`no kubeconfig at ${candidates.join(' or ')}; pass --kubeconfig or set KUBECONFIG`);
  const chosen = choose(sources, context);
  return inPod ? { ...chosen, namespace: chosen.namespace ?? podNamespace() } : chosen;
}

/**
 * A kubeconfig from a secret store. Whoever can write there must not gain our files or run a program as us, so it has
 * to hold everything itself. `name` is for error messages.
 */
export function parseKubeconfig(text: string, name: string): Kubeconfig {
  const chosen = choose([parse(() => text, name)]);
  const { name: provider = 'oidc', config } = chosen.user['auth-provider'] ?? {};
  const fields: JsonObject = { ...config, ...chosen.cluster, ...chosen.user };
  const local = [...PATH_FIELDS, 'idp-certificate-authority', 'exec'].find((field) => fields[field]);
  if (local === undefined && provider === 'oidc') return chosen;
  throw new InputError(
    `kubeconfig ${name} has ${local ?? `auth-provider ${provider}`}, and a stored kubeconfig may not run a program ` +
      'or read a file; store one with a token or client-certificate-data',
  );
}

export function podNamespace(): string | undefined {
  const file = `${SERVICE_ACCOUNT_DIR}/namespace`;
  return process.env.POD_NAMESPACE || (existsSync(file) && readFileSync(file, 'utf8').trim()) || undefined;
}

function serviceAccount(): Kubeconfig {
  const { KUBERNETES_SERVICE_HOST: host = '', KUBERNETES_SERVICE_PORT: port = '443' } = process.env;
  return {
    context: '',
    namespace: podNamespace(),
    cluster: {
      name: '',
      server: `https://${isIPv6(host) ? `[${host}]` : host}:${port}`,
      'certificate-authority': `${SERVICE_ACCOUNT_DIR}/ca.crt`,
    },
    user: { tokenFile: `${SERVICE_ACCOUNT_DIR}/token` },
  };
}

const piped = new Map<string, string>();

/** A pipe, as in `--kubeconfig <(…)`, gives its text only once. */
function readOnce(path: string): string {
  const text = piped.get(path) ?? readTextFile(path);
  if (!statSync(path).isFile()) piped.set(path, text);
  return text;
}

function parse(read: () => string, name: string): Source {
  let content: unknown;
  try {
    content = parseYaml(read(), name, { uniqueKeys: false })[0]?.value ?? {};
  } catch (cause) {
    throw new InputError(`${messageOf(cause)}; pass --kubeconfig with a file that kubectl can use`, {
      cause,
    });
  }
  if (!isJsonObject(content)) throw new InputError(`${name} is not a kubeconfig; pass --kubeconfig with one`);
  return { name, content };
}

const nameOf = (value: unknown): string =>
  typeof value === 'string' || typeof value === 'number' ? String(value) : '';

const currentContextOf = (sources: readonly Source[]): string | undefined =>
  sources.map(({ content }) => nameOf(content['current-context'])).find(Boolean);

/** The entries of all files, in order. The first of a name counts, whole. */
const entriesOf = (sources: readonly Source[], section: string) =>
  sources.flatMap((source) => {
    const list: unknown = source.content[`${section}s`];
    return (Array.isArray(list) ? list : [])
      .filter(isJsonObject)
      .map((entry) => ({ name: nameOf(entry.name), content: entry[section] ?? {}, source }));
  });

/** As in kubectl, a mistake in an entry that is not used does no harm. */
function choose(sources: readonly Source[], wanted?: string): Kubeconfig {
  const files = sources.map(({ name }) => name).join(', ');
  const find = <T>(section: string, name: string | undefined, schema: z.ZodType<T>) => {
    const entry = entriesOf(sources, section).find((each) => each.name === name);
    if (!entry) return undefined;
    const { content, source } = entry;
    const { data, error } = schema.safeParse(source.file ? anchored(content, dirname(source.file)) : content);
    if (!error) return { name: entry.name, fields: data, file: source.file };
    throw new InputError(`kubeconfig ${source.name}: ${section} "${name}": ${describeIssues(error)}`);
  };

  const current = wanted || currentContextOf(sources);
  const context = find('context', current, contextSchema);
  const cluster = find('cluster', context?.fields.cluster, clusterSchema);
  if (!context || !cluster) {
    const others = new Set(entriesOf(sources, 'context').map(({ name }) => name));
    others.delete(current ?? '');
    const problem = context
      ? `cluster "${context.fields.cluster ?? ''}" for context "${current}"`
      : current
        ? `context "${current}"`
        : 'current context';
    const fix =
      others.size > 0
        ? `pass --context with one of ${[...others].join(', ')}`
        : 'pass --kubeconfig with a file that has one';
    throw new InputError(`kubeconfig ${files} has no ${problem}; ${fix}`);
  }
  const server = serverUrl(cluster.fields.server);
  if (!server)
    throw new InputError(`kubeconfig ${files}: cluster "${cluster.name}": server is not an address`);
  const user = find('user', context.fields.user, userSchema);
  if (!user && context.fields.user && server.startsWith('https:'))
    throw new InputError(`kubeconfig ${files} has no user "${context.fields.user}"; add its credentials`);
  return {
    context: context.name,
    namespace: context.fields.namespace,
    cluster: { ...cluster.fields, name: cluster.name, server },
    user: user?.fields ?? {},
    origin:
      cluster.file === undefined ? undefined : { file: user?.file ?? cluster.file, user: user?.name ?? '' },
  };
}

/** kubectl takes an address with no scheme for plain HTTP. */
function serverUrl(written: string): string | undefined {
  const url = (written.includes('://') ? written : `http://${written}`).replace(/\/$/, '');
  return /^https?:/i.test(url) && URL.canParse(url) ? url : undefined;
}

/** A relative path starts at the folder of the file that it is in. A bare command name is looked up in `PATH`. */
function anchored(content: unknown, folder: string): unknown {
  if (!isJsonObject(content)) return content;
  const result = { ...content };
  for (const field of PATH_FIELDS) {
    const path = content[field];
    if (typeof path === 'string' && path) result[field] = resolve(folder, path);
  }
  const { exec } = content;
  if (isJsonObject(exec) && typeof exec.command === 'string' && exec.command.includes(sep))
    result.exec = { ...exec, command: resolve(folder, exec.command) };
  return result;
}
