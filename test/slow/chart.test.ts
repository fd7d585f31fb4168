import { mkdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import {
  CreateEventBusCommand,
  EventBridgeClient,
  PutRuleCommand,
  PutTargetsCommand,
} from '@aws-sdk/client-eventbridge';
import { ReceiveMessageCommand } from '@aws-sdk/client-sqs';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { parse } from 'yaml';
import { provisionerOperator } from '../../functions/coder/provisioner/reconciler.ts';
import { Sandbox } from '../../sandbox/testkit/sandbox.ts';
import { patternOf } from '../../shared/dispatch/watches.ts';
import { customResourceDefinitions, namespaces, secrets } from '../../shared/kube/kinds.ts';
import { bareStage, startAws } from '../support/bare-stage.ts';
import { CHART, startAsPod, toolsFor } from '../support/chart.ts';
import { runCli, startProgram } from '../support/cli.ts';
import { textOf } from '../support/world.ts';

let sandbox, tools, folder;
beforeAll(async () => {
  sandbox = await Sandbox.start({ scheduler: false, node: false });
  [tools] = await Promise.all([toolsFor(sandbox), startAws(sandbox)]);
  folder = join(sandbox.folder, 'project');
  mkdirSync(folder);
});
afterAll(() => sandbox?.stop());

const template = (values) => tools.helm('template', 'outboard', CHART, '-n', 'strict', '--set', values);
const FORWARDER = 'cluster=eu,bus=outboard-prod,region=eu-central-1';

/** Stand-ins for what needs a stage or a daemon. `aws` saves what it is piped, and hands out a dummy key. */
const STAND_INS = `
outboard() { [[ $1 == publish || $1 == doctor ]] || "${process.execPath}" "${resolve('dist/cli/main.js')}" "$@"; }
docker() { :; }
aws() {
  case $2 in
    put-parameter) cat > "\${6##*/}";;
    create-access-key) printf 'dummy-id\\tdummy-key\\n';;
  esac
}
`;

it.concurrent.for([
  `${FORWARDER},crds.install=true,functions.serviceAccounts=shared,aws.roleArn=arn:aws:iam::1:role/r`,
  'cluster=7,mode=run,operators={coder},run.takeOver=true,run.envSecret=a,aws.keysSecret=b,nodeSelector.a=b',
])('is accepted by the API server, under the restricted pod standard: %s', async (values, { expect }) => {
  const labels = { 'pod-security.kubernetes.io/warn': 'restricted' };
  await sandbox.admin.apply(namespaces, { metadata: { name: 'strict', labels } });
  const { stdout, stderr } = await template(values);
  expect(stderr).toBe('');

  const apply = [
    'apply',
    '--server-side',
    '--dry-run=server',
    '--validate=strict',
    '--warnings-as-errors',
    '-f',
    '-',
  ];
  expect(await sandbox.kubectl(apply, stdout)).toMatch(
    /deployment.*poddisruptionbudget|poddisruptionbudget.*deployment/s,
  );
});

it.concurrent.for([
  ['bus=b,region=r', /set cluster/],
  ['cluster=eu,region=r', /set bus/],
  [`${FORWARDER},operators={codre}`, /no "codre"; choose from coder/],
  [`${FORWARDER},crd.install=true`, /crd/],
])('refuses %s', async ([values, message], { expect }) => {
  expect(await template(values)).toMatchObject({ code: 1, stderr: expect.stringMatching(message) });
});

it('is installed by the commands that `cluster add` prints', async () => {
  const add = (name) => runCli(['cluster', 'add', name, '--stage', 'prod'], { env: tools.env, cwd: folder });
  const { stdout } = await add('eu');
  const script = STAND_INS + stdout;
  const env = { ...tools.env, IMAGE: 'outboard', HCLOUD_TOKEN: 'dummy' };
  expect(
    await startProgram('bash', ['-euo', 'pipefail', '-c', script], { env, cwd: folder }).exited,
  ).toMatchObject({ code: 0 });

  const { eu } = parse(readFileSync(join(folder, 'outboard.yaml'), 'utf8')).clusters;
  expect(eu.clusterUid).toBe((await sandbox.admin.get(namespaces, 'kube-system')).metadata.uid);
  expect(textOf(await sandbox.admin.get(secrets, 'outboard-aws', 'outboard'))).toEqual({
    AWS_ACCESS_KEY_ID: 'dummy-id',
    AWS_SECRET_ACCESS_KEY: 'dummy-key',
  });
  const may = (...what) => sandbox.kubectl(['auth', 'can-i', '-A', ...what]).catch(({ stdout }) => stdout);
  const asCoder = ['--kubeconfig', join(folder, 'kubeconfig-coder')];
  expect(
    await Promise.all([
      may('patch', 'coderprovisioners.coder.com', ...asCoder),
      may('patch', 'coderprovisioners.coder.com', '--as', 'role', '--as-group', 'outboard:coder'),
      may('delete', 'nodes', ...asCoder),
      may(
        'patch',
        'coderprovisioners.coder.com',
        '--as',
        'system:serviceaccount:outboard:outboard-forwarder',
      ),
    ]),
  ).toEqual(['yes\n', 'yes\n', 'no\n', 'no\n']);
  expect(await add('twin')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('leads to cluster "eu"'),
  });
});

it("runs the forwarder with the chart's own account and arguments", async () => {
  const { deployment } = await bareStage('prod', [provisionerOperator]);
  const { declaration } = provisionerOperator;
  const events = new EventBridgeClient(deployment.clientConfig);
  const rule = { EventBusName: deployment.names.bus, Name: 'rule', Rule: 'rule' };
  const Arn = await deployment.arn('sqs', deployment.names.queue(declaration.name));
  await events.send(new CreateEventBusCommand({ Name: rule.EventBusName }));
  await events.send(new PutRuleCommand({ ...rule, EventPattern: JSON.stringify(patternOf(declaration)) }));
  await events.send(new PutTargetsCommand({ ...rule, Targets: [{ Id: 'queue', Arn }] }));
  const QueueUrl = await deployment.queue(declaration.name).url();
  const received = async () =>
    (await deployment.sqs.send(new ReceiveMessageCommand({ QueueUrl }))).Messages?.map(({ Body }) =>
      JSON.parse(Body),
    )[0];

  const pod = await startAsPod(sandbox, 'outboard');
  await expect.poll(received).toMatchObject({ 'detail-type': 'Resync' });
  await expect.poll(pod.ready).toBe(true);
  await sandbox.admin.apply(declaration.kind, {
    metadata: { name: 'ci', namespace: 'default' },
    spec: { controlPlaneRef: { name: 'coder' } },
  });

  await expect.poll(received).toMatchObject({ source: 'outboard.cluster.eu', detail: { name: 'ci' } });
  expect(await pod.stop()).toMatchObject({ code: 0, stderr: '' });
});

it('leaves the CRDs, and so the objects, when it is uninstalled', async () => {
  const before = await sandbox.admin.list(customResourceDefinitions);

  expect(await tools.helm('uninstall', 'outboard', '-n', 'outboard')).toMatchObject({ code: 0 });

  expect(await sandbox.admin.list(customResourceDefinitions)).toEqual(before);
  expect(before.length).toBeGreaterThan(0);
  for (const { metadata } of before)
    expect(metadata.annotations['argocd.argoproj.io/sync-options']).toContain('Prune=false,Delete=false');
});
