import { SECOND } from '../../../shared/duration.ts';
import { combine, done, wait, type Outcome } from '../../../shared/queue/outcome.ts';
import type { Context } from '../../../shared/runtime/context.ts';
import type { Survey } from '../disruption/candidates.ts';
import { decide, describeDecision, proposalOf, validate, type Decision } from '../disruption/decide.ts';
import type { Ledger } from './ledger.ts';
import type { Remark } from './notices.ts';
import { ordersFor, placeOrders } from './orders.ts';

/** So that no node goes at a passing lull. */
const VALIDATION_WAIT_MS = 15 * SECOND;

/** Proposes a disruption, or begins one. */
export async function disrupt(
  context: Context,
  ledger: Ledger,
  survey: Survey,
): Promise<{ outcome: Outcome; remarks?: Remark[] }> {
  const { nowMs } = survey.cluster.snapshot;
  const { proposal } = ledger.entries;
  const withdraw = () =>
    ledger.write({ proposal: undefined }, `decide to keep ${proposal?.claims.join(', ')}`);
  if (context.settings.disruptionPaused) {
    if (proposal) await withdraw();
    return { outcome: done };
  }
  if (proposal && proposal.notBeforeMs > nowMs) return { outcome: validating(proposal.notBeforeMs - nowMs) };
  const confirmed = proposal && validate(survey, proposal);
  if (confirmed) return { outcome: await begin(context, ledger, confirmed, nowMs) };

  const { decision, refusals } = decide(survey);
  const remarks = refusals.map(({ candidate, reason, message }): Remark => ({
    regarding: candidate.claim,
    type: 'Normal',
    reason,
    message,
  }));
  if (!decision) {
    if (proposal) await withdraw();
    return { outcome: untilCalm(survey), remarks };
  }
  if (decision.reason === 'Drifted')
    return { outcome: await begin(context, ledger, decision, nowMs), remarks };
  await ledger.write(
    { proposal: { ...proposalOf(decision), notBeforeMs: nowMs + VALIDATION_WAIT_MS } },
    `${describeDecision(decision)}, if that still holds in 15 s`,
  );
  return { outcome: validating(VALIDATION_WAIT_MS), remarks };
}

const validating = (ms: number): Outcome =>
  wait(ms, 'Validating', 'a node goes if nothing changes meanwhile');

/** One write names the nodes and their replacements, before any of them is touched. */
async function begin(context: Context, ledger: Ledger, decision: Decision, nowMs: number): Promise<Outcome> {
  const orders = ordersFor(context, decision.replacements);
  const command = {
    reason: decision.reason,
    words: describeDecision(decision),
    claims: proposalOf(decision).claims,
    replacements: orders.map(({ claim }) => claim.metadata.name),
    startedMs: nowMs,
  };
  await ledger.write(
    { proposal: undefined, orders, commands: [...ledger.entries.commands, command] },
    command.words,
  );
  // The next pass may begin another command.
  return combine(await placeOrders(context, ledger), wait(0, 'Disrupting', command.words));
}

function untilCalm({ calm, cluster: { snapshot } }: Survey): Outcome {
  const waits = [...calm.values()]
    .map(({ fromMs }) => fromMs - snapshot.nowMs)
    .filter((ms) => ms > 0 && ms < Infinity);
  return waits.length > 0
    ? wait(Math.min(...waits), 'Settling', 'a node is inside its consolidateAfter')
    : done;
}
