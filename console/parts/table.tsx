import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import { Empty } from './loaded.tsx';

const PAGE = 100;

/** Draws a page of a long list, and more on request, so that a large fleet opens at once. */
export function usePage<T>(all: readonly T[], size = PAGE) {
  const [count, setCount] = useState(size);
  const more = all.length > count && (
    <button class="more" onClick={() => setCount(count + 2 * size)}>
      Show more ({all.length - count} left)
    </button>
  );
  return { shown: all.slice(0, count), more };
}

interface Props<T> {
  label: string;
  rows: readonly T[];
  /** Each cell, by its column's heading. */
  columns: Record<string, (row: T) => ComponentChildren>;
  empty: string;
  page?: number;
}

export function Table<T>({ label, rows, columns, empty, page }: Props<T>) {
  const { shown, more } = usePage(rows, page);
  if (rows.length === 0) return <Empty>{empty}</Empty>;
  return (
    <>
      <table aria-label={label}>
        <thead>
          <tr>
            {Object.keys(columns).map((heading) => (
              <th scope="col">{heading}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {shown.map((row) => (
            <tr>
              {Object.entries(columns).map(([heading, cell]) => (
                <td data-label={heading}>{cell(row)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {more}
    </>
  );
}
