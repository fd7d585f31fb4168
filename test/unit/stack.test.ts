import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { matches } from '../../events/pattern.ts';
import { clusterEventSchema } from '../../events/schema.ts';
import { declarations } from '../../functions/declarations.ts';
import { descriptors } from '../../functions/descriptors.ts';
import { configSchema } from '../../functions/settings.ts';
import { deployedFunctions } from '../../infra/stack/functions.ts';
import { deploymentProblems } from '../../infra/stack/settings.ts';
import { stackOf } from '../../infra/stack/stack.ts';
import { namesOf } from '../../shared/platform/aws/stage/names.ts';
import { parseDuration } from '../../shared/util/duration.ts';
import { resourcesOf } from '../support/aws/project.ts';

const eks = { name: 'eks-prod', server: 'https://eks.invalid', certificateAuthorityData: 'Y2E=' };
const FLEET = {
  clusters: {
    prod: {
      eks,
      hetzner: { token: { secretsManager: 'hetzner/prod' } },
      operators: { coder: 'active', hetzner: 'observe' },
    },
    lab: {
      kubeconfig: { ssm: '/lab/all' },
      kubeconfigs: { coder: { ssm: '/lab/coder' } },
      hetzner: { token: { ssm: '/lab/hetzner' } },
      forwarder: { issuer: 'https://issuer.invalid/lab' },
    },
    edge: { kubeconfig: { ssm: '/edge' }, operators: { instanceha: 'active' } },
  },
};

function stackFor(settings, stage = 'prod', region = 'eu-central-1') {
  const config = configSchema.parse(settings);
  return stackOf(namesOf(stage, region), config, deployedFunctions(config, descriptors));
}

const stack = stackFor(FLEET);
const functions = deployedFunctions(configSchema.parse({}), descriptors);
const identities = Object.values({ ...resourcesOf(stack, 'IAM::Role'), ...resourcesOf(stack, 'IAM::User') });
const identity = (name) =>
  identities.find((each) => (each.RoleName ?? each.UserName) === `outboard-prod-eu-central-1-${name}`);
const statementsOf = ({ Policies }) => Policies.flatMap(({ PolicyDocument }) => PolicyDocument.Statement);

/** What a role may do this to, as the ends of ARNs and logical ids. */
const allowed = (name, action) =>
  statementsOf(identity(name))
    .filter(({ Effect, Action }) => Effect === 'Allow' && [Action].flat().includes(action))
    .flatMap(({ Resource }) => Resource)
    .map((resource) => resource['Fn::GetAtt']?.[0] ?? resource['Fn::Sub'].replace(/^.*AccountId\}:/, ''));

describe('serverless.yml', () => {
  const listed = parse(readFileSync('serverless.yml', 'utf8')).functions;

  it('lists every function, and no other', () => {
    expect(Object.keys(listed).sort()).toEqual(functions.map(({ name }) => name).sort());
  });

  it.each(functions)('shows the handler and the default schedules of $name', ({ name, sweeps }) => {
    const shown = Object.entries(listed[name].sweeps ?? {}).map(([sweep, text]) => ({
      name: sweep,
      everyMs: parseDuration(text),
    }));

    expect(shown).toEqual(sweeps);
    expect(existsSync(listed[name].handler.replace(/\.handler$/, '.ts'))).toBe(true);
  });
});

it('has one valid sample per function, which its rule alone matches', () => {
  expect(readdirSync('events/samples').sort()).toEqual(functions.map(({ name }) => `${name}.json`).sort());
  for (const { name } of functions) {
    const sample = clusterEventSchema.parse(JSON.parse(readFileSync(`events/samples/${name}.json`, 'utf8')));
    expect(functions.filter(({ pattern }) => matches(pattern, sample))).toMatchObject([{ name }]);
  }
});

