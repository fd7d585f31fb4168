/** Of `size` slots, one cluster or endpoint may hold `share`. */
export interface Pool {
  size: number;
  share: number;
}

/** How much of one function a cluster or an endpoint may take. `docs/isolation.md` explains the figures. */
export interface Limits {
  /** For invocations with a burst of one cluster's messages, or with a long pass. Absent where none is needed. */
  busy?: Pool;
  /** For invocations that wait for a silent call. */
  waiting: Pool;
  /** How fast the keys of one resync are queued. */
  keysPerSecond: number;
}

/** Together the two pools leave a tenth of the invocations for short work, which needs no slot. */
export function limitsOnLambda(concurrency: number): Limits {
  const part = (tenths: number): number => Math.max(1, Math.floor((concurrency * tenths) / 10));
  return {
    busy: { size: part(6), share: part(4) },
    waiting: { size: part(3), share: part(2) },
    keysPerSecond: 5 * concurrency,
  };
}

/** `outboard run` has one cluster, and its queue takes turns between namespaces. Only hung calls can pile up. */
export const LIMITS_IN_PROCESS: Limits = { waiting: { size: 128, share: 32 }, keysPerSecond: Infinity };

const FIRST_DEFERRAL_MS = 4000;
const MAX_DEFERRAL_MS = 60_000;

/** How long a message waits when there is no slot for it. The wide jitter spreads a burst out. */
export const deferralMs = (deferrals: number, random: number): number =>
  Math.round(Math.min(FIRST_DEFERRAL_MS * 2 ** deferrals, MAX_DEFERRAL_MS) * (0.25 + 0.75 * random));
