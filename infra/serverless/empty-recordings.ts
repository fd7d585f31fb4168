import {
  DeleteObjectsCommand,
  paginateListObjectsV2,
  PutBucketPolicyCommand,
  S3Client,
  type S3ClientConfig,
} from '@aws-sdk/client-s3';
import { isMissing } from '../../shared/platform/aws/stage/deployment.ts';
import { OutboardError } from '../../shared/util/errors.ts';

/** CloudFormation deletes only an empty bucket. Returns how many recordings were deleted. */
export async function emptyRecordings(
  config: S3ClientConfig,
  Bucket: string,
  partition: string,
): Promise<number> {
  const client = new S3Client(config);
  // The functions run until the stack is gone, and one more recording would make the removal fail.
  const deny = {
    Effect: 'Deny',
    Principal: '*',
    Action: 's3:PutObject',
    Resource: `arn:${partition}:s3:::${Bucket}/*`,
  };
  const Policy = JSON.stringify({ Version: '2012-10-17', Statement: [deny] });
  try {
    await client.send(new PutBucketPolicyCommand({ Bucket, Policy }));
  } catch (error) {
    if (isMissing(error)) return 0;
    throw error;
  }

  let deleted = 0;
  for await (const { Contents = [] } of paginateListObjectsV2({ client }, { Bucket })) {
    if (Contents.length === 0) continue;
    const Objects = Contents.map(({ Key }) => ({ Key }));
    const { Errors: [refusal] = [] } = await client.send(
      new DeleteObjectsCommand({ Bucket, Delete: { Objects } }),
    );
    if (refusal)
      throw new OutboardError(`cannot empty bucket ${Bucket}: ${refusal.Message}; empty it by hand`);
    deleted += Objects.length;
  }
  return deleted;
}
