import { hasStatus, wait, type Outcome } from '../../../shared/index.ts';

/** For `catch`: a write to something that has changed or gone since it was listed is left to the next pass. */
export const ifChanged =
  (what: string) =>
  (error: unknown): Outcome => {
    if (!hasStatus(error, 404, 409)) throw error;
    return wait(250, 'Conflict', `${what} changed during the pass`, 30_000);
  };
