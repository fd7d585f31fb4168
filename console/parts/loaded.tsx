import type { ComponentChildren } from 'preact';
import { SECOND, span } from '../../shared/util/duration.ts';
import { useNow, type Reading } from '../data.ts';

const LATE_MS = 10 * SECOND;

/** Says when a reading has failed, or is older than it should be. */
export function Freshness({ of: { at, error, everyMs } }: { of: Reading<unknown> }) {
  const ageMs = useNow() - (at ?? Infinity);
  if (!error && ageMs < 2 * everyMs + LATE_MS) return null;
  return (
    <p class="banner bad" role="alert">
      <strong>{at ? `Stale: this was read ${span(ageMs)} ago.` : 'This cannot be read.'}</strong>{' '}
      {error ?? 'The source is slow to answer.'}
    </p>
  );
}

export function Loaded<T>({
  from,
  children,
}: {
  from: Reading<T>;
  children: (data: T) => ComponentChildren;
}) {
  return (
    <>
      <Freshness of={from} />
      {from.data !== undefined ? children(from.data) : !from.error && <Empty>Loading…</Empty>}
    </>
  );
}

export const Empty = ({ children }: { children: ComponentChildren }) => <p class="empty">{children}</p>;

export const Notes = ({ notes }: { notes: readonly string[] }) => (
  <>
    {notes.map((note) => (
      <p class="banner warn">{note}</p>
    ))}
  </>
);
