import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll, afterEach, beforeAll, expect, it, vi } from 'vitest';
import { stringify } from 'yaml';
import { listenOnLoopback } from '../../sandbox/control-plane/daemon.ts';
import { KUBERNETES, locate } from '../../sandbox/control-plane/programs.ts';
import { connectTo } from '../../shared/kube/connect.ts';
import { startProgram } from '../support/cli.ts';
import { certificate } from '../support/network/certificates.ts';
import { startProxy } from '../support/network/proxies.ts';

// kubectl is the judge: it and Outboard get the same files, and the server must see the same from both.
const folder = mkdtempSync(join(tmpdir(), 'outboard-kubeconfig-'));
const root = certificate(folder, 'root');
const middle = certificate(folder, 'middle', { issuer: 'root', isCa: true });
const names = 'IP:127.0.0.1,IP:0.0.0.0,DNS:cluster.test';
const leaf = certificate(folder, 'server', { issuer: 'middle', names });
const tls = { key: leaf.key, cert: leaf.cert + middle.cert };
const client = certificate(folder, 'client', { issuer: 'root' });
const stranger = certificate(folder, 'stranger');

const base64 = (text) => Buffer.from(text).toString('base64');
const jwt = (exp) =>
  ['{}', JSON.stringify({ exp })].map((part) => Buffer.from(part).toString('base64url')).join('.') + '.x';
const [FRESH, EXPIRED] = [jwt(9e9), jwt(1)];
const requests = [];
function answer(request, response) {
  const { url, socket, headersDistinct } = request;
  response.setHeader('content-type', 'application/json');
  if (url.includes('openid-configuration'))
    return response.end(JSON.stringify({ token_endpoint: `https://127.0.0.1:${port}/token` }));
  if (url === '/token')
    return response.end(JSON.stringify({ access_token: 'a', id_token: FRESH, refresh_token: 'second' }));
  requests.push({
    path: url.split('?')[0],
    sni: socket.servername || undefined,
    client: socket.getPeerCertificate?.().subject?.CN,
    ...Object.fromEntries(
      Object.entries(headersDistinct).filter(([name]) => /^(authoriz|imperson)/.test(name)),
    ),
  });
  response.end(JSON.stringify({ major: '1', minor: '34', gitVersion: 'v1.34.0' }));
}
const servers = [
  https.createServer({ ...tls, ca: root.cert, requestCert: true, rejectUnauthorized: false }, answer),
  http.createServer(answer),
];
const [port, plainPort] = await Promise.all(servers.map(listenOnLoopback));
const proxies = {};
beforeAll(async () => {
  for (const scheme of ['http', 'https', 'socks5'])
    proxies[scheme] = await startProxy(scheme, { ports: [port, plainPort], login: 'me:p@ss', tls });
});
afterEach(() => vi.unstubAllEnvs());
afterAll(() => {
  for (const server of servers) server.close().closeAllConnections();
  for (const proxy of Object.values(proxies)) proxy.stop();
  rmSync(folder, { recursive: true });
});

const LOGIN = 'me:p%40ss';
const server = `https://127.0.0.1:${port}`;
/** Only the proxies know this name. */
const named = { server: `https://cluster.test:${port}` };
/** Leads to our own port as well, and does not count as loopback. */
const unnamed = { server: `https://0.0.0.0:${port}` };
const noCa = { 'certificate-authority-data': undefined };
const config = (user = { token: 't' }, cluster = {}, more = {}) => ({
  apiVersion: 'v1',
  kind: 'Config',
  'current-context': 'x',
  clusters: [{ name: 'c', cluster: { server, 'certificate-authority-data': base64(root.cert), ...cluster } }],
  users: [{ name: 'u', user }],
  contexts: [{ name: 'x', context: { cluster: 'c', user: 'u' } }],
  ...more,
});
const only = (...fields) => Object.fromEntries(fields.map((field) => [field, config()[field]]));
const certData = { 'client-certificate-data': base64(client.cert), 'client-key-data': base64(client.key) };
const plugin = (status, more = {}, apiVersion = 'client.authentication.k8s.io/v1') => ({
  exec: { apiVersion, interactiveMode: 'IfAvailable', command: './bin/plugin', ...more },
  script: `printf %s "$KUBERNETES_EXEC_INFO" > "$(dirname "$0")/info"\ncat <<END\n${JSON.stringify({ apiVersion, kind: 'ExecCredential', status })}\nEND`,
});
const withPlugin = ({ exec, script }, user = {}, cluster = {}) => ({
  files: { config: config({ exec, ...user }, cluster), 'bin/plugin': `#!/bin/sh\n${script}\n` },
});
const oidc = (token) => ({
  'auth-provider': {
    name: 'oidc',
    config: {
      'idp-issuer-url': server,
      'idp-certificate-authority-data': base64(root.cert),
      'client-id': 'id',
      'id-token': token,
      'refresh-token': 'first',
    },
  },
});
const one = (...args) => ({ files: { config: config(...args) } });

