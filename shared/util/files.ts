import { readFileSync, statSync } from 'node:fs';
import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import {
  LineCounter,
  parseAllDocuments,
  type DocumentOptions,
  type ParseOptions,
  type SchemaOptions,
} from 'yaml';
import { InputError, messageOf } from './errors.ts';

export const MAX_FILE_BYTES = 64 * 1024 * 1024;

/** UTF-8, unless a byte-order mark says UTF-16. */
export function decodeText(bytes: Uint8Array, name: string): string {
  try {
    return new TextDecoder(getBOMEncoding(bytes) ?? 'utf-8', { fatal: true }).decode(bytes);
  } catch (cause) {
    throw new InputError(`${name}: not valid UTF-8; save the file as UTF-8`, { cause });
  }
}

const FILE_PROBLEMS: Record<string, string> = {
  ENOENT: 'no such file',
  EACCES: 'permission denied',
  EISDIR: 'it is a directory',
};

export function readTextFile(path: string): string {
  try {
    if (statSync(path).size > MAX_FILE_BYTES) throw new InputError(`${path}: larger than 64 MiB`);
    return decodeText(readFileSync(path), path);
  } catch (error) {
    throw fileError(path, error);
  }
}

export function fileError(path: string, error: unknown): InputError {
  if (error instanceof InputError) return error;
  const problem = FILE_PROBLEMS[(error as NodeJS.ErrnoException).code ?? ''] ?? messageOf(error);
  return new InputError(`cannot read ${path}: ${problem}`, { cause: error });
}

export interface YamlDocument {
  value: unknown;
  /** The line of the field at this path, or of its nearest parent that exists. */
  lineOf(path?: readonly PropertyKey[]): number;
}

/** The documents that hold something. An error names the line and never quotes it: it may hold a secret. */
export function parseYaml(
  text: string,
  name: string,
  options: ParseOptions & DocumentOptions & SchemaOptions = {},
): YamlDocument[] {
  const lineCounter = new LineCounter();
  const lineAt = (offset: number): number => lineCounter.linePos(offset).line;
  // The parser takes a lone CR for text, so a file that starts with a comment would read as empty.
  const documents = parseAllDocuments(text.replace(/\r(?!\n)/g, '\n'), {
    lineCounter,
    prettyErrors: false,
    merge: true,
    ...options,
  });
  return [...documents].flatMap((document) => {
    const [error] = document.errors;
    if (error) throw new InputError(`${name}:${lineAt(error.pos[0])}: ${error.message}`);
    const lineOf = (path: readonly PropertyKey[] = []): number => {
      const node = (path.length > 0 ? document.getIn(path, true) : document.contents) as
        { range?: number[] } | undefined;
      const offset = node?.range?.[0];
      return offset !== undefined ? lineAt(offset) : path.length > 0 ? lineOf(path.slice(0, -1)) : 1;
    };
    try {
      const value: unknown = document.toJS({ maxAliasCount: 1000 });
      return value === null ? [] : [{ value, lineOf }];
    } catch (cause) {
      throw new InputError(`${name}:${lineOf()}: ${messageOf(cause)}`, { cause });
    }
  });
}
