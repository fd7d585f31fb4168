import { SOURCE_PREFIX } from './names.ts';

type Matcher = string | { prefix: string } | { exists: boolean };

/** The part of EventBridge's pattern language that our rules use. */
export interface Pattern {
  [field: string]: Matcher[] | Pattern;
}

/** The rule of one function: changes to these kinds, and resyncs, unless they concern only others. */
export function rulePattern(functionName: string, kinds: readonly string[]): Pattern {
  return {
    source: [{ prefix: SOURCE_PREFIX }],
    'detail-type': ['ObjectChanged', 'Resync'],
    detail: {
      kind: [...new Set(kinds), { exists: false }],
      concerns: [functionName, { exists: false }],
    },
  };
}

export function matches(pattern: Pattern, event: unknown): boolean {
  return Object.entries(pattern).every(([field, rule]) => {
    const value: unknown = typeof event === 'object' && event ? Reflect.get(event, field) : undefined;
    return Array.isArray(rule) ? rule.some((matcher) => accepts(matcher, value)) : matches(rule, value);
  });
}

function accepts(matcher: Matcher, value: unknown): boolean {
  const values: unknown[] = Array.isArray(value) ? value : [value];
  if (typeof matcher === 'string') return values.includes(matcher);
  if ('exists' in matcher) return matcher.exists === (value !== undefined);
  return values.some((each) => typeof each === 'string' && each.startsWith(matcher.prefix));
}
