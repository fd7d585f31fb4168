import { existsSync } from 'node:fs';
import { describeIssues, InputError } from '../errors.ts';
import { parseYaml, readTextFile } from '../files.ts';
import { configSchema, type ClusterSettings, type Config } from './schema.ts';

export const CONFIG_FILE = 'outboard.yaml';

/** The names that the file may use, from the declarations. */
type Known = readonly { family: string; sweeps: readonly { name: string }[] }[];

/** Reads the named file; with none named, `outboard.yaml` if there is one, else the defaults. */
export function loadConfig(path: string | undefined, known: Known): Config {
  if (path === undefined && !existsSync(CONFIG_FILE)) return configSchema.parse({});
  return parseConfig(readTextFile(path ?? CONFIG_FILE), path ?? CONFIG_FILE, known);
}

export function parseConfig(text: string, file: string, known: Known): Config {
  const [document, second] = parseYaml(text, file);
  if (second) throw new InputError(`${file}:${second.lineOf()}: a second document; merge it into the first`);
  const mistake = (path: readonly PropertyKey[], problem: string): InputError =>
    new InputError(`${file}:${document?.lineOf(path) ?? 1}: ${problem} (see docs/configuration.md)`);

  const result = configSchema.safeParse(document?.value ?? {});
  if (!result.success) {
    const [issue] = result.error.issues;
    const unknownKey = issue?.code === 'unrecognized_keys' ? issue.keys.slice(0, 1) : [];
    throw mistake([...(issue?.path ?? []), ...unknownKey], describeIssues(result.error));
  }

  const checkNames = (path: string[], used: object, valid: string[]): void => {
    const unknown = Object.keys(used).find((name) => !valid.includes(name));
    if (unknown === undefined) return;
    const choices = [...new Set(valid)].join(', ');
    throw mistake([...path, unknown], `${path.join('.')}: there is no "${unknown}"; choose from ${choices}`);
  };
  const sweeps = known.flatMap((each) => each.sweeps.map((sweep) => sweep.name));
  const families = known.map((each) => each.family);
  checkNames(['sweeps'], result.data.sweeps, sweeps);
  for (const [name, settings] of Object.entries(result.data.clusters)) {
    for (const field of ['operators', 'upstreamLeases', 'kubeconfigs'] as const) {
      checkNames(['clusters', name, field], settings[field] ?? {}, families);
    }
    const twin = Object.entries(result.data.clusters).find(([, other]) =>
      sharesServers(settings, other),
    )?.[0];
    if (twin !== undefined && twin !== name) {
      const path = ['clusters', name, 'hetzner', 'clusterName'];
      const problem = `cluster ${twin} has the same one, so each would delete the other's servers; change one`;
      throw mistake(path, `${path.join('.')}: ${problem}, or give each its own hetzner.project`);
    }
  }
  return result.data;
}

/** Two tokens may lead to one project, so only different `project` names prove that they do not. */
const sharesServers = ({ hetzner: a }: ClusterSettings, { hetzner: b }: ClusterSettings): boolean =>
  !!a.clusterName && a.clusterName === b.clusterName && (!a.project || !b.project || a.project === b.project);