/** Each is a function, because the proxies start later. `files.config` is the default `KUBECONFIG`. */
const WORKING = {
  'a client certificate and a token': () => one({ ...certData, token: 't' }),
  'a user name and password': () => one({ username: 'ann', password: 'pä:ss' }),
  'paths that are relative to the file': () => ({
    env: { KUBECONFIG: 'a/config' },
    files: {
      'a/config': config(
        { 'client-certificate': '../../client.crt', 'client-key': '../../client.key', tokenFile: 'token' },
        { ...noCa, 'certificate-authority': '../../root.crt' },
      ),
      'a/token': 'from-file\n',
    },
  }),
  'paths beside a link to the file': () => ({
    files: { 'a/real': config({ tokenFile: 'token' }), 'a/token': 'beside-real', token: 'beside-link' },
    link: ['a/real', 'config'],
  }),
  'a token and a tokenFile': () => ({
    files: { config: config({ token: 't', tokenFile: 'f' }), f: 'from-file' },
  }),
  impersonation: () =>
    one({
      token: 't',
      as: 'Jörg',
      'as-uid': '7',
      'as-groups': ['a', 'b'],
      'as-user-extra': { 'example.com/scope': ['one', 'two'] },
    }),
  'a server with a path': () => one(undefined, { server: `${server}/k8s/clusters/c-1/` }),
  'tls-server-name': () => one(undefined, { 'tls-server-name': 'cluster.test' }),
  'a CA that is not a root': () => one(undefined, { 'certificate-authority-data': base64(middle.cert) }),
  "a CA in the system's list": () => ({ ...one(undefined, noCa), env: { SSL_CERT_FILE: '../root.crt' } }),
  'YAML 1.1, nulls and a repeated key': () => ({
    files: {
      config: `current-context: old\n${stringify(config({ token: 't', exec: null, as: '' }, { ...noCa, 'insecure-skip-tls-verify': true })).replace('true', 'yes')}`,
    },
  }),
  'plain HTTP, which gets no token': () => one(undefined, { server: `http://127.0.0.1:${plainPort}` }),
  'no scheme and no user': () => ({
    files: {
      config: config(
        {},
        { ...noCa, server: `127.0.0.1:${plainPort}` },
        { contexts: [{ name: 'x', context: { cluster: 'c' } }] },
      ),
    },
  }),
  'entries spread over files, some missing or empty': () => ({
    env: { KUBECONFIG: 'missing::empty:a/config:b/config' },
    files: {
      empty: '',
      'a/config': { ...only('contexts'), users: [{ name: 'u', user: { tokenFile: 'token' } }] },
      'a/token': 'first',
      'b/config': config({ token: 'second', as: 'nobody' }),
    },
  }),
  'a broken entry that is not used': () => {
    const { users } = config();
    return one(
      undefined,
      {},
      { users: [...users, { name: 'other', user: { tokenFile: 'missing', exec: {} } }] },
    );
  },
  '--kubeconfig and --context before the defaults': () => ({
    choice: { kubeconfig: 'other', context: 'x' },
    files: { config: config(), other: config({ token: 'other' }, {}, { 'current-context': 'gone' }) },
  }),
  'the home folder': () => ({ env: { KUBECONFIG: '' }, files: { '.kube/config': config() } }),
  'a plugin with arguments and environment': () =>
    withPlugin(plugin({ token: '$1-$NAME' }, { args: ['one'], env: [{ name: 'NAME', value: 'two' }] })),
  'a plugin that wants the cluster': () =>
    withPlugin(
      plugin({ token: 'p' }, { provideClusterInfo: true }),
      {},
      {
        'tls-server-name': 'cluster.test',
        'disable-compression': true,
        extensions: [{ name: 'client.authentication.k8s.io/exec', extension: { audience: 'a' } }],
      },
    ),
  'a v1beta1 plugin that gives a certificate': () =>
    withPlugin(
      plugin(
        { clientCertificateData: client.cert, clientKeyData: client.key },
        { interactiveMode: undefined, provideClusterInfo: true },
        'client.authentication.k8s.io/v1beta1',
      ),
    ),
  'a plugin beside a token': () => withPlugin(plugin({ token: 'p' }), { token: 't' }),
  'a plugin beside a certificate': () => withPlugin(plugin({ token: 'p' }), certData),
  'an OIDC token': () => one(oidc(FRESH)),
  'an OIDC token that has expired': () => one(oidc(EXPIRED)),
  ...Object.fromEntries(
    ['http', 'https', 'socks5'].map((scheme) => [
      `proxy-url with ${scheme} and a password`,
      () => ({
        ...one(certData, { ...named, 'proxy-url': proxies[scheme].url(LOGIN) }),
        env: { NO_PROXY: '*' },
      }),
    ]),
  ),
  'HTTPS_PROXY with no scheme': () => ({
    ...one(undefined, named),
    env: {
      HTTPS_PROXY: proxies.http.url().slice(7),
      https_proxy: proxies.socks5.url(),
      NO_PROXY: 'luster.test',
    },
  }),
  http_proxy: () => ({
    ...one(undefined, { server: `http://cluster.test:${plainPort}` }),
    env: { http_proxy: proxies.http.url(LOGIN) },
  }),
  'HTTPS_PROXY and a loopback server': () => ({ ...one(), env: { HTTPS_PROXY: proxies.http.url() } }),
  'NO_PROXY with a range': () => ({
    ...one(undefined, unnamed),
    env: { HTTPS_PROXY: proxies.http.url(), no_proxy: 'a.test, 0.0.0.0/8' },
  }),
  'NO_PROXY with another port': () => ({
    ...one(undefined, unnamed),
    env: { HTTPS_PROXY: proxies.socks5.url(), NO_PROXY: '0.0.0.0:1' },
  }),
};

