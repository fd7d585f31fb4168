import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, describe, expect, it } from 'vitest';
import { stringify } from 'yaml';
import { operators as coder } from '../../functions/coder/operators.ts';
import { nodeClasses } from '../../functions/hetzner/api/node-class.ts';
import { operators as hetzner } from '../../functions/hetzner/operators.ts';
import { sweepOperator } from '../../functions/hetzner/sweep/operator.ts';
import { nodeClaims } from '../../functions/karpenter/apis/kinds.ts';
import { RESERVED_TAINT } from '../../functions/karpenter/apis/labels.ts';
import { nodePools } from '../../functions/karpenter/apis/nodepool.ts';
import { crdsOf } from '../../infra/manifests/crds.ts';
import {
  claimManifest,
  classManifest,
  launchLabels,
  plantServer,
  supplyHetzner,
} from '../../sandbox/fixtures/hetzner.ts';
import { planeCrd } from '../../sandbox/stand-ins/coder/plane-crd.ts';
import { Sandbox } from '../../sandbox/testkit/sandbox.ts';
import { runWithMiddleware } from '../../shared/controller/pass.ts';
import { MemoryTable } from '../../shared/effects/memory-table.ts';
import { connectTo } from '../../shared/kube/connect.ts';
import { deployments, namespaces, nodes } from '../../shared/kube/kinds.ts';
import { deployedGate } from '../../shared/platform/aws/stage/safety.ts';
import { readRecord } from '../../shared/safety/driver.ts';
import { gate } from '../../shared/safety/gate.ts';
import { leaseId, readLease } from '../../shared/workqueue/lease.ts';
import { bareStage, startAws } from '../support/bare-stage.ts';
import { CHART, startAsPod, toolsFor } from '../support/chart.ts';
import { runCli } from '../support/cli.ts';
import { isReadyNow } from '../support/operators/hetzner.ts';
import { poolManifest } from '../support/operators/planning.ts';
import { provisionerCase } from '../support/operators/provisioner.ts';
import { CLUSTER, startWorld } from '../support/world.ts';

let world, cloud, stage;

beforeAll(async () => {
  world = await startWorld({ operators: [...coder, ...hetzner], crds: [planeCrd], scheduler: false });
  [cloud] = await Promise.all([supplyHetzner(world.sandbox), startAws(world.sandbox)]);
  stage = await bareStage('prod', world.operators);
  world.configure(cloud.settings);
  Object.assign(world.credentials, cloud.credentials);
  await world.admin.applyAll([classManifest('default')]);
});
afterEach(() => world.halt());
afterAll(() => world?.stop());

const serverNames = () => (
  cloud.project.advance(),
  [...cloud.project.servers.values()].map(({ name }) => name)
);
const expectReady = (claim) =>
  expect.poll(async () => isReadyNow(await world.admin.get(nodeClaims, claim))).toBe(true);

