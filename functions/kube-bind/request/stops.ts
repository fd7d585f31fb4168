import { failed, stalled, Stop } from '../../../shared/index.ts';
import { messageOf } from '../../../shared/util/errors.ts';

/** An error that no retry can fix. It ends a request as `Failed`. */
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

/** Runs a step, and reports its error in upstream's words. A refusal keeps its own message. */
export async function during<T>(reason: keyof typeof PREFIXES, step: () => Promise<T>): Promise<T> {
  try {
    return await step();
  } catch (error) {
    if (error instanceof Refusal) throw error;
    // An object that the API server finds invalid is retried too, because the fix may be in a template or a policy,
    // which are not watched.
    const outcome = error instanceof Stop ? error.outcome : failed(reason, messageOf(error));
    throw new Stop({ ...outcome, reason, message: `${PREFIXES[reason]}: ${outcome.message}` });
  }
}
