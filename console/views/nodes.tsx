import type { Capacity, Load, NodeReport, PodReport } from '../../shared/operator/capacity.ts';
import { sumOf } from '../../shared/util/collections.ts';
import { formatPrice } from '../../shared/util/price.ts';
import { useLive } from '../data.ts';
import { choiceOf, Filters, matches } from '../parts/filters.tsx';
import { Empty, Loaded, Notes } from '../parts/loaded.tsx';
import { Age, Badge, Section, Tile } from '../parts/marks.tsx';
import { SpendCharts, SpendTiles } from '../parts/spend.tsx';
import { Table, usePage } from '../parts/table.tsx';
import { Link, objectHref, type Query } from '../route.tsx';

const RESOURCES: [keyof Load, label: string, size: number, unit: string][] = [
  ['cpu', 'CPU', 1000, ''],
  ['memory', 'Memory', 2 ** 30, ' GiB'],
  ['pods', 'Pods', 1, ''],
];

export function NodesView({ cluster, query }: { cluster: string; query: Query }) {
  return (
    <Loaded from={useLive('capacity', { cluster })}>
      {(all) =>
        all.length > 0 ? (
          all.map((each) => <Nodes cluster={cluster} query={query} capacity={each} />)
        ) : (
          <Empty>No operator buys nodes in this cluster.</Empty>
        )
      }
    </Loaded>
  );
}

function Nodes({ cluster, query, capacity }: { cluster: string; query: Query; capacity: Capacity }) {
  const { nodes, pods, pendingCount, usage, notes } = capacity;
  const { currency } = usage;
  const { shown, more } = usePage(
    nodes.filter(
      (each) =>
        (!query.pool || each.pool === query.pool) &&
        matches(query, each.name, each.type, each.zone, each.state, ...each.blockers),
    ),
  );
  const pending = usePage(
    pods.filter(({ namespace, name, why }) => matches(query, `${namespace}/${name}`, why)),
    10,
  );
  const share = (of: keyof Load): string =>
    `${Math.round((100 * sumOf(nodes, (each) => each.requested[of])) / (sumOf(nodes, (each) => each.allocatable[of]) || Infinity))}%`;
  return (
    <>
      <Notes notes={notes} />
      <dl class="tiles">
        <Tile label="Nodes">{nodes.length}</Tile>
        <Tile label="CPU requested">{share('cpu')}</Tile>
        <Tile label="Memory requested">{share('memory')}</Tile>
        <Tile label="Pending pods" tone={pendingCount > 0 ? 'warn' : ''}>
          {pendingCount}
        </Tile>
        <SpendTiles usages={[usage]} />
      </dl>
      <Filters
        query={query}
        choices={[
          choiceOf(
            'pool',
            'Pool',
            nodes.map(({ pool }) => pool),
          ),
        ]}
      />
      <div class="beside">
        <Section title="Nodes">
          {shown.map((node) => (
            <Node key={node.name} cluster={cluster} node={node} currency={currency} />
          ))}
          {more}
          {shown.length === 0 && (
            <Empty>{nodes.length > 0 ? 'None matches.' : 'This cluster has no nodes.'}</Empty>
          )}
        </Section>
        <div>
          <Section title="Pending pods">
            {pending.shown.map((pod) => (
              <Pod pod={pod} />
            ))}
            {pending.more}
            {pendingCount > pods.length && (
              <p class="dim">
                These are the oldest {pods.length} of {pendingCount}.
              </p>
            )}
            {pending.shown.length === 0 && (
              <Empty>{pods.length > 0 ? 'None matches.' : 'No pod is pending.'}</Empty>
            )}
          </Section>
          <Section title="Pools">
            <Table
              label="Pools"
              rows={usage.pools}
              empty="There is no pool."
              columns={{
                Pool: ({ name }) => name || '(none)',
                Nodes: (pool) => pool.nodes,
                'An hour': ({ hourly }) => formatPrice(hourly, currency),
                Month: ({ month }) => formatPrice(month, currency, 2),
              }}
            />
          </Section>
        </div>
      </div>
      <SpendCharts usages={[usage]} />
    </>
  );
}

function Node({ cluster, node, currency }: { cluster: string; node: NodeReport; currency?: string }) {
  const {
    name,
    object,
    type,
    zone,
    pool,
    state,
    requested,
    allocatable,
    hourly,
    paidUntil,
    blockers,
    bought,
    removal,
  } = node;
  const [kind, namespace, objectName] = object?.split('/') ?? [];
  const amount = (value: number, size: number): number => Number((value / size).toFixed(1));
  return (
    <article class="card" aria-label={`Node ${name}`}>
      <div class="row">
        <h3>
          {kind ? <Link to={objectHref(cluster, kind, { namespace, name: objectName })}>{name}</Link> : name}
        </h3>
        <Badge state={state} />
        <span class="dim">{[type, zone, pool && `pool ${pool}`].filter(Boolean).join(' · ')}</span>
        <span class="price">
          {hourly !== undefined && <b>{formatPrice(hourly, currency)}/h</b>}{' '}
          {paidUntil && (
            <time class="dim" dateTime={paidUntil} title={paidUntil}>
              paid until {paidUntil.slice(11, 16)} UTC
            </time>
          )}
        </span>
      </div>
      <div class="bars">
        {RESOURCES.map(([of, label, size, unit]) => (
          <label>
            <span>
              {label}{' '}
              <span class="dim">
                {amount(requested[of], size)} of {amount(allocatable[of], size)}
                {unit}
              </span>
            </span>
            <progress value={requested[of]} max={allocatable[of] || 1} />
          </label>
        ))}
      </div>
      <dl class="facts">
        <dt>Bought</dt>
        <dd>{bought}</dd>
        {blockers.length > 0 && (
          <>
            <dt>Stays because</dt>
            <dd>{blockers.join('; ')}</dd>
          </>
        )}
        <dt>Removal</dt>
        <dd>{removal}</dd>
      </dl>
    </article>
  );
}

const Pod = ({ pod: { namespace, name, since, why, help } }: { pod: PodReport }) => (
  <article class="card" aria-label={`Pod ${namespace}/${name}`}>
    <div class="row">
      <h3>
        {namespace}/{name}
      </h3>
      <span class="badge warn">
        <Age of={since} />
      </span>
    </div>
    <p>{why}</p>
    {help.map((each) => (
      <p class="dim">{each}</p>
    ))}
  </article>
);
