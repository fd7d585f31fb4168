import { afterEach, beforeEach, expect, it, vi } from 'vitest';
import { Poller } from '../../../shared/platform/local/poller.ts';

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

/** Queues 1,000 messages, and returns the most batches under way at once within a minute. */
async function mostAtOnce(serve) {
  let [running, most] = [0, 0];
  const poller = new Poller({ name: 'test', timeoutSeconds: 600 }, () => async () => {
    most = Math.max(most, ++running);
    await serve();
    running--;
    return { batchItemFailures: [] };
  });
  await poller.queue.send(Array.from({ length: 1000 }, () => ({ body: '{}' })));
  await vi.advanceTimersByTimeAsync(60_000);
  return most;
}

it('sends no more at once to a server that is slow because it is busy', async () => {
  let line = Promise.resolve();
  const oneASecond = () => (line = line.then(() => new Promise((resolve) => setTimeout(resolve, 1000))));
  expect(await mostAtOnce(oneASecond)).toBe(4);
});

it('goes past batches that hang', async () => {
  expect(await mostAtOnce(() => new Promise(() => {}))).toBe(100);
});
