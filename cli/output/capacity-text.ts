import colors from 'picocolors';
import type { NodeReport, PodReport } from '../../shared/operator/capacity.ts';
import { span } from '../../shared/util/duration.ts';
import { formatPrice } from '../../shared/util/price.ts';
import { printable } from '../../shared/util/text.ts';
import { indent, table } from './terminal.ts';

export function podLines({ namespace, name, since, pending, why, help }: PodReport, nowMs: number): string[] {
  const state = pending ? `has been pending for ${span(nowMs - Date.parse(since))}` : 'is not pending';
  return [
    colors.bold(printable(`Pod ${namespace}/${name} ${state}`)),
    printable(`  ${why}`),
    ...(help.length > 0 ? ['', colors.bold('What would help'), ...indent(help.map(printable))] : []),
  ];
}

export function nodeLines(node: NodeReport, currency: string | undefined): string[] {
  const { name, type, zone, pool, state, requested, allocatable, hourly, spent, paidUntil } = node;
  const share = (of: 'cpu' | 'memory'): string =>
    `${Math.round((100 * requested[of]) / (allocatable[of] || Infinity))}%`;
  const cost = [
    hourly === undefined ? 'not known' : `${formatPrice(hourly, currency)} an hour`,
    spent !== undefined && `${formatPrice(spent, currency)} so far`,
    paidUntil && `paid until ${paidUntil}`,
  ];
  return [
    colors.bold(printable(`Node ${name} is ${state}`)),
    ...indent(
      table([
        [
          'Server',
          [type, zone && `in ${zone}`, pool && `of pool ${pool}`].filter(Boolean).join(' ') || 'not known',
        ],
        [
          'Requested',
          `${share('cpu')} of its CPU and ${share('memory')} of its memory, by ${requested.pods} of at most ${allocatable.pods} pods`,
        ],
        ['Bought', node.bought],
        ['Cost', cost.filter(Boolean).join(', ')],
        ...node.blockers.map((blocker, index) => [index === 0 ? 'Stays because' : '', blocker]),
        ['Removal', node.removal],
      ]),
    ),
  ];
}
