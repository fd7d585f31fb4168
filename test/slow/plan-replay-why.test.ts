import { mkdtempSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CreateTableCommand, DynamoDBClient } from '@aws-sdk/client-dynamodb';
import {
  CreateArchiveCommand,
  CreateEventBusCommand,
  DescribeReplayCommand,
  EventBridgeClient,
} from '@aws-sdk/client-eventbridge';
import { CreateBucketCommand, GetObjectCommand, ListObjectsV2Command, S3Client } from '@aws-sdk/client-s3';
import { CreateQueueCommand, ReceiveMessageCommand } from '@aws-sdk/client-sqs';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { provisionerOperator as operator } from '../../functions/coder/provisioner/reconciler.ts';
import { workspaceProxy } from '../../functions/coder/workspace-proxy/declaration.ts';
import { declarations } from '../../functions/declarations.ts';
import { crdOf } from '../../infra/manifests/crds.ts';
import { planeCrd } from '../../sandbox/stand-ins/coder/plane-crd.ts';
import { grantPermissions } from '../../sandbox/testkit/test-cluster.ts';
import { runWithMiddleware } from '../../shared/controller/pass.ts';
import { connectTo } from '../../shared/kube/connect.ts';
import {
  configMaps,
  deployments,
  namespaces,
  pods,
  secrets,
  serviceAccounts,
} from '../../shared/kube/kinds.ts';
import { Planner } from '../../shared/plan/planner.ts';
import { recordingToBucket } from '../../shared/platform/aws/lambda/recordings.ts';
import { takeOver } from '../../shared/safety/driver.ts';
import { RECORD } from '../../shared/safety/rules.ts';
import { leaseId } from '../../shared/workqueue/lease.ts';
import { keyMessage } from '../../shared/workqueue/message.ts';
import { bareStage, startAws } from '../support/bare-stage.ts';
import { runCli, startCli } from '../support/cli.ts';
import { kind, provisionerCase } from '../support/operators/provisioner.ts';
import { leaksIn, plannerAccount } from '../support/planner-account.ts';
import { conditionsIn, startWorld } from '../support/world.ts';

let world, admin, account;
beforeAll(async () => {
  world = await startWorld({ operators: [operator], crds: [planeCrd, crdOf(workspaceProxy)], audit: true });
  admin = world.admin;
  account = await plannerAccount(world.sandbox);
});
afterAll(() => world?.stop());

const env = { NO_COLOR: '1' };
const outboard = (...args) => runCli(args, { env: { ...env, KUBECONFIG: account.kubeconfig } });
const scratch = () => mkdtempSync(join(world.sandbox.folder, 'files-'));
function saved(content) {
  const path = join(scratch(), 'file.yaml');
  writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content));
  return path;
}
const eventFor = (namespace, cluster = 'local') => ({
  source: `outboard.cluster.${cluster}`,
  'detail-type': 'ObjectChanged',
  detail: { schemaVersion: 1, apiVersion: kind.apiVersion, kind: kind.kind, namespace, name: 'ci' },
});

