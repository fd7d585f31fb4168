/** `keyword=value`, where the value is bare or in single quotes, and a backslash escapes the next character. */
const PAIR = /\s*(\w+)\s*=\s*(?:'((?:[^'\\]|\\.)*)'|(?!')((?:[^\s\\]|\\.)*))/gsy;

/** Reads a connection string such as `host=db dbname=coder`. Undefined if it is not one. A later keyword wins. */
export function parseKeywords(text: string): Record<string, string> | undefined {
  const pairs = [...text.matchAll(PAIR)];
  if (pairs.length === 0 || pairs.reduce((length, [whole]) => length + whole.length, 0) < text.length)
    return undefined;
  return Object.fromEntries(
    pairs.map(([, keyword = '', quoted, bare = '']) => [keyword, (quoted ?? bare).replace(/\\(.)/gs, '$1')]),
  );
}
