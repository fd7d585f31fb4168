import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, afterEach, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { Election } from '../../forwarder/leader.ts';
import { provisionerOperator } from '../../functions/coder/provisioner/reconciler.ts';
import { freePort } from '../../sandbox/control-plane/daemon.ts';
import { connectTo } from '../../shared/kube/connect.ts';
import { leases, secrets } from '../../shared/kube/kinds.ts';
import { ApiProxy, refuse } from '../support/api-proxy.ts';
import { startWorldForForwarder } from '../support/forwarding.ts';
import { observer } from '../support/observer.ts';
import { Service } from '../support/service.ts';
import { StandInBus } from '../support/stand-in-bus.ts';

let world;
const running = [];
beforeAll(async () => {
  world = await startWorldForForwarder();
});
afterEach(() => Promise.all(running.splice(0).map((each) => each.stop())));
afterAll(() => world?.stop());

describe('leader election', () => {
  const timing = { durationSeconds: 3, renewWithinMs: 2000, everyMs: 100 };
  const holderOf = async (name) => (await world.admin.get(leases, name, 'default'))?.spec.holderIdentity;

  /** Notes in `timeline` when it starts and stops leading. */
  function candidate(name, id, timeline, { connection = world.connection, stopMs = 0, ...options } = {}) {
    const [stopping, seen] = [new AbortController(), observer()];
    const lead = () => (
      timeline.push(`${id} leads`),
      () => sleep(stopMs).then(() => timeline.push(`${id} stops`))
    );
    const election = new Election({
      connection,
      name,
      namespace: 'default',
      timing,
      log: seen.log,
      lead,
      ...options,
    });
    const ended = election.run(stopping.signal);
    running.push({ lines: seen.lines, stop: () => (stopping.abort(), ended) });
    return running.at(-1);
  }

  it('one of several leads, and on shutdown hands over without waiting for the Lease to run out', async () => {
    const timeline = [];
    const forAnHour = { timing: { durationSeconds: 3600, renewWithinMs: 60_000, everyMs: 100 } };
    const candidates = [0, 1, 2].map((id) => candidate('race', id, timeline, forAnHour));
    await expect.poll(() => candidates.filter(({ lines }) => /standing by/.test(lines[0]))).toHaveLength(2);
    expect(timeline).toHaveLength(1);

    await candidates[parseInt(timeline[0])].stop();
    await expect.poll(() => timeline.map((line) => line.slice(2))).toEqual(['leads', 'stops', 'leads']);
    expect((await world.admin.get(leases, 'race', 'default')).spec.leaseTransitions).toBe(1);
  });

  it('a leader whose calls hang stops before another takes over', async () => {
    const [timeline, proxy] = [[], await ApiProxy.start(world.sandbox)];
    const cutOff = candidate('hang', 'a', timeline, {
      connection: connectTo({ kubeconfig: proxy.kubeconfig() }),
    });
    await expect.poll(() => timeline.at(-1)).toBe('a leads');
    proxy.intercept = () => true;
    candidate('hang', 'b', timeline);
    await expect.poll(() => timeline.slice(-3)).toEqual(['a leads', 'a stops', 'b leads']);

    proxy.stop();
    expect(cutOff.lines).toContain('warn: no longer leading: Lease default/hang was not renewed');
  });

  it('a leader whose credential plugin hangs stops before another takes over', async () => {
    const [timeline, { folder }] = [[], world.sandbox];
    const [hang, kubeconfig] = [join(folder, 'hang'), join(folder, 'plugin.kubeconfig')];
    const config = JSON.parse(readFileSync(world.sandbox.kubeconfig, 'utf8'));
    const apiVersion = 'client.authentication.k8s.io/v1';
    const status = { token: config.users[0].user.token, expirationTimestamp: '2020-01-01T00:00:00Z' };
    const reply = JSON.stringify({ apiVersion, kind: 'ExecCredential', status });
    const args = ['-c', 'while [ -e "$0" ]; do sleep 0.1; done; echo "$1"', hang, reply];
    config.users[0].user = { exec: { apiVersion, command: 'sh', args, interactiveMode: 'Never' } };
    writeFileSync(kubeconfig, JSON.stringify(config));
    onTestFinished(() => rmSync(hang, { force: true }));
    candidate('plugin', 'a', timeline, { connection: connectTo({ kubeconfig }) });
    await expect.poll(() => timeline.at(-1)).toBe('a leads');

    writeFileSync(hang, '');
    candidate('plugin', 'b', timeline);

    await expect.poll(() => timeline.slice(-3)).toEqual(['a leads', 'a stops', 'b leads']);
  });

  it('a leader rides out a failed renewal', async () => {
    const [timeline, proxy] = [[], await ApiProxy.start(world.sandbox)];
    proxy.intercept = (_, response) => proxy.requests.length === 4 && refuse(response, 500);
    const connection = connectTo({ kubeconfig: proxy.kubeconfig() });
    candidate('blip', 'a', timeline, { connection, timing: { ...timing, renewWithinMs: 60_000 } });
    await expect.poll(() => proxy.requests.length).toBeGreaterThan(6);
    expect(timeline).toEqual(['a leads']);
  });

  it('a leader keeps its Lease while its work winds down, then releases it', async () => {
    const timeline = [];
    const slow = candidate('wind-down', 'a', timeline, { stopMs: 4000 });
    await expect.poll(() => timeline).toEqual(['a leads']);
    const next = candidate('wind-down', 'b', timeline);
    await slow.stop();
    await expect.poll(() => timeline).toEqual(['a leads', 'a stops', 'b leads']);
    await next.stop();
    expect(await holderOf('wind-down')).toBe('');
  });
});

