/** moto's account. */
export const ACCOUNT = '123456789012';

/** For each resource type: the property that names it, and its ARN's service and resource part. */
const NAMING = {
  'CloudWatch::Alarm': ['AlarmName', 'cloudwatch', 'alarm:$'],
  'CloudWatch::Dashboard': ['DashboardName', 'cloudwatch', 'dashboard/$', { global: true }],
  'DynamoDB::Table': ['TableName', 'dynamodb', 'table/$'],
  'Events::Archive': ['ArchiveName', 'events', 'archive/$'],
  'Events::EventBus': ['Name', 'events', 'event-bus/$'],
  'Events::Rule': ['Name', 'events', 'rule/$'],
  'IAM::Role': ['RoleName', 'iam', 'role/$', { global: true }],
  'IAM::User': ['UserName', 'iam', 'user/$', { global: true }],
  'Lambda::EventSourceMapping': [undefined, 'lambda', 'event-source-mapping:$'],
  'Lambda::Function': ['FunctionName', 'lambda', 'function:$'],
  'Logs::LogGroup': ['LogGroupName', 'logs', 'log-group:$:*'],
  'S3::Bucket': ['BucketName', 's3', '$'],
  'SNS::Topic': ['TopicName', 'sns', '$'],
  'SQS::Queue': ['QueueName', 'sqs', '$'],
};

/**
 * The resources that CloudFormation would make from a template, each as `{ id, type, name, arn, properties }`,
 * with every intrinsic function worked out. A `Ref` gives the ARN of a queue, where AWS gives its URL.
 */
export function resolveTemplate({ Resources }, { stack, region = 'us-east-1' }) {
  const pseudo = {
    AccountId: ACCOUNT,
    Partition: 'aws',
    Region: region,
    StackName: stack,
    URLSuffix: 'amazonaws.com',
  };
  const typeOf = (id) => Resources[id].Type.replace('AWS::', '');
  // CloudFormation names the rest after the stack, in lower case for a bucket.
  const nameOf = (id) =>
    resolve(Resources[id].Properties?.[NAMING[typeOf(id)]?.[0]]) ?? `${stack}-${id}`.toLowerCase();

  function arnOf(id) {
    if (!NAMING[typeOf(id)]) return undefined;
    const [, service, pattern, { global = false } = {}] = NAMING[typeOf(id)];
    const bus = typeOf(id) === 'Events::Rule' && resolve(Resources[id].Properties.EventBusName);
    const resource = pattern.replace('$', () => (bus ? `${bus}/${nameOf(id)}` : nameOf(id)));
    return service === 's3'
      ? `arn:aws:s3:::${resource}`
      : `arn:aws:${service}:${global ? '' : region}:${ACCOUNT}:${resource}`;
  }

  function lookUp(id, attribute) {
    if (id.startsWith('AWS::')) return pseudo[id.slice('AWS::'.length)];
    const refIsArn = !attribute && ['SNS::Topic', 'SQS::Queue'].includes(typeOf(id));
    return attribute === 'Arn' || refIsArn ? arnOf(id) : nameOf(id);
  }

  function resolve(value) {
    if (Array.isArray(value)) return value.map(resolve);
    if (typeof value !== 'object' || value === null) return value;
    const [[key, argument] = []] = Object.entries(value);
    if (key === 'Ref') return lookUp(argument);
    if (key === 'Fn::GetAtt') return lookUp(...argument);
    if (key === 'Fn::Join') return resolve(argument[1]).join(argument[0]);
    if (key === 'Fn::Sub') {
      const [text, variables = {}] = [argument].flat();
      return text.replace(/\$\{(.+?)\}/g, (_, name) =>
        name.startsWith('!')
          ? `\${${name.slice(1)}}`
          : (resolve(variables[name]) ?? lookUp(...name.split('.'))),
      );
    }
    if (key?.startsWith('Fn::')) throw new Error(`${key} is not supported here`);
    return Object.fromEntries(Object.entries(value).map(([name, each]) => [name, resolve(each)]));
  }

  return Object.entries(Resources).map(([id, { Properties = {} }]) => ({
    id,
    type: typeOf(id),
    name: nameOf(id),
    arn: arnOf(id),
    properties: resolve(Properties),
  }));
}
