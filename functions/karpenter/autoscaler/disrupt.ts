import { combine, done, SECOND, wait, type Context, type Outcome } from '../../../shared/index.ts';
import type { DisruptionCandidates } from '../disruption/candidates.ts';
import {
  decide,
  describeDecision,
  proposalOf,
  validate,
  type Decision,
  type Refusal,
} from '../disruption/decide.ts';
import { EXPIRY_HORIZON_MS, expiryMsOf } from '../disruption/expiry.ts';
import type { Snapshot } from '../scheduling/snapshot.ts';
import type { DedupedEvent } from './events.ts';
import type { IntentLog } from './intent-log.ts';
import { ordersFor, placeOrders } from './orders.ts';

/** A decision is checked again after this time, so that a short drop in load removes no node. */
const VALIDATION_WAIT_MS = 15 * SECOND;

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
  if (proposal && proposal.notBeforeMs > nowMs) return { outcome: validating(proposal.notBeforeMs - nowMs) };
  const confirmed = proposal && validate(disruptable, proposal);
  if (confirmed) return { outcome: await begin(context, intentLog, confirmed, snapshot) };

  const { decision, refusals } = decide(disruptable);
  const events = eventsFor(refusals);
  if (!decision) {
    if (proposal) await withdraw();
    return { outcome: combine(untilConsolidatable(disruptable), untilExpiry(disruptable)), events };
  }
  if (decision.reason === 'Drifted')
    return { outcome: await begin(context, intentLog, decision, snapshot), events };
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
    reason: type === 'NoSaving' ? 'Unconsolidatable' : 'DisruptionBlocked',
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
  { nowMs, currency }: Snapshot,
): Promise<Outcome> {
  const orders = ordersFor(context, decision.replacements, currency);
  const command = {
    reason: decision.reason,
    words: describeDecision(decision, currency),
    claims: proposalOf(decision).claims,
    replacements: orders.map(({ claim }) => claim.metadata.name),
    startedMs: nowMs,
    expired:
      (decision.reason === 'Drifted' && decision.candidates.some(({ expired }) => expired)) || undefined,
  };
  await intentLog.write(
    { proposal: undefined, orders, commands: [...intentLog.entries.commands, command] },
    command.words,
  );
  // The next pass may begin another command.
  return combine(await placeOrders(context, intentLog), wait(0, 'Disrupting', command.words));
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
