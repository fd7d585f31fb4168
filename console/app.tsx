import { useEffect, useRef } from 'preact/hooks';
import { isSilent, troubleIn } from '../shared/inspect/totals.ts';
import type { FleetStatus } from '../shared/inspect/views.ts';
import { useLive } from './data.ts';
import { Empty, Freshness, Notes } from './parts/loaded.tsx';
import { Badge } from './parts/marks.tsx';
import { href, Link, useRoute, type Query } from './route.tsx';
import { FleetView } from './views/fleet.tsx';
import { HistoryView } from './views/history.tsx';
import { NodesView } from './views/nodes.tsx';
import { ObjectView } from './views/object.tsx';
import { ObjectsView } from './views/objects.tsx';

function focusSearch(event: KeyboardEvent): void {
  const search = document.querySelector<HTMLElement>('input[type=search]');
  if (event.key !== '/' || event.target === search || !search) return;
  event.preventDefault();
  search.focus();
}

export function App() {
  const { steps, query } = useRoute();
  const reading = useLive('status');
  const status = reading.data;
  const main = useRef<HTMLElement>(null);
  const path = steps.join('/');
  const shownPath = useRef(path);
  const trouble = status ? troubleIn(status) : [];

  useEffect(() => {
    addEventListener('keydown', focusSearch);
    return () => removeEventListener('keydown', focusSearch);
  }, []);
  useEffect(() => {
    // The link that was followed is gone, so the keyboard goes on from the new view.
    if (shownPath.current !== path) main.current?.focus();
    shownPath.current = path;
    document.title = `${trouble.length > 0 ? '⚠ ' : ''}${steps.slice(1).join(' ') || steps[0] || 'fleet'} · Outboard`;
  }, [path, trouble.length]);

  return (
    <>
      <header>
        <b class="brand">Outboard</b>
        <nav aria-label="Views">
          <Link to="/" current={steps.length === 0}>
            Fleet
          </Link>
          <Link to="/history" current={steps[0] === 'history'}>
            History
          </Link>
        </nav>
        <span class="source dim">{status?.source}</span>
        {status && !reading.error && (
          <Badge state={trouble.join(', ') || 'no trouble'} tone={trouble.length > 0 ? 'bad' : 'good'} />
        )}
      </header>
      <main ref={main} tabIndex={-1}>
        <Freshness of={reading} />
        <Notes notes={status?.pauses.map(({ message }) => `Paused: ${message}`) ?? []} />
        <View key={path} steps={steps} query={query} status={status} failed={!!reading.error} />
      </main>
    </>
  );
}

function View({
  steps,
  query,
  status,
  failed,
}: {
  steps: string[];
  query: Query;
  status?: FleetStatus;
  failed: boolean;
}) {
  const [top, cluster, view = 'objects', kind, name] = steps;
  if (top === undefined)
    return status ? <FleetView status={status} query={query} /> : !failed && <Empty>Loading…</Empty>;
  if (top === 'history')
    return (
      <>
        <h1>History</h1>
        <HistoryView query={query} clusters={status?.clusters.map((each) => each.name)} />
      </>
    );
  if (top !== 'clusters' || !cluster || !['objects', 'nodes', 'history'].includes(view))
    return <Empty>There is no such view.</Empty>;

  const known = status?.clusters.find((each) => each.name === cluster);
  const since = known?.lastHeartbeat ? ` Its last heartbeat was at ${known.lastHeartbeat}.` : '';
  return (
    <>
      <div class="title">
        <h1>{cluster}</h1>
        <nav aria-label="Cluster">
          {['Objects', 'Nodes', 'History'].map((tab) => (
            <Link to={href(['clusters', cluster, tab.toLowerCase()])} current={view === tab.toLowerCase()}>
              {tab}
            </Link>
          ))}
        </nav>
      </div>
      {known && isSilent(known) && (
        <Notes
          notes={[`Its forwarder's state is "${known.forwarder}", so changes may not be acted on.${since}`]}
        />
      )}
      {view === 'nodes' && <NodesView cluster={cluster} query={query} />}
      {view === 'history' && <HistoryView query={{ ...query, cluster }} />}
      {view === 'objects' && kind && (
        <ObjectView target={{ cluster, kind, name, namespace: query.namespace }} />
      )}
      {view === 'objects' && !kind && (
        <ObjectsView cluster={cluster} notes={known?.notes ?? []} query={query} />
      )}
    </>
  );
}
