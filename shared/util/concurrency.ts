import pLimit from 'p-limit';

/** As `Promise.all`, but every step ends first, and the error is that of the first in order, not in time. */
export async function together<const Steps extends readonly unknown[]>(
  steps: Steps,
): Promise<{ -readonly [I in keyof Steps]: Awaited<Steps[I]> }> {
  for (const result of await Promise.allSettled(steps)) if (result.status === 'rejected') throw result.reason;
  return Promise.all(steps);
}

const CALLS_AT_ONCE = 10;

/** As `together`, with a bound on how many run at once. */
export function inParallel<T, R>(items: readonly T[], run: (item: T) => Promise<R>): Promise<R[]> {
  const limit = pLimit(CALLS_AT_ONCE);
  return together(items.map((item) => limit(() => run(item))));
}
