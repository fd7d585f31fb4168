import type { PassMiddleware } from '../controller/pass.ts';
import { done, type Outcome } from '../operator/outcome.ts';
import { MINUTE } from '../util/duration.ts';
import { Draft } from './draft.ts';

/** Makes a pass send nothing but reads, not even a dry run, and report the changes that it would make. */
export const observing: PassMiddleware = async (request, next) => {
  const { result, actions, stoppedAt } = await new Draft({ checks: false }).pass(request, next);
  const changes = actions.map(({ words }) => words);
  const outcome = stoppedAt ? done : changes.length > 0 ? unhurried(result.outcome) : result.outcome;
  return {
    ...result,
    outcome,
    changes,
    echoes: [],
    observed: true,
    gone: result.gone && changes.length === 0,
  };
};

/** A short wait is for the result of a write. Nothing was written, so the wait is made longer. */
function unhurried(outcome: Outcome): Outcome {
  if (outcome.type === 'wait')
    return { ...outcome, ms: Math.max(outcome.ms, MINUTE), slowingToMs: undefined };
  if (outcome.type !== 'stalled' || outcome.withinMs === undefined) return outcome;
  return { ...outcome, withinMs: Math.max(outcome.withinMs, MINUTE), slowingToMs: undefined };
}
