import * as aws from '@aws-sdk/client-s3';
import {
  declareKind,
  defineOperator,
  fields,
  ignoreAws,
  MINUTE,
  namespacedKind,
  parseDuration,
  stalled,
  wait,
  wrapAws,
  type Resource,
} from 'outboard';
import * as z from 'zod';

const client = new aws.S3Client({});

/** With the UID in it, the name is ours alone, and a pass that was stopped finds the bucket again. */
const nameOf = ({ metadata }: Resource) => `team-bucket-${metadata.uid}`;
const expiryOf = ({ metadata, spec }: Resource<{ ttl?: string }>) =>
  Date.parse(metadata.creationTimestamp) + (parseDuration(spec.ttl ?? '') ?? Infinity);

const declaration = declareKind({
  name: 'bucket',
  family: 'storage',
  description: 'An S3 bucket.',
  kind: namespacedKind('example.com/v1', 'Bucket'),
  spec: z.object({
    versioned: z.boolean().default(false).describe('Whether old versions of objects are kept.'),
    ttl: fields.duration.optional().describe('The age at which it is deleted, once it is empty.'),
  }),
  status: z.object({ conditions: fields.conditions, name: z.string().optional() }),
  columns: [{ name: 'Bucket', type: 'string', jsonPath: '.status.name' }],
  finalizer: 'example.com/bucket',
  sweeps: [{ name: 'bucket-drift', everyMs: 10 * MINUTE }],
  settings: z.object({ costCentre: z.string().default('platform') }),
  rights: [{ apiGroups: ['example.com'], resources: ['buckets'], verbs: ['delete'] }],
  iam: [
    {
      Action: ['s3:CreateBucket', 's3:DeleteBucket', 's3:*BucketTagging', 's3:*BucketVersioning'],
      Resource: 'arn:aws:s3:::team-bucket-*',
    },
  ],
});

export const bucket = defineOperator(declaration, {
  async reconcile(pass) {
    const { object, kube, settings, status } = pass;
    const leftMs = expiryOf(object) - pass.now();
    if (leftMs <= 0) return kube.delete(declaration.kind, object, { words: 'delete it, as its TTL is over' });

    const s3 = wrapAws(pass, client);
    const Bucket = nameOf(object);
    const found = await s3
      .send(new aws.GetBucketVersioningCommand({ Bucket }))
      .catch(ignoreAws('NoSuchBucket'));
    if (!found)
      await s3.send(new aws.CreateBucketCommand({ Bucket })).catch(ignoreAws('BucketAlreadyOwnedByYou'));
    status.set({ name: Bucket });

    if ((found?.Status === 'Enabled') !== object.spec.versioned) {
      const Status = object.spec.versioned ? 'Enabled' : 'Suspended';
      await s3.send(new aws.PutBucketVersioningCommand({ Bucket, VersioningConfiguration: { Status } }));
    }

    const tag = { Key: 'cost-centre', Value: settings.storage.costCentre };
    const tags =
      found && (await s3.send(new aws.GetBucketTaggingCommand({ Bucket })).catch(ignoreAws('NoSuchTagSet')));
    if (!tags?.TagSet?.some(({ Key, Value }) => Key === tag.Key && Value === tag.Value)) {
      const TagSet = [...(tags?.TagSet ?? []).filter(({ Key }) => Key !== tag.Key), tag];
      await s3.send(new aws.PutBucketTaggingCommand({ Bucket, Tagging: { TagSet } }));
    }
    if (leftMs < Infinity) return wait(leftMs, 'Expiring');
  },

  async finalize(pass) {
    const Bucket = nameOf(pass.object);
    try {
      await wrapAws(pass, client)
        .send(new aws.DeleteBucketCommand({ Bucket }))
        .catch(ignoreAws('NoSuchBucket'));
    } catch (error) {
      ignoreAws('BucketNotEmpty')(error);
      return stalled('NotEmpty', `bucket ${Bucket} still holds data; empty it, and it is deleted`, MINUTE);
    }
  },
});
