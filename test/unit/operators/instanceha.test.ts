import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { buildConditions } from '../../../functions/instanceha/instanceha/conditions.ts';
import { digestOf } from '../../../functions/instanceha/instanceha/config-hash.ts';
import { dataPlaneHash } from '../../../functions/instanceha/instanceha/data-plane-hash.ts';
import { DEFAULT_CONFIG } from '../../../functions/instanceha/instanceha/default-config.ts';
import { selectionFor } from '../../../functions/instanceha/instanceha/networks.ts';
import { podTemplateFor } from '../../../functions/instanceha/instanceha/pod.ts';
import { spec as specSchema } from '../../../functions/instanceha/instanceha/schema.ts';
import { cloudProblem, problemWith } from '../../../functions/instanceha/instanceha/validation.ts';
import { Secrets } from '../../../shared/effects/secrets.ts';
import { Secret } from '../../../shared/util/secret.ts';
import { FULL_SPEC, hardenedTemplate } from '../../support/operators/instanceha.ts';

const secrets = new Secrets({ compute: ({ run }) => run() });
const secretOf = (entries) => ({
  type: 'Opaque',
  data: Object.fromEntries(Object.entries(entries).map(([key, value]) => [key, new Secret(value)])),
});
const objectOf = (spec = {}, name = 'ha', creationTimestamp = '2026-01-01T00:00:00Z') => ({
  metadata: { name, namespace: 'here', creationTimestamp },
  spec: specSchema.parse(spec),
});

describe('what no upgrade may change', () => {
  it('the pod template, without a new revision', () => {
    const inputs = {
      image: FULL_SPEC.containerImage,
      configHash: 'n5fh65h6h585h59cq',
      networks: '[]',
      metricsSecret: 'cert-instanceha-metrics',
    };

    expect(podTemplateFor(objectOf(FULL_SPEC), inputs)).toEqual(hardenedTemplate());
  });

  it("the data plane operator's hash of a Secret", () => {
    expect(dataPlaneHash(secrets, secretOf({ 'hmac-key-previous': 'bb', 'hmac-key': 'aa' }))).toBe(
      'n7dhc8h5f8h696h5fdh684h654h684h584h64fh5fh65h6h585h59ch5b5h59hffhc7h5b7h57ch57hd8h59dh5d9h5bfh658h559hc6h647hb4h598q',
    );
  });

  it('the digest of the inputs', () => {
    const maps = ['clouds', 'config', 'script'].map((role) => [role, { data: { file: role } }]);
    const whole = ['secure', 'fencing', 'credential', 'hmac'].map((role) => [role, secretOf({ file: role })]);
    const caBundle = secretOf({ 'tls-ca-bundle.pem': 'ca' });
    const certificate = secretOf({ 'tls.crt': 'crt', 'tls.key': 'key' });

    expect(digestOf(secrets, { ...Object.fromEntries([...maps, ...whole]), caBundle, certificate })).toBe(
      '258462dda5a658a1778fe6b2383073c5b3f12ea9f51a42e2dab8ab60ce399fb3',
    );
  });
});

it('defaults empty strings and zero ports, as the webhook does', () => {
  const empty = {
    openStackCloud: '',
    openStackConfigMap: '',
    openStackConfigSecret: '',
    fencingSecret: '',
    instanceHaConfigMap: '',
    instanceHaKdumpPort: 0,
    instanceHaHeartbeatPort: 0,
    metricsTLS: { cipherSuites: '' },
  };

  expect(specSchema.parse(empty)).toEqual(specSchema.parse({}));
});

it('has a default config of strings', () => {
  const { config } = parse(DEFAULT_CONFIG);

  expect(Object.values(config).map((value) => typeof value)).toEqual(Array(34).fill('string'));
  expect(config).toMatchObject({ DISABLED: 'false', POLL: '45', SKIP_SERVERS_WITH_NAME: '' });
});

