import { DynamoDBClient, GetItemCommand } from '@aws-sdk/client-dynamodb';
import { GetQueueUrlCommand, SendMessageBatchCommand, SQSClient } from '@aws-sdk/client-sqs';
import { mockClient } from 'aws-sdk-client-mock';
import { expect, it, vi } from 'vitest';
import { provisioner as declaration } from '../../../functions/coder/provisioner/declaration.ts';
import { configSchema } from '../../../functions/settings.ts';
import { createHandler } from '../../../shared/dispatch/handler.ts';
import { MemoryTable } from '../../../shared/effects/memory-table.ts';
import { SqsQueue } from '../../../shared/platform/aws/stage/queue.ts';
import { DynamoTable } from '../../../shared/platform/aws/stage/table.ts';
import { noMetrics, silentLog } from '../../../shared/util/telemetry.ts';
import { work } from '../../../shared/workqueue/work.ts';
import { change } from '../../simulation/stepper.ts';

it('a resync of 2,000 objects runs no pass and queues each once, though SQS refuses some entries', async () => {
  const items = Array.from({ length: 2000 }, (_, index) => ({
    metadata: { namespace: 'n', name: `p${index}` },
  }));
  const [accepted, refused] = [[], new Set()];
  const client = new SQSClient({});
  const sqs = mockClient(client);
  sqs.on(GetQueueUrlCommand).resolves({ QueueUrl: 'http://127.0.0.1:1/queue' });
  sqs.on(SendMessageBatchCommand).callsFake(({ Entries }) => {
    const Failed = [];
    for (const { Id, MessageBody } of Entries) {
      const { name } = JSON.parse(MessageBody).key;
      if (!name.endsWith('77') || refused.has(name)) accepted.push(name);
      else if (refused.add(name)) Failed.push({ Id, Code: 'InternalError', SenderFault: false });
    }
    return { Failed };
  });
  const reconcile = vi.fn();
  const platform = {
    config: configSchema.parse({ clusters: { test: {} } }),
    queue: new SqsQueue(client, 'queue', 'dead-letters'),
    connect: () => ({ send: async () => ({ status: 200, body: { items } }) }),
    table: new MemoryTable(),
    now: Date.now,
    log: silentLog,
    metrics: noMetrics,
  };

  const resync = { source: 'outboard.cluster.test', 'detail-type': 'Resync', detail: { schemaVersion: 1 } };
  await createHandler({ declaration, reconcile }, platform)(resync, {
    getRemainingTimeInMillis: () => 30_000,
  });

  expect(refused.size).toBe(20);
  expect(accepted.sort()).toEqual(items.map(({ metadata }) => metadata.name).sort());
  expect(sqs.commandCalls(SendMessageBatchCommand)).toHaveLength(220);
  expect(reconcile).not.toHaveBeenCalled();
});

it('the lease is read consistently, since a stale pass number would lose a change', async () => {
  const client = new DynamoDBClient({});
  const held = (started) => ({ Item: { started: { N: started }, until: { N: '9000' } } });
  mockClient(client)
    .on(GetItemCommand)
    .callsFake(({ ConsistentRead }) => held(ConsistentRead ? '7' : '6'));
  const queue = { putBackMs: 1000, send: vi.fn() };
  const table = new DynamoTable(client, 'table');

  await work({ functionName: 'test', table, queue, now: () => 0, token: () => 'ours' }, change(), vi.fn());

  expect(JSON.parse(queue.send.mock.calls[0][0][0].body).after).toBe(7);
});
