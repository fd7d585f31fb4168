const actions = (service, names) =>
  names
    .trim()
    .split(/\s+/)
    .map((name) => `${service}:${name}`);
const TAGS = 'TagResource UntagResource';

/**
 * What CloudFormation calls to create, read, update and delete each type, from the `handlers` of AWS's resource
 * schemas (August 2026). A schema lists the actions for every property. Here are those for `properties` alone, so
 * a template that sets another property has to be checked against the schema again.
 *
 * `own` are on the resource itself, `others` gives the rest, and a change to one of `fixed` replaces the resource.
 */
export const HANDLERS = {
  'CloudWatch::Alarm': {
    own: actions('cloudwatch', `PutMetricAlarm DescribeAlarms DeleteAlarms ListTagsForResource ${TAGS}`),
    fixed: ['AlarmName'],
  },
  'CloudWatch::Dashboard': {
    own: actions('cloudwatch', 'PutDashboard GetDashboard DeleteDashboards'),
    fixed: ['DashboardName'],
  },
  'DynamoDB::Table': {
    properties: ['TableName', 'BillingMode', 'AttributeDefinitions', 'KeySchema', 'TimeToLiveSpecification'],
    own: actions(
      'dynamodb',
      `CreateTable DescribeTable UpdateTable DeleteTable DescribeTimeToLive UpdateTimeToLive DescribeContinuousBackups
       DescribeContributorInsights DescribeKinesisStreamingDestination GetResourcePolicy ListTagsOfResource ${TAGS}`,
    ),
    fixed: ['TableName', 'KeySchema'],
  },
  'Events::Archive': {
    properties: ['ArchiveName', 'SourceArn', 'RetentionDays', 'EventPattern'],
    own: actions('events', 'CreateArchive DescribeArchive UpdateArchive DeleteArchive'),
    others: ({ SourceArn }) => [['events:CreateArchive', SourceArn]],
    fixed: ['ArchiveName', 'SourceArn'],
  },
  'Events::EventBus': {
    properties: ['Name'],
    own: actions(
      'events',
      `CreateEventBus DescribeEventBus UpdateEventBus DeleteEventBus ListTagsForResource ${TAGS}`,
    ),
    fixed: ['Name'],
  },
  'Events::Rule': {
    properties: ['Name', 'EventBusName', 'EventPattern', 'ScheduleExpression', 'State', 'Targets'],
    own: actions(
      'events',
      `PutRule DescribeRule DeleteRule PutTargets ListTargetsByRule RemoveTargets ListTagsForResource ${TAGS}`,
    ),
    fixed: ['Name', 'EventBusName'],
  },
  'IAM::Role': {
    properties: ['RoleName', 'AssumeRolePolicyDocument', 'Policies'],
    own: actions(
      'iam',
      `CreateRole GetRole UpdateRole DeleteRole UpdateAssumeRolePolicy PutRolePolicy GetRolePolicy DeleteRolePolicy
       ListRolePolicies ListAttachedRolePolicies TagRole UntagRole`,
    ),
    fixed: ['RoleName', 'Path'],
  },
  'IAM::User': {
    properties: ['UserName', 'Policies'],
    own: actions(
      'iam',
      `CreateUser GetUser UpdateUser DeleteUser PutUserPolicy GetUserPolicy DeleteUserPolicy ListUserPolicies
       ListAttachedUserPolicies ListGroupsForUser GetLoginProfile DeleteLoginProfile ListAccessKeys DeleteAccessKey
       ListUserTags TagUser UntagUser`,
    ),
    fixed: ['UserName'],
  },
  'Lambda::EventSourceMapping': {
    properties: [
      'BatchSize',
      'Enabled',
      'EventSourceArn',
      'FunctionName',
      'FunctionResponseTypes',
      'ScalingConfig',
    ],
    own: actions(
      'lambda',
      `GetEventSourceMapping UpdateEventSourceMapping DeleteEventSourceMapping ListTags ${TAGS}`,
    ),
    others: () => [['lambda:CreateEventSourceMapping', '*']],
    fixed: ['EventSourceArn'],
  },
  'Lambda::Function': {
    properties: [
      'FunctionName',
      'Architectures',
      'Code',
      'Description',
      'Environment',
      'Handler',
      'MemorySize',
      'RecursiveLoop',
      'Role',
      'Runtime',
      'Timeout',
      'VpcConfig',
    ],
    own: actions(
      'lambda',
      `CreateFunction GetFunction UpdateFunctionCode UpdateFunctionConfiguration DeleteFunction GetFunctionCodeSigningConfig
       GetRuntimeManagementConfig GetFunctionRecursionConfig PutFunctionRecursionConfig ${TAGS}`,
    ),
    others: ({ Role, Code, VpcConfig }) => [
      ['iam:PassRole', Role, { 'iam:PassedToService': 'lambda.amazonaws.com' }],
      ...actions('s3', 'GetObject GetObjectVersion').map((action) => [
        action,
        `arn:aws:s3:::${Code.S3Bucket}/${Code.S3Key}`,
      ]),
      ...(VpcConfig
        ? actions('ec2', 'DescribeSecurityGroups DescribeSubnets DescribeVpcs DescribeNetworkInterfaces').map(
            (action) => [action, '*'],
          )
        : []),
    ],
    fixed: ['FunctionName'],
  },
  'Logs::LogGroup': {
    properties: ['LogGroupName', 'RetentionInDays'],
    own: actions(
      'logs',
      `CreateLogGroup DeleteLogGroup PutRetentionPolicy DeleteRetentionPolicy GetDataProtectionPolicy ListTagsForResource ${TAGS}`,
    ),
    others: () =>
      actions('logs', 'DescribeLogGroups DescribeIndexPolicies DescribeResourcePolicies').map((action) => [
        action,
        '*',
      ]),
    fixed: ['LogGroupName'],
  },
  'S3::Bucket': {
    properties: [
      'BucketName',
      'BucketEncryption',
      'LifecycleConfiguration',
      'PublicAccessBlockConfiguration',
      'VersioningConfiguration',
    ],
    own: actions(
      's3',
      `CreateBucket DeleteBucket ListBucket GetBucketTagging PutBucketTagging GetEncryptionConfiguration PutEncryptionConfiguration
       GetLifecycleConfiguration PutLifecycleConfiguration GetBucketPublicAccessBlock PutBucketPublicAccessBlock
       GetBucketVersioning PutBucketVersioning`,
    ),
    fixed: ['BucketName'],
  },
  'S3::BucketPolicy': {
    others: ({ Bucket }) =>
      actions('s3', 'PutBucketPolicy GetBucketPolicy DeleteBucketPolicy').map((action) => [
        action,
        `arn:aws:s3:::${Bucket}`,
      ]),
    fixed: ['Bucket'],
  },
  'SNS::Subscription': {
    properties: ['Endpoint', 'Protocol', 'TopicArn'],
    others: ({ TopicArn }) =>
      actions('sns', 'Subscribe Unsubscribe GetSubscriptionAttributes').map((action) => [action, TopicArn]),
    fixed: ['Endpoint', 'Protocol', 'TopicArn'],
  },
  'SNS::Topic': {
    properties: ['TopicName', 'Subscription'],
    own: actions(
      'sns',
      `CreateTopic DeleteTopic GetTopicAttributes SetTopicAttributes GetDataProtectionPolicy Subscribe Unsubscribe ListSubscriptionsByTopic ListTagsForResource ${TAGS}`,
    ),
    fixed: ['TopicName', 'FifoTopic'],
  },
  'SQS::Queue': {
    own: actions(
      'sqs',
      'CreateQueue DeleteQueue GetQueueUrl GetQueueAttributes SetQueueAttributes ListQueueTags TagQueue UntagQueue',
    ),
    fixed: ['QueueName', 'FifoQueue'],
  },
  'SQS::QueuePolicy': {
    others: ({ Queues }) => Queues.map((queue) => ['sqs:SetQueueAttributes', queue]),
    fixed: [],
  },
};

/** The requests that CloudFormation makes over the life of one resource of a resolved template. */
export function handlerRequests({ id, type, arn, properties }) {
  const handler = HANDLERS[type];
  const unchecked = handler
    ? Object.keys(properties).filter((name) => handler.properties?.includes(name) === false)
    : [type];
  if (unchecked.length > 0)
    throw new Error(`${id}: add the permissions for ${unchecked.join(', ')} to HANDLERS`);
  return [...(handler.own ?? []).map((action) => [action, arn]), ...(handler.others?.(properties) ?? [])].map(
    ([action, resource, context]) => ({ action, resource, context }),
  );
}