it('switches to `run` in the middle of a launch, buys one server, and holds AWS when it returns with its backlog', async () => {
  // The outage: after the purchase nothing of AWS's goes on, and events pile up.
  const outage = {};
  outage.promise = new Promise((resolve) => (outage.resolve = resolve));
  const backlog = [];
  let down = false;
  const freezeAfterPurchase = {
    async call(operation, next) {
      const result = await next(operation);
      down ||= operation.target === 'POST /servers';
      if (down) await outage.promise;
      return result;
    },
  };
  const aws = await world.run({
    gate: deployedGate(stage.deployment),
    middleware: [(request, next) => next({ ...request, taps: [freezeAfterPurchase, ...request.taps] })],
    deliver: (event, put) => (down ? backlog.push(event) : put(event)),
  });
  try {
    await world.admin.applyAll([claimManifest('first', 'default')]);
    await expect.poll(serverNames).toEqual(['first']);
    expect((await world.admin.get(nodeClaims, 'first')).status?.providerID).toBeUndefined();

    const { helm } = await toolsFor(world.sandbox);
    const values = {
      mode: 'run',
      cluster: CLUSTER,
      operators: ['hetzner'],
      replicas: 0,
      run: { takeOver: true, settings: cloud.settings },
    };
    const flags = Object.entries(values).flatMap(([name, value]) => [
      '--set-json',
      `${name}=${JSON.stringify(value)}`,
    ]);
    expect(
      await helm('install', 'outboard', CHART, '-n', 'outboard', '--create-namespace', ...flags),
    ).toMatchObject({ code: 0 });
    const pod = await startAsPod(world.sandbox, 'outboard', {
      ...cloud.credentials,
      AWS_ENDPOINT_URL: 'http://127.0.0.1:1',
    });
    await expectReady('first');
    await world.admin.applyAll([claimManifest('second', 'default')]);
    await expectReady('second');
    expect(await pod.stop()).toMatchObject({ code: 0 });
  } finally {
    down = false;
    outage.resolve();
  }

  await world.admin.applyAll([claimManifest('third', 'default')]);
  for (const event of backlog) await aws.runtime.put(event);

  expect(backlog.length).toBeGreaterThan(3);
  const reasonOf = async (name) =>
    readLease(await world.table.get(leaseId('hetzner-node-claim', { cluster: CLUSTER, name }))).history[0]
      ?.reason;
  await expect
    .poll(() => Promise.all(['first', 'second', 'third'].map(reasonOf)))
    .toEqual(Array(3).fill('OtherDriver'));
  // The frozen pass reports what it did before the outage, and nothing after it.
  expect(
    world.passes
      .filter(({ key }) => key.name !== 'default' && key.name)
      .flatMap(({ changes }) => changes)
      .at(-1),
  ).toMatch(/cx23.*first|first.*cx23/);

  expect(serverNames()).toEqual(['first', 'second']);

  const takeOver = ['cluster', 'take-over', CLUSTER, '--stage', 'prod', '--kubeconfig', world.kubeconfig];
  expect(await runCli(takeOver)).toMatchObject({ code: 0 });
  await aws.runtime.sweep('resync');
  await expectReady('third');
  expect(
    cloud.hetzner.calls.filter(({ method, path }) => method === 'POST' && path === '/v1/servers'),
  ).toHaveLength(3);
  await world.expectSoundStatus();
});

it('deletes no server when the table is lost and the kubeconfig leads to an empty cluster', async ({
  onTestFinished,
}) => {
  const crds = crdsOf(hetzner.map(({ declaration }) => declaration));
  const empty = await Sandbox.start({ crds, controllers: false, scheduler: false, node: false });
  onTestFinished(() => empty.stop());
  const request = world.request(sweepOperator, undefined, { now: () => Date.now() + 3600_000 });
  const misled = {
    ...request,
    world: { ...request.world, connection: connectTo(empty), table: new MemoryTable() },
  };
  const writes = [];
  const refuseWrites = {
    call: (operation, next) =>
      operation.writes && operation.system === 'hetzner'
        ? Promise.reject(new Error(String(writes.push(operation.words))))
        : next(operation),
  };

  const { outcome } = await runWithMiddleware(misled, [
    gate({ ...deployedGate(stage.deployment), send: async () => {} }),
  ]);

  expect(outcome).toMatchObject({ reason: 'WrongCluster' });
  expect(serverNames()).toEqual(['first', 'second', 'third']);
  expect(await readRecord(empty.admin.connection)).toEqual({ pauses: [] });
  // What the pin prevented.
  await runWithMiddleware({ ...misled, taps: [refuseWrites] }, []);
  expect(writes).toHaveLength(3);
});

it('collects no garbage while node disruption is paused, and does once it is resumed', async () => {
  plantServer(cloud.project, 'stray', launchLabels('stray'));
  const brake = (verb) => runCli([verb, '--stage', 'prod', '--disruption']);
  const sweep = () => runWithMiddleware(world.request(sweepOperator), [gate(deployedGate(stage.deployment))]);

  expect(await brake('pause')).toMatchObject({ code: 0 });
  await sweep();
  expect(serverNames()).toContain('stray');

  expect(await brake('resume')).toMatchObject({ code: 0 });
  await expect.poll(async () => (await sweep(), serverNames())).not.toContain('stray');
});

