import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { InputError, messageOf } from '../util/errors.ts';
import { parseYaml, readTextFile } from '../util/files.ts';
import { isJsonObject, type JsonObject } from '../util/json.ts';

export const SERVICE_ACCOUNT_DIR = '/var/run/secrets/kubernetes.io/serviceaccount';
const PATH_FIELDS = ['certificate-authority', 'client-certificate', 'client-key', 'tokenFile'];

export interface KubeconfigChoice {
  kubeconfig?: string;
  context?: string;
}

/** Looks where kubectl does: the flag, `KUBECONFIG`, the home folder, then the pod's service account. */
export function loadKubeconfig({ kubeconfig, context }: KubeconfigChoice): KubeConfig {
  const named = process.env.KUBECONFIG?.split(delimiter).filter(Boolean) ?? [];
  const candidates = named.length > 0 ? named : [join(homedir(), '.kube', 'config')];
  const files = kubeconfig ? [kubeconfig] : candidates.filter((file) => existsSync(file));
  if (files.length > 0) {
    return merge(
      files.map((file) => ({ name: file, text: readable(() => readTextFile(file)) })),
      context,
    );
  }
  if (named.length === 0 && process.env.KUBERNETES_SERVICE_HOST) {
    const config = new KubeConfig();
    config.loadFromCluster();
    return config;
  }
  throw new InputError(`no kubeconfig at ${candidates.join(' or ')}; pass --kubeconfig or set KUBECONFIG`);
}

/** A kubeconfig that was kept somewhere other than a file. `name` is for error messages. */
export const parseKubeconfig = (text: string, name: string): KubeConfig => merge([{ name, text }]);

function readable<T>(read: () => T): T {
  try {
    return read();
  } catch (cause) {
    throw new InputError(`${messageOf(cause)}; pass --kubeconfig with a file that kubectl can use`, {
      cause,
    });
  }
}

/** client-node's own loader refuses repeated names and ignores `tokenFile`; kubectl does neither. */
function merge(sources: { name: string; text: string }[], context?: string): KubeConfig {
  const names = sources.map((source) => source.name).join(', ');
  const documents = sources.map(({ name, text }) => {
    const value = readable(() => parseYaml(text, name))[0]?.value ?? {};
    if (!isJsonObject(value)) throw new InputError(`${name} is not a kubeconfig; pass --kubeconfig with one`);
    return { value, folder: dirname(name) };
  });
  // Lookups take the first entry of a name, so the first file wins.
  const entries = (section: string): JsonObject[] =>
    documents.flatMap(({ value, folder }) => {
      const list: unknown = value[`${section}s`];
      return (Array.isArray(list) ? list : []).filter(isJsonObject).map((entry) => {
        const content = entry[section];
        return isJsonObject(content) ? { ...entry, [section]: anchored(content, folder) } : entry;
      });
    });
  const current = context ?? documents.map(({ value }) => value['current-context']).find(Boolean);

  const config = new KubeConfig();
  const whole = { clusters: entries('cluster'), users: entries('user'), contexts: entries('context') };
  config.loadFromString(JSON.stringify({ ...whole, 'current-context': current }), {
    onInvalidEntry: 'filter',
  });
  if (!config.getCurrentCluster()) {
    const usable = config.getContexts().filter(({ cluster }) => config.getCluster(cluster));
    const wanted = typeof current === 'string' ? `usable context "${current}"` : 'current context';
    const fix =
      usable.length > 0
        ? `pass --context with one of ${usable.map(({ name }) => name).join(', ')}`
        : 'pass --kubeconfig with a file that has one';
    throw new InputError(`kubeconfig ${names} has no ${wanted}; ${fix}`);
  }
  // Without a user, client-node would not apply the cluster's CA either.
  if (!config.getCurrentUser()) {
    throw new InputError(`kubeconfig ${names}: the context names no user; add credentials to it`);
  }
  return config;
}

function anchored(content: JsonObject, folder: string): JsonObject {
  const result = { ...content };
  for (const field of PATH_FIELDS) {
    const path = content[field];
    if (typeof path === 'string' && path) result[field] = resolve(folder, path);
  }
  if (typeof result.tokenFile === 'string' && existsSync(result.tokenFile)) {
    result.token = readFileSync(result.tokenFile, 'utf8');
  }
  if (typeof result.token === 'string') result.token = result.token.trim();
  return result;
}
