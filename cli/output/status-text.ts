import colors from 'picocolors';
import { isSilent, spendOf, troubleIn, usagesOf } from '../../shared/inspect/totals.ts';
import type { ClusterStatus, FleetStatus, ObjectState } from '../../shared/inspect/views.ts';
import { describeSpend, titleOf } from '../../shared/inspect/words.ts';
import { counted, groupBy, sumOf } from '../../shared/util/collections.ts';
import { span } from '../../shared/util/duration.ts';
import { formatPrice } from '../../shared/util/price.ts';
import { printable } from '../../shared/util/text.ts';
import { indent, table } from './terminal.ts';

const OUTCOMES = ['done', 'wait', 'stalled', 'failed'] as const;
const MAX_LISTED = 20;

export function statusLines(status: FleetStatus): string[] {
  const { source, pauses, clusters, queues, versions } = status;
  const depths = queues.map((each) =>
    [each.function, each.waiting, each.running, each.timers, each.deadLetters].map(String),
  );
  const silent = clusters.filter(isSilent).map(({ name }) => name);
  const trouble = troubleIn(status);
  const each = status.listsObjects ? clusters.flatMap(clusterLines) : ['', ...fleetTable(status)];
  return [
    printable(source.replace(/^./, (first) => first.toUpperCase())),
    ...pauses.map(({ message }) => `PAUSED: ${printable(message)}`),
    ...(silent.length > 0 ? [printable(`NO LIVE FORWARDER: ${silent.join(', ')}`)] : []),
    ...notReadyLines(status),
    ...(clusters.length > 0 ? each : ['', 'No clusters yet: `outboard cluster add NAME` adds one.']),
    ...(depths.length > 0
      ? ['', ...table([['QUEUE', 'WAITING', 'RUNNING', 'TIMERS', 'DEAD LETTERS'], ...depths])]
      : []),
    '',
    ...spendOf(usagesOf(clusters)).map((spend) => printable(`Spend: ${describeSpend(spend)}`)),
    printable(`Versions: ${versions.stage ? `stage ${versions.stage}, ` : ''}this CLI ${versions.cli}`),
    trouble.length > 0 ? colors.red(`Trouble: ${trouble.join(', ')}.`) : colors.green('No trouble.'),
  ];
}

/** Names all that have lasted, and only counts those that may just be starting. */
function notReadyLines({ notReady, at }: FleetStatus): string[] {
  const lasting = notReady.filter(({ lasted }) => lasted);
  const rows = lasting.map((each) => [
    each.cluster,
    titleOf(each),
    span(at - each.since),
    [each.reason, each.message].filter(Boolean).join(': '),
  ]);
  const recent = notReady.length - lasting.length;
  return [
    ...(rows.length > 0
      ? ['', colors.red('NOT READY'), ...indent(table([['CLUSTER', 'OBJECT', 'FOR', 'CAUSE'], ...rows]))]
      : []),
    ...(recent > 0
      ? [
          '',
          `${counted(recent, 'object has', 'objects have')} not been Ready for a short time; \`--not-ready-after 0s\` names them.`,
        ]
      : []),
  ];
}

function fleetTable({ clusters, notReady }: FleetStatus): string[] {
  const troubled = groupBy(
    notReady.filter(({ lasted }) => lasted),
    ({ cluster }) => cluster,
  );
  const rows = clusters.map(({ name, forwarder = '', objectCount = 0, usage = [], versions = {} }) => {
    const spend = spendOf(usage);
    const amounts = (field: 'hourly' | 'month') =>
      spend.map((each) => formatPrice(each[field], each.currency, field === 'month' ? 2 : 4)).join(' + ');
    const counts = [objectCount, troubled.get(name)?.length ?? 0, sumOf(spend, ({ nodes }) => nodes)].map(
      String,
    );
    return [
      name,
      forwarder,
      ...counts,
      amounts('hourly'),
      amounts('month'),
      versions.forwarder ?? '',
      versions.kubernetes ?? '',
    ];
  });
  return [
    ...table([
      [
        'CLUSTER',
        'FORWARDER',
        'OBJECTS',
        'NOT READY',
        'NODES',
        'HOURLY',
        'THIS MONTH',
        'VERSION',
        'KUBERNETES',
      ],
      ...rows,
    ]),
    '`--cluster NAME` shows the pools and objects of one, and `--objects` those of all.',
  ];
}

function clusterLines({
  name,
  forwarder,
  lastHeartbeat,
  notes,
  objects,
  usage = [],
  versions = {},
}: ClusterStatus): string[] {
  const counts = [...groupBy(objects, (object) => object.function)].map(([functionName, own]) => [
    functionName,
    ...OUTCOMES.map((outcome) => String(own.filter((each) => each.outcome === outcome).length)),
  ]);
  const pools = usage.flatMap(({ pools: own, currency }) =>
    own.map(({ name, nodes, hourly, month }) => [
      name || '(none)',
      String(nodes),
      formatPrice(hourly, currency),
      formatPrice(month, currency, 2),
    ]),
  );
  const troubled = ['failed', 'stalled'].flatMap((outcome) =>
    objects.filter((each) => each.outcome === outcome),
  );
  const changing = objects.filter(({ wouldChange }) => wouldChange);
  const facts = [
    forwarder && `forwarder ${forwarder}`,
    lastHeartbeat && `last heartbeat ${lastHeartbeat}`,
    versions.forwarder && `version ${versions.forwarder}`,
    versions.kubernetes && `Kubernetes ${versions.kubernetes}`,
  ];
  return [
    '',
    printable(`Cluster ${name}: ${facts.filter(Boolean).join(', ')}`),
    ...indent(notes.map(printable)),
    ...indent(
      counts.length > 0
        ? table([['FUNCTION', 'DONE', 'WAITING', 'STALLED', 'FAILED'], ...counts])
        : ['no objects seen'],
    ),
    ...listed(troubled, troubleLines),
    ...listed(
      objects.filter((object) => object.notes),
      (object) => (object.notes ?? []).map((note) => `${object.function} ${object.key}: ${note}`),
    ),
    ...listed(changing, (object) => [
      `${object.function} ${object.key} is observed, and would:`,
      ...indent(object.wouldChange ?? []),
    ]),
    ...indent(pools.length > 0 ? table([['POOL', 'NODES', 'HOURLY', 'THIS MONTH'], ...pools]) : []),
  ];
}

function troubleLines({
  function: name,
  key,
  outcome,
  failingSince,
  reason,
  message,
}: ObjectState): string[] {
  return [
    `${name} ${key} ${failingSince ? `failing since ${failingSince}` : outcome}: ${reason}: ${message}`,
  ];
}

function listed(objects: readonly ObjectState[], lines: (object: ObjectState) => string[]): string[] {
  const more = objects.length - MAX_LISTED;
  const shown = objects.slice(0, MAX_LISTED).flatMap(lines).map(printable);
  return indent(more > 0 ? [...shown, `and ${more} more; \`-o json\` lists all`] : shown);
}