describe('plan', () => {
  afterAll(() => expect(account.writes()).toEqual([]));

  it.concurrent('shows a diff and the outside effects, and nothing once the operator has run', async () => {
    const { namespace, pass, edit, read, get, coderWrites } = await provisionerCase(world, { replicas: 3 });
    const plan = (...more) => outboard('plan', 'CODERPROVISIONERS/ci', '-n', namespace, ...more);

    const first = await plan();
    expect(first.code).toBe(3);
    expect(first.stdout).toContain(`+ create Deployment ${namespace}/provisioner-ci\n`);
    expect(first.stdout).toContain('! issue key ci in Coder');
    expect(first.stdout).toContain('+   key: "[secret]"');
    expect(coderWrites()).toEqual([]);

    await expect.poll(async () => (await pass(), (await read()).status.readyReplicas)).toBe(3);
    expect(await plan()).toMatchObject({ code: 0, stdout: 'No changes (1 object checked).\n' });

    await edit({ tags: { zone: 'eu' }, image: 'coder:next' });
    const { stdout } = await plan();
    expect(stdout).toContain('! revoke key ci in Coder\n  ! issue key ci in Coder, restarting 3 pods');
    expect(stdout).toMatch(/-   key: "\[secret\]"\n +\+   key: "\[new secret\]"/);

    const planned = JSON.parse((await plan('-o', 'json')).stdout).objects.find(
      (each) => each.kind === 'Deployment',
    );
    await pass();
    expect((await get(deployments, 'provisioner-ci')).spec.template.spec).toEqual(
      planned.after.spec.template.spec,
    );
  });

  it.concurrent('with --delete shows what a deletion would revoke, and deletes nothing', async () => {
    const { namespace, pass, read } = await provisionerCase(world);
    await pass();

    const { code, stdout } = await outboard('plan', '--delete', 'coderprovisioner/ci', '-n', namespace);

    expect([code, (await read()).metadata.deletionTimestamp]).toEqual([3, undefined]);
    expect(stdout).toContain('! revoke key ci in Coder');
    expect((await outboard('plan', '--delete', 'coderprovisioner')).code).toBe(2);
  });

  it.concurrent(
    'with -f removes what the file has dropped, and finds no change in what kubectl prints',
    async () => {
      const namespace = await world.namespace();
      const file = (data) =>
        saved({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a', namespace }, data });
      await world.sandbox.kubectl(['apply', '-f', file({ kept: '1', dropped: '2' })]);
      const printed = await world.sandbox.kubectl(['get', 'configmaps', '-n', namespace, '-o', 'yaml']);

      expect(await outboard('plan', '-f', saved(printed))).toMatchObject({ code: 0, stderr: '' });
      const { objects } = JSON.parse(
        (await outboard('plan', '-f', file({ kept: '3' }), '-o', 'json')).stdout,
      );
      expect(objects.map(({ after }) => after.data)).toEqual([{ kept: '3' }]);
    },
  );

  it.concurrent('with -f marks what depends on a planned object, and shows no secret', async () => {
    const file = saved(`{ apiVersion: v1, kind: Namespace, metadata: { name: fresh } }
---
{ apiVersion: v1, kind: Secret, metadata: { name: s, namespace: fresh }, stringData: { password: marker-in-file } }
---
{ apiVersion: ${kind.apiVersion}, kind: ${kind.kind}, metadata: { name: ci, namespace: fresh }, spec: { controlPlaneRef: { name: none } } }`);

    const { code, stdout } = await outboard('plan', '-f', file);

    expect(code).toBe(3);
    expect(stdout).toContain(
      '+ create Secret fresh/s (unchecked: it depends on the planned Namespace fresh)',
    );
    expect(stdout).toContain('CoderProvisioner fresh/ci\n    add finalizer');
    expect(leaksIn(stdout, ['marker-in-file'])).toEqual([]);
    expect(await admin.get(namespaces, 'fresh')).toBeUndefined();
  });

  it.concurrent.each([
    [
      'an unknown field',
      { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a' }, dta: {} },
      /ConfigMap a: .*dta/,
    ],
    [
      'an invalid name',
      { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'A_' } },
      /ConfigMap A_: .*invalid/,
    ],
    [
      'an unknown kind',
      { apiVersion: 'v1', kind: 'Nothing', metadata: { name: 'a' } },
      /has no kind Nothing in v1/,
    ],
    [
      'a missing namespace',
      { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'a', namespace: 'no' } },
      /"no" not found/,
    ],
  ])('with -f refuses %s, with the line', async (_, manifest, cause) => {
    const { code, stderr } = await outboard('plan', '-f', saved(`# first\n${JSON.stringify(manifest)}`));

    expect(code).toBe(2);
    expect(stderr).toMatch(/^outboard: \S+file.yaml:2: .*\n$/);
    expect(stderr).toMatch(cause);
  });

  it.concurrent('with -f quotes no secret in a refusal', async () => {
    const secret = {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: 'quoted' },
      stringData: { a: 'marker-in-file' },
    };
    await world.sandbox.kubectl(['apply', '-f', saved(secret)]);

    const { code, stderr } = await outboard('plan', '-f', saved({ ...secret, tpye: 'Opaque' }));

    expect([code, leaksIn(stderr, ['marker-in-file'])]).toEqual([2, []]);
    expect(stderr).toContain('unknown field "tpye"');
  });

  it.concurrent('neither deletes nor evicts, though later reads find the pods gone', async () => {
    const namespace = await world.namespace();
    const spec = { containers: [{ name: 'main', image: 'none' }], schedulerName: 'none' };
    await expect.poll(() => admin.get(serviceAccounts, 'default', namespace)).toBeDefined();
    for (const name of ['a', 'b']) await admin.create(pods, { metadata: { name, namespace }, spec });
    const { settings, world: real } = world.request(operator);
    const connection = connectTo(account);
    const planner = new Planner({ cluster: 'test', settings, world: { ...real, connection }, operators: [] });
    const body = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name: 'b', namespace } };

    await planner.delete(pods, { namespace, name: 'a' });
    await planner.write({ verb: 'create', kind: pods, namespace, name: 'b', subresource: 'eviction', body });

    expect(await planner.kube.list(pods, { namespace })).toEqual([]);
    expect((await planner.run()).objects.map(({ action, unchecked }) => unchecked ?? action)).toEqual([
      'delete',
      'delete',
    ]);
    expect(
      (await admin.list(pods, { namespace })).filter(({ metadata }) => !metadata.deletionTimestamp),
    ).toHaveLength(2);
    connection.close();
  });

  it.concurrent('shows the fields that a takeover would remove', async () => {
    const { namespace, pass, get } = await provisionerCase(world, { replicas: 0 });
    await pass();
    const { metadata, spec } = await get(deployments, 'provisioner-ci');
    const { name, labels, ownerReferences } = metadata;
    await admin.delete(deployments, { metadata });
    await admin.create(
      deployments,
      { metadata: { name, namespace, labels, ownerReferences }, spec: { ...spec, minReadySeconds: 9 } },
      'go-manager',
    );

    const { objects } = JSON.parse((await outboard('plan', '-n', namespace, '-o', 'json')).stdout);
    await pass();

    const { before, after, unchecked } = objects.find((each) => each.kind === 'Deployment');
    expect([before.spec.minReadySeconds, after.spec.minReadySeconds, unchecked]).toEqual([
      9,
      undefined,
      undefined,
    ]);
    expect((await get(deployments, name)).spec).toEqual(after.spec);
  });

  it.concurrent('works without the right to write, and says that it checked nothing', async () => {
    const { kubeconfig } = await plannerAccount(world.sandbox, 'view');
    const file = saved({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'a' } });

    const { stdout } = await outboard('plan', '-f', file, '--kubeconfig', kubeconfig);

    expect(stdout).toContain(
      'ServiceAccount default/a (unchecked: these credentials may not make the dry run)',
    );
  });

  it.concurrent("works with one operator's permissions, and says what it could not see", async () => {
    const { namespace } = await provisionerCase(world);

    const { code, stdout } = await outboard(
      'plan',
      'coderprovisioner/ci',
      '-n',
      namespace,
      '--kubeconfig',
      await grantPermissions(
        world.sandbox,
        [
          {
            ...operator.declaration,
            family: 'narrow',
            rights: operator.declaration.rights.filter(({ apiGroups }) => !apiGroups.includes('coder.com')),
          },
        ],
        'narrow',
      ),
    );

    expect(code).toBe(3);
    expect(stdout).toContain('Assuming that no CoderWorkspaceProxy is affected');
  });

  it.concurrent('never exits with 0 while a pass fails', async () => {
    const { namespace, coder, pass } = await provisionerCase(world, { replicas: 0 });
    await pass();
    coder.fail({ when: /provisionerkeys/, answer: { status: 500, body: { message: 'down' } } });
    await pass();

    const { code, stdout } = await outboard('plan', 'coderprovisioner', '-n', namespace);
    coder.heal();

    expect(code).toBe(1);
    expect(stdout).toContain('1 pass would fail, so the plan is incomplete');
  });
});

