import { CloudFormationClient } from '@aws-sdk/client-cloudformation';
import {
  DeleteBucketCommand,
  DeleteBucketPolicyCommand,
  DeleteObjectsCommand,
  paginateListObjectsV2,
  PutBucketPolicyCommand,
  S3Client,
} from '@aws-sdk/client-s3';
import { isMissing, type Deployment } from '../../shared/platform/aws/stage/deployment.ts';
import { counted } from '../../shared/util/collections.ts';
import { OutboardError } from '../../shared/util/errors.ts';
import { findStack } from '../publish/find-stack.ts';

/** The buckets' part of `serverless remove`. They are deleted after the stack, so a refusal loses nothing. */
export class Removal {
  readonly #deployment: Deployment;
  readonly #client: S3Client;
  readonly #say: (line: string) => void;
  #locked: string | undefined;

  constructor(deployment: Deployment, say: (line: string) => void) {
    this.#deployment = deployment;
    this.#client = new S3Client(deployment.clientConfig);
    this.#say = say;
  }

  async prepare(): Promise<void> {
    const deployment = this.#deployment;
    const stack = await findStack(
      new CloudFormationClient(deployment.clientConfig),
      deployment.names.stack,
    ).catch(deployment.explain('read the stack'));
    // An earlier removal was stopped, or the stack was deleted by other means.
    if (!stack) return this.deleteBuckets();
    const leavesBuckets = stack.Outputs?.some(({ OutputKey }) => OutputKey === 'SettingsBucket');
    const willBeRefused = stack.EnableTerminationProtection || stack.StackStatus?.endsWith('_IN_PROGRESS');
    if (!leavesBuckets && !willBeRefused) await this.#unlessMissing(this.#emptyReleasedBucket());
  }

  async deleteBuckets(): Promise<void> {
    const { names } = this.#deployment;
    const { account } = await this.#deployment.identity();
    for (const Bucket of [names.recordingsBucket(account), names.settingsBucket(account)]) {
      await this.#unlessMissing(
        this.#empty(Bucket).then(() => this.#client.send(new DeleteBucketCommand({ Bucket }))),
      );
    }
  }

  /** After a failure, the functions that still run can record again. */
  async undo(): Promise<void> {
    if (this.#locked)
      await this.#unlessMissing(this.#client.send(new DeleteBucketPolicyCommand({ Bucket: this.#locked })));
  }

  /** A stack of the first release deletes its bucket itself, and fails if the functions have recorded again. */
  async #emptyReleasedBucket(): Promise<void> {
    const Bucket = await this.#deployment.recordingsBucket();
    const Resource = `arn:${this.#deployment.names.partition}:s3:::${Bucket}/*`;
    const Statement = [{ Effect: 'Deny', Principal: '*', Action: 's3:PutObject', Resource }];
    const Policy = JSON.stringify({ Version: '2012-10-17', Statement });
    await this.#client.send(new PutBucketPolicyCommand({ Bucket, Policy }));
    this.#locked = Bucket;
    await this.#empty(Bucket);
  }

  async #empty(Bucket: string): Promise<void> {
    const client = this.#client;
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
    if (deleted > 0) this.#say(`Deleted ${counted(deleted, 'object')} from ${Bucket}`);
  }

  async #unlessMissing(work: Promise<unknown>): Promise<void> {
    await work.catch(
      (error: unknown) => isMissing(error) || this.#deployment.explain('delete the buckets')(error),
    );
  }
}
