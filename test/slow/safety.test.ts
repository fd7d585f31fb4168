import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, afterEach, beforeAll, describe, expect, it } from 'vitest';
import { onlyWhileLeading } from '../../cli/local/leader-fence.ts';
import { provisionerOperator } from '../../functions/coder/provisioner/reconciler.ts';
import { planeCrd } from '../../sandbox/stand-ins/coder/plane-crd.ts';
import { runWithMiddleware } from '../../shared/controller/pass.ts';
import { MemoryTable } from '../../shared/effects/memory-table.ts';
import { configMaps, deployments, leases, namespaces } from '../../shared/kube/kinds.ts';
import { declareClusterLoop } from '../../shared/operator/declaration.ts';
import { defineClusterOperator } from '../../shared/operator/operator.ts';
import { deployedGate, deployedPauses } from '../../shared/platform/aws/stage/safety.ts';
import { claim, readRecord, recordedPauses } from '../../shared/safety/driver.ts';
import { gate, RECHECK_KEY } from '../../shared/safety/gate.ts';
import { FRESH_MS, NOTICE_MS } from '../../shared/safety/hold.ts';
import { LeaseObserver } from '../../shared/safety/lease-observer.ts';
import { memoryPins } from '../../shared/safety/pin.ts';
import { RATE_LIMIT, rateLimit } from '../../shared/safety/rate-limit.ts';
import { RECORD } from '../../shared/safety/rules.ts';
import { upstreamHold } from '../../shared/safety/upstream.ts';
import { bareStage, startAws } from '../support/bare-stage.ts';
import { runCli, startCli } from '../support/cli.ts';
import { kind, provisionerCase } from '../support/operators/provisioner.ts';
import { CLUSTER, startWorld } from '../support/world.ts';

const QUICK = { freshMs: 50, recheckEveryMs: 300 };
const OTHER_UID = '00000000-0000-4000-8000-000000000000';
const driverNamed = (name) => ({
  identity: { type: 'run', host: name },
  cluster: CLUSTER,
  takeOverCommand: `take over as ${name}`,
});
const localGate = (more) => ({ driver: () => driverNamed('us'), pins: memoryPins(), ...QUICK, ...more });

let world, ci, stage;
let replicas = 1;

beforeAll(async () => {
  world = await startWorld({ operators: [provisionerOperator], crds: [planeCrd], scheduler: false });
  [ci] = await Promise.all([provisionerCase(world), startAws(world.sandbox)]);
  stage = await bareStage('prod', world.operators);
  await ci.pass();
});
afterEach(async () => {
  await world.halt();
  await world.admin.delete(configMaps, { metadata: RECORD });
  world.configure({});
  world.table = new MemoryTable();
  world.passes.length = world.logs.length = world.clockOffsetMs = 0;
});
afterAll(() => world?.stop());

const history = async () =>
  JSON.parse(
    (await world.table.list(`keys/${CLUSTER}`)).get(`coder-provisioner/${ci.namespace}/ci`)?.history ?? '[]',
  );
const applied = async () => (await ci.get(deployments, 'provisioner-ci')).spec.replicas === replicas;
const edit = () => ci.edit({ replicas: ++replicas });

/** Makes a change, and sees it held back for this reason. Returns the message. */
async function expectHeld(reason) {
  const editedAt = Date.now() + world.clockOffsetMs;
  const { metadata } = await edit();
  await expect.poll(async () => (await history()).find(({ at }) => at >= editedAt)?.reason).toBe(reason);
  expect(await applied()).toBe(false);
  expect((await ci.read()).metadata.resourceVersion).toBe(metadata.resourceVersion);
  return (await history())[0].message;
}
const expectCaughtUp = () => expect.poll(applied).toBe(true);

/** One pass through a gate, with no queue. */
const gated = (middleware, operator = provisionerOperator, overrides) =>
  runWithMiddleware(
    world.request(
      operator,
      operator === provisionerOperator ? { metadata: { name: 'ci', namespace: ci.namespace } } : undefined,
      overrides,
    ),
    [middleware],
  );