describe('replay of events', () => {
  afterAll(() => admin.delete(configMaps, { metadata: RECORD }));

  it('says what they would do with --dry-run, and does it without', async () => {
    const { namespace, get } = await provisionerCase(world, { replicas: 0 });
    const file = saved({ Records: [{ body: JSON.stringify(eventFor(namespace)) }] });

    expect((await outboard('replay', file, '--dry-run')).stdout).toContain('  would issue key ci in Coder');
    expect(await get(secrets, 'ci-provisioner-key')).toBeUndefined();

    const { code, stdout } = await outboard('replay', file);
    expect(stdout).toContain(`coder-provisioner ${namespace}/ci (CoderProvisioner ci changed): done`);
    expect(code).toBe(0);
    expect(await get(secrets, 'ci-provisioner-key')).toBeDefined();
  });

  it('takes every sample to its function', async () => {
    const samples = readdirSync('events/samples').filter((name) => name !== 'heartbeat.json');

    const { stdout } = await outboard(
      'replay',
      '--dry-run',
      '-o',
      'json',
      ...samples.map((name) => `events/samples/${name}`),
    );

    const { events, unrouted, passes } = JSON.parse(stdout);
    // No setting turns on the functions of an optional feature here.
    const off = declarations.filter(({ feature }) => feature).length;
    expect({ events, unrouted }).toEqual({ events: samples.length, unrouted: off });
    expect(passes.map((pass) => pass.function)).toContain('coder-provisioner');
  });

  it('refuses a cluster that another Outboard drives', async () => {
    await takeOver(admin.connection, { identity: { type: 'unknown', name: 'stage prod' }, cluster: 'eu' }, 0);

    const { code, stderr } = await outboard('replay', saved(eventFor('default')));

    expect(code).toBe(1);
    expect(stderr).toContain('driven by stage prod; pass --dry-run');
  });
});

