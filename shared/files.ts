import { readFileSync, statSync } from 'node:fs';
import {
  LineCounter,
  parseAllDocuments,
  type DocumentOptions,
  type ParseOptions,
  type SchemaOptions,
} from 'yaml';
import { InputError, messageOf } from './errors.ts';

export const LARGEST_FILE_BYTES = 64 * 1024 * 1024;

/** Text as people save it: UTF-8 or UTF-16, with or without a byte-order mark. */
export function decodeText(bytes: Uint8Array, name: string): string {
  const [first, second] = bytes;
  const littleEndian = (first === 0xff && second === 0xfe) || (first !== 0 && second === 0);
  const bigEndian = (first === 0xfe && second === 0xff) || (first === 0 && second !== 0);
  const encoding = littleEndian ? 'utf-16le' : bigEndian ? 'utf-16be' : 'utf-8';
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    const lenient = new TextDecoder(encoding).decode(bytes);
    const line = lenient.slice(0, lenient.indexOf('\ufffd')).split('\n').length;
    throw new InputError(`${name}:${line}: not valid ${encoding.toUpperCase()}; save the file as UTF-8`);
  }
}

const FILE_PROBLEMS: Record<string, string> = {
  ENOENT: 'no such file',
  EACCES: 'permission denied',
  EISDIR: 'it is a directory',
};

export function readTextFile(path: string): string {
  try {
    if (statSync(path).size > LARGEST_FILE_BYTES) throw new InputError(`${path}: larger than 64 MiB`);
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
