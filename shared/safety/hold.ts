/** Why nothing may be written. The message says what was seen, and which command goes on. */
export interface Hold {
  reason: 'Paused' | 'WrongCluster' | 'UpstreamRunning' | 'OtherDriver';
  message: string;
}

const CHECK_TIMEOUT_MS = 10_000;

/** For the calls behind a check, which run outside any pass's deadline. */
export const checkDeadline = (): AbortSignal => AbortSignal.timeout(CHECK_TIMEOUT_MS);