it('run records passes that replay with no cluster, and keeps the history that why tells', async () => {
  const { namespace, read, token, storedKey } = await provisionerCase(world, { replicas: 1 });
  const folder = scratch();
  const why = () => outboard('why', 'coderprovisioner', 'ci', '-n', namespace);
  expect((await why()).stdout).toContain('No history');

  const run = startCli(['run', '--record', folder, '--kubeconfig', world.sandbox.kubeconfig]);
  try {
    await expect.poll(async () => conditionsIn(await read()).Ready).toBe('True/Ready');
    await expect.poll(async () => (await why()).stdout).toContain('Next pass: when something changes');
  } finally {
    run.child.kill();
    await run.exited;
  }

  const { stdout } = await why();
  expect(stdout).toMatch(/^ {2}Ready +True +Ready/m);
  expect(stdout).toMatch(
    /ago, woken by resync: done\n.*record key ci before issuing it\n[^]*issue key ci in Coder/,
  );
  expect(stdout).toContain('Next pass: when `outboard run` is started again');

  const inside = join(folder, 'coder-provisioner', 'local', namespace, 'ci');
  const files = readdirSync(inside)
    .sort()
    .map((name) => join(inside, name));
  const text = readFileSync(files[0], 'utf8');
  expect(statSync(files[0]).mode & 0o777).toBe(0o600);
  expect(leaksIn(text, [token, await storedKey()])).toEqual([]);
  expect(await runCli(['replay', ...files], { env })).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('Identical: '),
  });

  // As if the code had then asked for other tags.
  const edited = text.replace('"tags":{}', '"tags":{"a":"b"}');
  const different = await runCli(['replay', saved(edited)], { env });
  expect(different.code).toBe(3);
  expect(different.stdout).toMatch(
    /Different: call \d+, "issue key ci in Coder", sends something else[^]*- +a: b/,
  );
});

