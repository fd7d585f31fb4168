import {
  CreateQueueCommand,
  DeleteMessageCommand,
  ReceiveMessageCommand,
  SQSClient,
} from '@aws-sdk/client-sqs';
import { buildApp } from 'fauxqs';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { configSchema } from '../../functions/settings.ts';
import { stackOf } from '../../infra/stack/stack.ts';
import { MemoryTable } from '../../shared/effects/memory-table.ts';
import { done } from '../../shared/operator/outcome.ts';
import { namesOf } from '../../shared/platform/aws/stage/names.ts';
import { REASON_ATTRIBUTE, SqsQueue } from '../../shared/platform/aws/stage/queue.ts';
import { DynamoTable } from '../../shared/platform/aws/stage/table.ts';
import { MemoryQueue } from '../../shared/platform/local/queue.ts';
import { keyMessage } from '../../shared/workqueue/message.ts';
import { MAX_DELAY_MS } from '../../shared/workqueue/queue.ts';
import { work } from '../../shared/workqueue/work.ts';
import { startDynalite } from '../support/aws/emulators.ts';

const names = namesOf('test', 'us-east-1');
const fauxqs = buildApp({ logger: false });
let dynamo, sqs;
let made = 0;

beforeAll(async () => {
  dynamo = await startDynalite(stackOf(names, configSchema.parse({}), []).Resources.Table.Properties);
  const endpoint = await fauxqs.listen({ host: '127.0.0.1', port: 0 });
  sqs = new SQSClient({ endpoint, useQueueUrlAsEndpoint: false });
});
afterAll(async () => {
  dynamo?.stop();
  sqs?.destroy();
  await fauxqs.close();
});

async function drain(QueueUrl) {
  const command = new ReceiveMessageCommand({
    QueueUrl,
    MaxNumberOfMessages: 10,
    MessageAttributeNames: ['All'],
  });
  const { Messages = [] } = await sqs.send(command);
  for (const { ReceiptHandle } of Messages)
    await sqs.send(new DeleteMessageCommand({ QueueUrl, ReceiptHandle }));
  return Messages.length > 0 ? [...Messages, ...(await drain(QueueUrl))] : [];
}

const ADAPTERS = {
  'in memory': {
    table: () => new MemoryTable(),
    async queue() {
      const queue = new MemoryQueue();
      return { queue, take: async () => queue.take(Infinity), deadLetters: async () => queue.deadLetters };
    },
  },
  'on AWS': {
    table: () => new DynamoTable(dynamo.client, names.table),
    async queue() {
      const queueNames = [`queue-${++made}`, `dead-${made}`];
      for (const QueueName of queueNames) await sqs.send(new CreateQueueCommand({ QueueName }));
      const queue = new SqsQueue(sqs, ...queueNames);
      return {
        queue,
        take: async () => (await drain(await queue.url())).map(({ Body }) => Body),
        deadLetters: async () =>
          (await drain(await queue.deadLetterUrl())).map(({ Body, MessageAttributes }) => ({
            body: Body,
            reason: MessageAttributes[REASON_ATTRIBUTE].StringValue,
          })),
      };
    },
  },
};

