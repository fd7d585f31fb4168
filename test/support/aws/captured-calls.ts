import { ACCOUNT } from './template.ts';

// From the calls that the recorder noted to the requests that IAM would judge, by AWS's service authorization reference.

const arn = (service, region, resource) => `arn:aws:${service}:${region}:${ACCOUNT}:${resource}`;
const on = (action, resources, context) =>
  [resources].flat().map((resource) => ({ action, resource, context }));

/** Each takes a call and gives its requests. */
const BY_SERVICE = {
  // serverless looks for a repository of images, and takes a refusal as there being none.
  ecr: ({ operation }) => (operation === 'DescribeRepositories' ? [] : undefined),

  sts: ({ operation }) => (operation === 'GetCallerIdentity' ? [] : undefined),

  sqs: ({ operation, region, input }) =>
    on(
      `sqs:${operation.replace(/Batch$/, '')}`,
      arn('sqs', region, input.QueueName ?? input.QueueUrl.split('/').at(-1)),
    ),

  dynamodb({ operation, region, input: { TableName, Key, ExpressionAttributeValues } }) {
    const [partition] = Object.values(Key ?? ExpressionAttributeValues);
    const context = { 'dynamodb:LeadingKeys': [partition.S] };
    return on(`dynamodb:${operation}`, arn('dynamodb', region, `table/${TableName}`), context);
  },

  ssm({ operation, region, input: { Name, Path, Names = [Name ?? Path], Overwrite = false } }) {
    const parameters = Names.map((name) => arn('ssm', region, `parameter/${name.replace(/^\//, '')}`));
    const context = operation === 'PutParameter' ? { 'ssm:Overwrite': String(Overwrite) } : {};
    return on(`ssm:${operation}`, parameters, context);
  },

  secretsmanager: ({ operation, region, input }) =>
    on(`secretsmanager:${operation}`, arn('secretsmanager', region, `secret:${input.SecretId}-AbCdEf`)),

  events({ operation, region, input: { Name, EventBusName, Entries } }) {
    const bus = (name) => arn('events', region, `event-bus/${name}`);
    if (operation === 'DescribeEventBus') return on('events:DescribeEventBus', bus(Name));
    if (operation === 'DescribeRule')
      return on(
        'events:DescribeRule',
        arn(
          'events',
          region,
          [undefined, 'default'].includes(EventBusName) ? `rule/${Name}` : `rule/${EventBusName}/${Name}`,
        ),
      );
    return Entries?.flatMap((each) =>
      on('events:PutEvents', bus(each.EventBusName), {
        'events:source': each.Source,
        'events:detail-type': each.DetailType,
      }),
    );
  },

  lambda({ method, path, region }) {
    if (path.includes('account-settings')) return on('lambda:GetAccountSettings', '*');
    const [, name, invocations] = /\/functions\/([^/]+)(\/invocations)?\/?$/.exec(path) ?? [];
    const action = invocations ? 'InvokeFunction' : method === 'GET' && 'GetFunction';
    return name && action ? on(`lambda:${action}`, arn('lambda', region, `function:${name}`)) : undefined;
  },

  s3({ method, path, query, ifMatch, body }) {
    const [, bucket, key] = /^\/([^/]+)\/?(.*)$/.exec(path);
    const at = (...steps) => `arn:aws:s3:::${[bucket, ...steps].join('/')}`;
    if (key) {
      const action = { GET: 'GetObject', HEAD: 'GetObject', PUT: 'PutObject', DELETE: 'DeleteObject' }[
        method
      ];
      // A write that is conditional on an ETag also reads it.
      return (
        action && [action, ...(ifMatch ? ['GetObject'] : [])].flatMap((each) => on(`s3:${each}`, at(key)))
      );
    }
    if (query.has('delete')) {
      return [...body.matchAll(/<Key>(.*?)<\/Key>(<VersionId>)?/g)].flatMap(([, each, version]) =>
        on(version ? 's3:DeleteObjectVersion' : 's3:DeleteObject', at(each)),
      );
    }
    if (method === 'DELETE') return on('s3:DeleteBucket', at());
    const part = ['Tagging', 'Versioning'].find((each) => query.has(each.toLowerCase()));
    if (part) return on(`s3:${method === 'GET' ? 'Get' : 'Put'}Bucket${part}`, at());
    if (method === 'PUT' && query.size === 0) return on('s3:CreateBucket', at());
    if (query.has('versions')) return on('s3:ListBucketVersions', at());
    if (query.has('location')) return on('s3:GetBucketLocation', at());
    return method === 'HEAD' || query.has('list-type') ? on('s3:ListBucket', at()) : undefined;
  },

  cloudformation({ operation, region, input: { StackName } }) {
    const stack = StackName?.startsWith('arn:')
      ? StackName
      : arn('cloudformation', region, `stack/${StackName}/id`);
    return on(`cloudformation:${operation}`, StackName ? stack : '*');
  },

  iam: ({ operation, input: { UserName } }) =>
    UserName && on(`iam:${operation}`, arn('iam', '', `user/${UserName}`)),
};

/** Throws for a call that it does not know, so that a new one is never waved through. */
export function requestsOf(call) {
  const requests = BY_SERVICE[call.service]?.(call);
  if (requests) return requests;
  const { service, operation, method, path, query } = call;
  throw new Error(`say what IAM asks of ${service} ${operation ?? `${method} ${path}?${query}`}`);
}
