import colors from 'picocolors';
import type { ObjectHistory, PassSource } from '../../shared/inspect/views.ts';
import { span, timestamp } from '../../shared/util/duration.ts';
import type { Lease, PassSummary } from '../../shared/workqueue/lease.ts';
import { printable } from '../../shared/util/text.ts';
import { describeOutcome } from './plan-text.ts';
import { indent, table } from './terminal.ts';

export function nextPass(
  lease: Lease,
  source: PassSource | undefined,
  sweeps: readonly { name: string; everyMs: number }[],
  now: number,
): ObjectHistory['next'] {
  if (!source) return { words: 'unknown' };
  if (!source.running) return { words: 'when `outboard run` is started again' };
  if (lease.until > now) return { words: 'one is running now' };
  const [sweep] = sweeps.toSorted((a, b) => a.everyMs - b.everyMs);
  const swept = sweep
    ? `, or at the ${sweep.name === 'resync' ? 'resync' : `sweep "${sweep.name}"`}, every ${span(sweep.everyMs)}`
    : '';
  if (lease.due === 0) return { words: `when something changes${swept}` };
  const at = timestamp(lease.due);
  const why = lease.failures > 0 ? `a retry after ${lease.failures} failed in a row` : 'a timer';
  const when = lease.due >= now ? `in ${span(lease.due - now)}` : `overdue by ${span(now - lease.due)}`;
  return {
    at,
    words: `${when}, at ${at} (${why}), or sooner if something changes${sweep && sweep.everyMs < lease.due - now ? swept : ''}`,
  };
}

function passLines(pass: PassSummary, now: number): string[] {
  const { at, cause, outcome, reason, message, changes = [], observed, gone, times } = pass;
  const ending = gone ? 'gone' : describeOutcome({ type: outcome, reason, message });
  const line = printable(
    `  ${span(now - at)} ago, woken by ${cause}: ${ending}${times ? ` (${times} passes alike)` : ''}`,
  );
  const paint = outcome === 'failed' || outcome === 'stalled' ? colors.red : String;
  return [
    paint(line),
    ...changes.map((change) => colors.dim(printable(`      ${observed ? 'would ' : ''}${change}`))),
  ];
}

export function historyLines(
  { title, cluster, notes, conditions, children, source, passes, next }: ObjectHistory,
  now: number,
): string[] {
  const rows = conditions.map(({ type, status, reason, message, lastTransitionTime }) => {
    const since = Date.parse(lastTransitionTime);
    // Another operator may have left some of these out.
    return [type, status, reason || '', Number.isNaN(since) ? '' : span(now - since), message || ''];
  });
  const conditionLines = indent(table([['TYPE', 'STATUS', 'REASON', 'FOR', 'MESSAGE'], ...rows]));
  const history = source
    ? [
        colors.bold(`Last passes, from ${printable(source.name)}`),
        ...(passes.length > 0 ? passes.flatMap((pass) => passLines(pass, now)) : ['  none']),
      ]
    : [
        'No history: `outboard run` has not run on this machine for this cluster. For a deployment, pass --stage.',
      ];
  return [
    colors.bold(printable(`${title} in cluster ${cluster}`)),
    ...notes.map((note) => colors.yellow(printable(`  ${note}`))),
    ...(rows.length > 0 ? ['', colors.bold('Conditions'), ...conditionLines] : []),
    ...(children.length > 0
      ? [
          '',
          colors.bold('Children'),
          ...indent(table(children.map(({ kind, name, state = '' }) => [kind, name, state]))),
        ]
      : []),
    '',
    ...history,
    ...(source ? ['', `${colors.bold('Next pass:')} ${next.words}`] : []),
  ];
}
