import { GetBucketVersioningCommand, S3Client } from '@aws-sdk/client-s3';
import { checkOperator, startTestCluster } from 'outboard/testing';
import { expect, it } from 'vitest';
import { bucket } from './bucket.ts';

it('can be planned, replayed and stopped at any call', { timeout: 600_000 }, async ({ onTestFinished }) => {
  expect(
    process.env.AWS_ENDPOINT_URL,
    'this makes buckets, so point AWS_ENDPOINT_URL at an emulator',
  ).toBeTruthy();
  const cluster = await startTestCluster([bucket], { controllers: false, scheduler: false });
  onTestFinished(() => cluster.stop());
  const s3 = new S3Client({});

  const problems = await checkOperator(cluster, bucket, {
    create: { spec: {} },
    change: { spec: { versioned: true } },
    outside: ({ metadata }) =>
      s3.send(new GetBucketVersioningCommand({ Bucket: `team-bucket-${metadata.uid}` })).then(
        ({ Status = 'Off' }) => Status,
        ({ name }: Error) => name,
      ),
  });

  expect(problems).toEqual([]);
});
