import type { AwsSettings } from '../../shared/config/aws.ts';
import type { Config } from '../../shared/config/schema.ts';
import type { Names } from '../../shared/platform/aws/stage/names.ts';
import type { JsonObject } from '../../shared/util/json.ts';
import { alarmResources } from './alarms.ts';
import { arnOf, exported, merge, type Resource, type Resources } from './cloudformation.ts';
import { dashboardResources } from './dashboard.ts';
import { clustersInStage, stageForwarder } from './forwarders.ts';
import type { Deployed } from './functions.ts';
import { queueId, queueResources } from './queues.ts';
import { functionRole, roleId, type RoleExtras } from './roles.ts';

const BATCH_SIZE = 10;
/** Lambda's limit. */
const MAX_DESCRIPTION = 256;

/** All of a stage but the functions themselves, their log groups and their mappings, which Serverless adds. */
export function stackOf(names: Names, config: Config, functions: readonly Deployed[], extras?: RoleExtras) {
  const held = clustersInStage(config);
  const forwarders = merge(held.map(([cluster, access]) => stageForwarder(names, cluster, access)));
  const clusters = held.map(([cluster]) => cluster);
  const roleOutputs = functions.map(({ name }) => [
    `${roleId(name)}Arn`,
    exported(`${names.function(name)}-role-arn`, `The role of ${name}`, arnOf(roleId(name))),
  ]);
  const forwarderOutputs = Object.keys(forwarders).map((id) => [`${id}Arn`, { Value: arnOf(id) }]);
  return {
    Resources: merge([
      sharedResources(names, config.aws),
      ...functions.flatMap((each) => [
        queueResources(names, each),
        functionRole(names, each, config.aws, extras),
      ]),
      forwarders,
      alarmResources(names, config, functions),
      dashboardResources(names, clusters, functions),
    ]),
    Outputs: {
      Bus: { Description: 'What each forwarder sends to', Value: arnOf('Bus') },
      AlarmTopic: { Description: 'Subscribe to this to hear of alarms', Value: { Ref: 'AlarmTopic' } },
      SettingsBucket: { Description: 'Where outboard.yaml is published', Value: { Ref: 'Settings' } },
      ...(Object.fromEntries([...roleOutputs, ...forwarderOutputs]) as JsonObject),
    },
  };
}

/** What a function's entry in `serverless.yml` leaves unsaid. */
export const functionSettings = (names: Names, aws: AwsSettings, deployed: Deployed) => ({
  name: names.function(deployed.name),
  description: deployed.description.slice(0, MAX_DESCRIPTION),
  timeout: deployed.timeoutSeconds,
  // Given `Fn::GetAtt`, Serverless adds a redundant `DependsOn`, which cfn-lint refuses.
  role: { 'Fn::Sub': `\${${roleId(deployed.name)}.Arn}` },
  logRetentionInDays: aws.logRetentionDays,
  ...(deployed.declaration && {
    // A timer is a message to the function's own queue, which Lambda would stop after 16 as a loop.
    recursiveLoop: 'Allow',
    vpc: aws.vpc,
  }),
  events: [
    {
      sqs: {
        arn: arnOf(queueId(deployed.name)),
        batchSize: BATCH_SIZE,
        functionResponseType: 'ReportBatchItemFailures',
        maximumConcurrency: aws.concurrency,
      },
    },
  ],
});

const sharedResources = (names: Names, aws: AwsSettings): Resources => ({
  Bus: { Type: 'AWS::Events::EventBus', Properties: { Name: names.bus } },
  Archive: {
    Type: 'AWS::Events::Archive',
    Properties: {
      ArchiveName: names.archive,
      SourceArn: arnOf('Bus'),
      RetentionDays: aws.archiveDays,
    },
  },
  Table: {
    Type: 'AWS::DynamoDB::Table',
    Properties: {
      TableName: names.table,
      BillingMode: 'PAY_PER_REQUEST',
      AttributeDefinitions: ['partition', 'id'].map((AttributeName) => ({
        AttributeName,
        AttributeType: 'S',
      })),
      KeySchema: [
        { AttributeName: 'partition', KeyType: 'HASH' },
        { AttributeName: 'id', KeyType: 'RANGE' },
      ],
      TimeToLiveSpecification: { AttributeName: 'expiresAt', Enabled: true },
    },
  },
  Recordings: bucket(names.recordingsBucket('${AWS::AccountId}'), {
    LifecycleConfiguration: {
      Rules: [{ Id: 'expire', Status: 'Enabled', ExpirationInDays: aws.recordingDays }],
    },
  }),
  Settings: bucket(names.settingsBucket('${AWS::AccountId}')),
});

/**
 * CloudFormation deletes only an empty bucket, and a removal can be refused after a bucket was emptied.
 * So the stack leaves its buckets, and the plugin deletes them once the stack is gone.
 */
const bucket = (name: string, more: JsonObject = {}): Resource => ({
  Type: 'AWS::S3::Bucket',
  DeletionPolicy: 'RetainExceptOnCreate',
  UpdateReplacePolicy: 'Retain',
  Properties: {
    BucketName: { 'Fn::Sub': name },
    PublicAccessBlockConfiguration: {
      BlockPublicAcls: true,
      BlockPublicPolicy: true,
      IgnorePublicAcls: true,
      RestrictPublicBuckets: true,
    },
    ...more,
  },
});