describe.each(Object.entries(ADAPTERS))('a table %s', (_, adapter) => {
  const fresh = () => [adapter.table(), { partition: `partition-${++made}`, id: 'a/b' }];

  it('has no item until one is written, and then merges fields into it', async () => {
    const [table, id] = fresh();
    expect(await table.get(id)).toBeUndefined();

    await table.update(id, { owner: 'a', until: 1_798_182_420_161, echoes: 'x' });
    await table.update(id, { until: 0, echoes: '', 'odd name.#': -1.5, text: '7' });

    expect(await table.get(id)).toEqual({ owner: 'a', until: 0, echoes: '', 'odd name.#': -1.5, text: '7' });
  });

  it.each([
    [{ owner: 'a' }, ['a'], true],
    [{ owner: 'a' }, [undefined, 'a'], true],
    [{ owner: 'a' }, [undefined, 'b'], false],
    [{ owner: 'a' }, [], false],
    [{ owner: 1 }, ['1'], false],
    [{ other: 1 }, [undefined], true],
    [undefined, [undefined], true],
    [undefined, ['a'], false],
  ])('given %j and an expected owner among %j, writes: %s', async (before, oneOf, written) => {
    const [table, id] = fresh();
    if (before) await table.update(id, before);

    expect(await table.update(id, { owner: 'new' }, { field: 'owner', oneOf })).toBe(written);

    expect(await table.get(id)).toEqual(written ? { ...before, owner: 'new' } : before);
  });

  it('lets exactly one of twelve racing writers win', async () => {
    const [table, id] = fresh();
    const claim = (_, owner) => table.update(id, { owner }, { field: 'owner', oneOf: [undefined] });

    const won = await Promise.all(Array.from({ length: 12 }, claim));

    expect(won.filter(Boolean)).toHaveLength(1);
    expect(await table.get(id)).toEqual({ owner: won.indexOf(true) });
  });

  it('lists one partition whole, past the megabyte that ends a page', async () => {
    const [table, { partition }] = fresh();
    const ids = ['a', 'b', 'c', 'd', 'e'];
    for (const id of ids) await table.update({ partition, id }, { text: id.repeat(300_000) });
    await table.update({ partition: `${partition}/other`, id: 'z' }, { text: 'z' });

    const listed = await table.list(partition);

    expect([...listed].map(([id, { text }]) => [id, text.length])).toEqual(ids.map((id) => [id, 300_000]));
    expect((await table.list('nothing')).size).toBe(0);
  });
});

describe.each(Object.entries(ADAPTERS))('a queue %s', (_, adapter) => {
  it('delivers every message of a send that is longer than one batch', async () => {
    const { queue, take } = await adapter.queue();
    const bodies = Array.from({ length: 35 }, (_, index) => JSON.stringify({ index, text: 'é' }));

    await queue.send([]);
    await queue.send(bodies.map((body) => ({ body })));

    expect((await take()).sort()).toEqual(bodies.sort());
  });

  it('delivers JSON that holds a character which SQS forbids', async () => {
    const { queue, take } = await adapter.queue();

    await queue.send([{ body: JSON.stringify({ name: 'a\uffffb' }) }]);

    expect((await take()).map((body) => JSON.parse(body))).toEqual([{ name: 'a\uffffb' }]);
  });

  it('never delivers a delayed message early', async () => {
    const { queue, take } = await adapter.queue();
    const sentAt = Date.now();

    await queue.send([{ body: 'soon', delayMs: 400 }]);

    await expect.poll(take).toEqual(['soon']);
    expect(Date.now() - sentAt).toBeGreaterThanOrEqual(399);
  });

  it('refuses a delay that SQS cannot keep', async () => {
    const { queue } = await adapter.queue();
    await expect(queue.send([{ body: 'x', delayMs: MAX_DELAY_MS + 1 }])).rejects.toThrow('900 s at most');
  });

  it('keeps what is set aside, with its reason, out of the queue', async () => {
    const { queue, take, deadLetters } = await adapter.queue();

    await queue.setAside('{ not JSON', 'not a JSON object');

    expect(await deadLetters()).toEqual([{ body: '{ not JSON', reason: 'not a JSON object' }]);
    expect(await take()).toEqual([]);
  });

  it('carries the work queue: of six messages for one key at once, one passes and five are put back', async () => {
    const { queue, take } = await adapter.queue();
    const worker = {
      functionName: `function-${++made}`,
      queue,
      table: adapter.table(),
      now: Date.now,
      random: Math.random,
      token: () => crypto.randomUUID(),
      deadline: Date.now() + 60_000,
    };
    const handled = [];
    const pass = async () => {
      await expect.poll(() => handled.length).toBe(5);
      return { outcome: done, echoes: [], changes: [] };
    };

    const handle = async () => handled.push(await work(worker, keyMessage({ cluster: 'a' }, 'test'), pass));
    await Promise.all(Array.from({ length: 6 }, handle));

    expect(handled).toEqual([...Array(5).fill('put-back'), 'passed']);
    const returned = [];
    await expect.poll(async () => returned.push(...(await take()))).toBe(5);
  });
});
