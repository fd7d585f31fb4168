import { messageOf } from '../../../shared/errors.ts';
import { failed, stalled } from '../../../shared/queue/outcome.ts';
import { Stop } from '../../../shared/runtime/stop.ts';

/** What no retry can cure. It ends a request as `Failed`. */
export class Refusal extends Stop {
  constructor(
    reason: 'InvalidSpec' | 'TemplateNotFound' | 'IdentityConflict' | 'SecretConflict',
    message: string,
  ) {
    super(stalled(reason, message));
  }
}

const PREFIXES = {
  HandleResourcesFailed: 'Failed to handle resources',
  SecretCreationFailed: 'Failed to create/update secret',
};

/** Runs a step, and words whatever stops it as upstream does. A refusal keeps its own words. */
export async function during<T>(reason: keyof typeof PREFIXES, step: () => Promise<T>): Promise<T> {
  try {
    return await step();
  } catch (error) {
    if (error instanceof Refusal) throw error;
    // Also what the API server finds invalid is retried: the cure may be in a template or a policy, which wake nothing.
    const outcome = error instanceof Stop ? error.outcome : failed(reason, messageOf(error));
    throw new Stop({ ...outcome, reason, message: `${PREFIXES[reason]}: ${outcome.message}` });
  }
}
