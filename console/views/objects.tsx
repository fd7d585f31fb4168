import type { ObjectState } from '../../shared/inspect/views.ts';
import { compareText } from '../../shared/util/collections.ts';
import { useLive } from '../data.ts';
import { choiceOf, Filters, matches } from '../parts/filters.tsx';
import { Loaded } from '../parts/loaded.tsx';
import { Badge, Cause } from '../parts/marks.tsx';
import { Table } from '../parts/table.tsx';
import { Link, objectHref, type Query } from '../route.tsx';

const ORDER = ['failed', 'stalled', 'wait', 'done'];

function linkTo(cluster: string, { function: functionName, key, kind }: ObjectState) {
  const [name, namespace] = kind ? key.split('/').reverse() : [];
  return <Link to={objectHref(cluster, functionName, { namespace, name })}>{kind ? key : functionName}</Link>;
}

export function ObjectsView({ cluster, notes, query }: { cluster: string; notes: string[]; query: Query }) {
  const isShown = ({ kind, key, outcome, reason, message, ...rest }: ObjectState): boolean =>
    (!query.kind || kind === query.kind) &&
    (!query.state || outcome === query.state) &&
    matches(query, kind, rest.function, key, reason, message);
  return (
    <Loaded from={useLive('objects', { cluster })}>
      {(objects) => (
        <>
          {notes.map((note) => (
            <p class="dim">{note}</p>
          ))}
          <Filters
            query={query}
            choices={[
              choiceOf(
                'kind',
                'Kind',
                objects.map(({ kind }) => kind),
              ),
              choiceOf('state', 'Last pass', ORDER),
            ]}
          />
          <Table
            label="Objects"
            rows={objects
              .filter(isShown)
              .sort(
                (a, b) =>
                  ORDER.indexOf(a.outcome) - ORDER.indexOf(b.outcome) ||
                  compareText(a.function + a.key, b.function + b.key),
              )}
            empty={
              objects.length > 0 ? 'None matches.' : 'This cluster has no objects that Outboard reconciles.'
            }
            columns={{
              Object: (each) => linkTo(cluster, each),
              Kind: ({ kind = 'the whole cluster' }) => kind,
              'Last pass': ({ outcome }) => <Badge state={outcome} />,
              Cause: (each) => <Cause {...each} />,
            }}
          />
        </>
      )}
    </Loaded>
  );
}
