import { readdirSync, readFileSync } from 'node:fs';
import { CloudFormationClient, ListStacksCommand } from '@aws-sdk/client-cloudformation';
import {
  DescribeRuleCommand,
  EventBridgeClient,
  ListTargetsByRuleCommand,
  PutEventsCommand,
} from '@aws-sdk/client-eventbridge';
import { ListBucketsCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { CreateSecretCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { PurgeQueueCommand, ReceiveMessageCommand } from '@aws-sdk/client-sqs';
import { PutParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { matches } from '../../events/pattern.ts';
import { declarations } from '../../functions/declarations.ts';
import { descriptors } from '../../functions/descriptors.ts';
import { configSchema } from '../../functions/settings.ts';
import { crdsOf } from '../../infra/manifests/crds.ts';
import { clusterRolesOf } from '../../infra/manifests/rbac.ts';
import { deployedFunctions } from '../../infra/stack/functions.ts';
import { supplyControlPlane } from '../../sandbox/fixtures/coder.ts';
import { planeCrd } from '../../sandbox/stand-ins/coder/plane-crd.ts';
import { Sandbox } from '../../sandbox/testkit/sandbox.ts';
import { clusterRoleBindings, deployments, namespaces, serviceAccounts } from '../../shared/kube/kinds.ts';
import { leaseId, readLease } from '../../shared/workqueue/lease.ts';
import { EmulatedStage } from '../support/aws/emulated-stage.ts';
import { callerOf, denied, holderOf } from '../support/aws/iam.ts';
import { Project, resourcesOf } from '../support/aws/project.ts';
import { startRuntimeClient } from '../support/aws/runtime-client.ts';
import { resolveTemplate } from '../support/aws/template.ts';
import { startCli } from '../support/cli.ts';
import { kind } from '../support/operators/provisioner.ts';
import { conditionsIn } from '../support/world.ts';

const PROVISIONER = 'coder-provisioner';
const CI = { metadata: { name: 'ci', namespace: 'coder' } };
const DAEMONS = { metadata: { name: 'provisioner-ci', namespace: 'coder' } };
const STAGE = ['--stage', 'e2e'];
const settings = {
  clusters: {
    east: { kubeconfig: { ssm: '/clusters/east' }, operators: { coder: 'active' } },
    west: { kubeconfig: { secretsManager: 'clusters/west' }, operators: { coder: 'active' } },
    // A third name for west, which only looks. It has no forwarder.
    trial: { kubeconfig: { secretsManager: 'clusters/west' }, operators: { coder: 'observe' } },
    // Never reached. It is here so that every operator is deployed.
    idle: { kubeconfig: { ssm: '/clusters/idle' }, forwarder: { issuer: 'https://issuer.invalid' } },
  },
};
const functions = deployedFunctions(configSchema.parse(settings), descriptors);
const coder = declarations.filter(({ family }) => family === 'coder');

const project = new Project(settings);
const stage = new EmulatedStage(project, 'e2e');
const { lambda, own } = stage;
const AS_DEPLOYER = { AWS_ACCESS_KEY_ID: 'deployer' };
let recorder, deployment, events, east, west;

/** A real control plane in which the functions and the forwarder each hold only their generated permissions. */
async function startCluster(name) {
  const crds = new Map([planeCrd, ...crdsOf(coder)].map((crd) => [crd.metadata.name, crd]));
  const sandbox = await Sandbox.start({ crds: [...crds.values()] });
  const { admin } = sandbox;
  await admin.applyAll(clusterRolesOf(coder));
  const account = async (accountName, roles) => {
    const metadata = { name: accountName, namespace: 'kube-system' };
    await admin.apply(serviceAccounts, { metadata });
    for (const role of roles) {
      await admin.apply(clusterRoleBindings, {
        metadata: { name: `${accountName}-${role}` },
        roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: `outboard-${role}` },
        subjects: [{ kind: 'ServiceAccount', ...metadata }],
      });
    }
    return sandbox.kubeconfigFor(accountName, 'kube-system');
  };
  const forwarderKubeconfig = await account('forwarder', ['forwarder', 'election']);
  await admin.apply(namespaces, { metadata: { name: 'coder' } });

  let forwarder;
  const stopForwarder = () => (forwarder?.child.kill(), forwarder?.exited);
  sandbox.onStop(stopForwarder);
  return {
    ...(await supplyControlPlane(sandbox, 'coder')),
    sandbox,
    admin,
    kubeconfigFor: async (accountName) => readFileSync(await account(accountName, ['coder']), 'utf8'),
    replicas: async () => (await admin.get(deployments, DAEMONS.metadata.name, 'coder'))?.spec.replicas,
    ready: async () => conditionsIn(await admin.get(kind, 'ci', 'coder')).Ready,
    stopForwarder,
    startForwarder() {
      const flags = ['--cluster', name, '--bus', deployment.names.bus, '--kubeconfig', forwarderKubeconfig];
      const env = { ...project.env, AWS_ACCESS_KEY_ID: `outboard-e2e-us-east-1-forwarder-${name}` };
      forwarder = startCli(['forward', ...flags, '--operators', 'coder'], { env });
    },
  };
}

async function deploy() {
  await stage.deploy('operator');
  ({ recorder, deployment } = stage);
  events = new EventBridgeClient({});
}

beforeAll(async () => {
  const started = await Promise.allSettled([
    deploy(),
    startCluster('east').then((cluster) => (east = cluster)),
    startCluster('west').then((cluster) => (west = cluster)),
  ]);
  for (const { reason } of started) if (reason) throw reason;
}, 480_000);

afterAll(async () => {
  await Promise.all([east?.sandbox.stop(), west?.sandbox.stop(), stage.stop()]);
  project.remove();
});

const put = ({ source, 'detail-type': DetailType, detail }) => {
  const entry = {
    EventBusName: deployment.names.bus,
    Source: source,
    DetailType,
    Detail: JSON.stringify(detail),
  };
  return events.send(new PutEventsCommand({ Entries: [entry] }));
};

const changeTo = (cluster, detail = {}) => ({
  source: `outboard.cluster.${cluster}`,
  'detail-type': 'ObjectChanged',
  detail: { schemaVersion: 1, apiVersion: kind.apiVersion, kind: kind.kind, ...CI.metadata, ...detail },
});

/** moto runs no schedule, so this does what the deployed rule says. */
async function fireSchedule(sweep) {
  const { Targets } = await events.send(
    new ListTargetsByRuleCommand({ Rule: deployment.names.rule(PROVISIONER, sweep) }),
  );
  expect(Targets[0].Arn).toMatch(new RegExp(`:${deployment.names.queue(PROVISIONER)}$`));
  await deployment.queue(PROVISIONER).send([{ body: Targets[0].Input }]);
}

const leaseIn = async (cluster) =>
  readLease(await deployment.table.get(leaseId(PROVISIONER, { cluster, ...CI.metadata })));

const storeEastKubeconfig = async (account) => {
  const Value = await east.kubeconfigFor(account);
  const parameter = {
    Name: '/clusters/east',
    Type: 'SecureString',
    Tier: 'Advanced',
    Overwrite: true,
    Value,
  };
  await new SSMClient({}).send(new PutParameterCommand(parameter));
};

const drained = () =>
  expect
    .poll(() => deployment.queue(PROVISIONER).depth())
    .toMatchObject({ waiting: 0, running: 0, timers: 0 });

async function diagnose(cluster) {
  const { code, stdout } = await project.outboard('doctor', ...STAGE, '--cluster', cluster);
  return { code, stdout, failures: stdout.split('\n').filter((line) => line.startsWith('FAIL')) };
}

describe('a stage deployed to moto, step by step', () => {
  it('routes every sample by its deployed rules as the in-process router does', async () => {
    const samples = readdirSync('events/samples').map((file) =>
      JSON.parse(readFileSync(`events/samples/${file}`, 'utf8')),
    );
    const unaddressed = samples.map(({ detail: { concerns, ...detail }, ...rest }) => ({ ...rest, detail }));
    const strangers = [
      { ...changeTo('east'), source: 'another.product' },
      changeTo('east', { kind: 'Unwatched' }),
    ];
    const all = [...samples, ...unaddressed, ...strangers].map((event, index) => ({
      ...event,
      detail: { ...event.detail, index },
    }));

    for (const event of all) await put(event);

    for (const { name, pattern } of functions) {
      const QueueUrl = await deployment.queue(name).url();
      const delivered = [];
      for (let more = true; more;) {
        const { Messages = [] } = await deployment.sqs.send(
          new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: 10 }),
        );
        delivered.push(...Messages.map(({ Body }) => JSON.parse(Body).detail.index));
        more = Messages.length > 0;
      }
      await deployment.sqs.send(new PurgeQueueCommand({ QueueUrl }));
      const routed = all.filter((event) => matches(pattern, event)).map(({ detail }) => detail.index);
      expect(routed, name).not.toEqual([]);
      expect(delivered.sort(), name).toEqual(routed.sort());
    }
  });

  it('converges provisioners of one name in two clusters, from the packaged zips', async () => {
    await storeEastKubeconfig('functions');
    const secret = { Name: 'clusters/west', SecretString: await west.kubeconfigFor('functions') };
    await new SecretsManagerClient({}).send(new CreateSecretCommand(secret));
    await stage.poll([PROVISIONER, 'heartbeat']);

    for (const [cluster, replicas] of [
      [east, 1],
      [west, 2],
    ]) {
      cluster.startForwarder();
      await cluster.admin.apply(kind, { ...CI, spec: { controlPlaneRef: { name: 'coder' }, replicas } });
    }

    await expect.poll(() => Promise.all([east.ready(), west.ready()])).toEqual(['True/Ready', 'True/Ready']);
    expect([await east.replicas(), await west.replicas()]).toEqual([1, 2]);
    const keys = [east, west].flatMap((cluster) => cluster.coder.keys.all.map(({ key }) => key));
    expect(new Set(keys).size).toBe(2);
    for (const secretValue of [...keys, east.token, west.token])
      expect(JSON.stringify(lambda.logs)).not.toContain(secretValue);
  });

  it('publishes the series that the alarms on silence and the dashboard read', async () => {
    const alarm = Object.values(resourcesOf(project.template, 'CloudWatch::Alarm')).find(
      ({ AlarmName }) => AlarmName === 'outboard-e2e-silent-forwarder-east',
    );
    const Dimensions = [alarm.Dimensions.map(({ Name }) => Name)];
    const beat = {
      _aws: { CloudWatchMetrics: [{ Namespace: alarm.Namespace, Dimensions }] },
      ...Object.fromEntries(alarm.Dimensions.map(({ Name, Value }) => [Name, Value])),
    };

    await expect
      .poll(() => lambda.logs.find((line) => line[alarm.MetricName] && line.cluster === 'east'))
      .toMatchObject(beat);
    expect(lambda.logs.some((line) => line.outboard_passes_total > 0 && line.outcome === 'done')).toBe(true);
  });

  it('is found healthy by doctor, which names the fix for a missing permission and an absent forwarder', async () => {
    const healthy = await diagnose('east');
    expect(healthy).toMatchObject({ code: 0, failures: [] });
    expect(healthy.stdout).toContain('coder-provisioner in east: connection, CRD, rights, guards');

    const [role] = clusterRolesOf(coder);
    await west.admin.applyAll([
      { ...role, rules: role.rules.filter(({ resources }) => resources[0] !== 'rolebindings') },
    ]);
    const trial = { ...settings.clusters.trial, disruptionPaused: true };
    project.configure({ clusters: { ...settings.clusters, trial } });
    const { code, failures } = await diagnose('trial');
    project.configure(settings);
    await west.admin.applyAll([role]);

    expect(code).toBe(1);
    expect(failures).toEqual(
      expect.arrayContaining([
        expect.stringMatching(/settings: deployed: .* `outboard publish --stage e2e/),
        expect.stringMatching(/cluster trial: heartbeat: none yet; install the chart/),
        expect.stringMatching(/coder-provisioner in trial: rights: may not .*rolebindings.*outboard rbac/),
      ]),
    );
  });

  it('takes no notice of a cluster named in the detail of an event', async () => {
    await west.stopForwarder();
    await drained();
    await west.admin.patch(deployments, DAEMONS, { spec: { replicas: 7 } });
    const before = { east: await leaseIn('east'), west: await leaseIn('west') };

    await put(
      changeTo('east', {
        cluster: 'west',
        source: 'outboard.cluster.west',
        key: { cluster: 'west', ...CI.metadata },
      }),
    );

    await expect.poll(async () => (await leaseIn('east')).finished).toBeGreaterThan(before.east.finished);
    await drained();
    expect((await leaseIn('west')).started).toBe(before.west.started);
    expect(await west.replicas()).toBe(7);
  });

  it('shows in status what an observer would change, and what is paused', async () => {
    await put(changeTo('trial'));
    await expect.poll(async () => (await leaseIn('trial')).finished).toBeGreaterThan(0);
    await project.outboard('pause', ...STAGE, '--cluster', 'idle', '--reason', 'not built yet');

    const { code, stdout } = await project.outboard('status', ...STAGE);

    expect(code).toBe(0);
    expect(stdout).toMatch(/PAUSED: all work in cluster idle is paused .*not built yet/);
    expect(stdout).toMatch(
      /Cluster east: forwarder live, last heartbeat .*\n.*\n {2}coder-provisioner +1 +0 +0 +0/,
    );
    expect(stdout).toMatch(
      /Cluster trial: forwarder never heard[^]*coder\/ci is observed, and would:\n.*Deployment/,
    );
    expect(await west.replicas()).toBe(7);
  });

  it('repairs by a sweep what changed while the forwarder was down', async () => {
    await fireSchedule('resync');
    await expect.poll(west.replicas).toBe(2);
  });

  it('sets aside, logs and counts an unknown cluster, an unknown version and an oversized event', async () => {
    const bad = [
      changeTo('stranger'),
      changeTo('east', { schemaVersion: 2 }),
      changeTo('east', { padding: 'x'.repeat(70_000) }),
    ];

    for (const event of bad) await put(event);
    await east.admin.patch(kind, CI, { spec: { replicas: 3 } });

    await expect.poll(east.replicas).toBe(3);
    await expect.poll(() => deployment.queue(PROVISIONER).depth()).toMatchObject({ deadLetters: 3 });
    await expect
      .poll(() => lambda.logs.reduce((sum, line) => sum + (line.outboard_messages_set_aside_total ?? 0), 0))
      .toBe(3);
    expect(
      lambda.logs
        .filter(({ message }) => message === 'message set aside')
        .map(({ reason }) => reason)
        .sort(),
    ).toEqual([
      'cluster "stranger" is not in outboard.yaml',
      'detail.schemaVersion: unknown schema version',
      'larger than 64 KiB',
    ]);
  });

  it('reads the kubeconfig again when the cluster refuses its token', async () => {
    await storeEastKubeconfig('rotated');
    await east.admin.delete(serviceAccounts, { metadata: { name: 'functions', namespace: 'kube-system' } });
    // The API server remembers a good token for ten seconds. Until then the account has only lost its permissions.
    await east.admin.delete(clusterRoleBindings, { metadata: { name: 'functions-coder' } });

    await east.admin.patch(kind, CI, { spec: { replicas: 4 } });

    await expect.poll(east.replicas).toBe(4);
  });

  it(
    "runs a zip under Lambda's own runtime client, on Node 24",
    { timeout: 900_000 },
    async ({ onTestFinished }) => {
      await east.stopForwarder();
      await drained();
      await east.admin.patch(deployments, DAEMONS, { spec: { replicas: 9 } });
      const { cwd, properties, env } = await lambda.unpack(deployment.names.function(PROVISIONER));
      const runtime = await startRuntimeClient(cwd, properties, env);
      onTestFinished(() => runtime.stop());

      const Records = [{ messageId: 'one', body: JSON.stringify(changeTo('east')) }];
      const answer = await runtime.invoke('request-1', { Records });

      expect(answer).toEqual({ path: 'response', body: { batchItemFailures: [] } });
      expect(await east.replicas()).toBe(4);
      await expect.poll(() => runtime.client.output).toContain('"requestId":"request-1"');
      east.startForwarder();
    },
  );

  it('carries on in one cluster when the other has stopped, and says so in status', async () => {
    await west.sandbox.stop();

    await put(changeTo('west'));
    await fireSchedule('resync');
    await east.admin.patch(kind, CI, { spec: { replicas: 5 } });

    await expect.poll(east.replicas).toBe(5);
    await expect.poll(async () => (await leaseIn('west')).failures).toBeGreaterThan(0);
    const { clusters, queues } = JSON.parse(
      (await project.outboard('status', ...STAGE, '--cluster', 'west', '-o', 'json')).stdout,
    );
    expect(clusters).toMatchObject([
      {
        name: 'west',
        objects: [
          {
            key: 'coder/ci',
            outcome: 'failed',
            message: expect.stringContaining('cannot reach the cluster'),
          },
        ],
      },
    ]);
    expect(queues.find((each) => each.function === PROVISIONER).deadLetters).toBe(3);
  });

  it('is removed with recordings in its bucket', async () => {
    const s3 = new S3Client({});
    await s3.send(
      new PutObjectCommand({
        Bucket: await deployment.recordingsBucket(),
        Key: `${PROVISIONER}/kept`,
        Body: '{}',
      }),
    );
    const rule = new DescribeRuleCommand({ Name: deployment.names.rule(PROVISIONER, 'resync') });
    expect(await events.send(rule)).toMatchObject({ ScheduleExpression: 'rate(60 minutes)' });
    await east.stopForwarder();
    lambda.stop();
    delete own.lambda;

    await project.serverless(['remove', ...STAGE], AS_DEPLOYER);

    expect((await s3.send(new ListBucketsCommand({}))).Buckets).toEqual([]);
    const { StackSummaries } = await new CloudFormationClient({}).send(new ListStacksCommand({}));
    expect(StackSummaries).toMatchObject([{ StackStatus: 'DELETE_COMPLETE' }]);
    const { code, stdout } = await diagnose('east');
    expect(code).toBe(1);
    expect(stdout).toMatch(/FAIL {2}stage: bus: .*npx serverless deploy/);
  });

  it('has made only calls that the policy of each caller allows', async () => {
    const identities = resolveTemplate(project.template, { stack: 'outboard-e2e' });
    const named = (name) =>
      callerOf(identities.find((each) => each.name === name && each.type.startsWith('IAM')));
    const callers = [
      ['deployer', holderOf('deploy-policy.json')],
      ['operator', holderOf('operate-policy.json')],
      ...['east', 'west']
        .map((name) => `outboard-e2e-us-east-1-forwarder-${name}`)
        .map((name) => [name, named(name)]),
      ...[...coder.map(({ name }) => name), 'heartbeat'].map((name) => [
        deployment.names.function(name),
        named(deployment.names.role(name)),
      ]),
    ];

    for (const [key, caller] of callers) {
      const requests = recorder.requestsBy(key);
      expect.soft(requests, key).not.toEqual([]);
      expect.soft(await denied(caller, requests), key).toEqual([]);
    }
  });
});
