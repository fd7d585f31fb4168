import { sourceOf } from '../../events/names.ts';
import type { Access, AwsSettings } from '../../shared/config/aws.ts';
import { forwarderOf } from '../../shared/config/lookup.ts';
import { HEARTBEAT_PARTITION } from '../../shared/platform/aws/stage/heartbeats.ts';
import type { Names } from '../../shared/platform/aws/stage/names.ts';
import { pinPath } from '../../shared/platform/aws/stage/safety.ts';
import {
  allowing,
  arn,
  arnOf,
  clusterId,
  logicalId,
  type Resources,
  type Statement,
} from './cloudformation.ts';
import type { Deployed } from './functions.ts';
import { deadLetterId, queueId } from './queues.ts';

export const roleId = (name: string): string => logicalId(name, 'Role');
export const forwarderId = (cluster: string): string => clusterId(cluster, 'Forwarder');

const inline = (statements: Statement[]) => [
  { PolicyName: 'outboard', PolicyDocument: allowing(statements) },
];

export function functionRole(names: Names, deployed: Deployed, aws: AwsSettings): Resources {
  const { name } = deployed;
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
    ...(deployed.declaration ? operatorStatements(names, deployed, aws) : [KEEP_HEARTBEATS]),
    ...(deployed.descriptor?.iam ?? []),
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
      },
    },
  };
}

const KEEP_HEARTBEATS: Statement = {
  Action: 'dynamodb:UpdateItem',
  Resource: arnOf('Table'),
  Condition: { 'ForAllValues:StringEquals': { 'dynamodb:LeadingKeys': [HEARTBEAT_PARTITION] } },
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

function operatorStatements(names: Names, { name, credentials }: Deployed, aws: AwsSettings): Statement[] {
  const parameters = new Set(credentials.flatMap((each) => ('ssm' in each ? [each.ssm] : [])));
  const secrets = new Set(
    credentials.flatMap((each) => ('secretsManager' in each ? [each.secretsManager] : [])),
  );
  const onEach = (Action: string, Resource: unknown[], Condition?: Statement['Condition']): Statement[] =>
    Resource.length > 0 ? [{ Action, Resource, Condition }] : [];
  const pins = parameterArn(`${pinPath(names)}/*`);
  const stores = ['ssm', 'secretsmanager'].map((service) => `${service}.${names.region}.amazonaws.com`);
  return [
    { Action: ['dynamodb:GetItem', 'dynamodb:UpdateItem', 'dynamodb:Query'], Resource: arnOf('Table') },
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
    ...onEach('ssm:GetParameter', [...parameters].map(parameterArn)),
    ...onEach('secretsmanager:GetSecretValue', [...secrets].map(secretArn)),
    ...onEach('kms:Decrypt', aws.kmsKeys, { StringEquals: { 'kms:ViaService': stores } }),
    ...(aws.vpc ? [JOIN_VPC] : []),
  ];
}

/** A name may end in `:version` or `:label`, which the ARN does not have. */
const parameterArn = (name: string): unknown =>
  name.startsWith('arn:') ? name : arn('ssm', `parameter/${name.replace(/^\/|:.*$/g, '')}`);

/** Secrets Manager ends each ARN with six random characters. A `*` would match longer names too. */
const secretArn = (id: string): unknown =>
  id.startsWith('arn:') ? id : arn('secretsmanager', `secret:${id}-??????`);

/** A cluster's identity in AWS. It may put events on the bus, with its own `source` and no other. */
export function forwarderIdentity(names: Names, cluster: string, access: Access): Resources {
  const Policies = inline([
    {
      Action: 'events:PutEvents',
      Resource: arnOf('Bus'),
      // The condition covers all values, so that a valid entry cannot carry a forged one in the same call.
      Condition: {
        'ForAllValues:StringEquals': { 'events:source': [sourceOf(cluster)] },
        Null: { 'events:source': 'false' },
      },
    },
    { Action: 'events:DescribeEventBus', Resource: arnOf('Bus') },
  ]);
  const trust = trustOf(cluster, access, names.region);
  const name = names.forwarder(cluster);
  // CloudFormation cannot change a resource's type, so a user and a role have different ids.
  return trust
    ? {
        [forwarderId(cluster)]: {
          Type: 'AWS::IAM::Role',
          Properties: { RoleName: name, AssumeRolePolicyDocument: allowing([trust]), Policies },
        },
      }
    : {
        [`${forwarderId(cluster)}User`]: { Type: 'AWS::IAM::User', Properties: { UserName: name, Policies } },
      };
}

/** Undefined for keys, which belong to a user. */
function trustOf(cluster: string, access: Access, region: string): Statement | undefined {
  const { signIn, issuer = '', namespace, serviceAccount } = forwarderOf(access);
  if (signIn === 'keys') return undefined;
  if (signIn === 'pod-identity') {
    const { name = cluster, region: itsRegion = region } = access.eks ?? {};
    return {
      Principal: { Service: 'pods.eks.amazonaws.com' },
      Action: ['sts:AssumeRole', 'sts:TagSession'],
      Condition: {
        StringEquals: {
          'aws:RequestTag/eks-cluster-arn': arn('eks', `cluster/${name}`, itsRegion),
          'aws:RequestTag/kubernetes-namespace': namespace,
          'aws:RequestTag/kubernetes-service-account': serviceAccount,
        },
      },
    };
  }
  const provider = issuer.replace('https://', '');
  return {
    Principal: { Federated: arn('iam', `oidc-provider/${provider}`, '') },
    Action: 'sts:AssumeRoleWithWebIdentity',
    Condition: {
      StringEquals: {
        [`${provider}:sub`]: `system:serviceaccount:${namespace}:${serviceAccount}`,
        [`${provider}:aud`]: 'sts.amazonaws.com',
      },
    },
  };
}
