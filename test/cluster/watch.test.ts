import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { clusterEventSchema } from '../../events/schema.ts';
import { Forwarder } from '../../forwarder/forwarder.ts';
import { STREAM_TIMING } from '../../forwarder/stream.ts';
import { planeCrd } from '../../sandbox/stand-ins/coder/plane-crd.ts';
import { Sandbox } from '../../sandbox/testkit/sandbox.ts';
import { Kube } from '../../shared/effects/kube.ts';
import { EffectRunner } from '../../shared/effects/runner.ts';
import { connectTo } from '../../shared/kube/connect.ts';
import {
  configMaps,
  customResourceDefinitions,
  namespaces,
  pods,
  secrets,
  serviceAccounts,
} from '../../shared/kube/kinds.ts';
import { namespacedKind } from '../../shared/kube/types.ts';
import { ApiProxy, kubeStatus, refuse } from '../support/api-proxy.ts';
import { observer } from '../support/observer.ts';

let sandbox, admin, proxy, connection, forwarder, seen, events, namespace;
let cases = 0;

beforeAll(async () => {
  sandbox = await Sandbox.start({ controllers: false, scheduler: false, node: false });
  admin = sandbox.admin;
});
afterAll(() => sandbox?.stop());
beforeEach(async () => {
  namespace = `case-${++cases}`;
  await admin.apply(namespaces, { metadata: { name: namespace } });
  [proxy, seen, events] = [await ApiProxy.start(sandbox), observer(), []];
  connection = connectTo({ kubeconfig: proxy.kubeconfig() });
});
afterEach(() => {
  forwarder?.stop();
  connection.close();
});

const watchOf = (kind, rest) => ({ kind, interests: [{ name: 'first' }], ...rest });
const detailsOf = (type) => events.filter((each) => each['detail-type'] === type).map(({ detail }) => detail);
const changes = () => detailsOf('ObjectChanged').filter((each) => each.namespace === namespace);
const names = () => changes().map(({ name }) => name);
const resyncs = () => detailsOf('Resync').length;
const write = (name, kind = configMaps, rest = {}) =>
  admin.apply(kind, { metadata: { name, namespace }, ...rest });
const frame = (type, object) => `${JSON.stringify({ type, object })}\n`;

function start(watches = [watchOf(configMaps)], timing = {}) {
  const bus = {
    put: async (batch) => (events.push(...batch.map((each) => clusterEventSchema.parse(each))), []),
  };
  const quick = { ...STREAM_TIMING, firstRetryMs: 50, longestRetryMs: 1000, absentPollMs: 200, ...timing };
  forwarder = new Forwarder({ cluster: 'test', connection, watches, bus, timing: quick, ...seen }).start();
}

async function started(...options) {
  start(...options);
  await expect.poll(resyncs).toBeGreaterThan(0);
}

async function expectForwarding(name = 'proof', kind = configMaps) {
  await write(name, kind);
  await expect.poll(names).toContain(name);
}

/** The cluster as a pass sees it, and the echoes that its writes leave. */
function passView() {
  const trace = { echoes: [], changes: [] };
  const runner = new EffectRunner({ connection }, [], trace);
  return { kube: new Kube((operation) => runner.call(operation), trace), trace };
}

function customKind(name) {
  const kind = namespacedKind('example.com/v1alpha1', name);
  const spec = { ...planeCrd.spec, group: 'example.com', names: { kind: name, plural: kind.plural } };
  return { kind, crd: { ...planeCrd, metadata: { name: `${kind.plural}.example.com` }, spec } };
}

