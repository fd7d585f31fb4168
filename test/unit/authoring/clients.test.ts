import { Readable } from 'node:stream';
import {
  GetObjectCommand,
  ListBucketsCommand,
  NoSuchBucket,
  PutObjectCommand,
  S3Client,
} from '@aws-sdk/client-s3';
import {
  GetSecretValueCommand,
  PutSecretValueCommand,
  SecretsManagerClient,
} from '@aws-sdk/client-secrets-manager';
import { mockClient } from 'aws-sdk-client-mock';
import { afterAll, describe, expect, it } from 'vitest';
import { StandInServer } from '../../../sandbox/stand-ins/http.ts';
import { passRequest, runPass } from '../../../shared/controller/pass.ts';
import { MemoryTable } from '../../../shared/effects/memory-table.ts';
import {
  declareClusterLoop,
  defineClusterOperator,
  kinds,
  Secret,
  wrapAws,
  wrapHttp,
} from '../../../shared/index.ts';
import { observing } from '../../../shared/plan/observe.ts';
import { recordingText } from '../../../shared/recording/format.ts';
import { recordPass } from '../../../shared/recording/recorder.ts';
import { replay } from '../../../shared/recording/replay.ts';

const declaration = declareClusterLoop({
  name: 'f',
  family: 'f',
  description: '',
  kind: kinds.nodes,
  watches: [],
  credentials: { token: 'it' },
});
const requestFor = (steps) =>
  passRequest({
    operator: defineClusterOperator(declaration, async (context) => {
      await steps(context);
    }),
    key: { cluster: 'c' },
    cause: 'test',
    settings: { f: { token: { env: 'T' } } },
    world: { table: new MemoryTable(), credential: async () => 'the-api-token' },
  });

/** Runs the steps for real, and then from the recording. */
async function twice(steps) {
  const seen = [];
  const request = requestFor(async (context) => seen.push(await steps(context)));
  const { recording, outcome } = await recordPass(request, runPass);
  const text = recordingText(recording);
  expect((await replay(JSON.parse(text), [request.operator])).difference).toBeUndefined();
  return { live: seen[0], replayed: seen[1], text, outcome };
}

describe('wrapAws', () => {
  const [s3, manager] = [new S3Client({}), new SecretsManagerClient({})];
  const [mockS3, mockManager] = [mockClient(s3), mockClient(manager)];

  it('records and replays dates and streams', async () => {
    const Body = Object.assign(Readable.from([]), { transformToByteArray: async () => Buffer.from('text') });
    mockS3.on(GetObjectCommand).resolves({ Body, LastModified: new Date(5000) });

    const { live, replayed } = await twice(async (context) => {
      const output = await wrapAws(context, s3).send(new GetObjectCommand({ Bucket: 'b', Key: 'k' }));
      return [output.LastModified, await output.Body.transformToString()];
    });

    expect([live, replayed]).toEqual([
      [new Date(5000), 'text'],
      [new Date(5000), 'text'],
    ]);
    expect(mockS3.commandCalls(GetObjectCommand)).toHaveLength(1);
  });

  it("throws the service's error, also in a replay", async () => {
    mockS3
      .on(ListBucketsCommand)
      .rejects(new NoSuchBucket({ message: 'no', $metadata: { httpStatusCode: 404 } }));

    const { live, replayed } = await twice((context) =>
      wrapAws(context, s3)
        .send(new ListBucketsCommand({}))
        .catch((error) => error),
    );

    expect([live, replayed].map((error) => error instanceof NoSuchBucket)).toEqual([true, true]);
  });

  it('names the IAM statement that is missing', async () => {
    const message =
      'User: arn:role is not authorized to perform: s3:PutObject on resource: "arn:aws:s3:::b/k" because';
    mockS3
      .on(PutObjectCommand)
      .rejects({ name: 'AccessDenied', message, $metadata: { httpStatusCode: 403 } });

    const { outcome } = await twice((context) =>
      wrapAws(context, s3).send(new PutObjectCommand({ Bucket: 'b', Key: 'k' })),
    );

    expect(outcome.message).toContain(
      "add { Action: 's3:PutObject', Resource: 'arn:aws:s3:::b/k' } to the declaration's `iam`",
    );
  });

  it('keeps secrets out of the recording, and still sends them', async () => {
    mockManager.on(GetSecretValueCommand).resolves({ SecretString: 'short' });
    mockManager.on(PutSecretValueCommand).resolves({});

    const { live, text } = await twice(async (context) => {
      const aws = wrapAws(context, manager);
      const { SecretString } = await aws.send(new GetSecretValueCommand({ SecretId: 'a' }));
      await aws.send(new PutSecretValueCommand({ SecretId: 'b', SecretString }));
      await aws.send(new PutSecretValueCommand({ SecretId: 'c', SecretString: 'typed' }));
      return SecretString;
    });

    expect(live).toBeInstanceOf(Secret);
    expect(text).not.toMatch(/short|typed/);
    expect(
      mockManager.commandCalls(PutSecretValueCommand).map(({ args }) => args[0].input.SecretString),
    ).toEqual(['short', 'typed']);
  });

  it('sends no write in a plan', async () => {
    mockS3.reset();
    const request = requestFor((context) =>
      wrapAws(context, s3).send(new PutObjectCommand({ Bucket: 'b', Key: 'k' })),
    );

    expect((await observing(request, runPass)).changes).toEqual(['call S3 PutObject b']);
    expect(mockS3.calls()).toEqual([]);
  });
});

describe('wrapHttp', async () => {
  const server = await new (class extends StandInServer {
    answer = ({ path, headers }) =>
      path.endsWith('/no')
        ? { status: 401, body: `bad ${headers.authorization}` }
        : { status: 200, body: { id: 1, token: 'issued' } };
  })().start();
  afterAll(() => server.stop());
  const api = (context) => wrapHttp(context, `${server.url}/v1/`, { credential: 'token' });

  it('keeps a name one segment, and secrets out of the recording', async () => {
    const { live, text } = await twice((context) =>
      api(context)('POST', ['keys', '../a?b#c'], { query: { q: 'a&b' } }),
    );

    expect(server.calls).toMatchObject([
      { path: '/v1/keys/..%2Fa%3Fb%23c', headers: { authorization: 'Bearer the-api-token' } },
    ]);
    expect(server.calls[0].query.get('q')).toBe('a&b');
    expect(live.body).toEqual({ id: 1, token: expect.any(Secret) });
    expect(text).not.toMatch(/issued|the-api-token/);
  });

  it('refuses a segment that would leave the path', async () => {
    expect((await twice((context) => api(context)('DELETE', ['keys', '..']))).outcome.message).toContain(
      'cannot be part of an address',
    );
  });

  it('throws on a refusal, without the credential that the server quotes', async () => {
    const { outcome } = await twice((context) => api(context)('GET', ['no']));

    expect(outcome).toMatchObject({
      type: 'failed',
      message: expect.stringContaining('401 bad Bearer [secret]'),
    });
  });
});
