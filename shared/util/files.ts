import { readFileSync, statSync } from 'node:fs';
import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import { InputError, messageOf } from './errors.ts';
import { INPUT_LIMITS } from './input-limits.ts';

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
    if (statSync(path).size > INPUT_LIMITS.fileBytes) throw new InputError(`${path}: larger than 64 MiB`);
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