describe('the forwarder keeps no cache', () => {
  it('lists one item, watches from there, and only then resyncs; no list names a version', async () => {
    await write('old');
    const held = [];
    proxy.intercept = ({ isWatch }, response) => isWatch && held.push(response);
    start();
    await expect.poll(() => held).toHaveLength(1);
    await sleep(200);
    expect([events, forwarder.ready]).toEqual([[], false]);

    held[0].flushHeaders();
    await expect.poll(() => detailsOf('Resync')).toEqual([{ schemaVersion: 1, concerns: ['first'] }]);
    await passView().kube.list(configMaps);
    expect(proxy.requests.map(({ url }) => url.search)).toEqual([
      '?limit=1',
      expect.stringMatching(
        /watch=true&allowWatchBookmarks=true&resourceVersion=[1-9]\d*&timeoutSeconds=\d+/,
      ),
      '?limit=500',
    ]);
  });

  it('misses none of the writes that race with its start', async () => {
    const written = [];
    const writer = async () => {
      for (let after = 0; after < 10; after += resyncs())
        written.push((await write(`w${written.length}`)).metadata.name);
    };
    await write('old');
    const writing = writer();
    await started();
    const listed = await passView().kube.list(configMaps, { namespace });
    await writing;
    await expect
      .poll(() => [...listed.map(({ metadata }) => metadata.name), ...names()])
      .toEqual(expect.arrayContaining(written));
    expect(names()).not.toContain('old');
  });

  it("forwards every change to a Secret's data, as metadata, and never its annotations", async () => {
    await started([watchOf(secrets, { metadataOnly: true })]);
    for (const token of ['first-value', 'second-value']) {
      const secret = {
        apiVersion: 'v1',
        kind: 'Secret',
        metadata: { name: 'token', namespace },
        stringData: { token },
      };
      await sandbox.kubectl(['apply', '--validate=false', '-f', '-'], JSON.stringify(secret));
    }
    const { metadata } = await admin.patch(
      secrets,
      { metadata: { name: 'token', namespace } },
      { stringData: { token: 'third' } },
    );

    await expect.poll(changes).toHaveLength(3);
    expect(JSON.stringify(metadata.annotations)).toContain('second-value');
    const { uid, resourceVersion } = metadata;
    const named = { apiVersion: 'v1', kind: 'Secret', namespace, name: 'token', uid, resourceVersion };
    expect(changes()[2]).toEqual({ schemaVersion: 1, ...named, concerns: ['first'] });
    expect(proxy.requests.map(({ headers }) => /as=(\w+)/.exec(headers.accept)[1])).toEqual([
      'PartialObjectMetadataList',
      'PartialObjectMetadata',
    ]);
  });

  it('reports an object that leaves a field selector as deleted', async () => {
    await started([watchOf(pods, { fieldSelector: 'status.phase=Pending' })]);
    const pod = await write('pod', pods, { spec: { containers: [{ name: 'main', image: 'none' }] } });
    await admin.patchStatus(pods, pod, { phase: 'Running' });
    await expect.poll(() => changes().map(({ deleted }) => deleted)).toEqual([undefined, true]);
  });

  it('is not ready, and says why, when a custom resource refuses its selector', async () => {
    const { kind, crd } = customKind('Picky');
    await admin.installCrds([crd]);
    start([watchOf(kind, { fieldSelector: 'spec.size=1' })]);
    await expect.poll(() => proxy.requests.length).toBeGreaterThan(5);
    expect(seen.lines).toEqual([expect.stringMatching(/^warn: cannot watch Picky: .*spec\.size/)]);
    expect(forwarder.ready).toBe(false);
  });

  it('needs no right to a kind until its CRD is installed', async () => {
    const { kind, crd } = customKind('Forbidden');
    await write('nobody', serviceAccounts);
    connection = connectTo({ kubeconfig: await sandbox.kubeconfigFor('nobody', namespace) });
    start([watchOf(kind)]);
    await expect.poll(() => forwarder.ready).toBe(true);
    expect(await passView().kube.listIfServed(kind)).toBeUndefined();
    await admin.installCrds([crd]);
    await expect
      .poll(() => seen.lines.at(-1))
      .toMatch(/^warn: cannot watch Forbidden: .*grant that permission/);
    await expect(passView().kube.listIfServed(kind)).rejects.toThrow(/forbidden/);
    expect(forwarder.ready).toBe(false);
  });

  it("does not take someone else's version for an echo after a patch that changed nothing", async () => {
    const { kube, trace } = passView();
    const theirs = await write('shared', configMaps, { data: { edit: 'theirs' } });
    const unconditional = await kube.patch(configMaps, { metadata: { name: 'shared', namespace } }, {});
    expect(unconditional.metadata.resourceVersion).toBe(theirs.metadata.resourceVersion);
    expect(trace.echoes).toEqual([]);

    const { metadata } = await kube.patch(configMaps, theirs, { data: { edit: 'ours' } });
    expect(trace.echoes).toEqual([`${metadata.uid}@${metadata.resourceVersion}`]);
  });
});

