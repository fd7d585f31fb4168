import { MINUTE } from '../duration.ts';
import { done, type Outcome } from '../queue/outcome.ts';
import type { PassMiddleware } from '../runtime/pass.ts';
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

/** A short wait is for the effect of a write, which will not come. */
const unhurried = (outcome: Outcome): Outcome =>
  outcome.type === 'wait'
    ? { ...outcome, ms: Math.max(outcome.ms, MINUTE), slowingToMs: undefined }
    : outcome;
