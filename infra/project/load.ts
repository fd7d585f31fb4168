import { randomUUID } from 'node:crypto';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build, type BuildFailure } from 'esbuild';
import type { Addition } from '../../shared/operator/assemble.ts';
import { InputError, messageOf } from '../../shared/util/errors.ts';
import type { Project } from './find.ts';

export interface Loaded {
  operators: Addition[];
  builtIn: string[];
  /** The project's own files that went into it. */
  sources: string[];
}

/** Compiles the project's operators and imports them. Each call sees the files as they are now. */
export async function loadProject({ folder, entry }: Project): Promise<Loaded> {
  const file = join(folder, '.outboard', `operators-${randomUUID()}.mjs`);
  const name = relative('.', entry);
  const { outputFiles, metafile } = await build({
    entryPoints: [entry],
    absWorkingDir: folder,
    outfile: file,
    // Packages stay outside, so that the operators and the runtime share one copy of Outboard and of zod.
    packages: 'external',
    bundle: true,
    format: 'esm',
    platform: 'node',
    sourcemap: 'inline',
    metafile: true,
    write: false,
    logLevel: 'silent',
  }).catch((failure: BuildFailure) => {
    const [{ location, text } = { location: null, text: failure.message }] = failure.errors;
    throw new InputError(`${location ? `${location.file}:${location.line}` : name}: ${text}`);
  });
  mkdirSync(join(folder, '.outboard'), { recursive: true });
  writeFileSync(file, outputFiles[0]?.contents ?? '');
  const exported = (await import(pathToFileURL(file).href)
    .catch((cause: unknown) => {
      throw new InputError(
        `${name}: ${messageOf(cause).replace(` imported from ${file}`, '; run `npm install`')}`,
        { cause },
      );
    })
    .finally(() => rmSync(file))) as { operators?: unknown; builtIn?: unknown };

  const { operators, builtIn = [] } = exported;
  if (!Array.isArray(operators) || !Array.isArray(builtIn))
    throw new InputError(`${name} must export \`operators\`, and may export \`builtIn\`, each as a list`);
  const wrong = operators.findIndex(
    (each: object) => !('reconcile' in Object(each) || 'load' in Object(each)),
  );
  if (wrong >= 0)
    throw new InputError(
      `${name}: operators[${wrong}] is not an operator; list what defineOperator, defineController or describeOperator returns`,
    );
  const sources = Object.keys(metafile.inputs).map((path) => resolve(folder, path));
  return { operators: operators as Addition[], builtIn: builtIn as string[], sources };
}
