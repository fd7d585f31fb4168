import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { h32 } from '../../../functions/coder/common/names.ts';
import { planes } from '../../../functions/coder/common/plane.ts';
import { labelsOf } from '../../../functions/coder/workspace-proxy/manifests.ts';
import { workspaceProxyOperator as operator } from '../../../functions/coder/workspace-proxy/reconciler.ts';
import { eventually } from '../../../sandbox/control-plane/daemon.ts';
import { supplyControlPlane } from '../../../sandbox/fixtures/coder.ts';
import { planeCrd } from '../../../sandbox/stand-ins/coder/plane-crd.ts';
import { StandInCoder } from '../../../sandbox/stand-ins/coder/server.ts';
import { deployments, events, secrets, services } from '../../../shared/kube/kinds.ts';
import { createAsGo, passUntil } from '../../support/operators/coder.ts';
import { startWorld, textOf } from '../../support/world.ts';

const { kind } = operator.declaration;
const REGISTERED = { Registered: 'True/Registered' };
const refused = (reason) => ({ Registered: `False/${reason}` });
const BOOTSTRAP = { coderURL: 'http://coder', credentialsSecretRef: { name: 'coder-operator-token' } };

let world, admin;
beforeAll(async () => {
  world = await startWorld({ operators: [operator], crds: [planeCrd], scheduler: false, rules: false });
  admin = world.admin;
});
afterAll(() => world?.stop());

async function addProxy(namespace, spec, name = 'eu') {
  const proxy = await admin.create(kind, { metadata: { name, namespace }, spec: { replicas: 0, ...spec } });
  return {
    proxy,
    namespace,
    get: (childKind, childName = `wsproxy-${name}`) => admin.get(childKind, childName, namespace),
    token: async (secret = `${name}-proxy-token`) =>
      textOf(await admin.get(secrets, secret, namespace)).token,
    template: async () => (await admin.get(deployments, `wsproxy-${name}`, namespace)).spec.template,
    edit: (patch) => admin.patch(kind, proxy, { spec: patch }),
    until: (conditions, overrides) => passUntil(world, operator, proxy, conditions, overrides),
    pass: (overrides) => world.pass(operator, proxy, overrides),
    warnings: async () => (await admin.list(events, { namespace })).map(({ reason }) => reason),
  };
}

async function setUp(spec = { bootstrap: BOOTSTRAP }) {
  const namespace = await world.namespace();
  const { coder, plane, token: session } = await supplyControlPlane(world.sandbox, namespace);
  coder.features.workspace_proxy = 'entitled';
  return { coder, plane, session, ...(await addProxy(namespace, spec)) };
}

async function outsideCoder(token) {
  const coder = await new StandInCoder().start();
  world.sandbox.onStop(() => coder.stop());
  coder.features.workspace_proxy = 'entitled';
  coder.tokens.set(token, 'owner');
  return coder;
}

describe.concurrent('in direct mode', () => {
  it('runs with the given token, calls no Coder and needs no finalizer', async () => {
    const { coder, until, edit, get, template, namespace } = await setUp({
      primaryAccessURL: 'http://coder',
    });
    await until({ Ready: 'False/InvalidSpec' });

    await edit({
      proxySessionTokenSecretRef: { name: 'mine' },
      service: { type: 'NodePort', port: 8000, annotations: { a: 'b' } },
    });
    await until({ Ready: 'False/SecretMissing' });
    await admin.apply(secrets, { metadata: { name: 'mine', namespace }, stringData: { token: 'given' } });
    const { metadata, status } = await until({ TokenSecretReady: 'True/SecretReady' });

    expect([metadata.finalizers, status.registered, status.proxyTokenSecretRef]).toEqual([
      undefined,
      undefined,
      { name: 'mine', key: 'token' },
    ]);
    expect((await template()).metadata.annotations).toBeUndefined();
    expect(await get(services)).toMatchObject({
      metadata: { annotations: { a: 'b' } },
      spec: { type: 'NodePort', ports: [{ port: 8000, targetPort: 3001 }] },
    });
    expect(coder.calls).toEqual([]);
  });
});