it.each([
  ['metadata.name', {}, 'a.b'],
  ['metadata.name', {}, '1a'],
  ['metadata.name', {}, 'a'.repeat(56)],
  [undefined, {}, 'a'.repeat(55)],
  ['metadata.name', { topologyRef: { name: 't' } }, 'a'.repeat(53)],
  [undefined, { topologyRef: { name: 't', namespace: 'here' } }, 'a'.repeat(52)],
  ['spec.topologyRef.name', { topologyRef: {} }, 'ha'],
  ['spec.topologyRef.namespace', { topologyRef: { name: 't', namespace: 'there' } }, 'ha'],
  ['spec.instanceHaHeartbeatPort', { instanceHaKdumpPort: 7411 }, 'ha'],
  ...['HIGH:null', '++eNULL', 'aNULL:HIGH', 'all', 'HIGH:@seclevel=0'].map((cipherSuites) => [
    'spec.metricsTLS.cipherSuites',
    { metricsTLS: { cipherSuites } },
    'ha',
  ]),
  [undefined, { metricsTLS: { cipherSuites: 'HIGH:!NULL:-ALL:@SECLEVEL=2' } }, 'ha'],
])('blames %s for %j named %s', (field, spec, name) => {
  expect(problemWith(objectOf(spec, name))?.split(':')[0]).toBe(field);
});

describe('one agent per cloud', () => {
  const older = objectOf({}, 'z', '2025-01-01T00:00:00Z');
  const [a, b] = [objectOf({}, 'a'), objectOf({}, 'b')];
  const proceeding = (...all) =>
    all
      .filter((own) => !cloudProblem(own, all.toSpliced(all.indexOf(own), 1)))
      .map(({ object }) => object.metadata.name);

  it('lets the oldest proceed, then the lowest name', () => {
    expect(proceeding({ object: a }, { object: older }, { object: b })).toEqual(['z']);
    expect(proceeding({ object: b }, { object: a })).toEqual(['a']);
    expect(proceeding({ object: a, running: 'default' }, { object: older, running: 'default' })).toEqual([
      'z',
    ]);
  });

  it('starts no second agent beside one that runs, whatever the specs say now', () => {
    const edited = objectOf({ openStackCloud: 'other' }, 'z');

    expect(proceeding({ object: older }, { object: b, running: 'default' })).toEqual(['b']);
    expect(proceeding({ object: edited, running: 'default' }, { object: a })).toEqual([]);
  });
});

describe('conditions', () => {
  const [first, second] = ['2026-01-01T00:00:00Z', '2026-01-02T00:00:00Z'];
  const build = (findings, before = [], now = first) =>
    buildConditions(findings, { hasTopology: true, before, now });
  const allTrue = Object.fromEntries(build({}).map(({ type }) => [type, true]));

  it('start Unknown, with Ready first and the rest by type', () => {
    expect(
      build({}).map(({ type, status, reason, message }) => `${type} ${status} ${reason} ${message}`),
    ).toEqual([
      'Ready Unknown Init Setup started',
      'CreateServiceReady Unknown Init Create service not started',
      'DeploymentReady Unknown Init Deployment not started',
      'InputReady Unknown Init Input data not checked',
      'NetworkAttachmentsReady Unknown Init NetworkAttachments not started',
      'RoleBindingReady Unknown Init RoleBinding not created',
      'RoleReady Unknown Init Role not created',
      'ServiceAccountReady Unknown Init ServiceAccount not created',
      'TLSInputReady Unknown Init Input data not checked',
      'TopologyReady Unknown Init Topology config create not started',
    ]);
  });

  it('keep their times while they say the same, Ready included', () => {
    const before = build(allTrue);

    expect(before[0]).toMatchObject({ status: 'True', reason: 'Ready', message: 'Setup complete' });
    expect(build(allTrue, before, second)).toEqual(before);
  });

  it('mirror the worst in Ready, and of equals the latest', () => {
    const info = (message) => ({ severity: 'Info', message });
    const before = build({ DeploymentReady: info('old') });
    const both = { DeploymentReady: info('old'), TLSInputReady: info('new') };
    const worse = { ...both, RoleReady: { severity: 'Warning', message: 'worse' } };

    expect(build(both, before, second)[0]).toEqual({
      type: 'Ready',
      status: 'False',
      reason: 'Requested',
      severity: 'Info',
      message: 'new',
      lastTransitionTime: second,
    });
    expect(build(worse, before, second)[0]).toMatchObject({ reason: 'Error', message: 'worse' });
  });
});

it("names a network's interface and default route", () => {
  const selection = (config) =>
    JSON.stringify(
      selectionFor({ metadata: { name: 'internal-api-network', namespace: 'n' }, spec: { config } }),
    );
  const plain = '{"name":"internal-api-network","namespace":"n","interface":"internal-api-ne"';

  expect(selection('')).toBe(`${plain}}`);
  expect(selection('{"ipam":{"gateway":"192.0.2.1"}}')).toBe(`${plain},"default-route":["192.0.2.1"]}`);
  expect(() => selection('{')).toThrow('is not JSON');
});
