import colors from 'picocolors';
import { subjectOf } from '../../shared/inspect/words.ts';
import type { HistoryEntry } from '../../shared/overview/history.ts';
import { timestamp } from '../../shared/util/duration.ts';
import { printable } from '../../shared/util/text.ts';
import { indent } from './terminal.ts';

export const timelineLines = (entries: readonly HistoryEntry[]): string[] =>
  entries.flatMap((entry) => [
    `${colors.dim(timestamp(entry.at))}  ${colors.bold(printable(`${entry.cluster ?? 'all clusters'}: ${subjectOf(entry)}`))}`,
    ...indent(entry.actions.map(({ words }) => printable(words))),
  ]);
