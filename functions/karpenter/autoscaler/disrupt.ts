import { combine, done, SECOND, wait, type Context, type Outcome } from '../../../shared/index.ts';
import type { DisruptionCandidates } from '../disruption/candidates.ts';
import {
  decide,
  describeDecision,
  proposalOf,
  turnsOf,
  validate,
  type Decision,
  type Refusal,
} from '../disruption/decide.ts';
import { EXPIRY_HORIZON_MS, expiryMsOf } from '../disruption/expiry.ts';
import { nextTurn } from '../disruption/merging.ts';
import { surplusIn } from '../disruption/surplus.ts';
import type { StateNode } from '../scheduling/state-node.ts';
import { progressOf } from './commands.ts';
import type { DedupedEvent } from './events.ts';
import type { IntentLog } from './intent-log.ts';
import { countDecision } from './metrics.ts';
import { ordersFor, placeOrders } from './orders.ts';

/** A decision is checked again after this time, so that a short drop in load removes no node. */
const VALIDATION_WAIT_MS = 15 * SECOND;

const EVENT_REASONS: Partial<Record<Refusal['type'], string>> = {
  NoSaving: 'Unconsolidatable',
  PaidTime: 'KeptForPaidHour',
};

/** Proposes a disruption, or begins one. */
export async function disrupt(
  context: Context,
  intentLog: IntentLog,
  disruptable: DisruptionCandidates,
): Promise<{ outcome: Outcome; events?: DedupedEvent[] }> {
  const { snapshot } = disruptable.cluster;
  const { nowMs, currency } = snapshot;
  const { proposal } = intentLog.entries;
  const withdraw = () =>
    intentLog.write({ proposal: undefined }, `decide to keep ${proposal?.claims.join(', ')}`);
  if (context.settings.disruptionPaused) {
    if (proposal) await withdraw();
    return { outcome: done };
  }
  const continued = await continueMerge(intentLog, disruptable);
  if (continued) return { outcome: continued };
  const surplus = surplusIn(disruptable);
  if (surplus.going.length > 0) return { outcome: await scaleDown(intentLog, surplus.going, nowMs) };
  if (proposal && proposal.notBeforeMs > nowMs) return { outcome: validating(proposal.notBeforeMs - nowMs) };
  const confirmed = proposal && validate(disruptable, proposal);
  if (confirmed) return { outcome: await begin(context, intentLog, confirmed, disruptable) };

  const { decision, refusals } = decide(disruptable);
  const held = [...surplus.held].flatMap(([{ claim }, { message }]): DedupedEvent[] =>
    claim ? [{ regarding: claim, type: 'Normal', reason: 'DisruptionBlocked', message }] : [],
  );
  const events = [
    ...eventsFor(refusals),
    ...held.filter(({ regarding }) => !refusals.some(({ candidate }) => candidate.claim === regarding)),
  ];
  if (!decision) {
    if (proposal) await withdraw();
    return {
      outcome: combine(
        untilConsolidatable(disruptable),
        untilExpiry(disruptable),
        untilPaid(refusals, nowMs),
      ),
      events,
    };
  }
  if (decision.reason === 'Drifted')
    return { outcome: await begin(context, intentLog, decision, disruptable), events };
  await intentLog.write(
    { proposal: { ...proposalOf(decision), notBeforeMs: nowMs + VALIDATION_WAIT_MS } },
    `${describeDecision(decision, currency)}, if that still holds in 15 s`,
  );
  return { outcome: validating(VALIDATION_WAIT_MS), events };
}

/** A spent budget is said once, on its pool. The rest is said on each claim. */
function eventsFor(refusals: readonly Refusal[]): DedupedEvent[] {
  const events = refusals.map(({ type, candidate, message }): DedupedEvent => ({
    regarding: type === 'DisruptionBudget' ? candidate.pool : candidate.claim,
    type: 'Normal',
    reason: EVENT_REASONS[type] ?? 'DisruptionBlocked',
    message,
  }));
  return [...new Map(events.map((each) => [each.regarding.metadata.uid + each.message, each])).values()];
}

