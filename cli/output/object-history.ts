import colors from 'picocolors';
import type { Condition } from '../../shared/operator/fields.ts';
import { timestamp } from '../../shared/util/duration.ts';
import type { Lease, PassSummary } from '../../shared/workqueue/lease.ts';
import { printable } from '../../shared/util/text.ts';
import { describeOutcome } from './plan-text.ts';
import { table } from './terminal.ts';

/** Where the history came from. */
export interface Source {
  type: 'run' | 'stage';
  name: string;
  /** False for a `run` that has ended, and its timers with it. */
  running: boolean;
}

export interface ObjectHistory {
  title: string;
  cluster: string;
  /** What stands out about the object, or why it could not be read. */
  notes: string[];
  conditions: Condition[];
  source?: Source;
  /** Newest first. */
  passes: PassSummary[];
  next: { at?: string; words: string };
}

const UNITS = [
  ['d', 86_400],
  ['h', 3600],
  ['m', 60],
  ['s', 1],
] as const;

/** The two largest units: `3h 20m`. */
export function span(ms: number): string {
  const seconds = Math.round(Math.abs(ms) / 1000);
  const index = UNITS.findIndex(([, size]) => seconds >= size);
  const [large, small] = index < 0 ? [] : UNITS.slice(index);
  if (!large) return '0s';
  const rest = small && Math.floor((seconds % large[1]) / small[1]);
  return `${Math.floor(seconds / large[1])}${large[0]}${rest ? ` ${rest}${small[0]}` : ''}`;
}

export function nextPass(
  lease: Lease,
  source: Source | undefined,
  sweepMs: number,
  now: number,
): ObjectHistory['next'] {
  if (!source) return { words: 'unknown' };
  if (!source.running) return { words: 'when `outboard run` is started again' };
  if (lease.until > now) return { words: 'one is running now' };
  if (lease.due === 0) return { words: `when something changes, or at the resync, every ${span(sweepMs)}` };
  const at = timestamp(lease.due);
  const why = lease.failures > 0 ? `a retry after ${lease.failures} failed in a row` : 'a timer';
  const when = lease.due >= now ? `in ${span(lease.due - now)}` : `overdue by ${span(now - lease.due)}`;
  return { at, words: `${when}, at ${at} (${why}), or sooner if something changes` };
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
  { title, cluster, notes, conditions, source, passes, next }: ObjectHistory,
  now: number,
): string[] {
  const rows = conditions.map(({ type, status, reason, message, lastTransitionTime }) => {
    const since = Date.parse(lastTransitionTime);
    // Another operator may have left some of these out.
    return [type, status, reason || '', Number.isNaN(since) ? '' : span(now - since), message || ''];
  });
  const conditionLines = table([['TYPE', 'STATUS', 'REASON', 'FOR', 'MESSAGE'], ...rows]).map(
    (line) => `  ${line}`,
  );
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
    '',
    ...history,
    ...(source ? ['', `${colors.bold('Next pass:')} ${next.words}`] : []),
  ];
}
