import { GetObjectCommand, PutObjectCommand, S3Client, S3ServiceException } from '@aws-sdk/client-s3';
import type { Deployment } from './deployment.ts';

export interface Stored {
  text: string;
  etag: string | undefined;
}

const NOT_MODIFIED = 304;

/** S3 is durable, reads its own writes at once, and has no small quota that the account shares. */
export class SettingsBucket {
  readonly #deployment: Deployment;
  readonly #client: S3Client;

  constructor(deployment: Deployment) {
    this.#deployment = deployment;
    this.#client = new S3Client(deployment.clientConfig);
  }

  /** Returns `known` itself if the object has not changed. */
  async read(key: string, known?: Stored, abortSignal?: AbortSignal): Promise<Stored> {
    const command = new GetObjectCommand({ ...(await this.#place(key)), IfNoneMatch: known?.etag });
    try {
      const { Body, ETag } = await this.#client.send(command, { abortSignal });
      return { text: (await Body?.transformToString()) ?? '', etag: ETag };
    } catch (error) {
      if (known && error instanceof S3ServiceException && error.$metadata.httpStatusCode === NOT_MODIFIED)
        return known;
      throw error;
    }
  }

  /** With `IfMatch` or `IfNoneMatch`, S3 refuses the write if someone else has written first. */
  async write(key: string, text: string, only: { IfMatch?: string; IfNoneMatch?: '*' } = {}): Promise<void> {
    const input = { ...(await this.#place(key)), ...only, Body: text, ContentType: 'application/json' };
    await this.#client.send(new PutObjectCommand(input));
  }

  /** Bucket names are global, so the owner is checked. */
  async #place(Key: string) {
    const { account } = await this.#deployment.identity();
    return { Bucket: this.#deployment.names.settingsBucket(account), ExpectedBucketOwner: account, Key };
  }
}