const validating = (ms: number): Outcome =>
  wait(ms, 'Validating', 'a node will be removed if nothing changes in the meantime');

/** One write names the nodes and their replacements, before any of them is touched. */
async function begin(
  context: Context,
  intentLog: IntentLog,
  decision: Decision,
  disruptable: DisruptionCandidates,
): Promise<Outcome> {
  const { nowMs, currency } = disruptable.cluster.snapshot;
  const { claims, queued } = turnsOf(disruptable, decision);
  const orders = ordersFor(context, decision.replacements, currency);
  const command = {
    reason: decision.reason,
    words: describeDecision(decision, currency),
    claims,
    queued: queued.length > 0 ? queued : undefined,
    replacements: orders.map(({ claim }) => claim.metadata.name),
    startedMs: nowMs,
    expired:
      (decision.reason === 'Drifted' && decision.candidates.some(({ expired }) => expired)) || undefined,
  };
  await intentLog.write(
    { proposal: undefined, orders, commands: [...intentLog.entries.commands, command] },
    command.words,
  );
  countDecision(context.metrics, decision);
  // The next pass may begin another command.
  return combine(await placeOrders(context, intentLog), wait(0, 'Disrupting', command.words));
}

async function scaleDown(
  intentLog: IntentLog,
  going: readonly StateNode[],
  startedMs: number,
): Promise<Outcome> {
  const claims = going.flatMap(({ claim }) => claim?.metadata.name ?? []);
  const words = `remove ${claims.join(', ')}, to bring a static pool down to its replicas`;
  const command = { reason: 'Empty' as const, surplus: true, words, claims, replacements: [], startedMs };
  await intentLog.write({ commands: [...intentLog.entries.commands, command] }, words);
  return wait(0, 'Disrupting', words);
}

/** Gives a merge its next nodes, or ends it. Undefined if none has anything to do now. */
async function continueMerge(
  intentLog: IntentLog,
  disruptable: DisruptionCandidates,
): Promise<Outcome | undefined> {
  const { snapshot } = disruptable.cluster;
  const { commands } = intentLog.entries;
  for (const command of commands.filter((each) => progressOf(each, snapshot, false).step === 'next turn')) {
    const turn = nextTurn(disruptable, command);
    if (turn?.length === 0) continue;
    const claims = turn?.map(({ claim }) => claim.metadata.name) ?? [];
    const queued = command.queued?.filter((name) => !claims.includes(name));
    const next = turn ? [{ ...command, claims, queued, startedMs: snapshot.nowMs }] : [];
    const words = turn ? `go on with ${claims.join(', ')}` : 'stop, since the remaining pods no longer fit';
    await intentLog.write(
      { commands: commands.flatMap((each) => (each === command ? next : each)) },
      `${words}: ${command.words}`,
    );
    return wait(0, 'Disrupting', command.words);
  }
  return undefined;
}

function untilPaid(refusals: readonly Refusal[], nowMs: number): Outcome {
  const kept = refusals.filter(({ type }) => type === 'PaidTime');
  const leftMs = Math.min(...kept.map(({ untilMs = Infinity }) => untilMs)) - nowMs;
  return leftMs < Infinity ? wait(leftMs, 'KeptForPaidHour', 'a node is kept while it is paid for') : done;
}

function untilConsolidatable({ consolidatability, cluster: { snapshot } }: DisruptionCandidates): Outcome {
  const waits = [...consolidatability.values()]
    .map(({ fromMs }) => fromMs - snapshot.nowMs)
    .filter((ms) => ms > 0 && ms < Infinity);
  return waits.length > 0
    ? wait(Math.min(...waits), 'Settling', 'a node is inside its consolidateAfter')
    : done;
}

function untilExpiry({ candidates, cluster: { snapshot } }: DisruptionCandidates): Outcome {
  const waits = candidates.map(({ claim }) => expiryMsOf(claim) - snapshot.nowMs).filter((ms) => ms > 0);
  const leftMs = Math.min(...waits);
  return leftMs < EXPIRY_HORIZON_MS ? wait(leftMs, 'Expiring', 'a node is near its expireAfter') : done;
}
