import type { Usage } from '../operator/capacity.ts';
import { counted, groupBy, sumOf } from '../util/collections.ts';
import { HOUR } from '../util/duration.ts';
import type { ClusterStatus, FleetStatus } from './views.ts';

export interface Spend {
  currency?: string;
  nodes: number;
  hourly: number;
  month: number;
}

/** One total for each currency. */
export const spendOf = (usages: readonly Usage[]): Spend[] =>
  [
    ...groupBy(
      usages.filter(({ pools }) => pools.some(({ nodes, month }) => nodes + month > 0)),
      ({ currency }) => currency,
    ),
  ].map(([currency, own]) => {
    const pools = own.flatMap((each) => each.pools);
    const total = (field: 'nodes' | 'hourly' | 'month'): number => sumOf(pools, (pool) => pool[field]);
    return { currency, nodes: total('nodes'), hourly: total('hourly'), month: total('month') };
  });

export const usagesOf = (clusters: readonly ClusterStatus[]): Usage[] =>
  clusters.flatMap(({ usage = [] }) => usage);

export const isSilent = ({ forwarder = 'live' }: ClusterStatus): boolean => forwarder !== 'live';

/** What `status --check` fails for. A pause is not among them, because someone chose it. */
export function troubleIn({ notReady, clusters, queues }: FleetStatus): string[] {
  const counts = [
    [notReady.filter(({ lasted }) => lasted).length, 'object is not Ready', 'objects are not Ready'],
    [clusters.filter(isSilent).length, 'cluster is silent', 'clusters are silent'],
    [
      sumOf(queues, ({ deadLetters }) => deadLetters),
      'message is in a dead-letter queue',
      'messages are in dead-letter queues',
    ],
  ] as const;
  return counts.filter(([count]) => count > 0).map(([count, one, many]) => counted(count, one, many));
}

export interface Day {
  startMs: number;
  amount: number;
}

/** The sum for each day, oldest first. A cluster that has not reported today adds to the days that it knows. */
export function dailySpend(usages: readonly Usage[]): Day[] {
  const days = usages.flatMap(({ days: amounts, today }) =>
    amounts.map((amount, index) => ({
      startMs: Date.parse(today) - (amounts.length - 1 - index) * 24 * HOUR,
      amount,
    })),
  );
  return [...groupBy(days, ({ startMs }) => startMs)]
    .map(([startMs, own]) => ({ startMs, amount: sumOf(own, ({ amount }) => amount) }))
    .sort((a, b) => a.startMs - b.startMs);
}