const gateAlone = (options) => gate({ ...options, send: async () => {} });

async function holdLease(name, spec = {}) {
  const renewTime = new Date().toISOString().replace('Z', '000Z');
  const metadata = { name, namespace: await world.namespace('upstream') };
  return world.admin.apply(leases, {
    metadata,
    spec: { holderIdentity: 'go-operator', leaseDurationSeconds: 3600, renewTime, ...spec },
  });
}

describe('modes', () => {
  it('observe reports what it would change and writes nothing, even beside a live upstream', async ({
    onTestFinished,
  }) => {
    const lease = await holdLease('coder-k8s-controller.coder.com');
    onTestFinished(() => world.admin.delete(leases, lease));
    world.configure({ operators: { coder: 'observe' } });
    const { metadata } = await ci.edit({ replicas: ++replicas, tags: { observed: 'yes' } });
    const coderWrites = ci.coderWrites().length;

    await world.run({ gate: localGate() });

    await expect
      .poll(async () => (await history())[0])
      .toMatchObject({ observed: true, changes: expect.arrayContaining([expect.stringMatching(/key/)]) });
    expect((await ci.read()).metadata.resourceVersion).toBe(metadata.resourceVersion);
    expect([await applied(), ci.coderWrites().length]).toEqual([false, coderWrites]);
    expect(await readRecord(world.connection)).toEqual({ pauses: [] });
  });

  it('off runs no pass', async () => {
    world.configure({ operators: { coder: 'off' } });
    await edit();
    const outboard = await world.run({ gate: localGate() });
    await outboard.runtime.sweep('resync');
    await world.quiet(200);

    expect([world.passes, await applied()]).toEqual([[], false]);
  });
});

