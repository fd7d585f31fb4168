import { HOUR, MINUTE, SECOND } from '../../../shared/index.ts';
import { sumOf } from '../../../shared/util/collections.ts';
import { timestamp } from '../../../shared/util/duration.ts';
import { reachedAtMs } from '../apis/conditions.ts';
import { INSTANCE_TYPE, ZONE } from '../apis/labels.ts';
import { billOf, monthStartMs, type BilledServer } from '../cloud/billing.ts';
import type { InstanceType } from '../cloud/provider.ts';
import { PRICE_NOISE } from '../scheduling/limits.ts';
import type { Snapshot } from '../scheduling/snapshot.ts';
import type { StateNode } from '../scheduling/state-node.ts';
import type { Blocker } from './blocker.ts';
import type { Candidate } from './candidates.ts';
import type { Command } from './command.ts';

/** How long before the end of its paid time a node may go. It covers a late pass and a slow drain. */
const MARGIN_MS = 5 * MINUTE;
/** No removal is quicker than this. */
const QUICKEST_MS = 10 * SECOND;
/** What is expected of a replacement's start, and of each further turn that the budget forces. */
const BOOT_MS = 90 * SECOND;
const TURN_MS = 45 * SECOND;
const STEP_MS = 30 * SECOND;

const monthlyPriceOf = (type: InstanceType | undefined, zone: string | undefined): number | undefined =>
  type?.offerings.find((each) => each.zone === zone)?.monthlyPrice;

/** A node's server for `billOf`, at today's prices. Undefined if it is not ours, not launched, or of an unknown type. */
export function billedServerOf(
  { priceList, pools }: Snapshot,
  { claim, labels, price, pool }: StateNode,
): BilledServer | undefined {
  const startedMs = reachedAtMs(claim, 'Launched');
  if (!startedMs || price === undefined) return undefined;
  const state = pools.find((each) => each.pool.metadata.name === pool);
  const types = state?.priceList ?? priceList ?? state?.types;
  const type = types?.find(({ name }) => name === labels[INSTANCE_TYPE]);
  return { startedMs, price, monthlyPrice: monthlyPriceOf(type, labels[ZONE]) };
}

/** Until when the node costs the same as if it were removed now. */
function paidUntilMs(snapshot: Snapshot, { stateNode }: Candidate): number {
  const { cloud, nowMs } = snapshot;
  const server = billedServerOf(snapshot, stateNode);
  return server ? billOf(server, cloud.billing, nowMs + QUICKEST_MS).paidUntilMs : nowMs;
}

export const soonestDueFirst = (snapshot: Snapshot, candidates: readonly Candidate[]): Candidate[] =>
  candidates
    .map((candidate) => ({ candidate, dueMs: paidUntilMs(snapshot, candidate) }))
    .sort((a, b) => a.dueMs - b.dueMs)
    .map(({ candidate }) => candidate);

/**
 * For nodes that can go without a replacement, `perTurn` at a time: when the removal of each should begin. Where
 * several are due together, the first begin early enough for the last.
 */
export function removalTimes(
  snapshot: Snapshot,
  candidates: readonly Candidate[],
  perTurn: number,
): Map<Candidate, number> {
  const inTurn = soonestDueFirst(snapshot, candidates);
  const times = inTurn.map((candidate) => paidUntilMs(snapshot, candidate) - MARGIN_MS);
  for (let index = times.length - 1; index >= 0; index--) {
    const [next, nextTurn] = [times[index + 1] ?? Infinity, times[index + perTurn] ?? Infinity];
    times[index] = Math.min(times[index] ?? 0, next, nextTurn - TURN_MS);
  }
  return new Map(inTurn.map((candidate, index) => [candidate, times[index] ?? 0]));
}

/**
 * When a command with replacements should begin. Waiting puts off the replacements' bill, and costs a further
 * increment of each old node that falls due meanwhile. This is the cheapest moment, less a margin.
 */
export function replacementTime(snapshot: Snapshot, command: Command, perTurn: number): number {
  const { cloud, nowMs } = snapshot;
  const { incrementMs } = cloud.billing;
  const old = command.candidates.map((candidate) => ({
    price: candidate.stateNode.price ?? 0,
    dueMs: paidUntilMs(snapshot, candidate),
  }));
  const newPrice = sumOf(command.replacements, ({ offer }) => offer.price);
  const chargesBy = (dueMs: number, ms: number): number => Math.max(0, Math.ceil((ms - dueMs) / incrementMs));

  function costOfWaiting(waitMs: number): number {
    const upMs = nowMs + waitMs + BOOT_MS + QUICKEST_MS;
    const nextDueMs = ({ dueMs }: { dueMs: number }): number => dueMs + chargesBy(dueMs, upMs) * incrementMs;
    const charged = old
      .toSorted((a, b) => nextDueMs(a) - nextDueMs(b))
      .map(
        ({ price, dueMs }, index) => price * chargesBy(dueMs, upMs + Math.floor(index / perTurn) * TURN_MS),
      );
    return (sumOf(charged, (each) => each) * incrementMs - newPrice * waitMs) / HOUR;
  }

  let [bestMs, lowest] = [0, Infinity];
  for (let waitMs = 0; waitMs < incrementMs; waitMs += STEP_MS) {
    const cost = costOfWaiting(waitMs);
    if (cost < lowest - PRICE_NOISE) [bestMs, lowest] = [waitMs, cost];
  }
  return nowMs + bestMs - (MARGIN_MS - MINUTE);
}

/** Whether the old nodes are so near their monthly cap that the replacements would cost more this month. */
export function losesThisMonth(
  snapshot: Snapshot,
  { candidates, replacements }: Command,
): Blocker | undefined {
  const { cloud, nowMs } = snapshot;
  if (!cloud.billing.monthlyCap || replacements.length === 0) return undefined;
  const untilMs = monthStartMs(nowMs, 1);
  // Over whole increments, every server that is not capped is charged equally often.
  const { incrementMs } = cloud.billing;
  const endMs = nowMs + Math.max(1, Math.floor((untilMs - nowMs) / incrementMs)) * incrementMs;
  const totalOf = (server: BilledServer, atMs: number): number => billOf(server, cloud.billing, atMs).total;
  const keeping = sumOf(candidates, ({ stateNode }) => {
    const server = billedServerOf(snapshot, stateNode);
    return server ? totalOf(server, endMs + QUICKEST_MS) - totalOf(server, nowMs + QUICKEST_MS) : Infinity;
  });
  const replacing = sumOf(replacements, ({ offer: { price, type, zone } }) =>
    totalOf({ startedMs: nowMs, price, monthlyPrice: monthlyPriceOf(type, zone) }, endMs),
  );
  if (replacing < keeping - PRICE_NOISE) return undefined;
  const message = `it is at or near its monthly price cap, so a cheaper replacement would cost more until ${timestamp(untilMs)}`;
  return { type: 'NoSaving', message, untilMs };
}

/** For a node that is kept until `untilMs`, although it `could` go. The message names a time that does not move. */
export function keptWhilePaid(
  snapshot: Snapshot,
  candidate: Candidate,
  could: string,
  untilMs: number,
): Blocker {
  const paid = timestamp(paidUntilMs(snapshot, candidate));
  const message = `${could}, but it is paid for until ${paid}, and is kept until shortly before then (${snapshot.cloud.id}.keepPaidHour)`;
  return { type: 'PaidTime', message, untilMs };
}