describe('cluster remove', () => {
  let file, ci;
  const STAYS = '# Our fleet\nclusters:\n  other: {} # stays\n';
  const remove = (...flags) =>
    runCli(
      ['cluster', 'remove', CLUSTER, '--config', file, '--kubeconfig', world.sandbox.kubeconfig, ...flags],
      { env: cloud.credentials },
    );

  async function writeSettings(section = {}) {
    const clusterUid = (await world.admin.get(namespaces, 'kube-system')).metadata.uid;
    const text = stringify({ [CLUSTER]: { clusterUid, ...cloud.settings, ...section } });
    writeFileSync(file, STAYS + text.replace(/^(?=.)/gm, '  '));
  }

  beforeAll(async () => {
    file = join(world.sandbox.folder, 'outboard.yaml');
    ci = await provisionerCase(world);
    await ci.pass();
    await writeSettings();
  });

  it.concurrent.for([
    [[], 2, /pass --keep .* or --destroy/],
    [['--keep', '--stage', 'canary'], 1, /driven by stage prod .*--take-over/],
    [['--destroy', '--dead', '--yes'], 2, /answers; leave out --dead/],
  ])('refuses %j', async ([flags, code, message], { expect }) => {
    expect(await remove(...flags)).toMatchObject({ code, stderr: expect.stringMatching(message) });
  });

  it('shows a plan before it destroys, and does nothing without a yes', async () => {
    const { code, stdout, stderr } = await remove('--destroy', '--stage', 'prod');

    expect([code, stderr]).toEqual([2, expect.stringContaining('pass --yes')]);
    expect(stdout).toMatch(
      /delete CoderProvisioner.*revoke.*delete NodeClaim first.*To be deleted at Hetzner: 3 servers/s,
    );
    expect([serverNames().length, ci.coder.keys.all.length]).toEqual([3, 1]);
    expect((await readRecord(world.connection)).driver).toMatchObject({ type: 'stage', stage: 'prod' });
  });

  it('keeps everything, takes off only our own finalizers and taints, stops the stage and lists what bills', async () => {
    const before = await ci.read();
    const { finalizers } = before.metadata;
    await world.admin.patch(await world.admin.kindOf(before), before, {
      metadata: { finalizers: [...finalizers, 'outboard.dev/cleanup'] },
    });
    const theirs = { key: 'example.com/theirs', effect: 'NoSchedule' };
    const taints = [theirs, { ...RESERVED_TAINT, value: 'first' }];
    await world.admin.patch(nodes, { metadata: { name: 'first' } }, { spec: { taints } });

    const { code, stdout } = await remove('--keep', '--stage', 'prod');

    expect([code, stdout]).toEqual([
      0,
      expect.stringMatching(/Still billed at Hetzner: 3 servers.*first.*helm uninstall/s),
    ]);
    expect((await ci.read()).metadata.finalizers).toEqual(finalizers);
    expect((await world.admin.get(nodes, 'first')).spec.taints).toEqual([theirs]);
    expect([serverNames().length, ci.coder.keys.all.length, readFileSync(file, 'utf8')]).toEqual([
      3,
      1,
      STAYS,
    ]);
    const { outcome } = await runWithMiddleware(world.request(sweepOperator), [
      gate(deployedGate(stage.deployment)),
    ]);
    expect(outcome.reason).toBe('OtherDriver');
  });

  it("destroys objects, keys, nodes and servers, and no other cluster's", async () => {
    await world.admin.applyAll([poolManifest('main', 'default')]);
    plantServer(cloud.project, 'orphan', launchLabels('orphan'));
    plantServer(cloud.project, 'foreign', launchLabels('foreign', 'another-cluster'));
    await writeSettings();

    const { code, stdout, stderr } = await remove('--destroy', '--yes');

    expect([code, stderr, stdout]).toEqual([
      0,
      '',
      expect.stringContaining('Still billed at Hetzner: no server'),
    ]);
    expect([serverNames(), ci.coder.keys.all, await world.admin.list(nodeClasses)]).toEqual([
      ['foreign'],
      [],
      [],
    ]);
    expect(await world.admin.list(nodePools)).toEqual([]);
    const nodeNames = (await world.admin.list(nodes)).map(({ metadata }) => metadata.name);
    expect(nodeNames.filter((name) => ['first', 'second', 'third', 'orphan'].includes(name))).toEqual([]);
    await expect.poll(() => ci.get(deployments, 'provisioner-ci')).toBeUndefined();
  });

  it('lists the servers of a dead cluster, and deletes them when told that it is', async () => {
    plantServer(cloud.project, 'left-behind', launchLabels('left-behind'));
    await writeSettings();
    await world.sandbox.controlPlane.stopApiServer();

    expect(await remove('--keep')).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/Still billed at Hetzner: 1 server.*left-behind/s),
      stderr: expect.stringContaining('pass --dead'),
    });
    expect(await remove('--destroy', '--dead', '--yes')).toMatchObject({ code: 0 });
    expect([serverNames(), readFileSync(file, 'utf8')]).toEqual([['foreign'], STAYS]);
  });
});
