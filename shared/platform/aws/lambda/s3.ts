import { PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import type { Deployment } from '../stage/deployment.ts';

// In a file of its own, so that the client is loaded on first use and the bundler still drops its other commands.

const clients = new WeakMap<Deployment, S3Client>();

export async function putJson(
  deployment: Deployment,
  { bucket, key, text }: { bucket: string; key: string; text: string },
  abortSignal: AbortSignal,
): Promise<void> {
  const client = clients.get(deployment) ?? new S3Client(deployment.clientConfig);
  clients.set(deployment, client);
  const command = new PutObjectCommand({
    Bucket: bucket,
    Key: key,
    Body: text,
    ContentType: 'application/json',
  });
  await client.send(command, { abortSignal });
}