describe('never two drivers', () => {
  it("waits while upstream's Lease is live in any namespace, with one timer for all keys, and starts when it expires", async ({
    onTestFinished,
  }) => {
    const lease = await holdLease('coder-k8s-controller.coder.com');
    const others = await Promise.all(['a', 'b', 'c'].map((name) => ci.another(name)));
    onTestFinished(() => world.admin.delete(leases, lease));
    await world.run({ gate: localGate() });

    expect(await expectHeld('UpstreamRunning')).toContain(
      `go-operator holds Lease ${lease.metadata.namespace}/`,
    );
    const timers = async () =>
      [...(await world.table.list(`keys/${CLUSTER}`))].filter(([, item]) => item.due > 0).map(([id]) => id);
    await expect.poll(timers).toEqual([`coder-provisioner//${RECHECK_KEY}`]);
    expect(await readRecord(world.connection)).toEqual({ pauses: [] });

    world.table.partitions.clear();
    world.clockOffsetMs = 3700_000;
    await expectCaughtUp();
    for (const other of others) await other.remove();
    await expect.poll(() => world.admin.list(kind)).toHaveLength(1);
  });

  it.for([-30_000, -86_400_000, 86_400_000])(
    'goes by the renewals that it sees, with a clock at upstream that is off by %i ms',
    async (skewMs, { onTestFinished }) => {
      const stamp = () =>
        new Date(Date.now() + world.clockOffsetMs + skewMs).toISOString().replace('Z', '000Z');
      const lease = await holdLease('skewed', { leaseDurationSeconds: 15, renewTime: stamp() });
      onTestFinished(() => world.admin.delete(leases, lease));
      // As on Lambda: each look is by a new instance, which has only the table to go by.
      const look = async () => {
        const { connection, table } = world;
        const settings = { upstreamLeases: { coder: ['skewed'] } };
        const question = { cluster: CLUSTER, family: 'coder', settings, connection, table };
        return (await upstreamHold({ ...question, now: world.platform.now, observer: new LeaseObserver() }))
          ?.message;
      };

      expect(await look()).toContain('may be running');
      for (let renewals = 0; renewals < 3; renewals++) {
        world.clockOffsetMs += 20_000;
        await world.admin.patch(leases, lease, { spec: { renewTime: stamp() } });
        expect(await look()).toContain('is running');
      }
      world.clockOffsetMs += 10_000;
      expect(await look()).toContain('is running');
      world.clockOffsetMs += 6000;
      expect(await look()).toBeUndefined();
    },
  );

  it('holds a pass beside an upstream whose clock is 30 s behind', async ({ onTestFinished }) => {
    const renewTime = new Date(Date.now() - 30_000).toISOString().replace('Z', '000Z');
    const lease = await holdLease('coder-k8s-controller.coder.com', { leaseDurationSeconds: 15, renewTime });
    onTestFinished(() => world.admin.delete(leases, lease));

    expect((await gated(gateAlone(localGate()))).outcome.reason).toBe('UpstreamRunning');
  });

  it('writes nothing in a pass that has outlasted the term of its leader', async () => {
    await edit();

    expect((await gated(onlyWhileLeading(() => false))).outcome.reason).toBe('NotLeading');
    expect(await applied()).toBe(false);
    await gated(onlyWhileLeading(() => true));
    expect(await applied()).toBe(true);
  });

  it('takes the Leases from the settings, and a released one as ended', async () => {
    const lease = await holdLease('renamed');
    const outcomeWith = async (coder) => {
      world.configure({ upstreamLeases: { coder } });
      return (await gated(gateAlone(localGate()))).outcome.reason;
    };

    expect(await outcomeWith(['renamed'])).toBe('UpstreamRunning');
    expect(await outcomeWith(['default/renamed'])).not.toBe('UpstreamRunning');
    await world.admin.patch(leases, lease, { spec: { holderIdentity: '' } });
    expect(await outcomeWith(['renamed'])).not.toBe('UpstreamRunning');
  });

  it('lets one of several that start at once become the driver', async () => {
    const names = ['a', 'b', 'c', 'd', 'e'];
    const records = await Promise.all(names.map((name) => claim(world.connection, driverNamed(name))));

    expect(names).toContain(records[0].driver.host);
    expect(new Set(records.map(({ driver }) => driver.host)).size).toBe(1);
  });

  it('refuses a second stage until it is told to take over, and then stops the first', async () => {
    const canary = await bareStage('canary', world.operators);
    const prod = () => gated(gateAlone({ ...deployedGate(stage.deployment), ...QUICK }));
    await prod();
    expect((await prod()).outcome.reason).not.toBe('OtherDriver');
    const outboard = await world.run({
      gate: { ...deployedGate(canary.deployment), ...QUICK, recheckEveryMs: 600_000 },
    });

    const message = await expectHeld('OtherDriver');
    expect(message).toContain('driven by stage prod');
    const command = /`outboard (.*)`/.exec(message)[1].split(' ');
    expect(await runCli([...command, '--kubeconfig', world.kubeconfig])).toMatchObject({ code: 0 });

    await expect.poll(async () => (await canary.deliverTo(outboard), applied())).toBe(true);
    expect((await prod()).outcome).toMatchObject({
      reason: 'OtherDriver',
      message: expect.stringContaining('stage canary'),
    });
  });

  it('refuses `run` beside a stage, unless told to take over; the next `run` needs no flag', async ({
    onTestFinished,
  }) => {
    await gated(gateAlone(deployedGate(stage.deployment)));
    const args = ['run', '--kubeconfig', world.kubeconfig];
    expect(await runCli(args)).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/driven by stage prod .*outboard run --take-over/),
    });

    for (const flags of [['--take-over'], []]) {
      await edit();
      const run = startCli([...args, ...flags]);
      onTestFinished(() => run.child.kill('SIGKILL'));
      await expectCaughtUp();
      run.child.kill('SIGTERM');
      expect((await run.exited).code).toBe(0);
    }
  });
});