describe.concurrent('in bootstrap mode', () => {
  it('edits the display name and icon without a new token, then stays quiet', async () => {
    const { coder, until, pass, edit, token } = await setUp();
    await until(REGISTERED);
    const first = await token();

    await edit({ bootstrap: { displayName: 'Europe', icon: '/eu.png' } });
    await until(REGISTERED);

    expect(coder.proxies.all).toMatchObject([
      { name: 'eu', display_name: 'Europe', icon_url: '/eu.png', token: first },
    ]);
    expect((await pass()).changes).toEqual([]);
  });

  it.each([
    [
      'the Secret is deleted',
      ({ namespace }) => admin.delete(secrets, { metadata: { name: 'eu-proxy-token', namespace } }),
    ],
    [
      'the Secret is edited',
      ({ namespace }) =>
        admin.patch(
          secrets,
          { metadata: { name: 'eu-proxy-token', namespace } },
          { stringData: { token: 'typo' } },
        ),
    ],
    ['Coder has lost the proxy', ({ coder }) => (coder.proxies.all = [])],
  ])('gets a new token and rolls the pods when %s', async (_when, damage) => {
    const made = await setUp();
    await made.until(REGISTERED);
    const first = await made.token();

    await damage(made);
    await made.until(REGISTERED);

    const [{ token }] = made.coder.proxies.all;
    expect(token).not.toBe(first);
    expect([
      await made.token(),
      (await made.template()).metadata.annotations['checksum/proxy-token'],
    ]).toEqual([token, h32(token)]);
  });

  it('moves the token to a renamed Secret and deletes the old one', async () => {
    const { coder, until, edit, token } = await setUp();
    await until(REGISTERED);

    await edit({ bootstrap: { generatedTokenSecretName: 'moved' } });
    const { status } = await until(REGISTERED);

    expect([status.proxyTokenSecretRef.name, await token('moved'), await token()]).toEqual([
      'moved',
      coder.proxies.all[0].token,
      undefined,
    ]);
  });

  it('never overwrites the session token with its own', async () => {
    const { coder, until, token, get, session, namespace } = await setUp({
      bootstrap: { ...BOOTSTRAP, credentialsSecretRef: { name: 'mine' }, generatedTokenSecretName: 'mine' },
    });
    await admin.apply(secrets, { metadata: { name: 'mine', namespace }, stringData: { token: session } });

    await until(refused('InvalidSpec'));

    expect([await token('mine'), coder.proxies.all, await get(deployments)]).toEqual([
      session,
      [],
      undefined,
    ]);
  });

  it.each([
    ['the user made', true],
    ['the other made', false],
  ])("neither replaces nor runs with another proxy's token in a Secret that %s", async (_who, byUser) => {
    const spec = { bootstrap: { ...BOOTSTRAP, generatedTokenSecretName: 'shared' } };
    const { coder, until, token, namespace } = await setUp(spec);
    if (byUser) await admin.apply(secrets, { metadata: { name: 'shared', namespace } });
    await until(REGISTERED);

    const second = await addProxy(namespace, spec, 'us');
    await second.until(refused('ChildConflict'));

    expect(coder.proxies.all).toMatchObject([{ name: 'eu', token: await token('shared') }]);
    expect(await second.get(deployments)).toBeUndefined();
  });

  it('keeps the token and follows edits while Coder or the credentials fail, and says why', async () => {
    const { coder, until, edit, token, get, template, session } = await setUp();
    await until(REGISTERED);
    const before = [await token(), await template()];
    const faults = [
      ['CoderUnavailable', () => coder.fail({ when: /./, answer: 'drop' })],
      [
        'NotSupported',
        () => coder.fail({ when: /./, answer: { status: 404, body: { message: 'Route not found.' } } }),
      ],
      ['NotEntitled', () => delete coder.features.workspace_proxy],
      ['Forbidden', () => coder.tokens.delete(session)],
      ['SecretMissing', () => edit({ bootstrap: { credentialsSecretRef: { name: 'absent' } } })],
      ['NamespaceNotAllowed', () => edit({ bootstrap: { coderURL: 'http://coder.default.svc' } })],
      ['InvalidSpec', () => edit({ bootstrap: { proxyName: 'Primary' } })],
    ];

    for (const [index, [reason, cause]] of faults.entries()) {
      coder.heal();
      await cause();
      await edit({ replicas: index % 2 });
      const { status } = await until(refused(reason));
      expect([status.registered, (await get(deployments)).spec.replicas], reason).toEqual([true, index % 2]);
    }

    expect([await token(), await template()]).toEqual(before);
  });

  it('refuses a name that another object holds, from any namespace, and deletes only its own', async () => {
    const first = await setUp();
    await first.until(REGISTERED);
    const namespace = await world.namespace();
    await admin.apply(secrets, {
      metadata: { name: 'coder-operator-token', namespace },
      stringData: { token: first.session },
    });
    const bootstrap = { ...BOOTSTRAP, coderURL: `http://coder.${first.namespace}.svc:80`, proxyName: 'EU' };
    const second = await addProxy(namespace, { bootstrap }, 'other');

    await second.until(refused('ProxyNameConflict'), { settings: { coder: { serviceNamespaces: ['*'] } } });
    await admin.delete(kind, second.proxy);
    await second.pass();

    expect(await second.get(kind, 'other')).toBeUndefined();
    expect(first.coder.proxies.all.map(({ token }) => token)).toEqual([await first.token()]);
  });

  it('moves to an allowed outside Coder, and each Coder sees only its own session token', async () => {
    const { coder, until, edit, token, namespace, session } = await setUp();
    await until(REGISTERED);
    const outside = await outsideCoder('outside-token');
    await admin.apply(secrets, {
      metadata: { name: 'outside', namespace },
      stringData: { token: 'outside-token' },
    });

    await edit({ bootstrap: { coderURL: outside.url, credentialsSecretRef: { name: 'outside' } } });
    await until(refused('HostNotAllowed'));
    expect(outside.calls).toEqual([]);
    await until(REGISTERED, { settings: { allowedHosts: [`127.0.0.1:${outside.port}`] } });

    const tokensSeenBy = ({ calls }) => [
      ...new Set(calls.map(({ headers }) => headers['coder-session-token'])),
    ];
    expect([coder.proxies.all, outside.proxies.all.map((each) => each.token)]).toEqual([[], [await token()]]);
    expect([tokensSeenBy(coder), tokensSeenBy(outside)]).toEqual([[session], ['outside-token']]);
  });

  it("leaves the old registration rather than send the new Coder's token to the old", async () => {
    const { coder, until, edit, namespace, warnings } = await setUp();
    await until(REGISTERED);
    const outside = await outsideCoder('outside-token');
    coder.calls.length = 0;

    await admin.apply(secrets, {
      metadata: { name: 'coder-operator-token', namespace },
      stringData: { token: 'outside-token' },
    });
    await edit({ bootstrap: { coderURL: outside.url } });
    await until(REGISTERED, { settings: { allowedHosts: [`127.0.0.1:${outside.port}`] } });

    expect(coder.calls).toEqual([]);
    expect(await warnings()).toContain('ProxyNotDeregistered');
  });

  it('keeps the registration when the same Coder gets another address', async () => {
    const { coder, until, edit, token } = await setUp();
    await until(REGISTERED);
    const first = await token();

    await edit({ bootstrap: { coderURL: coder.url } });
    const { metadata } = await until(REGISTERED, { settings: { allowedHosts: [`127.0.0.1:${coder.port}`] } });

    expect(coder.proxies.all.map((each) => each.token)).toEqual([first]);
    expect(JSON.parse(metadata.annotations['outboard.dev/registrations']).claims).toMatchObject([
      { coderURL: coder.url },
    ]);
  });

  it.each([
    [
      'the user gives up',
      ({ proxy }) =>
        admin.patch(kind, proxy, { metadata: { annotations: { 'outboard.dev/abandon': 'true' } } }),
    ],
    [
      'Coder is gone',
      ({ plane }) => Promise.all([admin.delete(planes, plane), admin.delete(services, plane)]),
    ],
  ])('holds up a deletion that fails until %s', async (_why, release) => {
    const made = await setUp();
    await made.until(REGISTERED);
    made.coder.fail({ when: /DELETE/, answer: { status: 500, body: { message: 'Broken.' } } });
    await admin.delete(kind, made.proxy);
    await made.until({ Ready: 'False/DeregistrationFailed' });

    await release(made);
    await made.pass();

    expect(await made.get(kind, 'eu')).toBeUndefined();
    expect(await made.warnings()).toContain('ProxyNotDeregistered');
  });
});

