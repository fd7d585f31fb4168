import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { InputError } from '../../shared/util/errors.ts';
import { readTextFile } from '../../shared/util/files.ts';
import { parseJson, valueAt } from '../../shared/util/json.ts';

/** A repository that depends on Outboard and has operators of its own. Its `package.json` says so. */
export interface Project {
  name: string;
  folder: string;
  /** The module that exports `operators` and `builtIn`. */
  entry: string;
}

/** The project that this folder is in, by the nearest `package.json`. */
export function findProject(folder = process.cwd()): Project | undefined {
  const path = join(folder, 'package.json');
  if (!existsSync(path)) return folder === dirname(folder) ? undefined : findProject(dirname(folder));
  const text = readTextFile(path);
  const manifest = parseJson(text);
  if (manifest === undefined && /"outboard"\s*:\s*\{/.test(text))
    throw new InputError(`${path}: not valid JSON`);
  if (valueAt(manifest, 'outboard') === undefined) return undefined;
  const [name, entry] = [valueAt(manifest, 'name'), valueAt(manifest, 'outboard.operators')];
  if (typeof entry !== 'string' || !existsSync(resolve(folder, entry)))
    throw new InputError(
      `${path}: outboard.operators must name a file that exists, such as operators/index.ts`,
    );
  return { name: typeof name === 'string' ? name : 'unnamed', folder, entry: resolve(folder, entry) };
}
