import type { StandInResponse } from '../http.ts';

// The parts of Hetzner's contract that hold for every resource: errors, labels, selectors and pages.

export const errorReply = (status: number, code: string, message: string, details = {}): StandInResponse => ({
  status,
  body: { error: { code, message, details } },
});

/** Thrown from any depth to answer with an error. */
export class Refusal extends Error {
  readonly response: StandInResponse;

  constructor(...[status, code, message, details]: Parameters<typeof errorReply>) {
    super(message);
    this.response = errorReply(status, code, message, details);
  }
}

export const invalid = (field: string, message = `invalid input in field '${field}'`): Refusal =>
  new Refusal(422, 'invalid_input', message, { fields: [{ name: field, messages: [message] }] });

export function found<T>(item: T | undefined, what: string): T {
  if (item === undefined) throw new Refusal(404, 'not_found', `${what} not found`);
  return item;
}

const NAME = /^[a-z0-9A-Z]([a-z0-9A-Z._-]{0,61}[a-z0-9A-Z])?$/;
export const HOST_NAME = /^(?=.{1,253}$)([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?(\.(?!$)|$))+$/i;

export function checkLabels(labels: Record<string, string>): void {
  for (const [key, value] of Object.entries(labels)) {
    const [name = '', prefix, extra] = key.split('/').reverse();
    const prefixOk = prefix === undefined || (HOST_NAME.test(prefix) && prefix !== 'hetzner.cloud');
    if (extra !== undefined || !prefixOk || !NAME.test(name) || (value !== '' && !NAME.test(value)))
      throw invalid('labels');
  }
}

export function selects(selector: string | null, labels: Record<string, string>): boolean {
  const terms = selector ? selector.split(/,(?![^(]*\))/) : [];
  return terms.every((term) => {
    const match = /^(!?)([\w./-]+)(?:(==?|!=)([\w.-]*)| +(in|notin) +\((.*)\))?$/.exec(term.trim());
    if (!match) throw invalid('label_selector');
    const [, not, key = '', sign, value, setOperator, set = ''] = match;
    if (sign) return (labels[key] === value) === (sign !== '!=');
    if (!setOperator) return key in labels === !not;
    return set.split(',').some((each) => each.trim() === labels[key]) === (setOperator === 'in');
  });
}

type Listed = { labels?: Record<string, string> } & Record<string, unknown>;

/** One page of the items that pass the query's `label_selector` and these exact-match `filters`. */
export function pageOf(name: string, items: Listed[], query: URLSearchParams, filters: string[]) {
  const passing = items.filter(
    (item) =>
      selects(query.get('label_selector'), item.labels ?? {}) &&
      filters.every((field) => !query.has(field) || query.getAll(field).includes(String(item[field]))),
  );
  const page = Number(query.get('page') ?? 1);
  const perPage = Math.min(Number(query.get('per_page') ?? 25), 50);
  const lastPage = Math.max(1, Math.ceil(passing.length / perPage));
  const pagination = {
    page,
    per_page: perPage,
    previous_page: page > 1 ? page - 1 : null,
    next_page: page < lastPage ? page + 1 : null,
    last_page: lastPage,
    total_entries: passing.length,
  };
  return { [name]: passing.slice((page - 1) * perPage, page * perPage), meta: { pagination } };
}