it("takes over the Go operator's working pods and token as they are, until there is cause", async () => {
  const imagePullSecrets = [{ name: 'pull' }];
  const { coder, proxy, until, edit, token, template, get } = await setUp({
    bootstrap: BOOTSTRAP,
    image: 'own',
    imagePullSecrets,
  });
  const registration = coder.proxies.add('eu');
  const goToken = registration.token;
  const labels = labelsOf('eu');
  const container = {
    name: 'workspace-proxy',
    image: 'own',
    args: ['wsproxy', 'server', '--http-address=0.0.0.0:3001'],
    env: [
      { name: 'CODER_PRIMARY_ACCESS_URL', value: 'http://coder' },
      {
        name: 'CODER_PROXY_SESSION_TOKEN',
        valueFrom: { secretKeyRef: { name: 'eu-proxy-token', key: 'token' } },
      },
    ],
    ports: [{ name: 'http', containerPort: 3001 }],
  };
  // There is no scheduler here to bind the pod.
  const bind = (deployment) =>
    admin.patch(deployments, deployment, {
      spec: { replicas: 1, template: { spec: { nodeName: 'sandbox' } } },
    });
  const spec = {
    replicas: 0,
    selector: { matchLabels: labels },
    template: { metadata: { labels }, spec: { imagePullSecrets, containers: [container] } },
  };
  const inherited = await bind(
    await createAsGo(admin, deployments, proxy, { metadata: { name: 'wsproxy-eu', labels }, spec }),
  );
  const secret = await createAsGo(admin, secrets, proxy, {
    metadata: { name: 'eu-proxy-token', labels },
    stringData: { token: goToken },
  });
  await admin.patchStatus(kind, await edit({ replicas: 1 }), { observedGeneration: 2, registered: true });
  await eventually('the inherited pod', async () => (await get(deployments)).status.readyReplicas);

  await until({ Ready: 'True/Ready' });
  await until({ Ready: 'True/Ready' });
  expect([await template(), await token(), registration.token]).toEqual([
    inherited.spec.template,
    goToken,
    goToken,
  ]);

  await admin.delete(secrets, secret);
  await edit({ image: 'stock', imagePullSecrets: null });
  await until(REGISTERED);
  const { metadata, spec: pod } = await template();
  expect([pod.imagePullSecrets, pod.containers[0].command]).toEqual([undefined, ['coder']]);
  expect(metadata.annotations['checksum/proxy-token']).toBe(h32(registration.token));
});

describe('after all that', () => {
  it('every status is sound', () => world.expectSoundStatus());
});
