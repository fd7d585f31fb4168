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

const messageIn = (namespace) => ({
  body: JSON.stringify({ schemaVersion: 1, key: { cluster: 'test', namespace, name: 'a' } }),
});

/** A poller whose batches take 30 s, unless they are from the namespace `healthy`. Returns when each batch began. */
function pollerBesideAHang() {
  const began = [];
  const poller = new Poller({ name: 'test', timeoutSeconds: 60 }, () => async ({ Records }) => {
    const { namespace } = JSON.parse(Records[0].body).key;
    began.push({ namespace, at: Date.now() });
    if (namespace !== 'healthy') await new Promise((resolve) => setTimeout(resolve, 30_000));
    return { batchItemFailures: [] };
  });
  return { poller, began };
}

it('guarantee 6: a backlog in one namespace does not delay another', async () => {
  const { poller, began } = pollerBesideAHang();
  await poller.queue.send(Array.from({ length: 3000 }, () => messageIn('hung')));
  await vi.advanceTimersByTimeAsync(100);

  await poller.queue.send([messageIn('healthy')]);
  await vi.advanceTimersByTimeAsync(10);

  expect(began.map(({ namespace }) => namespace)).toEqual([...Array(4).fill('hung'), 'healthy']);
});

it('guarantee 6: batches that time out do not make later ones count as busy for longer', async () => {
  const { poller, began } = pollerBesideAHang();
  // One batch starts in each second, so from the 30th on one also times out in each.
  for (let second = 0; second < 20; second++) {
    await poller.queue.send(Array.from({ length: 10 }, () => messageIn('hung')));
    await vi.advanceTimersByTimeAsync(1000);
  }
  await poller.queue.send(Array.from({ length: 3000 }, () => messageIn('hung')));
  await vi.advanceTimersByTimeAsync(30_000);

  const gaps = began.slice(1).map(({ at }, index) => at - began[index].at);
  expect(Math.max(...gaps, Date.now() - began.at(-1).at)).toBeLessThan(2100);
});
