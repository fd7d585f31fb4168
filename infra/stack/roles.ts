import type { AwsSettings } from '../../shared/config/aws.ts';
import { HEARTBEAT_PARTITION } from '../../shared/platform/aws/stage/heartbeats.ts';
import type { Names } from '../../shared/platform/aws/stage/names.ts';
import { SETTINGS_KEY } from '../../shared/platform/aws/stage/published.ts';
import { pinPath } from '../../shared/platform/aws/stage/safety.ts';
import { TROUBLE_PARTITION } from '../../shared/overview/trouble.ts';
import { allowing, arn, arnOf, inline, logicalId, type Resources, type Statement } from './cloudformation.ts';
import { credentialStatements, parameterArn } from './credentials.ts';
import type { Deployed } from './functions.ts';
import { deadLetterId, queueId } from './queues.ts';

export const roleId = (name: string): string => logicalId(name, 'Role');

/** What `provider.iam.role` in `serverless.yml` adds. Permissions go to every operator's function. */
export interface RoleExtras {
  statements?: Statement[];
  managedPolicies?: unknown[];
  permissionsBoundary?: unknown;
  tags?: Record<string, string>;
}

export function functionRole(
  names: Names,
  deployed: Deployed,
  aws: AwsSettings,
  extras: RoleExtras = {},
): Resources {
  const { name, declaration } = deployed;
  const granted = declaration ? extras : {};
  const statements: Statement[] = [
    {
      Action: ['logs:CreateLogStream', 'logs:PutLogEvents'],
      Resource: arn('logs', `log-group:/aws/lambda/${names.function(name)}:*`),
    },
    {
      Action: ['sqs:ReceiveMessage', 'sqs:DeleteMessage', 'sqs:GetQueueAttributes'],
      Resource: arnOf(queueId(name)),
    },
    {
      Action: ['sqs:SendMessage', 'sqs:GetQueueUrl'],
      Resource: [queueId(name), deadLetterId(name)].map(arnOf),
    },
    { Action: 's3:GetObject', Resource: { 'Fn::Sub': `\${Settings.Arn}/${SETTINGS_KEY}` } },
    // Without this, S3 reports settings that were never published as a refusal.
    { Action: 's3:ListBucket', Resource: arnOf('Settings') },
    ...(declaration ? operatorStatements(names, deployed, aws) : [KEEP_HEARTBEATS, COUNT_TROUBLE]),
    ...(deployed.descriptor?.iam ?? []),
    ...(declaration?.iam ?? []),
    ...(granted.statements ?? []),
  ];
  return {
    [roleId(name)]: {
      Type: 'AWS::IAM::Role',
      Properties: {
        RoleName: names.role(name),
        AssumeRolePolicyDocument: allowing([
          { Principal: { Service: 'lambda.amazonaws.com' }, Action: 'sts:AssumeRole' },
        ]),
        Policies: inline(statements),
        ...(granted.managedPolicies && { ManagedPolicyArns: granted.managedPolicies }),
        ...(extras.permissionsBoundary !== undefined && { PermissionsBoundary: extras.permissionsBoundary }),
        ...(extras.tags && { Tags: Object.entries(extras.tags).map(([Key, Value]) => ({ Key, Value })) }),
      },
    },
  };
}

const KEEP_HEARTBEATS: Statement = {
  Action: ['dynamodb:UpdateItem', 'dynamodb:Query'],
  Resource: arnOf('Table'),
  Condition: { 'ForAllValues:StringEquals': { 'dynamodb:LeadingKeys': [HEARTBEAT_PARTITION] } },
};

const COUNT_TROUBLE: Statement = {
  Action: 'dynamodb:Query',
  Resource: arnOf('Table'),
  Condition: { 'ForAllValues:StringEquals': { 'dynamodb:LeadingKeys': [TROUBLE_PARTITION] } },
};

/** Lambda makes the network interfaces with the function's role. The condition denies them to our own code. */
const JOIN_VPC: Statement = {
  Action: [
    'ec2:CreateNetworkInterface',
    'ec2:DeleteNetworkInterface',
    'ec2:DescribeNetworkInterfaces',
    'ec2:DescribeSubnets',
    'ec2:AssignPrivateIpAddresses',
    'ec2:UnassignPrivateIpAddresses',
  ],
  Resource: '*',
  Condition: { Null: { 'lambda:SourceFunctionArn': 'true' } },
};

function operatorStatements(
  names: Names,
  { name, credentials, descriptor }: Deployed,
  aws: AwsSettings,
): Statement[] {
  const pins = parameterArn(`${pinPath(names)}/*`);
  return [
    { Action: ['dynamodb:GetItem', 'dynamodb:UpdateItem', 'dynamodb:Query'], Resource: arnOf('Table') },
    {
      Action: 'dynamodb:DeleteItem',
      Resource: arnOf('Table'),
      Condition: { 'ForAllValues:StringEquals': { 'dynamodb:LeadingKeys': [TROUBLE_PARTITION] } },
    },
    { Action: 's3:PutObject', Resource: { 'Fn::Sub': `\${Recordings.Arn}/${name}/*` } },
    {
      Action: ['ssm:GetParameter', 'ssm:GetParameters', 'ssm:GetParametersByPath'],
      Resource: [names.pausePath, `${names.pausePath}/*`].map(parameterArn),
    },
    { Action: ['ssm:GetParameter', 'ssm:PutParameter'], Resource: pins },
    {
      Effect: 'Deny',
      Action: 'ssm:PutParameter',
      Resource: pins,
      Condition: { StringEquals: { 'ssm:Overwrite': 'true' } },
    },
    ...(descriptor ? credentialStatements(names, descriptor, credentials, aws) : []),
    ...(aws.vpc ? [JOIN_VPC] : []),
  ];
}
