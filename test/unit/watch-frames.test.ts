import fc from 'fast-check';
import { expect, it } from 'vitest';
import { watchEvents } from '../../shared/kube/watch.ts';
import { OutboardError } from '../../shared/util/errors.ts';

const seeded = { seed: 1, numRuns: 100 };
const event = fc.record(
  {
    type: fc.constantFrom('ADDED', 'MODIFIED', 'DELETED', 'BOOKMARK'),
    object: fc.record({
      metadata: fc.record({ resourceVersion: fc.nat().map(String) }),
      note: fc.string({ unit: 'binary' }),
    }),
  },
  { noNullPrototype: true },
);
const framed = (events) => Buffer.from(events.map((each) => `${JSON.stringify(each)}\n`).join(''));

/** What the parser yields from these chunks, and what it throws after that. */
async function read(chunks) {
  const events = [];
  try {
    for await (const each of watchEvents(chunks.map((chunk) => Buffer.from(chunk)))) events.push(each);
    return { events };
  } catch (error) {
    return { events, error };
  }
}

it('reads the same events wherever the bytes are cut, even inside a character', async () => {
  const same = fc.asyncProperty(
    fc.array(event),
    fc.array(fc.nat(), { maxLength: 60, size: 'max' }),
    async (events, cuts) => {
      const bytes = framed(events);
      const ends = [...cuts.map((cut) => cut % (bytes.length + 1)).sort((a, b) => a - b), bytes.length];
      expect(await read(ends.map((end, index) => bytes.subarray(ends[index - 1] ?? 0, end)))).toEqual({
        events,
      });
    },
  );
  await fc.assert(same, seeded);
});

it('yields the whole frames of a stream that breaks off, then says so', async () => {
  const broken = fc.asyncProperty(fc.array(event), event, fc.nat(), async (events, last, cut) => {
    const tail = framed([last]);
    const result = await read([framed(events), tail.subarray(0, 1 + (cut % (tail.length - 1)))]);
    expect(result.events).toEqual(events);
    expect(result.error.message).toBe('the watch ended in the middle of a frame');
  });
  await fc.assert(broken, seeded);
});

it('refuses any other line, without quoting it', async () => {
  const line = fc.oneof(
    fc.json(),
    fc.string().map((text) => `<${text}`),
    event.map((each) => JSON.stringify({ ...each, type: 'RENAMED' })),
    event.map((each) => JSON.stringify({ ...each, object: { metadata: { resourceVersion: 7 } } })),
  );
  const refused = fc.asyncProperty(line, async (text) => {
    const { error } = await read([`${text}\n`]);
    expect(error).toBeInstanceOf(OutboardError);
    expect(error.message).toBe('the watch sent a frame that is not a watch event');
  });
  await fc.assert(refused, seeded);
});

it('throws an ERROR event with its code', async () => {
  const object = { kind: 'Status', apiVersion: 'v1', code: 410, message: 'too old resource version' };
  const { error } = await read([framed([{ type: 'ERROR', object }])]);
  expect(error).toMatchObject({ status: 410, message: 'too old resource version' });
});

it('gives up on a frame that never ends', async () => {
  const { error } = await read(Array(17).fill('x'.repeat(2 ** 20)));
  expect(error.message).toBe('a watch frame is longer than 16 MiB');
});
