import { table } from '../output/terminal.ts';
import type { ClusterStatus, FleetStatus, ObjectState } from './status.ts';
import { printable } from '../../shared/util/text.ts';

const OUTCOMES = ['done', 'wait', 'stalled', 'failed'] as const;
const MAX_LISTED = 20;

const indent = (lines: readonly string[]): string[] => lines.map((line) => `  ${line}`);

export function statusLines({ stage, region, pauses, clusters, queues }: FleetStatus): string[] {
  const depths = queues.map((each) =>
    [each.function, each.waiting, each.running, each.timers, each.deadLetters].map(String),
  );
  const silent = clusters.filter(({ forwarder }) => forwarder !== 'live').map(({ name }) => name);
  return [
    `Stage ${stage} in ${region}`,
    ...pauses.map(({ message }) => `PAUSED: ${printable(message)}`),
    ...(silent.length > 0 ? [printable(`NO LIVE FORWARDER: ${silent.join(', ')}`)] : []),
    ...(clusters.length > 0
      ? clusters.flatMap(clusterLines)
      : ['', 'No clusters yet: `outboard cluster add NAME` adds one.']),
    '',
    ...table([['QUEUE', 'WAITING', 'RUNNING', 'TIMERS', 'DEAD LETTERS'], ...depths]),
  ];
}

function clusterLines({ name, forwarder, lastHeartbeat, notes, objects }: ClusterStatus): string[] {
  const counts = [...new Set(objects.map((object) => object.function))].map((functionName) => [
    functionName,
    ...OUTCOMES.map((outcome) =>
      String(objects.filter((each) => each.function === functionName && each.outcome === outcome).length),
    ),
  ]);
  const troubled = ['failed', 'stalled'].flatMap((outcome) =>
    objects.filter((each) => each.outcome === outcome),
  );
  const changing = objects.filter(({ wouldChange }) => wouldChange);
  return [
    '',
    `Cluster ${printable(name)}: forwarder ${forwarder}${lastHeartbeat ? `, last heartbeat ${lastHeartbeat}` : ''}`,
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
