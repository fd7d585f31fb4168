import { existsSync, readdirSync, statSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { provisionerOperator } from '../../functions/coder/provisioner/reconciler.ts';
import { declarations } from '../../functions/declarations.ts';
import { planeCrd } from '../../sandbox/stand-ins/coder/plane-crd.ts';
import { deployments } from '../../shared/kube/kinds.ts';
import { LEASE_MARGIN_MS } from '../../shared/workqueue/work.ts';
import { cfnLint, python } from '../support/aws/emulators.ts';
import { handlerRequests } from '../support/aws/handler-permissions.ts';
import { denied, holderOf } from '../support/aws/iam.ts';
import { resolveTemplate } from '../support/aws/template.ts';
import { Project, resourcesOf } from '../support/aws/project.ts';
import { provisionerCase } from '../support/operators/provisioner.ts';
import { startWorld } from '../support/world.ts';

const OPERATORS = declarations.map(({ name }) => name);
const eks = { name: 'prod', server: 'https://eks.invalid', certificateAuthorityData: 'Y2E=' };

const [bare, fleet] = [new Project(), new Project()];
afterAll(() => [bare, fleet].forEach((project) => project.remove()));

describe('with no outboard.yaml', () => {
  let template;
  beforeAll(async () => {
    await bare.serverless(['package']);
    template = bare.template;
  });

  it('packages every function as a zip of its own bundle, under 1 MB', async () => {
    const zips = readdirSync(bare.path('.serverless')).filter((file) => file.endsWith('.zip'));

    expect(zips.sort()).toEqual([...OPERATORS, 'heartbeat'].map((name) => `${name}.zip`).sort());
    for (const zip of zips) expect(statSync(bare.path('.serverless', zip)).size, zip).toBeLessThan(1_000_000);
    const { stdout } = await python('-m', 'zipfile', '-l', bare.zipOf('coder-provisioner'));
    const files = stdout
      .trim()
      .split('\n')
      .slice(1)
      .map((line) => line.split(' ')[0]);
    expect(files).toContain('.outboard/dev/coder-provisioner/index.mjs');
    expect(files.filter((file) => !file.startsWith('.outboard/dev/coder-provisioner/'))).toEqual([]);
  });

  it.each(OPERATORS)('gives %s what the work queue relies on', (name) => {
    const [id, lambda] = Object.entries(resourcesOf(template, 'Lambda::Function')).find(
      ([, { FunctionName }]) => FunctionName === `outboard-dev-${name}`,
    );
    const mapping = Object.values(resourcesOf(template, 'Lambda::EventSourceMapping')).find(
      ({ FunctionName }) => FunctionName['Fn::GetAtt'][0] === id,
    );
    const queue = template.Resources[mapping.EventSourceArn['Fn::GetAtt'][0]].Properties;

    expect(lambda).toMatchObject({ RecursiveLoop: 'Allow', Runtime: 'nodejs24.x', Architectures: ['arm64'] });
    expect(mapping).toMatchObject({
      FunctionResponseTypes: ['ReportBatchItemFailures'],
      ScalingConfig: { MaximumConcurrency: 10 },
    });
    expect(mapping.MaximumBatchingWindowInSeconds).toBeUndefined();
    expect(queue).toMatchObject({ QueueName: `outboard-dev-${name}`, RedrivePolicy: { maxReceiveCount: 5 } });
    const leaseSeconds = lambda.Timeout + LEASE_MARGIN_MS / 1000;
    expect(lambda.Timeout).toBeLessThan(leaseSeconds);
    expect(leaseSeconds).toBeLessThan(queue.VisibilityTimeout);
  });

  it('lets logs, items and recordings expire, and has no shared role', () => {
    const groups = Object.values(resourcesOf(template, 'Logs::LogGroup'));
    const roles = Object.values(resourcesOf(template, 'Lambda::Function')).map(({ Role }) =>
      JSON.stringify(Role),
    );

    expect(groups.map(({ RetentionInDays }) => RetentionInDays)).toEqual(roles.map(() => 30));
    expect(template.Resources.Table.Properties.TimeToLiveSpecification).toEqual({
      AttributeName: 'expiresAt',
      Enabled: true,
    });
    expect(template.Resources.Recordings.Properties.LifecycleConfiguration.Rules).toMatchObject([
      { ExpirationInDays: 14 },
    ]);
    expect(new Set(roles).size).toBe(roles.length);
    expect(Object.keys(resourcesOf(template, 'IAM::Role'))).toHaveLength(roles.length);
  });

  it('passes cfn-lint', async () => {
    expect(await cfnLint(bare.templatePath)).toMatchObject({ code: 0, stdout: '' });
  });
});

describe('with settings', () => {
  it('packages only the operators in use, with every option, and passes cfn-lint', async () => {
    const operators = { coder: 'active', 'kube-bind': 'off' };
    const settings = {
      sweeps: { entitlements: '1m' },
      aws: {
        concurrency: 3,
        kmsKeys: ['arn:aws:kms:eu-central-1:123456789012:key/1234abcd-12ab-34cd-56ef-1234567890ab'],
        vpc: { subnetIds: ['subnet-0123456789abcdef0'], securityGroupIds: ['sg-0123456789abcdef0'] },
        alarms: { email: 'platform@example.com' },
      },
      clusters: {
        'a-1': { eks, operators },
        a1: { kubeconfig: { ssm: '/a1' }, operators },
        b: {
          kubeconfig: { secretsManager: 'b' },
          forwarder: { issuer: 'https://issuer.invalid/b' },
          operators,
        },
      },
    };
    fleet.configure(settings, 'canary.yaml');

    await fleet.serverless([
      'package',
      '--stage',
      'canary',
      '--region',
      'eu-central-1',
      '--param',
      'config=canary.yaml',
    ]);

    const { template } = fleet;
    const coder = OPERATORS.filter((name) => name.startsWith('coder-'));
    expect(
      Object.values(resourcesOf(template, 'Lambda::Function')).map((each) => [
        each.FunctionName,
        'VpcConfig' in each,
      ]),
    ).toEqual([
      ...coder.map((name) => [`outboard-canary-${name}`, true]),
      ['outboard-canary-heartbeat', false],
    ]);
    expect(JSON.stringify(template)).not.toMatch(/hetzner|kube-bind|instanceha/i);
    expect(template.Resources.CoderProvisionerEntitlementsSchedule.Properties.ScheduleExpression).toBe(
      'rate(1 minute)',
    );
    expect(await cfnLint(fleet.templatePath)).toMatchObject({ code: 0, stdout: '' });
  });

  it('can be created, updated and deleted under the deploy policy, and not under the operating one', async () => {
    const resources = resolveTemplate(fleet.template, { stack: 'outboard-canary', region: 'eu-central-1' });
    const requests = resources.flatMap(handlerRequests);

    expect(await denied(holderOf('deploy-policy.json'), requests)).toEqual([]);
    expect(await denied(holderOf('operate-policy.json'), requests)).toContainEqual(
      expect.stringMatching(/^iam:CreateRole/),
    );
  });

  it('refuses settings that cannot work in Lambda, in one line', async () => {
    const project = new Project({ clusters: { prod: { kubeconfig: { env: 'PROD' } } } });

    const { code, stdout } = await project.attempt(['package']);

    expect(code).toBe(1);
    expect(stdout).toContain(
      'outboard.yaml: clusters.prod: { env: PROD } is not set in Lambda; store the value',
    );
    expect(stdout).not.toMatch(/\n +at /);
    expect(existsSync(project.templatePath)).toBe(false);
    project.remove();
  });
});

describe('serverless invoke local', () => {
  let world;
  beforeAll(async () => {
    world = await startWorld({ operators: [provisionerOperator], crds: [planeCrd], scheduler: false });
  });
  afterAll(() => world?.stop());

  const invoke = async (name, ...input) => {
    const { stdout } = await bare.serverless(['invoke', 'local', '-f', name, ...input], {
      KUBECONFIG: world.kubeconfig,
    });
    return JSON.parse(stdout.slice(stdout.search(/^\{\n/m)));
  };

  it.each(OPERATORS)('runs a pass of %s on its sample', async (name) => {
    const result = await invoke(name, '-p', `events/samples/${name}.json`);
    expect(result).toMatchObject({ passes: [{ cluster: 'sample', wouldChange: [] }], setAside: [] });
  });

  it('takes the heartbeat sample', async () => {
    expect(await invoke('heartbeat', '-p', 'events/samples/heartbeat.json')).toEqual({
      batchItemFailures: [],
    });
  });

  it('follows a sweep to each object, says what it would change, and changes nothing', async () => {
    const { namespace, coderWrites, get, read } = await provisionerCase(world);
    const before = await read();

    const { passes } = await invoke('coder-provisioner', '-d', '{"schemaVersion":1,"sweep":"resync"}');

    expect(passes).toMatchObject([
      {
        key: `${namespace}/ci`,
        wouldChange: expect.arrayContaining([expect.stringContaining('Deployment')]),
      },
    ]);
    expect([await read(), await get(deployments, 'provisioner-ci'), coderWrites()]).toEqual([
      before,
      undefined,
      [],
    ]);
  });
});
