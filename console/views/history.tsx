import { subjectOf } from '../../shared/inspect/words.ts';
import { CONSOLE_ENTRIES } from '../../shared/inspect/views.ts';
import type { HistoryEntry } from '../../shared/overview/history.ts';
import { timestamp } from '../../shared/util/duration.ts';
import { useLive } from '../data.ts';
import { choiceOf, Filters, matches, type Choice } from '../parts/filters.tsx';
import { Loaded } from '../parts/loaded.tsx';
import { Table } from '../parts/table.tsx';
import { Link, objectHref, type Query } from '../route.tsx';

const SINCE: Choice = {
  name: 'since',
  label: 'The last',
  options: [
    ['1h', 'hour'],
    ['', 'day'],
    ['7d', 'week'],
    ['30d', '30 days'],
  ],
};

function Subject({ entry }: { entry: HistoryEntry }) {
  const { cluster, by, object } = entry;
  const [, namespace, name] = object?.split('/') ?? [];
  const isCommand = !cluster || by.includes(' ');
  return isCommand ? (
    <>{by}</>
  ) : (
    <Link to={objectHref(cluster, by, { namespace, name })}>{subjectOf(entry)}</Link>
  );
}

/** Without `clusters`, it shows the cluster of the query alone. */
export function HistoryView({ query, clusters }: { query: Query; clusters?: string[] }) {
  const isShown = (entry: HistoryEntry): boolean =>
    matches(query, entry.cluster, subjectOf(entry), ...entry.actions.map(({ words }) => words));
  return (
    <>
      <Filters
        query={query}
        choices={[SINCE, ...(clusters ? [choiceOf('cluster', 'Cluster', clusters)] : [])]}
      />
      <Loaded from={useLive('history', { cluster: query.cluster, since: query.since })}>
        {(entries) => (
          <>
            <Table
              label="History"
              rows={entries.filter(isShown)}
              empty={entries.length > 0 ? 'None matches.' : 'Outboard has done nothing in that time.'}
              columns={{
                'Time (UTC)': ({ at }) => (
                  <time dateTime={timestamp(at)}>{timestamp(at).slice(0, -1).replace('T', ' ')}</time>
                ),
                Cluster: ({ cluster = 'all' }) => cluster,
                By: (entry) => <Subject entry={entry} />,
                Action: ({ actions }) => (
                  <div>
                    {actions.map(({ words }) => (
                      <div>{words}</div>
                    ))}
                  </div>
                ),
              }}
            />
            {entries.length >= CONSOLE_ENTRIES && (
              <p class="dim">These are the newest {entries.length}. `outboard history --limit` reads more.</p>
            )}
          </>
        )}
      </Loaded>
    </>
  );
}
