import { createHash, createHmac } from 'node:crypto';
import { DynamoDBClient, GetItemCommand } from '@aws-sdk/client-dynamodb';
import { GetQueueUrlCommand, SendMessageBatchCommand, SQSClient } from '@aws-sdk/client-sqs';
import { GetParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import { mockClient } from 'aws-sdk-client-mock';
import { afterEach, describe, expect, it, vi } from 'vitest';
import { forwarderState } from '../../cli/fleet/fleet.ts';
import { statusLines } from '../../cli/output/status-text.ts';
import { objectsIn } from '../../cli/sources/leases.ts';
import { CredentialCache } from '../../shared/platform/aws/credentials/cache.ts';
import { connectFromAws } from '../../shared/platform/aws/credentials/clusters.ts';
import { CloudWatchMetrics } from '../../shared/platform/aws/stage/metrics.ts';
import { SqsQueue } from '../../shared/platform/aws/stage/queue.ts';
import { DynamoTable } from '../../shared/platform/aws/stage/table.ts';
import { MINUTE } from '../../shared/util/duration.ts';

afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
});

describe('the queue', () => {
  function queueRefusing(refused) {
    const client = new SQSClient({});
    const sent = [];
    mockClient(client)
      .on(GetQueueUrlCommand)
      .resolves({ QueueUrl: 'url' })
      .on(SendMessageBatchCommand)
      .callsFake(({ Entries }) => {
        sent.push(Entries.map(({ MessageBody, DelaySeconds }) => `${MessageBody}+${DelaySeconds}`));
        return {
          Failed: Entries.filter(({ MessageBody }) => refused(MessageBody, sent.length)).map(({ Id }) => ({
            Id,
            Code: 'Busy',
          })),
        };
      });
    return { queue: new SqsQueue(client, 'work', 'dead'), sent };
  }

  it('sends again only the entries that were refused, with delays rounded up', async () => {
    const { queue, sent } = queueRefusing((body, call) => body === 'b' && call === 1);

    await queue.send([{ body: 'a' }, { body: 'b', delayMs: 1001 }]);

    expect(sent).toEqual([['a+0', 'b+2'], ['b+2']]);
  });

  it('fails when an entry is refused every time, so that its cause is delivered again', async () => {
    await expect(queueRefusing(() => true).queue.send([{ body: 'a' }])).rejects.toThrow(
      'queue work refused a message: Busy',
    );
  });
});

it('reads the table consistently', async () => {
  const client = new DynamoDBClient({});
  const dynamo = mockClient(client);
  dynamo.resolves({});

  await new DynamoTable(client, 'table').get({ partition: 'p', id: 'i' });

  expect(dynamo.commandCalls(GetItemCommand, { ConsistentRead: true })).toHaveLength(1);
});

