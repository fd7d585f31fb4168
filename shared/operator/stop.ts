import { KubeError } from '../kube/request.ts';
import { messageOf, OutboardError } from '../util/errors.ts';
import { done, failed, stalled, type Outcome, type Unfinished } from './outcome.ts';

/** Ends a step, or the whole pass, from any depth, and says what comes next. */
export class Stop extends OutboardError {
  readonly outcome: Unfinished;

  constructor(outcome: Unfinished) {
    super(outcome.message);
    this.outcome = outcome;
  }
}

/** How server-side apply refuses an unknown field or a value of the wrong type. Its status for these is 500. */
const UNREADABLE = /^failed to (create typed patch object|convert new object)|quantities must match/;

/** What an error means for the queue. An object that the API server finds invalid stays so until it is edited. */
export function outcomeOf(error: unknown, reason = 'ReconcileFailed'): Unfinished {
  if (error instanceof Stop) return error.outcome;
  // An admission policy also refuses with 422, but it can be changed without editing the object, so this is retried.
  if (error instanceof KubeError && /AdmissionPolicy|admission webhook/.test(error.message))
    return failed(reason, error.message);
  if (error instanceof KubeError && (error.status === 422 || UNREADABLE.test(error.message)))
    return stalled('InvalidSpec', error.message);
  return failed(reason, messageOf(error));
}

/** Runs a step whose failure should not keep the following steps from running. */
export async function attempt(step: () => Promise<Outcome | void>, reason?: string): Promise<Outcome> {
  try {
    return (await step()) ?? done;
  } catch (error) {
    return outcomeOf(error, reason);
  }
}