describe('on AWS, as moto has it', () => {
  let deployment, queue;
  beforeAll(async () => {
    await startAws(world.sandbox);
    ({ deployment } = await bareStage('kit', [operator]));
    await deployment.sqs.send(
      new CreateQueueCommand({ QueueName: deployment.names.deadLetterQueue('coder-provisioner') }),
    );
    queue = deployment.queue('coder-provisioner');
  });
  const bodiesIn = async (url) => {
    const { Messages = [] } = await deployment.sqs.send(
      new ReceiveMessageCommand({ QueueUrl: await url, MaxNumberOfMessages: 10 }),
    );
    return Messages.map(({ Body }) => Body);
  };

  it('keeps failed passes, and all those of an annotated object, in the bucket', async () => {
    const [s3, Bucket] = [new S3Client(deployment.clientConfig), await deployment.recordingsBucket()];
    await s3.send(new CreateBucketCommand({ Bucket }));
    const { namespace, coder, read } = await provisionerCase(world, { replicas: 0 });
    const pass = async () =>
      runWithMiddleware(world.request(operator, await read()), [recordingToBucket(deployment)]);
    const keys = async () =>
      ((await s3.send(new ListObjectsV2Command({ Bucket }))).Contents ?? []).map(({ Key }) => Key);

    await pass();
    expect(await keys()).toEqual([]);
    coder.fail({ when: /provisionerkeys/, answer: { status: 500, body: { message: 'down' } } });
    await expect
      .poll(async () => (await pass(), (await keys())[0]))
      .toMatch(new RegExp(`^coder-provisioner/test/${namespace}/ci/.*-failed-`));
    coder.heal();
    await admin.patch(kind, await read(), { metadata: { annotations: { 'outboard.dev/record': 'true' } } });
    await expect.poll(async () => (await pass(), (await keys()).at(-1))).toContain('-done-');

    const { Body } = await s3.send(new GetObjectCommand({ Bucket, Key: (await keys())[0] }));
    const { stdout } = await runCli(['replay', saved(await Body.transformToString())], { env });
    expect(stdout).toMatch(/Identical: .* failed: .*Coder answered 500: down/);
  });

  it('redrives the dead letters that a function can read, and leaves the others', async () => {
    const readable = JSON.stringify(keyMessage({ cluster: 'eu', namespace: 'a', name: 'b' }, 'timer'));
    for (const body of [readable, 'rubbish']) await queue.setAside(body, 'test');

    const { stdout } = await outboard('replay', '--dead-letters', '--stage', 'kit');

    expect(stdout).toBe(
      'coder-provisioner: redrove 1 message\ncoder-provisioner: left 1 message: not a JSON object\n',
    );
    expect([await bodiesIn(queue.url()), await bodiesIn(queue.deadLetterUrl())]).toEqual([
      [readable],
      ['rubbish'],
    ]);
  });

  it("sends events to a stage's queues", async () => {
    await outboard('replay', saved(eventFor('a', 'eu')), '--stage', 'kit');

    expect(await bodiesIn(queue.url())).toContain(JSON.stringify(eventFor('a', 'eu')));
  });

  it('starts a replay from the archive', async () => {
    const bridge = new EventBridgeClient(deployment.clientConfig);
    const { EventBusArn } = await bridge.send(new CreateEventBusCommand({ Name: deployment.names.bus }));
    await bridge.send(
      new CreateArchiveCommand({ ArchiveName: deployment.names.archive, EventSourceArn: EventBusArn }),
    );

    const { replay } = JSON.parse(
      (await outboard('replay', '--since', '1d2h', '--stage', 'kit', '-o', 'json')).stdout,
    );

    const started = await bridge.send(new DescribeReplayCommand({ ReplayName: replay }));
    expect(started.Destination.Arn).toBe(EventBusArn);
    expect(started.EventEndTime - started.EventStartTime).toBe(26 * 3_600_000);
  });

  it('tells the story from the table, also when the cluster cannot be read', async () => {
    const KeySchema = [
      { AttributeName: 'partition', KeyType: 'HASH' },
      { AttributeName: 'id', KeyType: 'RANGE' },
    ];
    const AttributeDefinitions = KeySchema.map(({ AttributeName }) => ({
      AttributeName,
      AttributeType: 'S',
    }));
    await new DynamoDBClient(deployment.clientConfig).send(
      new CreateTableCommand({
        TableName: deployment.names.table,
        KeySchema,
        AttributeDefinitions,
        BillingMode: 'PAY_PER_REQUEST',
      }),
    );
    const history = JSON.stringify([
      { at: Date.now(), cause: 'timer', outcome: 'failed', reason: 'Down', message: 'no\u001b[2J answer' },
    ]);
    const id = leaseId('coder-provisioner', { cluster: 'eu', namespace: 'a', name: 'b' });
    await deployment.table.update(id, { history, failures: 4, due: Date.now() + 3_600_000 });

    const { code, stdout } = await runCli(
      ['why', 'coderprovisioner/b', '-n', 'a', '--stage', 'kit', '--cluster', 'eu'],
      { env },
    );

    expect(code).toBe(1);
    expect(stdout).toContain('The cluster could not be read: cannot invoke coder-provisioner');
    expect(stdout).toContain('woken by timer: failed: Down: no [2J answer');
    expect(stdout).toMatch(/Next pass: in (59m|1h).* \(a retry after 4 failed in a row\)/);
  });
});
