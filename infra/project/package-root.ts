import { existsSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';

/** A path inside this package, whether it runs from the source or from `dist`. */
export function inPackage(...path: string[]): string {
  let folder = dirname(fileURLToPath(import.meta.url));
  while (!existsSync(join(folder, 'package.json')) && folder !== dirname(folder)) folder = dirname(folder);
  return join(folder, ...path);
}

/** Messages name pages as `docs/NAME.md`. Outside a clone those are inside the installed package. */
export const withDocsPath = (message: string): string =>
  message.replace(/(?<![\w/])docs\/(?=[\w/-]+\.md)/g, () => `${relative('.', inPackage('docs'))}/`);
