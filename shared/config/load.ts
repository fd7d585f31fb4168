import { existsSync } from 'node:fs';
import { describeIssues, InputError } from '../util/errors.ts';
import { readTextFile } from '../util/files.ts';
import { parseYaml } from '../util/yaml.ts';
import { sectionOf } from './lookup.ts';
import { configSchemaOf, type ClusterSettings, type Config, type Configurable } from './schema.ts';

export const CONFIG_FILE = 'outboard.yaml';

/** Reads the named file; with none named, `outboard.yaml` if there is one, else the defaults. */
export function loadConfig(path: string | undefined, operators: readonly Configurable[]): Config {
  if (path === undefined && !existsSync(CONFIG_FILE)) return configSchemaOf(operators).parse({});
  return parseConfig(readTextFile(path ?? CONFIG_FILE), path ?? CONFIG_FILE, operators);
}

export function parseConfig(text: string, file: string, operators: readonly Configurable[]): Config {
  const [document, second] = parseYaml(text, file);
  if (second) throw new InputError(`${file}:${second.lineOf()}: a second document; merge it into the first`);
  return checkConfig(document?.value ?? {}, operators, (path) => `${file}:${document?.lineOf(path) ?? 1}`);
}

/** `placeOf` says where a mistake is, for its message. */
export function checkConfig(
  value: unknown,
  operators: readonly Configurable[],
  placeOf: (path: readonly PropertyKey[]) => string,
): Config {
  const mistake = (path: readonly PropertyKey[], problem: string): InputError =>
    new InputError(`${placeOf(path)}: ${problem} (see docs/configuration.md)`);

  const result = configSchemaOf(operators).safeParse(value);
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
  const sweeps = operators.flatMap(({ declarations }) =>
    declarations.flatMap((each) => each.sweeps.map(({ name }) => name)),
  );
  const families = operators.map(({ name }) => name);
  const earlier: [string, ClusterSettings][] = [];
  checkNames(['sweeps'], result.data.sweeps, sweeps);
  const deployed = result.data.aws.operators ?? [];
  checkNames(['aws', 'operators'], Object.fromEntries(deployed.map((name) => [name, true])), families);
  for (const [name, settings] of Object.entries(result.data.clusters)) {
    for (const field of ['operators', 'upstreamLeases', 'kubeconfigs'] as const) {
      checkNames(['clusters', name, field], settings[field] ?? {}, families);
    }
    for (const operator of operators) {
      const conflict = conflictWith(earlier, settings, operator);
      if (!conflict) continue;
      const path = ['clusters', name, operator.name, conflict.field];
      throw mistake(path, `${path.join('.')}: ${conflict.problem}`);
    }
    earlier.push([name, settings]);
  }
  return result.data;
}

function conflictWith(
  others: readonly [string, ClusterSettings][],
  ours: ClusterSettings,
  { name, settings }: Configurable,
) {
  if (!settings?.conflict) return undefined;
  for (const [cluster, theirs] of others) {
    const conflict = settings.conflict(sectionOf(ours, name), sectionOf(theirs, name), cluster);
    if (conflict) return conflict;
  }
  return undefined;
}
