import {
  Composer,
  isScalar,
  Lexer,
  LineCounter,
  Parser,
  visit,
  type CST,
  type Document,
  type DocumentOptions,
  type ParseOptions,
  type SchemaOptions,
} from 'yaml';
import { InputError, messageOf } from './errors.ts';
import { INPUT_LIMITS, PAST_LIMIT } from './input-limits.ts';

export type YamlOptions = Omit<ParseOptions, 'uniqueKeys'> &
  DocumentOptions &
  SchemaOptions & {
    uniqueKeys?: boolean;
    /** The line of the file at which the text starts. */
    firstLine?: number;
  };

export interface YamlDocument {
  value: unknown;
  /** The line of the field at this path, or of its nearest parent that exists. */
  lineOf(path?: readonly PropertyKey[]): number;
}

/** The parser finds an alias's anchor by a search through all of the document's anchors and aliases. */
const MAX_ALIASES = 10_000;

/** The documents that hold something. An error names the line and never quotes it: it may hold a secret. */
export function parseYaml(given: string, name: string, options: YamlOptions = {}): YamlDocument[] {
  if (given.length > INPUT_LIMITS.yamlCharacters) throw new InputError(`${name}: ${PAST_LIMIT.yaml}`);
  const { uniqueKeys = true, firstLine = 1, ...rest } = options;
  // The parser takes a lone CR for text, so a file that starts with a comment would read as empty.
  const text = given.replace(/\r(?!\n)/g, '\n');
  const lines = new LineCounter();
  const lineAt = (offset: number): number => lines.linePos(offset).line + firstLine - 1;
  const refusal = (offset: number, problem: string) =>
    new InputError(`${name}:${lineAt(offset)}: ${problem}`);
  // Its own check for repeated keys takes quadratic time.
  const compose = (tokens: Iterable<CST.Token>) =>
    new Composer({ merge: true, ...rest, uniqueKeys: false }).compose(tokens);

  // Only the values are kept. The syntax tree is many times their size, and is built again for a line number.
  const locator = ([start, , end]: readonly [number, number, number]): YamlDocument['lineOf'] => {
    return (path = []) => {
      const [again] = compose(new Parser().parse(text.slice(start, end)));
      return lineAt(start + (again ? offsetOf(again, path) : 0));
    };
  };

  const [documents, expansion] = [[] as YamlDocument[], new Expansion()];
  for (const document of compose(boundedTokens(text, lines, refusal))) {
    const [error] = document.errors;
    if (error) throw refusal(error.pos[0], pastingMistakeIn(text.slice(...error.pos)) ?? error.message);
    const repeated = uniqueKeys ? repeatedKeyIn(document) : undefined;
    if (repeated !== undefined) throw refusal(repeated, 'Map keys must be unique');
    try {
      const value: unknown = document.toJS({ maxAliasCount: 1000 });
      expansion.add(value);
      if (value !== null) documents.push({ value, lineOf: locator(document.range) });
    } catch (error) {
      throw refusal(offsetOf(document, []), messageOf(error));
    }
  }
  return documents;
}

/** What comes along from a web page or a chat, where the parser's own words would not help. */
function pastingMistakeIn(refused: string): string | undefined {
  if (refused.startsWith('```')) return 'remove the lines of the Markdown code fence';
  return refused.includes('\u00a0') ? 'a non-breaking space stands here; type a plain one' : undefined;
}

/** The parser's tokens, for as long as the text stays within the limits. */
function* boundedTokens(
  text: string,
  lines: LineCounter,
  refusal: (offset: number, problem: string) => Error,
): Generator<CST.Token> {
  const parser = new Parser(lines.addNewLine);
  lines.addNewLine(0);
  let [documents, tokens, aliases] = [0, 0, 0];
  for (const lexeme of new Lexer().lex(text)) {
    // Each line of a long scalar takes as much memory as a token.
    tokens += Math.max(1, lexeme.split('\n', INPUT_LIMITS.yamlDocumentTokens + 2).length - 1);
    if (tokens > INPUT_LIMITS.yamlDocumentTokens)
      throw refusal(parser.stack[0]?.offset ?? parser.offset, PAST_LIMIT.yamlDocument);
    for (const token of parser.next(lexeme)) {
      if (token.type === 'document') [documents, tokens, aliases] = [documents + 1, 0, 0];
      yield token;
    }
    if (/^[*&][^\s]+$/.test(lexeme) && ++aliases > MAX_ALIASES)
      throw refusal(parser.offset, `more than ${MAX_ALIASES} anchors and aliases in one document`);
    // Besides collections, the stack holds the document and a scalar.
    if (parser.stack.length > INPUT_LIMITS.depth + 2) throw refusal(parser.offset, PAST_LIMIT.depth);
    if (documents > INPUT_LIMITS.documents) throw refusal(parser.offset, PAST_LIMIT.documents);
  }
  yield* parser.end();
}

function offsetOf(document: Document.Parsed, path: readonly PropertyKey[]): number {
  const node = (path.length > 0 ? document.getIn(path, true) : document.contents) as
    { range?: number[] } | undefined;
  return node?.range?.[0] ?? (path.length > 0 ? offsetOf(document, path.slice(0, -1)) : 0);
}

/** The offset of the first key that its map already has. */
function repeatedKeyIn(document: Document.Parsed): number | undefined {
  let offset: number | undefined;
  visit(document, {
    Map(_, { items }) {
      const seen = new Set<unknown>();
      const keys = items.map(({ key }) => key).filter(isScalar);
      offset = keys.find(({ value }) => seen.size === seen.add(value).size)?.range?.[0];
      return offset === undefined ? undefined : visit.BREAK;
    },
  });
  return offset;
}

/** Measures values as their readers will meet them, with every alias followed. */
class Expansion {
  #values = 0;
  #characters = 0;
  readonly #above = new Set<unknown>();

  add(value: unknown): void {
    if (++this.#values > INPUT_LIMITS.values) throw new InputError(PAST_LIMIT.values);
    if (typeof value === 'string') this.#characters += value.length;
    if (this.#characters > INPUT_LIMITS.fileBytes) throw new InputError(PAST_LIMIT.expansion);
    if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return;
    if (this.#above.has(value)) throw new InputError('an alias refers to a value that contains it');
    if (this.#above.add(value).size > INPUT_LIMITS.depth) throw new InputError(PAST_LIMIT.depth);
    if (!Array.isArray(value)) for (const key of Object.keys(value)) this.#characters += key.length;
    for (const item of Object.values(value)) this.add(item);
    this.#above.delete(value);
  }
}
