const HOLD_REASONS = ['Paused', 'WrongCluster', 'UpstreamRunning', 'OtherDriver'] as const;

export const isHoldReason = (reason: string): boolean => HOLD_REASONS.some((each) => each === reason);

/** Why nothing may be written. The message says what was found, and which command ends the hold. */
export interface Hold {
  reason: (typeof HOLD_REASONS)[number];
  message: string;
}

const CHECK_TIMEOUT_MS = 10_000;

/** For the calls behind a check, which run outside any pass's deadline. */
export const checkDeadline = (): AbortSignal => AbortSignal.timeout(CHECK_TIMEOUT_MS);

/**
 * How long the result of a check is reused. It bounds how late a pause, a takeover or an upstream leader is
 * noticed.
 */
export const FRESH_MS = 5000;
/** After this long, every function has seen a change. */
export const NOTICE_MS = FRESH_MS + 1000;
