export interface Outgoing {
  body: string;
  /** At most `MAX_DELAY_MS`. SQS rounds it up to seconds. */
  delayMs?: number;
}

export const MAX_DELAY_MS = 900_000;

/** One function's queue. It may repeat, reorder and delay. */
export interface Queue {
  /** The first delay of a message that found its key busy. It affects latency only. */
  readonly putBackMs: number;
  /** It takes turns between namespaces by itself, so no message has to be sent again to make room for others. */
  readonly isFair?: boolean;
  /** Resolves only once every message has been accepted. */
  send(messages: readonly Outgoing[]): Promise<void>;
  /** Keeps a message that can never be handled, with the reason, in the dead-letter queue. */
  setAside(body: string, reason: string): Promise<void>;
}
