import { createReadStream, statSync } from 'node:fs';
import type { Tags } from 'yaml';
import { InputError } from '../../shared/util/errors.ts';
import { decodeText, fileError } from '../../shared/util/files.ts';
import { INPUT_LIMITS } from '../../shared/util/input-limits.ts';
import { parseJson } from '../../shared/util/json.ts';
import { parseYaml, type YamlDocument } from '../../shared/util/yaml.ts';
import { jsonSpans } from './json-spans.ts';

/** As kubectl reads YAML: `0644` is octal and `yes` is true, but dates and `22:22` stay text. */
const AS_KUBECTL = {
  version: '1.1',
  customTags: (tags: Tags): Tags =>
    tags.filter(
      (each) => typeof each === 'string' || !(each.tag.endsWith(':timestamp') || each.format === 'TIME'),
    ),
} as const;

/** JSON of this length is always within the limit on a YAML document's tokens. */
const MAX_SLOW_CHARACTERS = INPUT_LIMITS.yamlDocumentTokens / 1.5;

/** A value from a file. */
export interface Located<T = unknown> {
  value: T;
  /** `file:line` of the field at this path. */
  where(path?: readonly PropertyKey[]): string;
}

export const within = (parent: Located, value: unknown, ...steps: PropertyKey[]): Located => ({
  value,
  where: (path = []) => parent.where([...steps, ...path]),
});

export const inputName = (path: string): string => (path === '-' ? 'standard input' : path);

/** The documents of a file, or of standard input for `-`. */
export async function readDocuments(path: string): Promise<Located[]> {
  const name = inputName(path);
  return parseDocuments(decodeText(await readBytes(path, name), name), name);
}

/** Reads a stream, because the size of a pipe cannot be checked beforehand. */
async function readBytes(path: string, name: string): Promise<Buffer> {
  const tooLarge = new InputError(`${name}: larger than 64 MiB; split it`);
  if (path === '-' && process.stdin.isTTY)
    throw new InputError('nothing is piped to standard input; name a file');
  try {
    if (path !== '-' && statSync(path).size > INPUT_LIMITS.fileBytes) throw tooLarge;
    const chunks: Buffer[] = [];
    let size = 0;
    for await (const chunk of (path === '-'
      ? process.stdin
      : createReadStream(path)) as AsyncIterable<Buffer>) {
      size += chunk.length;
      if (size > INPUT_LIMITS.fileBytes) throw tooLarge;
      chunks.push(chunk);
    }
    return Buffer.concat(chunks);
  } catch (error) {
    throw error === tooLarge ? error : fileError(name, error);
  }
}

/** YAML documents, or JSON values one after another, on a line each or not. */
export function parseDocuments(given: string, name: string): Located[] {
  // `cat` leaves byte-order marks in the middle of the text, and the YAML parser does not treat a lone CR as a line
  // end.
  const text = given.replace(/^\ufeff/gm, '').replace(/\r(?!\n)/g, '\n');
  const located = ({ value, lineOf }: YamlDocument): Located => ({
    value,
    where: (path) => `${name}:${lineOf(path)}`,
  });
  const spans = jsonSpans(text, name);
  if (!spans) return parseYaml(text, name, AS_KUBECTL).map(located);

  return spans.flatMap(({ start, end, line }) => {
    const source = text.slice(start, end);
    // JSON.parse is much faster. The YAML parser is used for line numbers, and because it accepts a trailing comma.
    const slowly = (): Located[] =>
      source.length > MAX_SLOW_CHARACTERS
        ? []
        : parseYaml(source, name, { schema: 'json', uniqueKeys: false, firstLine: line }).map(located);
    const value = parseJson(source);
    if (value !== undefined)
      return [{ value, where: (path) => slowly()[0]?.where(path) ?? `${name}:${line}` }];
    if (source.length <= MAX_SLOW_CHARACTERS) return slowly();
    throw new InputError(`${name}:${line}: the JSON that starts here is broken or cut short`);
  });
}