describe('pause and resume', () => {
  const brake = (...args) => runCli([...args, '--stage', 'prod']);

  it('holds a stage within ten seconds and without the table, and catches up on resume', async () => {
    const outboard = await world.run({
      gate: { ...deployedGate(stage.deployment), recheckEveryMs: 600_000 },
    });
    await edit();
    await expectCaughtUp();

    expect(await brake('pause', '--cluster', CLUSTER, '--reason', 'incident 42')).toMatchObject({ code: 0 });
    expect(NOTICE_MS).toBeLessThan(10_000);
    await sleep(FRESH_MS);
    world.table.partitions.clear();
    expect(await expectHeld('Paused')).toMatch(
      /incident 42.*`outboard resume --stage prod --region us-east-1 --cluster test`/,
    );

    expect(await brake('resume')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('--cluster test'),
    });
    expect(await brake('resume', '--cluster', CLUSTER)).toMatchObject({ code: 0 });
    await expect.poll(async () => (await stage.deliverTo(outboard), applied())).toBe(true);
  });

  it.for([
    [{}, 'Paused'],
    [{ part: 'coder' }, 'Paused'],
    [{ cluster: CLUSTER, part: 'coder' }, 'Paused'],
    [{ part: 'disruption' }, 'disruption'],
    [{ cluster: CLUSTER, part: 'disruption' }, 'disruption'],
    [{ part: 'hetzner' }, 'free'],
    [{ cluster: 'other' }, 'free'],
    [{ cluster: 'other', part: 'disruption' }, 'free'],
  ])('a pause of %j leaves this pass: %s', async ([scope, expected], { onTestFinished }) => {
    const pauses = deployedPauses(stage.deployment);
    await pauses.put(scope);
    onTestFinished(() => pauses.remove(scope));

    const { outcome } = await gateAlone(deployedGate(stage.deployment))(
      world.request(provisionerOperator),
      async ({ settings }) => ({
        outcome: { reason: settings.disruptionPaused ? 'disruption' : 'free' },
      }),
    );

    expect(outcome.reason).toBe(expected);
  });

  it('pauses `run` from the cluster, with no AWS', async () => {
    const inCluster = (verb) =>
      runCli([verb, '--run', '--operator', 'coder', '--kubeconfig', world.kubeconfig], {
        env: { AWS_ENDPOINT_URL: 'http://127.0.0.1:1' },
      });
    await world.run({ gate: localGate() });
    expect(await inCluster('pause')).toMatchObject({ code: 0 });
    await sleep(QUICK.freshMs);

    expect(await expectHeld('Paused')).toContain('`outboard resume --run --operator coder`');
    expect(await inCluster('resume')).toMatchObject({ code: 0 });
    await expectCaughtUp();
  });

  it('stops a pass that is under way at its next write', async () => {
    const written = [];
    const write = (target) => ({
      system: 'test',
      target,
      writes: true,
      words: target,
      run: async () => written.push(target),
    });
    const declaration = declareClusterLoop({
      name: 'loop',
      family: 'coder',
      description: '',
      kind,
      watches: [],
    });
    const operator = defineClusterOperator(declaration, async ({ call }) => {
      await call(write('before'));
      await recordedPauses(world.connection).put({});
      await sleep(QUICK.freshMs + 5);
      await call(write('after'));
    });

    const { outcome } = await gated(gateAlone(localGate()), operator);

    expect([written, outcome]).toMatchObject([['before'], { type: 'wait', reason: 'Paused' }]);
  });

  it('writes nothing when it cannot tell whether it is paused', async () => {
    await edit();
    const pauses = { flags: '', list: () => Promise.reject(new Error('SSM is down')) };

    expect((await gated(gateAlone(localGate({ pauses })))).outcome).toMatchObject({
      type: 'failed',
      message: 'SSM is down',
    });
    expect(await applied()).toBe(false);
  });

  it.concurrent.for([
    [['pause', '--stage', 'typo'], /stage typo is not deployed/],
    [['pause', '--stage', 'prod', '--operator', 'codre'], /no operator "codre"/],
    [['pause', '--stage', 'prod', '--context', 'eu'], /go with --run/],
  ])('refuses %j, which would not pause what was meant', async ([args, message], { expect }) => {
    expect(await runCli(args)).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
  });
});

