import { isSilent, spendOf, usagesOf } from '../../shared/inspect/totals.ts';
import type { ClusterStatus, FleetStatus } from '../../shared/inspect/views.ts';
import { titleOf } from '../../shared/inspect/words.ts';
import { groupBy, sumOf } from '../../shared/util/collections.ts';
import { choiceOf, Filters, matches, type Choice } from '../parts/filters.tsx';
import { Age, Badge, Cause, Section, Tile } from '../parts/marks.tsx';
import { amountsOf, SpendCharts, SpendTiles } from '../parts/spend.tsx';
import { Table } from '../parts/table.tsx';
import { href, Link, objectHref, type Query } from '../route.tsx';

const SHOW: Choice = {
  name: 'show',
  label: 'Show',
  options: [
    ['', 'all'],
    ['trouble', 'only trouble'],
  ],
};

const nodesIn = (clusters: readonly ClusterStatus[]): number =>
  sumOf(spendOf(usagesOf(clusters)), ({ nodes }) => nodes);

export function FleetView({ status, query }: { status: FleetStatus; query: Query }) {
  const lasting = status.notReady.filter(({ lasted }) => lasted);
  const troubled = groupBy(lasting, ({ cluster }) => cluster);
  const weight = (each: ClusterStatus): number =>
    isSilent(each) ? Number.MAX_SAFE_INTEGER : (troubled.get(each.name)?.length ?? 0);
  const notReady = (query.show ? lasting : status.notReady).filter(
    (each) =>
      (!query.kind || each.kind === query.kind) &&
      matches(query, each.cluster, titleOf(each), each.reason, each.message),
  );
  const clusters = status.clusters
    .filter(
      (each) =>
        (!query.show || weight(each) > 0) &&
        matches(query, each.name, each.forwarder, ...Object.values(each.versions ?? {})),
    )
    .sort((a, b) => weight(b) - weight(a));
  const silent = status.clusters.filter(isSilent).length;
  const queues = status.queues.filter(({ deadLetters, waiting }) => deadLetters + waiting > 0);

  return (
    <>
      <h1>Fleet</h1>
      <dl class="tiles">
        <Tile label="Not Ready" tone={lasting.length > 0 ? 'bad' : 'good'}>
          {lasting.length}
        </Tile>
        <Tile label="Clusters" tone={silent > 0 ? 'bad' : ''}>
          {status.clusters.length}
          {silent > 0 && <small> {silent} silent</small>}
        </Tile>
        <Tile label="Objects">{sumOf(status.clusters, ({ objectCount = 0 }) => objectCount)}</Tile>
        <Tile label="Nodes">{nodesIn(status.clusters)}</Tile>
        <SpendTiles usages={usagesOf(status.clusters)} />
      </dl>
      <Filters
        query={query}
        choices={[
          SHOW,
          choiceOf(
            'kind',
            'Kind',
            status.notReady.map(({ kind }) => kind),
          ),
        ]}
      />
      <Section title="Not Ready">
        <Table
          label="Objects that are not Ready"
          rows={notReady}
          page={20}
          empty={status.notReady.length > 0 ? 'None matches.' : 'Nothing is waiting to be Ready.'}
          columns={{
            Object: (each) => <Link to={objectHref(each.cluster, each.function, each)}>{titleOf(each)}</Link>,
            Cluster: ({ cluster }) => cluster,
            For: ({ since, lasted }) => (
              <span class={`badge ${lasted ? 'bad' : 'warn'}`}>
                <Age of={since} />
                {!lasted && ', recent'}
              </span>
            ),
            Cause: (each) => <Cause {...each} />,
          }}
        />
      </Section>
      {queues.length > 0 && (
        <Section title="Queues with a backlog">
          <Table
            label="Queues"
            rows={queues}
            empty=""
            columns={{
              Function: (each) => each.function,
              Waiting: (each) => each.waiting,
              'Dead letters': (each) => each.deadLetters,
            }}
          />
        </Section>
      )}
      <Section title="Clusters">
        <Table
          label="Clusters"
          rows={clusters}
          page={50}
          empty={
            status.clusters.length > 0
              ? 'None matches.'
              : 'No clusters yet: `outboard cluster add NAME` adds one.'
          }
          columns={{
            Cluster: ({ name }) => <Link to={href(['clusters', name, 'objects'])}>{name}</Link>,
            Forwarder: ({ forwarder }) => (forwarder ? <Badge state={forwarder} /> : 'not known'),
            'Not Ready': ({ name }) =>
              troubled.has(name) ? <Badge state={String(troubled.get(name)?.length)} tone="bad" /> : 0,
            Objects: ({ objectCount }) => objectCount,
            Nodes: (each) => <Link to={href(['clusters', each.name, 'nodes'])}>{nodesIn([each])} nodes</Link>,
            'An hour': ({ usage = [] }) => amountsOf(usage, 'hourly'),
            'This month': ({ usage = [] }) => amountsOf(usage, 'month'),
            Versions: ({ versions = {} }) =>
              [versions.forwarder, versions.kubernetes && `Kubernetes ${versions.kubernetes}`]
                .filter(Boolean)
                .join(', '),
          }}
        />
      </Section>
      <SpendCharts usages={usagesOf(clusters)} />
      <p class="dim">
        Outboard {status.versions.cli}
        {status.versions.stage && `; the stage runs ${status.versions.stage}`}. Prices are without tax.
      </p>
    </>
  );
}
