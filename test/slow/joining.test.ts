import { readFileSync } from 'node:fs';
import { CloudFormationClient, DescribeStacksCommand } from '@aws-sdk/client-cloudformation';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { parse } from 'yaml';
import { declarations } from '../../functions/declarations.ts';
import { eventually } from '../../sandbox/control-plane/daemon.ts';
import { Sandbox } from '../../sandbox/testkit/sandbox.ts';
import { configMaps, deployments, secrets } from '../../shared/kube/kinds.ts';
import { awsCliIn } from '../support/aws/aws-cli.ts';
import { EmulatedStage } from '../support/aws/emulated-stage.ts';
import { denied, holderOf } from '../support/aws/iam.ts';
import { Project } from '../support/aws/project.ts';
import { startAsPod, toolsFor } from '../support/chart.ts';
import { startProgram } from '../support/cli.ts';
import { kind } from '../support/operators/provisioner.ts';
import { textOf } from '../support/world.ts';

// `cluster add --apply` with the real aws, kubectl and helm, on a stage that was deployed with no cluster.

const STAGE = ['--stage', 'join'];
const ADD = [
  'cluster',
  'add',
  'eu',
  ...STAGE,
  '--operators',
  'coder',
  '--image',
  'example.com/outboard',
  '--apply',
];
const USER = 'outboard-join-us-east-1-cluster-eu';

const project = new Project({ aws: { operators: ['coder'] } });
const stage = new EmulatedStage(project, 'join');
let sandbox;

beforeAll(async () => {
  [sandbox] = await Promise.all([Sandbox.start(), stage.deploy('joiner')]);
  const [{ env }, awsCli] = await Promise.all([toolsFor(sandbox), awsCliIn(project.folder), stage.poll()]);
  Object.assign(project.env, env, { PATH: `${awsCli}:${env.PATH}` });
}, 900_000);

afterAll(async () => {
  await Promise.all([sandbox?.stop(), stage.stop()]);
  project.remove();
});

const aws = async (...args) => (await startProgram('aws', args, { env: project.env }).exited).stdout.trim();
const keys = () =>
  aws(
    'iam',
    'list-access-keys',
    '--user-name',
    USER,
    '--query',
    'AccessKeyMetadata[].AccessKeyId',
    '--output',
    'text',
  );
const heldKey = async () =>
  textOf(await sandbox.admin.get(secrets, 'outboard-aws', 'outboard')).AWS_ACCESS_KEY_ID;

it('joins a cluster with one command and no deploy', { timeout: 600_000 }, async () => {
  const describe = new DescribeStacksCommand({ StackName: 'outboard-join' });
  const stack = async () => (await new CloudFormationClient({}).send(describe)).Stacks;
  const before = await stack();

  const adding = project.outboard(...ADD);
  const installed = eventually('the chart', () => sandbox.admin.get(deployments, 'outboard', 'outboard'));
  await Promise.race([installed, adding.then(({ stderr }) => Promise.reject(new Error(stderr)))]);
  await startAsPod(sandbox, 'outboard');

  const { code, stdout, stderr } = await adding;
  expect([code, stdout], stderr).toEqual([0, '# Cluster eu has joined stage join.\n']);
  expect([await stack(), await keys()]).toEqual([before, await heldKey()]);
  expect((await project.outboard('cluster', 'list', ...STAGE)).stdout).toMatch(/eu +coder +keys +own +live/);

  await sandbox.admin.applyAll([{ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'coder' } }]);
  await sandbox.admin.apply(kind, {
    metadata: { name: 'ci', namespace: 'coder' },
    spec: { controlPlaneRef: { name: 'absent' } },
  });
  await expect.poll(async () => (await sandbox.admin.get(kind, 'ci', 'coder')).status).toBeDefined();
});

it(
  'proves the stage by a round trip, once its schedules fire, and cleans up',
  { timeout: 600_000 },
  async () => {
    const early = await project.outboard('doctor', '--round-trip', '--timeout', '1s', ...STAGE);
    expect(early).toMatchObject({ code: 1, stdout: expect.stringContaining('has not been seen to fire') });

    for (const { name, sweeps } of declarations.filter(({ family }) => family === 'coder'))
      for (const sweep of sweeps) await stage.fire(name, sweep.name);
    const { code, stdout } = await project.outboard('doctor', '--round-trip', ...STAGE);

    expect(code, stdout).toBe(0);
    expect(stdout).toMatch(/coder-provisioner in eu: .*s after the change.*timer/);
    expect(await sandbox.admin.get(configMaps, 'outboard-round-trip', 'kube-system')).toBeUndefined();
  },
);

it('leaks no key when it is run again after a stop', { timeout: 600_000 }, async () => {
  const [file, leaked] = [readFileSync(project.path('outboard.yaml'), 'utf8'), await heldKey()];
  await sandbox.admin.delete(secrets, { metadata: { name: 'outboard-aws', namespace: 'outboard' } });

  const { code, stderr } = await project.outboard(...ADD);

  expect(code, stderr).toBe(0);
  expect([await keys(), readFileSync(project.path('outboard.yaml'), 'utf8')]).toEqual([
    await heldKey(),
    file,
  ]);
  expect(await heldKey()).not.toBe(leaked);
});

it('prints the commands again, the values and the template, and refuses other settings', async () => {
  const [again, values, template, other] = await Promise.all([
    project.outboard('cluster', 'add', 'eu', ...STAGE),
    project.outboard('cluster', 'values', 'eu', ...STAGE),
    project.outboard('cluster', 'template', 'eu', ...STAGE),
    project.outboard('cluster', 'add', 'eu', ...STAGE, '--operators', 'hetzner'),
  ]);

  expect(again.stdout).toMatch(/^\(\nset -euo pipefail\n[^]*outboard publish --cluster eu/m);
  expect(parse(values.stdout)).toMatchObject({ cluster: 'eu', bus: 'outboard-join', operators: ['coder'] });
  expect(JSON.parse(template.stdout).Resources.ForwarderUser.Properties.UserName).toBe(USER);
  expect(other).toMatchObject({ code: 2, stderr: expect.stringContaining('with other settings') });
});

it('has made only calls that the deploy and joining policies allow', async () => {
  const requests = stage.recorder.requestsBy('joiner');

  expect(requests.map(({ action }) => action)).toContain('iam:CreateAccessKey');
  expect(await denied(holderOf('deploy-policy.json', 'join-policy.json'), requests)).toEqual([]);
});
