import { expect, it } from 'vitest';
import { request } from '../../../functions/kube-bind/request/declaration.ts';
import { isResponseFor, kubeconfigFor, responseFor } from '../../../functions/kube-bind/request/formats.ts';
import { externalAddress } from '../../../functions/kube-bind/request/address.ts';
import { identityHash } from '../../../functions/kube-bind/request/namespace.ts';
import { checkSpec, locationFor } from '../../../functions/kube-bind/request/wanted.ts';
import { kubeBindSettings } from '../../../functions/kube-bind/settings.ts';
import { HOUR, MINUTE } from '../../../shared/util/duration.ts';

const access = {
  server: 'https://api.example.com',
  ca: Buffer.from('ca'),
  namespace: 'cluster-a',
  token: 't',
};
const KUBECONFIG = `apiVersion: v1
clusters:
- cluster:
    certificate-authority-data: Y2E=
    server: https://api.example.com
  name: default
contexts:
- context:
    cluster: default
    namespace: cluster-a
    user: default
  name: default
current-context: default
kind: Config
users:
- name: default
  user:
    token: t
`;
const pem = (label, body) => `-----BEGIN ${label}-----\n${body}\n-----END ${label}-----\n`;

it.each([
  ['0ac6800e-bc4f-4c70-814b-45b44e04aa02', '1iax4hdl6mmvc'],
  ['consumer-a', '14c2w88ganx1k'],
  ['consumer-236', '0hwqwzllwte5'],
])('hashes %s to %s, as upstream does', (identity, hash) => {
  expect(identityHash(identity)).toBe(hash);
});

it('writes the kubeconfig and the response that consumers expect', () => {
  expect(kubeconfigFor(access)).toBe(KUBECONFIG);
  expect(responseFor(Buffer.from('k'))).toBe(
    '{"kind":"BindingResourceResponse","apiVersion":"kube-bind.io/v1alpha2","authentication":{},"kubeconfig":"aw==","requests":null}',
  );
});

it('keeps a stored kubeconfig that says the same, and replaces any other', () => {
  const fromGo = KUBECONFIG.replace('users:', 'preferences: {}\nusers:');

  expect(kubeconfigFor(access, fromGo)).toBe(fromGo);
  expect(kubeconfigFor({ ...access, serverName: 'no' }, fromGo)).toContain('tls-server-name: "no"');
  expect(kubeconfigFor(access, '{[')).toBe(KUBECONFIG);
});

it('recognises a response for one consumer namespace only', () => {
  const response = Buffer.from(responseFor(Buffer.from(KUBECONFIG)));

  expect(isResponseFor(response, 'cluster-a')).toBe(true);
  expect(isResponseFor(response, 'cluster-b')).toBe(false);
  expect(isResponseFor(Buffer.from(KUBECONFIG), 'cluster-a')).toBe(false);
});

it.each([
  [undefined, { name: 'r-binding-response', key: 'binding-response' }],
  [
    { name: 's', key: '' },
    { name: 's', key: 'kubeconfig' },
  ],
  [
    { name: 's', key: 'k' },
    { name: 's', key: 'k' },
  ],
])('answers a request for %j at %j', (kubeconfigSecretRef, location) => {
  expect(locationFor({ metadata: { name: 'r' }, spec: { kubeconfigSecretRef } })).toEqual(location);
});

it.each([
  ['spec.clusterIdentity.identity', { clusterIdentity: { identity: ' ' } }],
  ['spec.ttlAfterFinished', { ttlAfterFinished: '' }],
  ['spec.kubeconfigSecretRef.name', { kubeconfigSecretRef: { name: '../x', key: 'k' } }],
  ['spec.kubeconfigSecretRef.key', { kubeconfigSecretRef: { name: 's', key: 'a b' } }],
])('refuses a bad %s', (field, spec) => {
  const object = { metadata: { name: 'r' }, spec: { clusterIdentity: { identity: 'a' }, ...spec } };

  expect(() => checkSpec(object)).toThrow(field);
});

it.each([
  [false, '24h', 23 * HOUR],
  [true, '24h', 24 * HOUR - 5 * MINUTE],
  [true, '24h', 25 * HOUR],
  [false, '1d', 25 * HOUR],
  [false, undefined, 25 * HOUR],
])('has a sweep that gives %s for a TTL of %s after %i ms', (woken, ttlAfterFinished, nowMs) => {
  const object = {
    spec: { ttlAfterFinished },
    status: { phase: 'Failed', completionTime: '1970-01-01T00:00:00Z' },
  };

  expect(request.sweeps[0].wakes(object, nowMs)).toBe(woken);
});

it.each([
  { namespacePrefix: '' },
  { namespacePrefix: 'Upper' },
  { prettyName: '' },
  { isolation: 'prefix' },
  { consumerScope: 'all' },
  { exports: 'yes' },
  { externalAddress: 'http://api.example.com' },
  { externalCa: 'ca.pem' },
  { externalCa: pem('CERTIFICATE', 'a') + pem('PRIVATE KEY', 'b') },
])('refuses the setting %j', (settings) => {
  expect(kubeBindSettings.safeParse(settings).error.issues[0].path).toEqual(Object.keys(settings));
});

it('takes from its own connection what the settings leave out, and no key', async () => {
  const options = {
    ca: Buffer.from(pem('PRIVATE KEY', 'k') + pem('CERTIFICATE', 'own')),
    servername: 'inner',
  };
  const addressWith = (settings, own = 'https://private.example.com/k8s/') =>
    externalAddress(
      {
        settings: { 'kube-bind': settings },
        call: ({ run }) => run({ connection: { endpoint: async () => ({ server: new URL(own), options }) } }),
      },
      'of the cluster',
    );
  const ca = pem('CERTIFICATE', 'own');

  expect(await addressWith({})).toEqual({
    server: 'https://private.example.com/k8s',
    cas: [ca],
    serverName: 'inner',
  });
  expect(await addressWith({ externalAddress: access.server, externalCa: 'given' })).toEqual({
    server: access.server,
    cas: ['given'],
  });
  await expect(addressWith({}, 'http://127.0.0.1:8001')).rejects.toThrow('set kube-bind.externalAddress');

  // With no CA of our own, the certificate is publicly trusted, unless we do not check it.
  delete options.ca;
  expect((await addressWith({})).cas).toEqual(['system']);
  options.rejectUnauthorized = false;
  expect((await addressWith({})).cas).toEqual(['of the cluster']);
});