describe('the watch survives', () => {
  it.each(['end', 'destroy'])("a connection's %s, resuming with no resync", async (close) => {
    await started();
    await expectForwarding('before');
    const [response] = proxy.takeWatches('configmaps');
    await write('between');
    response[close]();
    await expectForwarding('after');
    expect([names(), resyncs()]).toEqual([['before', 'between', 'after'], 1]);
  });

  it('a connection that stays open and says nothing', async () => {
    await started(undefined, { serverTimeoutSeconds: 1, graceMs: 300 });
    let silent;
    proxy.intercept = ({ isWatch }, response) =>
      isWatch && !silent && ((silent = response).flushHeaders(), true);
    await expect.poll(() => silent?.destroyed).toBe(true);
    await expect
      .poll(() => seen.lines.slice(-2))
      .toEqual([expect.stringMatching(/fell silent/), 'info: ConfigMap watch is live']);
  });

  it('a version ahead of the server, as after a restored etcd', async () => {
    const beforeTheRestore = JSON.stringify({ metadata: { resourceVersion: '999999999' } });
    proxy.intercept = (_, response) => proxy.requests.length === 1 && !!response.end(beforeTheRestore);
    await started(undefined, { serverTimeoutSeconds: 1 });
    await write('missed');
    await expect.poll(resyncs).toBe(2);
    await expectForwarding();
    expect(names()).toEqual(['proof']);
  });

  it('a kind so quiet that it gets no bookmark, with no resync', async () => {
    await started([watchOf(serviceAccounts)], { serverTimeoutSeconds: 1 });
    await write('moves-the-version-on');
    await expect.poll(() => proxy.requests.filter(({ isWatch }) => isWatch).length).toBeGreaterThan(2);
    await expectForwarding('proof', serviceAccounts);
    expect(resyncs()).toBe(1);
  });

  it('410 Gone, with a resync for every function that uses the kind', async () => {
    await started([
      watchOf(configMaps, { interests: [{ name: 'first' }, { name: 'second' }] }),
      watchOf(secrets, { interests: [{ name: 'other' }] }),
    ]);
    await expect.poll(() => detailsOf('Resync').flatMap(({ concerns }) => concerns)).toHaveLength(3);
    await expectForwarding('before');
    events.length = 0;
    proxy.intercept = (_, response) => ((proxy.intercept = () => false), refuse(response, 410));
    proxy.takeWatches('configmaps')[0].end();
    await expect.poll(() => detailsOf('Resync')).toMatchObject([{ concerns: ['first', 'second'] }]);
    await expectForwarding();
    expect(seen.lines).toEqual([]);
  });

  it.each([
    ['an ERROR event that says 410', frame('ERROR', kubeStatus(410, 'too old resource version'))],
    ['an ERROR event that says 504', frame('ERROR', kubeStatus(504, 'Too large resource version'))],
    ["a gateway's error page", '<html>Bad Gateway</html>\n'],
  ])('%s', async (_, text) => {
    await started();
    const [response] = proxy.takeWatches('configmaps');
    response.write(text);
    await expect.poll(resyncs).toBe(2);
    await expectForwarding();
    await expect.poll(() => response.destroyed).toBe(true);
  });

  it('429 on the list, waiting as long as it is told', async () => {
    proxy.intercept = (_, response) =>
      proxy.requests.length === 1 && refuse(response, 429, { 'retry-after': '1' });
    await started();
    expect(proxy.requests[1].at - proxy.requests[0].at).toBeGreaterThan(990);
    await expectForwarding();
  });

  it('a token rotated on disk', async () => {
    const tokenFile = join(sandbox.folder, 'rotated-token');
    const { token } = JSON.parse(readFileSync(sandbox.kubeconfig, 'utf8')).users[0].user;
    writeFileSync(tokenFile, 'old-token\n');
    connection = connectTo({ kubeconfig: proxy.kubeconfig(undefined, { tokenFile }) });
    // The old token works for as long as the proxy vouches for it.
    proxy.intercept = ({ headers }) => void (headers.authorization = `Bearer ${token}`);
    await started();
    await expectForwarding('before');

    proxy.intercept = () => false;
    writeFileSync(tokenFile, `${token}\n`);
    proxy.takeWatches('configmaps')[0].end();
    await expect
      .poll(() => proxy.requests.at(-1).isWatch && proxy.requests.length > 3 && forwarder.ready)
      .toBe(true);
    await expectForwarding();
    expect(proxy.requests[2].headers.authorization).toBe('Bearer old-token');
  });

  it('a CRD installed, removed and installed again while it runs', async () => {
    const { kind, crd } = customKind('Widget');
    const watchesChildren = () => proxy.requests.some(({ url }) => url.pathname.endsWith('configmaps'));
    start([watchOf(kind), watchOf(configMaps, { interests: [{ name: 'first', needs: kind }] })]);
    await expect.poll(() => forwarder.ready).toBe(true);
    expect([resyncs(), watchesChildren()]).toEqual([0, false]);

    for (const round of ['one', 'two']) {
      events.length = 0;
      await admin.installCrds([crd]);
      await expect.poll(() => resyncs() > 0 && forwarder.ready && seen.lines.at(-1)).toMatch(/is live/);
      await expectForwarding(`widget-${round}`, kind);
      await expectForwarding(`child-${round}`);
      await admin.delete(customResourceDefinitions, crd);
      await expect.poll(() => seen.lines.at(-1)).toBe('info: Widget is skipped until its CRD is installed');
      await expect.poll(() => admin.get(customResourceDefinitions, crd.metadata.name)).toBeUndefined();
      expect(forwarder.ready).toBe(true);
    }
    await expect.poll(() => proxy.watchesOf('configmaps').length).toBe(0);
  });

  it.each([
    ['resumes', '', (first, second) => ({ uids: [first, first, second], resyncs: 1 })],
    ['cannot resume', frame('ERROR', kubeStatus(410, 'expired')), (first) => ({ uids: [first], resyncs: 2 })],
  ])('an object deleted and recreated under its name during a gap, when it %s', async (_, last, expected) => {
    await started([
      watchOf(configMaps, { interests: [{ name: 'first', view: ({ metadata }) => metadata.name }] }),
    ]);
    const first = await write('same');
    await expect.poll(names).toEqual(['same']);
    const [response] = proxy.takeWatches('configmaps');
    await admin.delete(configMaps, first);
    const second = await write('same');
    await expect.poll(() => admin.list(configMaps, { namespace })).toHaveLength(1);
    response.end(last);
    await expect
      .poll(() => ({ uids: changes().map(({ uid }) => uid), resyncs: resyncs() }))
      .toEqual(expected(first.metadata.uid, second.metadata.uid));
  });

  it('a restarted API server, with no reconnect storm and no leaked socket', async () => {
    const kinds = [configMaps, secrets, pods];
    await started(
      kinds.map((kind) => watchOf(kind)),
      { firstRetryMs: 500, longestRetryMs: 2000 },
    );
    await expect.poll(() => forwarder.ready).toBe(true);
    await expectForwarding('before');
    const [before, stoppedAt] = [{ requests: proxy.requests.length, resyncs: resyncs() }, Date.now()];

    await sandbox.controlPlane.stopApiServer();
    await expect.poll(() => forwarder.ready).toBe(false);
    await sandbox.controlPlane.startApiServer();
    await expect.poll(() => forwarder.ready && resyncs() > before.resyncs).toBe(true);
    // The first resync may be for another kind, with this watch still to be told that it is too old.
    await expect
      .poll(async () => (await write('after', configMaps, { data: { at: String(Date.now()) } }), names()))
      .toContain('after');

    // At this pace each watch tries about once a second, with a list and a watch at most.
    const seconds = (Date.now() - stoppedAt) / 1000;
    expect(proxy.requests.length - before.requests).toBeLessThan(kinds.length * 2 * (seconds + 4));
    expect(proxy.sockets.size).toBeLessThanOrEqual(kinds.length);
    forwarder.stop();
    await expect.poll(() => proxy.sockets.size).toBe(0);
  });
});
