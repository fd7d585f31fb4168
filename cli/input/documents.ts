import { createReadStream, statSync } from 'node:fs';
import type { Tags } from 'yaml';
import { InputError } from '../../shared/util/errors.ts';
import {
  decodeText,
  fileError,
  MAX_FILE_BYTES,
  parseYaml,
  type YamlDocument,
} from '../../shared/util/files.ts';
import { parseJson } from '../../shared/util/json.ts';

/** As kubectl reads YAML: `0644` is octal and `yes` is true, but dates and `22:22` stay text. */
const AS_KUBECTL = {
  version: '1.1',
  customTags: (tags: Tags): Tags =>
    tags.filter(
      (each) => typeof each === 'string' || !(each.tag.endsWith(':timestamp') || each.format === 'TIME'),
    ),
} as const;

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
    if (path !== '-' && statSync(path).size > MAX_FILE_BYTES) throw tooLarge;
    const chunks: Buffer[] = [];
    let size = 0;
    for await (const chunk of (path === '-'
      ? process.stdin
      : createReadStream(path)) as AsyncIterable<Buffer>) {
      size += chunk.length;
      if (size > MAX_FILE_BYTES) throw tooLarge;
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
  const spans = jsonSpans(text);
  if (!spans) return finite(parseYaml(text, name, AS_KUBECTL).map(located));

  return spans.flatMap(([start, end]) => {
    // JSON.parse is much faster. The YAML parser is used for line numbers, and because it accepts a trailing comma.
    const slowly = (): Located[] =>
      parseYaml(text.slice(0, start).replace(/[^\n]+/g, '') + text.slice(start, end), name, {
        schema: 'json',
        uniqueKeys: false,
      }).map(located);
    const value = parseJson(text.slice(start, end));
    return value === undefined ? slowly() : [{ value, where: (path) => slowly()[0]?.where(path) ?? name }];
  });
}

/** Where each top-level object or array starts and ends; undefined if the text is not such a sequence. */
function jsonSpans(text: string): [number, number][] | undefined {
  const spans: [number, number][] = [];
  const gap = /[\s,]+|(?:#|\/\/).*|---/y;
  const opening = /\{\s*["}]|\[\s*["{[\]]/y;
  for (let at = 0; at < text.length;) {
    gap.lastIndex = opening.lastIndex = at;
    if (gap.test(text)) at = gap.lastIndex;
    else if (opening.test(text) || (spans.length > 0 && !text.includes('\n---')))
      spans.push([at, (at = endOfValue(text, at))]);
    else return undefined;
  }
  return spans;
}

function endOfValue(text: string, start: number): number {
  let [depth, inString] = [0, false];
  for (let at = start; at < text.length; at++) {
    const character = text[at];
    if (inString && character === '\\') at++;
    else if (character === '"') inString = !inString;
    // A string cannot span lines, so the value is broken here.
    else if (inString && character === '\n') return at;
    else if (inString) continue;
    else if (character === '{' || character === '[') depth++;
    else if ((character === '}' || character === ']') && --depth === 0) return at + 1;
  }
  return text.length;
}

function finite(documents: Located[]): Located[] {
  for (const { value, where } of documents) {
    try {
      JSON.stringify(value);
    } catch {
      throw new InputError(`${where()}: an alias refers to a value that contains it`);
    }
  }
  return documents;
}
