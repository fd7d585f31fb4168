import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import https from 'node:https';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, afterEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { WebSocketServer } from 'ws';
import { Tunnel } from '../../../functions/coder/common/tunnel.ts';
import { listenOnLoopback } from '../../../sandbox/control-plane/daemon.ts';
import { Connection } from '../../../shared/kube/connection.ts';
import { PLUGIN_TIMEOUTS } from '../../../shared/kube/exec-plugin.ts';
import { pods } from '../../../shared/kube/kinds.ts';
import { loadKubeconfig, parseKubeconfig } from '../../../shared/kube/kubeconfig.ts';
import { openWatch } from '../../../shared/kube/watch.ts';
import { agentByHost } from '../../../shared/util/agent.ts';
import { openHttp, sendHttp } from '../../../shared/util/http.ts';
import { proxyFromEnvironment } from '../../../shared/util/proxy.ts';
import { startProgram } from '../../support/cli.ts';
import { certificate } from '../../support/network/certificates.ts';
import { startProxy } from '../../support/network/proxies.ts';

const folder = mkdtempSync(join(tmpdir(), 'outboard-connection-'));
const tls = certificate(folder, 'server', { names: 'IP:127.0.0.1,DNS:cluster.test' });
const FRAME = { type: 'ADDED', object: { metadata: { resourceVersion: '2' } } };
const server = https.createServer(tls, ({ url, headers }, response) => {
  if (url.includes('watch')) return response.write(`${JSON.stringify(FRAME)}\n`);
  response.writeHead(headers.authorization === 'Bearer refused' ? 401 : 200).end(headers.authorization);
});
new WebSocketServer({ server }).on('connection', (socket) => socket.send(Buffer.from('\0..hello')));
const port = await listenOnLoopback(server);
afterEach(() => vi.unstubAllEnvs().useRealTimers());
afterAll(() => {
  server.close().closeAllConnections();
  rmSync(folder, { recursive: true });
});

const GET = { method: 'GET', path: '/' };
const cluster = { server: `https://127.0.0.1:${port}`, 'certificate-authority-data': btoa(tls.cert) };
const text = (user, more = {}) =>
  JSON.stringify({
    'current-context': 'x',
    clusters: [{ name: 'c', cluster: { ...cluster, ...more } }],
    users: [{ name: 'u', user }],
    contexts: [{ name: 'x', context: { cluster: 'c', user: 'u' } }],
  });
function connect(source, options = { connectTimeoutMs: 60_000 }) {
  const connection = new Connection(source, options);
  onTestFinished(() => connection.close());
  return connection;
}
async function proxyFor(scheme) {
  const proxy = await startProxy(scheme, { ports: [port], login: 'me:secret', tls });
  onTestFinished(() => proxy.stop());
  return proxy;
}

describe('proxies', () => {
  it.each(['http', 'https', 'socks5'])('carry watches and port-forwards by %s', async (scheme) => {
    const proxy = await proxyFor(scheme);
    const route = { server: `https://cluster.test:${port}`, 'proxy-url': proxy.url('me:secret') };
    const connection = connect(() => parseKubeconfig(text({ token: 't' }, route), 'stored'));
    const { signal } = new AbortController();

    await connection.send(GET);
    await connection.send(GET);
    const events = await openWatch(connection, { kind: pods }, { resourceVersion: '1' }, signal);
    const tunnel = await Tunnel.open(connection, { namespace: 'a', name: 'b', port: 1 }, signal);
    onTestFinished(() => void tunnel.destroy());

    expect(String(await once(tunnel, 'data'))).toBe('hello');
    expect((await events[Symbol.asyncIterator]().next()).value).toEqual(FRAME);
    // The requests and the watch shared one connection.
    expect(proxy.seen).toEqual(Array(2).fill({ scheme, target: `cluster.test:${port}`, login: 'me:secret' }));
  });

  it('carry calls to outside APIs and to AWS', async () => {
    const proxy = await proxyFor('http');
    vi.stubEnv('HTTPS_PROXY', proxy.url()).stubEnv('NO_PROXY', 'other.test');
    const url = new URL(`https://cluster.test:${port}`);

    const { reply } = await sendHttp(url, { method: 'GET', ca: tls.cert });
    const response = await openHttp(url, { agent: agentByHost(60_000), ca: tls.cert });

    expect([reply.status, response.resume().statusCode, proxy.seen.length]).toEqual([200, 200, 2]);
  });

  it.each([
    ['example.com', 'https://example.com', false],
    ['example.com', 'https://api.example.com', false],
    ['example.com', 'https://badexample.com', true],
    ['.example.com', 'https://example.com', true],
    ['*.EXAMPLE.com', 'https://api.example.com', false],
    ['example.com:443', 'https://example.com', false],
    ['example.com:443', 'https://example.com:6443', true],
    ['10.0.0.0/8', 'https://10.96.0.1', false],
    ['10.0.0.0/99,10.0.0.0/,,0.1', 'https://10.96.0.1', true],
    ['fd00::/8', 'https://[fd00::1]', false],
    ['[fd00::1]:443', 'https://[fd00::1]', false],
    ['', 'https://[::1]', false],
  ])('with NO_PROXY=%s, are used for %s: %s', (NO_PROXY, address, used) => {
    expect(!!proxyFromEnvironment(new URL(address), { HTTPS_PROXY: 'proxy:3128', NO_PROXY })).toBe(used);
  });
});

