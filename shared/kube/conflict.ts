import { hasStatus } from './request.ts';

const MAX_ATTEMPTS = 5;

/**
 * Runs a read-modify-write step again while its write fails with 409. The step must read the object
 * again after the first attempt. The last conflict is thrown.
 */
export async function retryOnConflict<T>(
  step: (attempt: { first: boolean; last: boolean }) => Promise<T>,
  maxAttempts = MAX_ATTEMPTS,
): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    const last = attempt >= maxAttempts;
    try {
      return await step({ first: attempt === 1, last });
    } catch (error) {
      if (last || !hasStatus(error, 409)) throw error;
    }
  }
}

/** For `catch`: an object that no longer exists gives undefined. */
export function ignoreNotFound(error: unknown): undefined {
  if (!hasStatus(error, 404)) throw error;
  return undefined;
}