describe('rules', () => {
  const rules = Object.entries(resourcesOf(stack, 'Events::Rule'));

  it("may each send to their target and its dead-letter queue, which take no other's events", () => {
    const arnOf = ({ Name, EventBusName }) =>
      `arn:\${AWS::Partition}:events:\${AWS::Region}:\${AWS::AccountId}:rule/${EventBusName ? 'outboard-prod/' : ''}${Name}`;
    const queuesOf = ({ Targets: [target] }) =>
      [target.Arn, target.DeadLetterConfig.Arn].map((arn) => arn['Fn::GetAtt'][0]);
    const needed = rules.flatMap(([, rule]) => queuesOf(rule).map((queue) => `${arnOf(rule)} > ${queue}`));
    const granted = Object.values(resourcesOf(stack, 'SQS::QueuePolicy')).flatMap(
      ({ Queues: [{ Ref }], PolicyDocument }) => {
        expect(PolicyDocument.Statement).toMatchObject([
          {
            Effect: 'Allow',
            Principal: { Service: 'events.amazonaws.com' },
            Action: 'sqs:SendMessage',
            Resource: { 'Fn::GetAtt': [Ref, 'Arn'] },
          },
        ]);
        return PolicyDocument.Statement[0].Condition.ArnEquals['aws:SourceArn'].map(
          (arn) => `${arn['Fn::Sub']} > ${Ref}`,
        );
      },
    );

    expect(granted.sort()).toEqual(needed.sort());
    for (const [id, rule] of rules)
      expect(stack.Resources[id].DependsOn).toEqual(queuesOf(rule).map((queue) => `${queue}Policy`));
  });

  it('fire every sweep from the default bus, at its interval', () => {
    const schedules = rules.map(([, rule]) => rule).filter(({ ScheduleExpression }) => ScheduleExpression);

    expect(schedules).toHaveLength(functions.flatMap(({ sweeps }) => sweeps).length);
    expect(schedules.filter(({ EventBusName }) => EventBusName)).toEqual([]);
    expect(
      schedules.find(({ Name }) => Name === 'outboard-prod-coder-provisioner-entitlements'),
    ).toMatchObject({
      ScheduleExpression: 'rate(2 minutes)',
      Targets: [{ Input: '{"schemaVersion":1,"sweep":"entitlements","overMs":120000}' }],
    });
  });

  it("stay within EventBridge's 2,048 characters", () => {
    for (const { pattern } of functions) expect(JSON.stringify(pattern).length).toBeLessThan(2048);
  });
});

describe('roles', () => {
  const credentialsOf = (name) =>
    ['ssm:GetParameter', 'secretsmanager:GetSecretValue']
      .flatMap((action) => allowed(name, action))
      .filter((resource) => !resource.includes('outboard/prod/'));

  it.each([
    ['coder-provisioner', ['parameter/lab/coder']],
    ['hetzner-node-claim', ['parameter/lab/all', 'parameter/lab/hetzner', 'secret:hetzner/prod-??????']],
    ['instanceha', ['parameter/lab/all', 'parameter/edge']],
    ['heartbeat', []],
  ])('let %s read, outside the path patterns, only the credentials of its own operator', (name, expected) => {
    expect(credentialsOf(name)).toEqual(expected);
  });

  it('let a function send only to its own queues, and record only under its own name', () => {
    expect(allowed('coder-provisioner', 'sqs:SendMessage')).toEqual([
      'CoderProvisionerQueue',
      'CoderProvisionerDeadLetters',
    ]);
    expect(allowed('coder-provisioner', 's3:PutObject')).toEqual(['${Recordings.Arn}/coder-provisioner/*']);
    expect(allowed('coder-provisioner', 'events:PutEvents')).toEqual([]);
  });

  it('let a function add a pin, and neither change one nor lift a pause', () => {
    expect(allowed('coder-provisioner', 'ssm:PutParameter')).toEqual(['parameter/outboard/prod/pins/*']);
    expect(allowed('coder-provisioner', 'ssm:DeleteParameter')).toEqual([]);
    expect(
      statementsOf(identity('coder-provisioner')).filter(({ Effect }) => Effect === 'Deny'),
    ).toMatchObject([
      { Action: 'ssm:PutParameter', Condition: { StringEquals: { 'ssm:Overwrite': 'true' } } },
    ]);
  });

  it('name every action and resource', () => {
    const statements = identities.flatMap(statementsOf);
    expect(
      statements.filter(
        ({ Action, Resource }) => String(Action).includes('*') || [Resource].flat().includes('*'),
      ),
    ).toEqual([]);
  });

  it.each(Object.keys(FLEET.clusters))(
    'let the forwarder of %s put only its own source on this bus',
    (cluster) => {
      const Resource = { 'Fn::GetAtt': ['Bus', 'Arn'] };
      const Condition = {
        'ForAllValues:StringEquals': { 'events:source': [`outboard.cluster.${cluster}`] },
        Null: { 'events:source': 'false' },
      };
      expect(statementsOf(identity(`forwarder-${cluster}`))).toEqual([
        { Effect: 'Allow', Action: 'events:PutEvents', Resource, Condition },
        { Effect: 'Allow', Action: 'events:DescribeEventBus', Resource },
      ]);
    },
  );

  it('trust one service account of one cluster as its forwarder', () => {
    const trusted = (cluster) =>
      identity(`forwarder-${cluster}`).AssumeRolePolicyDocument?.Statement[0].Condition.StringEquals;

    expect(trusted('prod')).toEqual({
      'aws:RequestTag/eks-cluster-arn': {
        'Fn::Sub': 'arn:${AWS::Partition}:eks:eu-central-1:${AWS::AccountId}:cluster/eks-prod',
      },
      'aws:RequestTag/kubernetes-namespace': 'outboard',
      'aws:RequestTag/kubernetes-service-account': 'outboard-forwarder',
    });
    expect(trusted('lab')).toEqual({
      'issuer.invalid/lab:sub': 'system:serviceaccount:outboard:outboard-forwarder',
      'issuer.invalid/lab:aud': 'sts.amazonaws.com',
    });
    expect(trusted('edge')).toBeUndefined();
  });
});