describe('reaching a cluster', () => {
  const eks = {
    name: 'prod',
    region: 'eu-west-1',
    server: 'https://eks.invalid',
    certificateAuthorityData: 'Y2E=',
  };
  const caller = { family: 'coder', region: 'us-east-1', credentials: new CredentialCache() };

  async function signedUrl(connection) {
    const [, encoded] = /^Bearer k8s-aws-v1\.([\w-]+)$/.exec(
      (await connection.endpoint()).options.headers.Authorization,
    );
    return new URL(Buffer.from(encoded, 'base64url').toString());
  }

  /** Signature Version 4, as STS would work it out for the header that the cluster adds. */
  function signatureFor(url, clusterName) {
    const sha = (text) => createHash('sha256').update(text).digest('hex');
    const query = url.search
      .slice(1)
      .split('&')
      .filter((pair) => !pair.startsWith('X-Amz-Signature='))
      .sort();
    const headers = [`host:${url.host}`, `x-k8s-aws-id:${clusterName}`, '', 'host;x-k8s-aws-id'];
    const request = ['GET', '/', query.join('&'), ...headers, sha('')].join('\n');
    const scope = url.searchParams.get('X-Amz-Credential').split('/').slice(1);
    const toSign = [
      'AWS4-HMAC-SHA256',
      url.searchParams.get('X-Amz-Date'),
      scope.join('/'),
      sha(request),
    ].join('\n');
    return [...scope, toSign]
      .reduce((key, text) => createHmac('sha256', key).update(text).digest(), 'AWS4dummy')
      .toString('hex');
  }

  it('signs an EKS token that is good for that cluster alone', async () => {
    const url = await signedUrl(connectFromAws('a', { eks }, caller));

    expect([url.origin, url.searchParams.get('Action')]).toEqual([
      'https://sts.eu-west-1.amazonaws.com',
      'GetCallerIdentity',
    ]);
    expect(url.searchParams.get('X-Amz-Signature')).toBe(signatureFor(url, 'prod'));
    expect(url.searchParams.get('X-Amz-Signature')).not.toBe(signatureFor(url, 'other'));
  });

  it('renews the EKS token long before its 15 minutes are up', async () => {
    vi.useFakeTimers({ now: Date.parse('2026-01-01T00:00:00Z'), toFake: ['Date'] });
    const connection = connectFromAws('a', { eks }, caller);
    await signedUrl(connection);

    vi.advanceTimersByTime(2 * MINUTE);

    expect((await signedUrl(connection)).searchParams.get('X-Amz-Date')).toBe('20260101T000200Z');
  });

  it('keeps a stored credential for five minutes, and no failure at all', async () => {
    vi.useFakeTimers({ toFake: ['Date'] });
    const ssm = mockClient(SSMClient);
    const stored = (Value) => ({ Parameter: { Value } });
    ssm
      .on(GetParameterCommand)
      .rejectsOnce('throttled')
      .resolvesOnce(stored('one\n'))
      .resolvesOnce(stored('two'))
      .resolves(stored('three'));
    const cache = new CredentialCache();
    const read = (options) => cache.read({ ssm: '/token' }, options);

    await expect(read()).rejects.toThrow('cannot read SSM parameter /token: throttled');
    expect([await read(), await read(), await read({ fresh: true })]).toEqual(['one', 'one', 'two']);
    vi.advanceTimersByTime(5 * MINUTE + 1);
    expect(await read()).toBe('three');
    ssm.restore();
  });

  it('are decrypted again only once they have changed', async ({ onTestFinished }) => {
    const ssm = mockClient(SSMClient);
    onTestFinished(() => ssm.restore());
    let stored = { Value: 'one', Version: 1, LastModifiedDate: new Date(1) };
    ssm.on(GetParameterCommand).callsFake(({ WithDecryption }) => ({
      Parameter: { ...stored, ...(!WithDecryption && { Value: 'cipher' }) },
    }));
    const read = () => new CredentialCache().read({ ssm: '/versioned' });

    expect([await read(), await read(), await read()]).toEqual(['one', 'one', 'one']);
    stored = { Value: 'made again', Version: 1, LastModifiedDate: new Date(2) };
    expect(await read()).toBe('made again');
    expect(ssm.commandCalls(GetParameterCommand, { WithDecryption: true })).toHaveLength(2);
  });
});

describe('metrics', () => {
  function published(which) {
    const lines = [];
    vi.spyOn(process.stdout, 'write').mockImplementation((line) => lines.push(JSON.parse(line)));
    const metrics = new CloudWatchMetrics('Outboard/test', which);
    for (const name of ['a', 'b'])
      metrics.count('outboard_passes_total', { function: name, outcome: 'done' });
    metrics.count('outboard_messages_total', { handled: 'passed' });
    metrics.flush();
    metrics.flush();
    return lines.map(({ _aws, service, ...series }) => series);
  }

  it('are few by default: the essential ones, summed over most labels', () => {
    expect(published('essential')).toEqual([{ outcome: 'done', outboard_passes_total: 2 }]);
  });

  it('are all there on request, beside those that the alarms read', () => {
    expect(published('all')).toEqual([
      { outcome: 'done', outboard_passes_total: 2 },
      { function: 'a', outcome: 'done', outboard_passes_total: 1 },
      { function: 'b', outcome: 'done', outboard_passes_total: 1 },
      { handled: 'passed', outboard_messages_total: 1 },
    ]);
  });
});

describe('status', () => {
  it.each([
    [undefined, 'never heard'],
    [{ at: 0, ready: true }, 'silent'],
    [{ at: 9 * MINUTE, ready: false }, 'not watching'],
    [{ at: 9 * MINUTE, ready: true }, 'live'],
  ])('calls a forwarder with the heartbeat %j %s', (heartbeat, state) => {
    expect(forwarderState(heartbeat, 10 * MINUTE)).toBe(state);
  });

  it("leaves out deleted objects, and keeps a cluster's text from steering the terminal", () => {
    const item = (last, failingSince = 0) => ({
      failingSince,
      history: JSON.stringify([{ at: 1, cause: 'test', ...last }]),
    });
    const items = new Map([
      ['f/ns/gone', item({ outcome: 'done', gone: true })],
      ['f/ns/bad', item({ outcome: 'failed', reason: 'Refused', message: 'no\u001b[2J\nway' }, 1000)],
    ]);
    const clusters = [{ name: 'a', forwarder: 'live', notes: [], objects: objectsIn(items) }];

    const empty = { source: 's', versions: {}, pauses: [], notReady: [], queues: [] };

    expect(statusLines({ ...empty, clusters, listsObjects: true }).slice(3, 6)).toEqual([
      '  FUNCTION  DONE  WAITING  STALLED  FAILED',
      '  f         0     0        0        1',
      '  f ns/bad failing since 1970-01-01T00:00:01Z: Refused: no [2J way',
    ]);
  });
});
