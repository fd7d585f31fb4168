import { HOUR, type Usage } from '../../../shared/index.ts';
import { compareText, sumOf } from '../../../shared/util/collections.ts';
import { billOf, monthStartMs } from '../cloud/billing.ts';
import type { CloudProfile } from '../cloud/profile.ts';
import type { Charged } from './rates.ts';

export const DAY_MS = 24 * HOUR;
export const DAYS_SHOWN = 31;

type Billing = CloudProfile['billing'];

/** The servers that have ended: the latest one by one, and the rest as amounts by day and pool. */
export interface Past {
  servers: Charged[];
  days: Record<string, Record<string, number>>;
  currency?: string;
}

export const dayOf = (ms: number): string => new Date(ms).toISOString().slice(0, 10);
const rounded = (amount: number): number => Number(amount.toFixed(6));

/** What a server is charged for the hours that start between two times. */
export function chargeBetween(server: Charged, billing: Billing, fromMs: number, toMs: number): number {
  const by = (ms: number): number =>
    ms <= server.startedMs ? 0 : billOf(server, billing, Math.min(ms, server.endedMs ?? Infinity)).total;
  return by(toMs) - by(fromMs);
}

/** The start of each of the days that are shown, oldest first. */
export const dayStarts = (nowMs: number): number[] =>
  Array.from(
    { length: DAYS_SHOWN },
    (_, index) => (Math.floor(nowMs / DAY_MS) - DAYS_SHOWN + 1 + index) * DAY_MS,
  );

/** With `untilMs`, the month is counted up to then, as if nothing changed. */
export function usageOf(
  claimed: readonly Charged[],
  past: Past,
  { billing, nowMs, untilMs = nowMs + 1 }: { billing: Billing; nowMs: number; untilMs?: number },
  poolNames: readonly string[] = [],
): Usage {
  const ended = new Set(past.servers.map(({ providerID }) => providerID));
  const running = claimed.filter(({ providerID }) => !ended.has(providerID));
  const servers = [...running, ...past.servers];
  const monthMs = monthStartMs(nowMs);
  const folded = Object.entries(past.days)
    .filter(([day]) => day >= dayOf(monthMs))
    .map(([, byPool]) => new Map(Object.entries(byPool)));
  const names = new Set([
    ...poolNames,
    ...servers.map(({ pool }) => pool),
    ...folded.flatMap((byPool) => [...byPool.keys()]),
  ]);
  const pools = [...names].sort(compareText).map((name) => {
    const isOwn = ({ pool }: Charged): boolean => pool === name;
    const month =
      sumOf(servers.filter(isOwn), (each) => chargeBetween(each, billing, monthMs, untilMs)) +
      sumOf(folded, (byPool) => byPool.get(name) ?? 0);
    const own = running.filter(isOwn);
    return {
      name,
      nodes: own.length,
      hourly: rounded(sumOf(own, ({ price }) => price)),
      month: rounded(month),
    };
  });
  const days = dayStarts(nowMs).map((startMs) =>
    rounded(
      sumOf(servers, (each) =>
        chargeBetween(each, billing, Math.min(startMs, nowMs), Math.min(startMs + DAY_MS, nowMs + 1)),
      ) + sumOf(Object.values(past.days[dayOf(startMs)] ?? {}), (amount) => amount),
    ),
  );
  return {
    currency: servers.find(({ currency }) => currency)?.currency ?? past.currency,
    pools,
    days,
    today: dayOf(nowMs),
  };
}

/** The amounts by day after these servers are added, without the days that are no longer shown. */
export function foldedInto(
  days: Past['days'],
  servers: readonly Charged[],
  billing: Billing,
  nowMs: number,
): Past['days'] {
  const entries = dayStarts(nowMs).flatMap((startMs) => {
    const byPool = new Map(Object.entries(days[dayOf(startMs)] ?? {}));
    for (const server of servers) {
      const amount = chargeBetween(server, billing, startMs, startMs + DAY_MS);
      if (amount > 0) byPool.set(server.pool, rounded((byPool.get(server.pool) ?? 0) + amount));
    }
    return byPool.size > 0 ? [[dayOf(startMs), Object.fromEntries(byPool)] as const] : [];
  });
  return Object.fromEntries(entries);
}