it.each([undefined, 'http', 'socks5'])('gives a silent address 3 s, with proxy %s', async (scheme) => {
  const silent = createServer((socket) => socket.on('error', () => {}).resume());
  const address = `127.0.0.1:${await listenOnLoopback(silent)}`;
  onTestFinished(() => void silent.close());
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
  const route = scheme ? { 'proxy-url': `${scheme}://${address}` } : { server: `https://${address}` };

  const sending = connect(() => ({ cluster: { ...cluster, ...route }, user: {} }), {}).send(GET);
  await once(silent, 'connection');
  vi.advanceTimersByTime(3000);

  await expect(sending).rejects.toThrow(/^cannot reach the cluster at .*: no connection within 3 s; check/);
});

it.each([
  ['exec', { exec: { command: 'true' } }],
  ['tokenFile', { tokenFile: 'token' }],
  ['token-file', { 'token-file': 'token' }],
  ['client-key', { 'client-certificate-data': 'eA==', 'client-key': 'key' }],
  ['certificate-authority', {}, { 'certificate-authority': 'ca' }],
  ['auth-provider gcp', { 'auth-provider': { name: 'gcp', config: { 'cmd-path': 'true' } } }],
  [
    'idp-certificate-authority',
    { 'auth-provider': { name: 'oidc', config: { 'idp-certificate-authority': 'ca' } } },
  ],
])('refuses a stored kubeconfig with %s', (field, user, more) => {
  expect(() => parseKubeconfig(text(user, more), 'of eu')).toThrow(
    `kubeconfig of eu has ${field}, and a stored`,
  );
});

it('reads a kubeconfig from a pipe more than once', async () => {
  const pipe = join(folder, 'pipe');
  await startProgram('mkfifo', [pipe]).exited;
  const writer = startProgram('sh', ['-c', 'printf %s "$1" > "$0"', pipe, text({ token: 't' })]);

  expect([1, 2].map(() => loadKubeconfig({ kubeconfig: pipe }).user.token)).toEqual(['t', 't']);
  await writer.exited;
});

describe('a credential plugin', () => {
  let count = 0;
  /** `$0` in the script is a file of its own. */
  function running(script, options) {
    const file = join(folder, `plugin-${++count}`);
    const user = { exec: { command: 'sh', args: ['-c', script, file] } };
    return { file, connection: connect(() => ({ cluster, user }), { connectTimeoutMs: 60_000, ...options }) };
  }
  const giving = (token, more = '') => `echo '{"status":{"token":"'${token}'"${more}}}'`;
  const RUNS = '$(echo >> "$0"; wc -l < "$0" | tr -d " ")';

  it('runs again only when its credential has expired', async () => {
    vi.useFakeTimers({ toFake: ['Date'], now: 0 });
    const { connection } = running(giving(RUNS, ',"expirationTimestamp":"1970-01-01T00:10:00Z"'));
    const tokenAt = (seconds) => (vi.setSystemTime(seconds * 1000), connection.json(GET));

    expect([await tokenAt(0), await tokenAt(590), await tokenAt(601)]).toEqual(
      [1, 1, 2].map((n) => `Bearer ${n}`),
    );
  });

  it('runs again after a 401', async () => {
    vi.useFakeTimers({ toFake: ['Date'], now: 0 });
    const { connection } = running(giving(`$([ ${RUNS} = 1 ] && echo refused || echo good)`));
    await connection.endpoint();
    vi.setSystemTime(1000);

    expect(await connection.json(GET)).toBe('Bearer good');
  });

  it('shows what it prints to standard error, and fails with the last line', async () => {
    const shown = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
    onTestFinished(() => shown.mockRestore());
    const { connection } = running('echo "Enter code ABCD" >&2; exit 3');

    await expect(connection.send(GET)).rejects.toThrow('plugin sh failed (exit code 3): Enter code ABCD');
    expect(shown).toHaveBeenCalledWith('Enter code ABCD\n');
  });

  it('holds no call past its deadline, and is ended with its children when nobody is there', async () => {
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    const { connection, file } = running('sleep 60 & echo $! > "$0.new"; mv "$0.new" "$0"; wait');
    const patient = connection.send(GET);
    await expect(connection.send(GET, AbortSignal.abort())).rejects.toThrow(
      'no credentials for the cluster in time',
    );
    while (!existsSync(file)) await new Promise(setImmediate);

    vi.advanceTimersByTime(PLUGIN_TIMEOUTS.unattendedMs);

    await expect(patient).rejects.toThrow('did not finish within 30 s');
    vi.useRealTimers();
    const state = () => startProgram('ps', ['-o', 'stat=', '-p', readFileSync(file, 'utf8').trim()]).exited;
    await expect.poll(async () => (await state()).stdout.trim()).toMatch(/^(Z|$)/);
  });

  it("may take longer than a command's first deadline", async () => {
    vi.useFakeTimers({ toFake: ['performance'] });
    const { connection } = running(giving('slow'), { waitsForSignIn: true });

    const reading = connection.json(GET, AbortSignal.abort());
    vi.advanceTimersByTime(45_000);

    expect(await reading).toBe('Bearer slow');
  });
});