describe('outboard forward', () => {
  const { kind } = provisionerOperator.declaration;

  async function forward({ bus, kubeconfig = world.kubeconfig, flags = [], env }) {
    const address = `127.0.0.1:${await freePort()}`;
    const args = [
      '--cluster',
      'prod',
      '--bus',
      bus.name,
      '--kubeconfig',
      kubeconfig,
      '--health-address',
      address,
    ];
    const service = Service.outboard(['forward', ...args, ...flags], {
      env: { AWS_ENDPOINT_URL: bus.url, ...env },
    });
    running.push(service);
    return Object.assign(service, { get: (path) => fetch(`http://${address}${path}`) });
  }
  async function startBus() {
    const bus = await new StandInBus().start();
    world.sandbox.onStop(() => bus.stop());
    return bus;
  }
  const statusOf = (service, path) => async () => (await service.get(path)).status;

  it('publishes with the permissions that we generate, and a standby takes over with a resync', async () => {
    const bus = await startBus();
    const first = await forward({ bus });
    await first.until('a resync', () => bus.detailsOf('Resync').length > 0);
    const standby = await forward({ bus });
    await standby.until('standing by', () => standby.output.includes('standing by'));
    expect(await statusOf(standby, '/readyz')()).toBe(200);
    await expect.poll(statusOf(first, '/readyz')).toBe(200);

    const metadata = { name: 'ci', namespace: 'default' };
    await world.admin.apply(kind, { metadata, spec: { controlPlaneRef: { name: 'coder' } } });
    await world.admin.apply(secrets, { metadata, stringData: { token: 'hunter2' } });
    const kinds = () => bus.detailsOf('ObjectChanged').map((each) => each.kind);
    await expect.poll(() => kinds().sort()).toEqual(['CoderProvisioner', 'Secret']);
    expect(new Set(bus.events.map(({ source }) => source))).toEqual(new Set(['outboard.cluster.prod']));
    expect(bus.detailsOf('Heartbeat').at(-1)).toEqual({
      schemaVersion: 1,
      ready: true,
      version: expect.stringMatching(/^\d+\./),
      kubernetes: expect.stringMatching(/^v1\./),
    });
    expect(await (await first.get('/metrics')).text()).toMatch(
      /changes_total\{kind="Secret",result="forwarded"\} 1/,
    );

    bus.events.length = 0;
    expect(await first.stop()).toBe(0);
    await expect
      .poll(() => bus.detailsOf('Resync').flatMap(({ concerns }) => concerns))
      .toContain('coder-provisioner');
    expect(await standby.stop('SIGINT')).toBe(0);
    const lease = await world.admin.get(leases, 'outboard-forwarder-outboard-test', 'kube-system');
    expect(lease.spec.holderIdentity).toBe('');
    expect(
      first.output
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line).level),
    ).not.toContain('WARN');
  });

  it('is healthy but not ready while a watch is refused', async () => {
    const proxy = await ApiProxy.start(world.sandbox);
    proxy.intercept = ({ url }, response) => url.pathname.endsWith('/secrets') && refuse(response, 403);
    const service = await forward({ bus: await startBus(), kubeconfig: proxy.kubeconfig() });
    await service.until('a warning', () => service.output.includes('cannot watch Secret'));
    const statuses = await Promise.all(
      ['/healthz', '/readyz', '/other'].map((path) => statusOf(service, path)()),
    );
    expect(statuses).toEqual([200, 503, 404]);

    proxy.intercept = () => false;
    await expect.poll(statusOf(service, '/readyz')).toBe(200);
  });

  it.each([
    [
      'a bus that does not exist',
      1,
      /bus typo does not exist.*check --bus/,
      () => ({ flags: ['--bus', 'typo'] }),
    ],
    ['a cluster name that cannot be one', 2, /cluster/, () => ({ flags: ['--cluster', 'Not A Name'] })],
    [
      'an unknown operator',
      2,
      /no operator "codr"; choose from coder/,
      () => ({ flags: ['--operators', 'codr'] }),
    ],
    ['a missing kubeconfig', 2, /pass --kubeconfig/, () => ({ kubeconfig: `${world.kubeconfig}-missing` })],
    [
      'a namespace that does not exist',
      1,
      /set POD_NAMESPACE/,
      () => ({ env: { POD_NAMESPACE: 'nowhere' } }),
    ],
    [
      'an expired token',
      1,
      /renew the token/,
      (proxy) => ({ kubeconfig: proxy.kubeconfig(undefined, { token: 'old' }) }),
    ],
    [
      'an unreachable cluster',
      1,
      /cannot reach the cluster/,
      (proxy) => (proxy.stop(), { kubeconfig: proxy.kubeconfig() }),
    ],
  ])('says in one line what to do about %s', async (_, code, line, optionsFor) => {
    const service = await forward({
      bus: await startBus(),
      ...optionsFor(await ApiProxy.start(world.sandbox)),
    });
    expect(await service.exited).toBe(code);
    expect(service.output.trim().split('\n')).toEqual([expect.stringMatching(line)]);
  });
});
