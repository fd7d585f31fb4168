import { existsSync } from 'node:fs';
import { diffArrays } from 'diff';
import { Document, isMap, isNode, isScalar, parseAllDocuments, parseDocument, YAMLMap } from 'yaml';
import { descriptors } from '../../functions/descriptors.ts';
import { parseConfig } from '../../shared/config/load.ts';
import type { Config } from '../../shared/config/schema.ts';
import { writeFileAtomically } from '../../shared/util/atomic-file.ts';
import { InputError, messageOf } from '../../shared/util/errors.ts';
import { readTextFile } from '../../shared/util/files.ts';
import { sameJson, type JsonObject } from '../../shared/util/json.ts';

const NEW_FILE = '# The settings of Outboard: see docs/configuration.md.\nversion: 1\n';
const PARSING = { merge: true, stringKeys: true };

/** Edits one cluster's section of `outboard.yaml`, and keeps the rest, comments included. */
export class SettingsFile {
  readonly path: string;
  readonly config: Config;
  readonly #text: string;

  constructor(path: string) {
    this.path = path;
    this.#text = existsSync(path) ? readTextFile(path).replace(/\r(?!\n)/g, '\n') : NEW_FILE;
    this.config = parseConfig(this.#text, path, descriptors);
  }

  /** Sets these fields of a section, which is made if need be. Returns the settings as saved. */
  set(cluster: string, fields: JsonObject): Config {
    return this.#edit(cluster, (document) => {
      const section = mapAt(document, ['clusters', cluster]);
      for (const [name, value] of Object.entries(fields)) {
        if (value !== undefined)
          section.set(name, typeof value === 'string' ? value : document.createNode(value));
      }
    });
  }

  remove(cluster: string): void {
    this.#edit(cluster, (document) => document.deleteIn(['clusters', cluster]));
  }

  #edit(cluster: string, change: (document: Document) => unknown): Config {
    const byHand = (why: string): InputError =>
      new InputError(`${this.path} is unchanged: ${why}; edit the section of ${cluster} yourself`);
    let text: string;
    try {
      text = edited(this.#text, change);
    } catch (error) {
      throw byHand(messageOf(error));
    }
    const config = parseConfig(text, this.path, descriptors);
    const rest = (each: Config) => ({ ...each, clusters: { ...each.clusters, [cluster]: null } });
    if (!sameJson(rest(config), rest(this.config)))
      throw byHand('other clusters share that section by an anchor');
    save(this.path, text);
    return config;
  }
}

function edited(text: string, change: (document: Document) => unknown): string {
  const source = text.replaceAll('\r\n', '\n');
  const all: Document[] = parseAllDocuments(source, PARSING);
  const documents = all.length > 0 ? all : [parseDocument(source, PARSING)];
  change(documents.find(({ contents }) => isMap(contents)) ?? documents[0] ?? new Document());
  const layout = {
    indent: /^( +)[^\s#-]/m.exec(source)?.[1]?.length ?? 2,
    indentSeq: !/^( *)[^\s#-].*:\n\1- /m.test(source),
    lineWidth: 0,
  };
  const printed = documents.map((document) => document.toString(layout)).join('');
  return withOriginalSpacing(source.split('\n'), printed.split('\n')).join(
    text.includes('\r\n') ? '\r\n' : '\n',
  );
}

/**
 * The YAML library changes the spaces inside a line. Lines that differ only in spaces are kept as the user wrote
 * them.
 */
function withOriginalSpacing(original: string[], printed: string[]): string[] {
  const squeezed = (lines: string[]): string[] => lines.map((line) => line.replace(/(?<=\S)\s+/g, ''));
  return diffArrays(squeezed(original), squeezed(printed)).flatMap(({ added, removed, count }) => {
    const [old, fresh] = [original.splice(0, added ? 0 : count), printed.splice(0, removed ? 0 : count)];
    return added || removed ? fresh : old;
  });
}

/** The mapping at a path. A missing or empty value is replaced by a new mapping, which keeps its comments. */
function mapAt(document: Document, path: readonly string[]): YAMLMap {
  const parent = path.length > 0 ? mapAt(document, path.slice(0, -1)) : undefined;
  const found: unknown = parent ? parent.get(path.at(-1), true) : document.contents;
  if (isMap(found)) {
    found.flow &&= found.items.length > 0;
    return found;
  }
  if (isNode(found) && !(isScalar(found) && found.value === null))
    throw new Error(`${path.join('.')} is an alias`);
  const map = new YAMLMap();
  if (isNode(found)) map.commentBefore = [found.commentBefore, found.comment].filter(Boolean).join('\n');
  if (parent) parent.set(path.at(-1), map);
  else document.contents = map;
  return map;
}

function save(path: string, text: string): void {
  try {
    writeFileAtomically(path, text);
  } catch (cause) {
    throw new InputError(`cannot write ${path}: ${messageOf(cause)}`, { cause });
  }
}
