import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parseYaml } from '../../shared/util/yaml.ts';

const root = resolve(process.env.OUTBOARD_UPSTREAM ?? '../shared/upstream');

/** Whether the Go operators' own CRDs and samples are at hand. They are not part of this repository. */
export const hasUpstream = existsSync(root);
if (!hasUpstream)
  console.warn("SKIPPED: tests on upstream's CRDs and samples. Set OUTBOARD_UPSTREAM to their folder.");

export const upstreamPath = (path) => join(root, path);

/** The documents of a YAML file, or of every YAML file in a folder. Empty without the folder. */
export function upstream(path) {
  if (!hasUpstream) return [];
  const files = path.endsWith('.yaml')
    ? [upstreamPath(path)]
    : readdirSync(upstreamPath(path))
        .filter((name) => name.endsWith('.yaml'))
        .map((name) => join(upstreamPath(path), name));
  return files.flatMap((file) => parseYaml(readFileSync(file, 'utf8'), file).map(({ value }) => value));
}