describe('the pin', () => {
  it('stops all work where kube-system has another UID than the settings say, observing too', async () => {
    for (const coder of ['active', 'observe']) {
      world.configure({ clusterUid: OTHER_UID, operators: { coder } });
      await world.run({ gate: localGate() });
      expect(await expectHeld('WrongCluster')).toContain('outboard cluster add test --repin');
    }
    expect(await readRecord(world.connection)).toEqual({ pauses: [] });
  });

  it.for([['plan'], ['why', 'coderprovisioner/ci']])(
    "`%s` shows no other cluster's objects",
    async (command) => {
      const config = join(world.sandbox.folder, `${command[0]}.yaml`);
      const { uid } = (await world.admin.get(namespaces, 'kube-system')).metadata;
      const clusters = { eu: { clusterUid: OTHER_UID }, us: { clusterUid: uid }, new: {} };
      writeFileSync(config, JSON.stringify({ clusters }));
      const flags = ['--config', config, '--kubeconfig', world.sandbox.kubeconfig, '-n', ci.namespace];
      const [eu, us, unpinned] = await Promise.all(
        Object.keys(clusters).map((name) => runCli([...command, '--cluster', name, ...flags])),
      );

      expect(eu).toMatchObject({
        code: 1,
        stdout: '',
        stderr: expect.stringContaining('not lead to cluster eu'),
      });
      expect(unpinned).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining('but to us') });
      expect([us.stderr, us.stdout === '']).toEqual(['', false]);
    },
  );

  it('keeps `run` from a cluster other than the one that it first saw with these servers', async () => {
    const home = join(world.sandbox.folder, 'state');
    const env = { XDG_STATE_HOME: home, HCLOUD_TOKEN: 'dummy', CLUSTER_NAME: 'eu' };
    // Another driver ends each run right after its pin is checked.
    await claim(world.connection, driverNamed('another'));
    const run = () => runCli(['run', '--kubeconfig', world.kubeconfig], { env });
    expect((await run()).stderr).toContain('driven by outboard run on another');
    const [file] = readdirSync(join(home, 'outboard', 'pins-v1')).map((name) =>
      join(home, 'outboard', 'pins-v1', name),
    );
    expect(readFileSync(file, 'utf8').trim()).toBe(
      (await world.admin.get(namespaces, 'kube-system')).metadata.uid,
    );

    writeFileSync(file, OTHER_UID);

    expect(await run()).toMatchObject({ code: 1, stderr: expect.stringContaining(`delete ${file}`) });
  });
});

it('shares its reads among passes', async () => {
  await claim(world.connection, driverNamed('us'));
  const paths = [];
  const connection = {
    endpoint: async () => connection,
    json: (request) => (paths.push(request.path), world.connection.json(request)),
  };
  const middleware = gateAlone(localGate({ freshMs: 600_000 }));
  const pass = () =>
    middleware(
      world.request(provisionerOperator, undefined, { world: { connection } }),
      async () => 'passed',
    );

  const results = [...(await Promise.all(Array.from({ length: 100 }, pass))), await pass()];

  expect([new Set(results), paths.length]).toEqual([new Set(['passed']), 3]);
});

it('slows and reports a key that fights with another controller, and still serves it', async () => {
  const limit = { ...RATE_LIMIT, perSecond: 0, burst: 6, gapMs: 400 };
  await world.run({ middleware: [rateLimit(limit)] });
  const deployment = { metadata: { name: 'provisioner-ci', namespace: ci.namespace } };
  const slowed = () => world.passes.filter(({ outcome }) => outcome.reason === 'PassingTooOften');

  while (slowed().length === 0) {
    await world.admin.patch(deployments, deployment, { spec: { replicas: 0 } });
    await expect.poll(applied, { interval: 5 }).toBe(true);
  }

  expect(slowed()[0].outcome.ms).toBeLessThanOrEqual(limit.gapMs);
  expect(
    world.logs.filter(({ level, reason }) => level === 'warn' && reason === 'PassingTooOften'),
  ).toHaveLength(1);
  expect(world.metrics.render()).toContain('reason="PassingTooOften"');
  await edit();
  await expectCaughtUp();
});