describe('alarms', () => {
  const alarms = Object.values(resourcesOf(stack, 'CloudWatch::Alarm'));
  const alarm = (name) => alarms.find(({ AlarmName }) => AlarmName === `outboard-prod-${name}`);

  it('all go to the topic, and each kind has its section in the docs', () => {
    const kinds = new Set(
      alarms.map(({ AlarmDescription }) => /alarms\.md#([\w-]+)/.exec(AlarmDescription)[1]),
    );
    const sections = [...readFileSync('docs/alarms.md', 'utf8').matchAll(/^### (.*)/gm)].map(
      ([, heading]) => heading,
    );

    expect(sections.sort()).toEqual([...kinds].sort());
    for (const { AlarmActions } of alarms) expect(AlarmActions).toEqual([{ Ref: 'AlarmTopic' }]);
  });

  it('take no news of a forwarder as bad news, and watch the rates', () => {
    expect(alarm('silent-forwarder-edge')).toMatchObject({
      TreatMissingData: 'breaching',
      ComparisonOperator: 'LessThanThreshold',
      Period: 60,
      EvaluationPeriods: 5,
    });
    expect(alarm('silent-forwarders')).toMatchObject({ TreatMissingData: 'breaching', Period: 60 });
    expect(alarm('throttles-instanceha')).toMatchObject({ Namespace: 'AWS/Lambda', MetricName: 'Throttles' });
    expect(alarm('launch-rate')).toMatchObject({
      MetricName: 'karpenter_hetzner_server_create_total',
      Period: 3600,
      Threshold: 50,
    });
    expect(alarm('invocation-rate-instanceha')).toMatchObject({
      MetricName: 'Invocations',
      Dimensions: [{ Name: 'FunctionName', Value: 'outboard-prod-instanceha' }],
    });
  });
});

describe('names', () => {
  const NAMED = /^(Name|(Queue|Table|Role|User|Topic|Alarm|Archive|Dashboard|Bucket)Name)$/;
  const namesIn = ({ Resources }, types = /./) =>
    Object.values(Resources)
      .filter(({ Type }) => types.test(Type))
      .flatMap(({ Type, Properties }) =>
        Object.entries(Properties).flatMap(([key, name]) =>
          NAMED.test(key) ? [`${Type} ${name['Fn::Sub'] ?? name}`] : [],
        ),
      );

  it('differ between stages, and between regions where AWS has one namespace', () => {
    const all = [
      ...namesIn(stack),
      ...namesIn(stackFor(FLEET, 'canary')),
      ...namesIn(stackFor(FLEET, 'prod', 'us-east-1'), /IAM|S3|Dashboard/),
    ];
    expect(new Set(all).size).toBe(all.length);
  });

  it('fit in 64 characters with the longest stage, region and clusters, and stay apart', () => {
    const clusters = Object.fromEntries(['a', 'b'].map((end) => ['c'.repeat(31) + end, { eks }]));
    const all = namesIn(stackFor({ clusters }, 's'.repeat(12), 'ap-southeast-1'), /IAM|Rule|SQS/);

    expect(all.filter((name) => name.split(' ')[1].length > 64)).toEqual([]);
    expect(new Set(all).size).toBe(all.length);
  });

  it('refuse a stage with a dash', () => {
    expect(() => namesOf('prod-eu', 'us-east-1')).toThrow('1 to 12 lower-case letters and digits');
  });
});

it.each([
  [{ operators: { coder: 'active' } }, 'coder cannot reach the cluster; add "eks"'],
  [{ eks, hetzner: { token: { env: 'HCLOUD_TOKEN' } } }, '{ env: HCLOUD_TOKEN } is not set in Lambda'],
  [
    { eks: { ...eks, account: '222222222222' }, forwarder: { signIn: 'pod-identity' } },
    'Pod Identity cannot give a role to a cluster in another account',
  ],
  [{ eks, kubeconfigs: { codr: { ssm: '/a' } } }, 'kubeconfigs has "codr", which is no operator'],
])('refuses to deploy a cluster set as %j', (prod, problem) => {
  expect(deploymentProblems(configSchema.parse({ clusters: { prod } }), declarations)).toEqual([
    expect.stringContaining(`clusters.prod: ${problem}`),
  ]);
});
