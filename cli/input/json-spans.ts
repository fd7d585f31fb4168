import { InputError } from '../../shared/util/errors.ts';
import { INPUT_LIMITS, PAST_LIMIT } from '../../shared/util/input-limits.ts';

export interface Span {
  start: number;
  end: number;
  line: number;
}

/**
 * Where each top-level object or array starts and ends; undefined if the text is not such a sequence.
 * It refuses text past the limits, before any of it is parsed.
 */
export function jsonSpans(text: string, name: string): Span[] | undefined {
  const spans: Span[] = [];
  const gap = /[\s,]+|(?:#|\/\/).*|---/y;
  const opening = /\{\s*["}]|\[\s*["{[\]]/y;
  const hasYamlDocuments = text.includes('\n---');
  const lineAt = lineCounter(text);
  const refuse = (offset: number, problem: string): never => {
    throw new InputError(`${name}:${lineAt(offset)}: ${problem}`);
  };
  const counted = { values: 0 };
  for (let at = 0; at < text.length;) {
    gap.lastIndex = opening.lastIndex = at;
    if (gap.test(text)) at = gap.lastIndex;
    else if (opening.test(text) || (spans.length > 0 && !hasYamlDocuments)) {
      if (spans.length === INPUT_LIMITS.documents) refuse(at, PAST_LIMIT.documents);
      spans.push({ start: at, line: lineAt(at), end: (at = endOfValue(text, at, counted, refuse)) });
    } else return undefined;
  }
  return spans;
}

/** Offsets must be asked for in order. */
function lineCounter(text: string): (offset: number) => number {
  let [line, nextBreak] = [1, text.indexOf('\n')];
  return (offset) => {
    for (; nextBreak >= 0 && nextBreak < offset; line++) nextBreak = text.indexOf('\n', nextBreak + 1);
    return line;
  };
}

function endOfValue(
  text: string,
  start: number,
  counted: { values: number },
  refuse: (offset: number, problem: string) => never,
): number {
  let [depth, inString] = [0, false];
  for (let at = start; at < text.length; at++) {
    const character = text[at];
    if (inString && character === '\\') at++;
    else if (character === '"') inString = !inString;
    // A string cannot span lines, so the value is broken here.
    else if (inString && character === '\n') return at;
    else if (inString) continue;
    else if ((character === '}' || character === ']') && --depth === 0) return at + 1;
    else if (character === '{' || character === '[' || character === ',') {
      if (character !== ',' && ++depth > INPUT_LIMITS.depth) refuse(at, PAST_LIMIT.depth);
      if (++counted.values > INPUT_LIMITS.values) refuse(at, PAST_LIMIT.values);
    }
  }
  return text.length;
}
