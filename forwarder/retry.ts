import { setTimeout } from 'node:timers/promises';

/** Ends early, without an error, when the signal fires. */
export const sleep = (ms: number, signal: AbortSignal): Promise<void> =>
  setTimeout(ms, undefined, { signal }).catch(() => {});

/** Between half and all of a delay that doubles with each failure, so that watches do not return in step. */
export const retryDelayMs = (failures: number, firstMs: number, maxMs: number): number =>
  Math.min(firstMs * 2 ** (failures - 1), maxMs) * (0.5 + Math.random() / 2);

/** Runs with a signal that fires at the time limit or with the parent's, and leaves no listener behind. */
export async function within<T>(
  ms: number,
  parent: AbortSignal | undefined,
  run: (signal: AbortSignal) => Promise<T>,
) {
  const controller = new AbortController();
  const abort = (): void => controller.abort();
  const timer = globalThis.setTimeout(abort, ms);
  if (parent?.aborted) abort();
  parent?.addEventListener('abort', abort);
  try {
    return await run(controller.signal);
  } finally {
    clearTimeout(timer);
    parent?.removeEventListener('abort', abort);
  }
}

export function problemOf(error: unknown): string {
  // A refused dual-stack connection has its causes inside and no message.
  if (error instanceof AggregateError && !error.message) return problemOf(error.errors[0]);
  const message = error instanceof Error ? error.message : String(error);
  // Node reports only this for a reply that was cut off, whichever side ended it.
  return message === 'aborted' ? 'the connection broke off or fell silent' : message;
}
