import { valueAt } from '../util/json.ts';
import type { KubeObject } from './types.ts';

/** The terms between commas, leaving the lists of `in (a, b)` whole. */
const termsOf = (selector: unknown): string[] =>
  typeof selector === 'string'
    ? (selector.match(/(?:\([^)]*\)|[^,])+/g) ?? []).map((term) => term.trim())
    : [];

function holds(term: string, valueOf: (key: string) => string | undefined): boolean {
  const [, setKey, setOperator, members = ''] = /^(\S+)\s+(in|notin)\s*\((.*)\)$/.exec(term) ?? [];
  if (setKey) {
    const isMember = members.split(',').some((each) => each.trim() === valueOf(setKey));
    return isMember === (setOperator === 'in');
  }
  const [, key, operator, value] = /^([^!=\s]+)\s*(!=|==?)\s*(.*)$/.exec(term) ?? [];
  if (key) return (valueOf(key) === value) === (operator !== '!=');
  return term.startsWith('!') ? valueOf(term.slice(1)) === undefined : valueOf(term) !== undefined;
}

function fieldOf(object: unknown, path: string): string {
  const value = valueAt(object, path);
  return typeof value === 'string' ? value : (JSON.stringify(value) ?? '');
}

/** Whether the API server would list this object under these selectors. */
export const isSelected = (
  object: KubeObject,
  { labelSelector, fieldSelector }: { labelSelector?: unknown; fieldSelector?: unknown } = {},
): boolean =>
  termsOf(labelSelector).every((term) => holds(term, (key) => object.metadata.labels?.[key])) &&
  termsOf(fieldSelector).every((term) => holds(term, (path) => fieldOf(object, path)));
