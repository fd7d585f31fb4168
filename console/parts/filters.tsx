import { setFilter, type Query } from '../route.tsx';

/** Whether every word of the search is in one of these texts. */
export function matches({ q = '' }: Query, ...texts: (string | undefined)[]): boolean {
  const text = texts.join(' ').toLowerCase();
  return q
    .toLowerCase()
    .split(/\s+/)
    .every((word) => text.includes(word));
}

export interface Choice {
  /** In the address. */
  name: string;
  label: string;
  /** What is shown for each value. The empty value is the default. */
  options: [value: string, text: string][];
}

export const choiceOf = (name: string, label: string, values: readonly (string | undefined)[]): Choice => ({
  name,
  label,
  options: [
    ['', 'all'],
    ...[...new Set(values)]
      .flatMap((value) => value || [])
      .sort()
      .map((value): [string, string] => [value, value]),
  ],
});

export const Filters = ({ query, choices }: { query: Query; choices: Choice[] }) => (
  <div class="filters" role="search">
    <input
      type="search"
      aria-label="Search"
      placeholder="Search (press /)"
      value={query.q ?? ''}
      onInput={(event) => setFilter('q', event.currentTarget.value)}
    />
    {choices.map(({ name, label, options }) => (
      <label>
        {label}{' '}
        <select value={query[name] ?? ''} onChange={(event) => setFilter(name, event.currentTarget.value)}>
          {options.map(([value, text]) => (
            <option value={value}>{text}</option>
          ))}
        </select>
      </label>
    ))}
  </div>
);
