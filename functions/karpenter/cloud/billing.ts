import { HOUR } from '../../../shared/index.ts';
import type { CloudProfile } from './profile.ts';
import type { Offering } from './provider.ts';

type Billing = CloudProfile['billing'];

/** A server, as far as its bill goes. */
export interface BilledServer extends Pick<Offering, 'price' | 'monthlyPrice'> {
  startedMs: number;
}

/** What a server has cost by some time. Amounts are without tax, in the account's currency. */
export interface Bill {
  total: number;
  /** For each calendar month in UTC, oldest first. An increment belongs to the month in which it starts. */
  months: { startMs: number; increments: number; amount: number; capped: boolean }[];
  /** Keeping the server until then costs no more. */
  paidUntilMs: number;
}

/** The start of the calendar month that is `ahead` months after the one that holds this time. */
export function monthStartMs(atMs: number, ahead = 0): number {
  const date = new Date(atMs);
  return Date.UTC(date.getUTCFullYear(), date.getUTCMonth() + ahead);
}

/** The bill of a server that is deleted at `atMs`. Even one that has only just started costs an increment. */
export function billOf(server: BilledServer, { incrementMs, monthlyCap }: Billing, atMs: number): Bill {
  const { startedMs, price, monthlyPrice } = server;
  const cap = (monthlyCap && monthlyPrice) || Infinity;
  const startedBefore = (ms: number): number => Math.max(0, Math.ceil((ms - startedMs) / incrementMs));
  const started = Math.max(1, startedBefore(atMs));
  const bill: Bill = { total: 0, months: [], paidUntilMs: startedMs };
  for (let startMs = monthStartMs(startedMs); startedBefore(startMs) < started;) {
    const endMs = monthStartMs(startMs, 1);
    const increments = Math.min(started, startedBefore(endMs)) - startedBefore(startMs);
    const uncapped = (increments * price * incrementMs) / HOUR;
    // The tolerance is for a cap that is an exact multiple of the price.
    const [amount, capped] = [Math.min(cap, uncapped), uncapped >= cap * (1 - 1e-9)];
    bill.months.push({ startMs, increments, amount, capped });
    bill.total += amount;
    bill.paidUntilMs = startedMs + (capped ? startedBefore(endMs) : started) * incrementMs;
    startMs = endMs;
  }
  return bill;
}