const REFUSED = {
  'another CA': [
    () => one(undefined, { 'certificate-authority-data': base64(stranger.cert) }),
    /certificate/,
  ],
  'a certificate for another name': [
    () => one(undefined, { 'tls-server-name': 'other.test' }),
    /other\.test/,
  ],
  'a missing tokenFile': [() => one({ tokenFile: 'missing' }), /tokenFile: ENOENT/],
  'groups with nobody to be': [() => one({ token: 't', 'as-groups': ['a'] }), /need "as"/],
  'a plugin that needs a terminal': [
    () => withPlugin(plugin({ token: 'p' }, { interactiveMode: 'Always' })),
    /needs a terminal/,
  ],
  'a plugin that is not installed': [
    () => withPlugin(plugin({}, { command: './nowhere', installHint: 'Get it\nhere' })),
    /not installed: Get it here/,
  ],
  'a plugin that gives nothing': [() => withPlugin(plugin({})), /printed no ExecCredential/],
  'a wrong proxy password': [
    () => one(undefined, { ...named, 'proxy-url': proxies.http.url('me:hunter2') }),
    /^(?!.*hunter2).*through the proxy http:.*407/,
  ],
  'a proxy of an unknown kind': [
    () => one(undefined, { 'proxy-url': 'ftp://127.0.0.1:1' }),
    /proxy-url must/,
  ],
};

/** kubectl asks for the version twice. */
const distinct = (list) => [...new Map(list.map((each) => [JSON.stringify(each), each])).values()];

/** Runs one client on fresh copies of the files. Returns all that it let others see. */
async function observe({ files, link, env, choice = {} }, ask) {
  const home = mkdtempSync(join(folder, 'case-'));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(home, name)), { recursive: true });
    writeFileSync(join(home, name), typeof content === 'string' ? content : stringify(content), {
      mode: 0o700,
    });
  }
  if (link) symlinkSync(...link.map((name) => join(home, name)));
  const inHome = (paths) => paths.replace(/[^:]+/g, (path) => join(home, path));
  for (const name of Object.keys(process.env).filter((each) => /_proxy$/i.test(each)))
    vi.stubEnv(name, undefined);
  for (const [name, value] of Object.entries({ HOME: '.', KUBECONFIG: 'config', ...env }))
    vi.stubEnv(name, /proxy/i.test(name) ? value : inHome(value));

  const problem = await ask({ ...choice, kubeconfig: choice.kubeconfig && inHome(choice.kubeconfig) });
  const read = (name) => {
    try {
      return readFileSync(join(home, name), 'utf8');
    } catch {
      return undefined;
    }
  };
  return {
    problem,
    requests: distinct(requests.splice(0)),
    proxied: distinct(Object.values(proxies).flatMap(({ seen }) => seen.splice(0))),
    execInfo: JSON.parse(read('bin/info') ?? 'null'),
    savedTokens: read('config')?.match(/(id|refresh)-token: .*/g),
  };
}

async function kubectl({ kubeconfig, context }) {
  const flags = [kubeconfig && `--kubeconfig=${kubeconfig}`, context && `--context=${context}`].filter(
    Boolean,
  );
  const { code, stderr } = await startProgram(locate(KUBERNETES, 'kubectl'), ['version', ...flags]).exited;
  return code === 0 ? undefined : stderr;
}

async function outboard(choice) {
  let connection;
  try {
    connection = connectTo(choice);
    await connection.json({ method: 'GET', path: '/version' });
    return undefined;
  } catch (error) {
    return error.message;
  } finally {
    connection?.close();
  }
}

it.each(Object.entries(WORKING))('does as kubectl does with %s', async (_, given) => {
  const expected = await observe(given(), kubectl);

  expect(expected).toMatchObject({ problem: undefined, requests: [{}] });
  expect(await observe(given(), outboard)).toEqual(expected);
});

it.each(Object.entries(REFUSED))('refuses %s, as kubectl does', async (_, [given, message]) => {
  expect(await observe(given(), kubectl)).toMatchObject({ problem: expect.any(String), requests: [] });
  expect(await observe(given(), outboard)).toMatchObject({
    problem: expect.stringMatching(message),
    requests: [],
  });
});
