import type { Names } from '../../shared/platform/aws/stage/names.ts';
import { groupBy, sumOf } from '../../shared/util/collections.ts';
import { InputError } from '../../shared/util/errors.ts';
import { isJsonObject, type JsonObject } from '../../shared/util/json.ts';

export interface Template {
  Resources: Record<string, { Type: string; Properties?: JsonObject }>;
  Outputs?: JsonObject;
}

interface Measure {
  what: string;
  used: number;
  limit: number;
  fix?: string;
}

const OWN_STACKS = 'give clusters their own stacks, with `forwarder: { stack: own }`';
const BY_PATTERN = "store credentials where the roles' path patterns cover them";

/** The most characters in a text, or entries in a list, by resource type and property. */
const LENGTHS: Record<string, Record<string, number>> = {
  'AWS::IAM::Role': { RoleName: 64, AssumeRolePolicyDocument: 2048 },
  'AWS::IAM::User': { UserName: 64 },
  'AWS::Events::Rule': { Name: 64, EventPattern: 2048, Targets: 5 },
  'AWS::Events::Archive': { ArchiveName: 48 },
  'AWS::SQS::Queue': { QueueName: 80 },
  'AWS::SQS::QueuePolicy': { PolicyDocument: 8192 },
  'AWS::S3::Bucket': { BucketName: 63 },
  'AWS::CloudWatch::Alarm': { AlarmName: 255, AlarmDescription: 1024, Dimensions: 30 },
  'AWS::Lambda::Function': {
    FunctionName: 64,
    Description: 256,
    Environment: 4096,
    Layers: 5,
    'VpcConfig.SubnetIds': 16,
    'VpcConfig.SecurityGroupIds': 5,
  },
};
const INLINE_POLICIES: Record<string, number> = { 'AWS::IAM::Role': 10_240, 'AWS::IAM::User': 2048 };
const ACCOUNT = '0'.repeat(12);

/** CloudFormation would find these only in the middle of a deploy, and roll back. */
export function refuseOverLimits(template: Template, names: Names): void {
  const over = measure(template, names).find(({ used, limit }) => used > limit);
  if (!over) return;
  const [used, limit] = [over.used, over.limit].map((count) => count.toLocaleString('en-US'));
  const fix = over.fix ? `; ${over.fix} (see docs/deploying.md)` : '';
  throw new InputError(
    `the template is over a limit of AWS: ${over.what} is ${used}, and may be ${limit}${fix}`,
  );
}

function measure(template: Template, names: Names): Measure[] {
  const resources = Object.entries(template.Resources);
  const resolve = resolverOf(template, names);
  const rules = resources.filter(([, { Type }]) => Type === 'AWS::Events::Rule');
  const ofTemplate = [
    { what: 'the number of resources', used: resources.length, limit: 500 },
    { what: 'the number of outputs', used: Object.keys(template.Outputs ?? {}).length, limit: 200 },
    { what: 'its size in bytes', used: Buffer.byteLength(JSON.stringify(template)), limit: 1_000_000 },
  ];
  return [
    ...resources.flatMap(([id, { Type, Properties }]) =>
      measureResource(id, Type, resolve(Properties ?? {}) as JsonObject),
    ),
    ...ofTemplate.map((each) => ({ ...each, fix: OWN_STACKS })),
    ...[...groupBy(rules, ([, rule]) => JSON.stringify(rule.Properties?.EventBusName)).values()].map(
      ({ length }) => ({ what: 'the number of rules on one bus', used: length, limit: 300 }),
    ),
  ];
}

function measureResource(id: string, type: string, properties: JsonObject): Measure[] {
  const measures: Measure[] = Object.entries(LENGTHS[type] ?? {}).map(([path, limit]) => {
    const value = path.split('.').reduce<unknown>((at, step) => isJsonObject(at) && at[step], properties);
    return { what: `the length of ${path} in ${id}`, used: lengthOf(value), limit };
  });
  const limit = INLINE_POLICIES[type];
  if (limit && Array.isArray(properties.Policies)) {
    const used = sumOf(properties.Policies, (policy: JsonObject) => lengthOf(policy.PolicyDocument));
    measures.push({ what: `the length of the policy of ${id}`, used, limit, fix: BY_PATTERN });
  }
  if (type === 'AWS::Lambda::Function')
    measures.push({
      what: `the timeout of ${id}, in seconds,`,
      used: Number(properties.Timeout),
      limit: 900,
    });
  return measures;
}

const lengthOf = (value: unknown): number =>
  typeof value === 'string' || Array.isArray(value) ? value.length : value ? JSON.stringify(value).length : 0;

/** Replaces references by texts that are at least as long as their real values. */
function resolverOf({ Resources }: Template, { region, partition, bus }: Names): (value: unknown) => unknown {
  const pseudo: Record<string, string> = {
    'AWS::AccountId': ACCOUNT,
    'AWS::Region': region,
    'AWS::Partition': partition,
  };
  const valueOf = (reference: string): string => {
    const [id = '', attribute] = reference.split('.');
    const { Type = '', Properties = {} } = Resources[id] ?? {};
    const type = Type.split('::').at(-1) ?? '';
    const given = resolve(Properties[`${type}Name`] ?? Properties.Name);
    const name = typeof given === 'string' ? given : id;
    const path = type === 'Rule' ? `rule/${bus}` : type;
    const arn = `arn:${partition}:dynamodb:${region}:${ACCOUNT}:${path}/${name}`;
    return pseudo[reference] ?? (attribute === 'Arn' ? arn : name);
  };
  function resolve(value: unknown): unknown {
    if (Array.isArray(value)) return value.map(resolve);
    if (!isJsonObject(value)) return value;
    const { Ref, 'Fn::Sub': text, 'Fn::GetAtt': attribute } = value;
    if (typeof Ref === 'string') return valueOf(Ref);
    if (typeof text === 'string') return text.replace(/\$\{(.+?)\}/g, (_, name: string) => valueOf(name));
    if (Array.isArray(attribute)) return valueOf(attribute.join('.'));
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, resolve(item)]));
  }
  return resolve;
}
