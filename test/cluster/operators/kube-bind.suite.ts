import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createServer } from 'node:tls';
import { afterAll, afterEach, beforeAll, describe, expect, it, vi } from 'vitest';
import { parse } from 'yaml';
import { clusterBindings, exportRequests, templates } from '../../../functions/kube-bind/apis/kinds.ts';
import { CONSUMER_RULES } from '../../../functions/kube-bind/request/declaration.ts';
import {
  APPROVED,
  AUTHOR,
  CLAIM,
  IDENTITY,
  OLD_IDENTITY,
  PRETTY_NAME,
} from '../../../functions/kube-bind/apis/names.ts';
import { identityHash } from '../../../functions/kube-bind/request/namespace.ts';
import { requestOperator as operator } from '../../../functions/kube-bind/request/reconciler.ts';
import { clusterSettingsSchema } from '../../../functions/settings.ts';
import { eventually, listenOnLoopback } from '../../../sandbox/control-plane/daemon.ts';
import { companionCrd } from '../../../sandbox/stand-ins/companion-crd.ts';
import { injectFaults } from '../../../sandbox/testkit/faults.ts';
import { runWithMiddleware } from '../../../shared/controller/pass.ts';
import {
  clusterRoles,
  configMaps,
  customResourceDefinitions,
  namespaces,
  roleBindings,
  secrets,
  serviceAccounts,
} from '../../../shared/kube/kinds.ts';
import { controllerReference } from '../../../shared/kube/types.ts';
import { HOUR } from '../../../shared/util/duration.ts';
import { conditionsIn, startWorld, textOf } from '../../support/world.ts';

const { kind } = operator.declaration;
const RESPONSE = 'join-binding-response';
const READY = 'Succeeded True/SecretReady';
const EXPORTED = {
  resources: [{ group: 'example.com', resource: 'queues' }],
  namespaces: [{ name: 'shared' }],
  permissionClaims: [{ resource: 'secrets', selector: { namedResources: [{ name: 'a' }] } }],
  schemaUpdatePolicy: 'Always',
};

let world, admin;
beforeAll(async () => {
  const crds = [clusterBindings, templates, exportRequests].map(companionCrd);
  world = await startWorld({ operators: [operator], crds, scheduler: false, rules: false });
  admin = world.admin;
  await admin.create(templates, { metadata: { name: 'queues' }, spec: { ...EXPORTED, scope: 'Cluster' } });
});
afterAll(() => world?.stop());

/** A request, by default in a namespace of its own and for an identity of that name. */
async function newRequest(spec = {}, { name = 'join', namespace, identity } = {}) {
  namespace ??= await world.namespace();
  identity ??= namespace;
  const metadata = { name, namespace };
  const object = await admin.create(kind, {
    metadata,
    spec: { author: 'ops', clusterIdentity: { identity }, ...spec },
  });
  const read = () => admin.get(kind, name, namespace);
  const state = async () => {
    const now = await read();
    return `${now.status?.phase} ${conditionsIn(now).Ready}`;
  };
  const pass = (overrides) => world.pass(operator, object, overrides);
  const response = () => admin.get(secrets, RESPONSE, namespace);
  return {
    object,
    namespace,
    identity,
    consumer: `cluster-${identityHash(identity)}`,
    read,
    state,
    pass,
    response,
    settle: (overrides) =>
      vi.waitFor(
        async () => {
          await pass(overrides);
          expect(await state()).toBe(READY);
        },
        { timeout: 60_000, interval: 100 },
      ),
    message: async () => (await read()).status.conditions[0].message,
    edit: (changes) => admin.patch(kind, object, { spec: changes }),
    kubeconfig: async () => atob(JSON.parse(textOf(await response())['binding-response']).kubeconfig),
  };
}

const at = (name, namespace) => ({ metadata: { name, namespace } });
const tokenSecret = (namespace) => ({
  metadata: {
    name: 'kube-binder',
    namespace,
    annotations: { 'kubernetes.io/service-account.name': 'kube-binder' },
  },
  type: 'kubernetes.io/service-account-token',
});
const tokenIn = (namespace) =>
  eventually('the token', async () => textOf(await admin.get(secrets, 'kube-binder', namespace)).token);
const clusterIn = async (request) => parse(await request.kubeconfig()).clusters[0].cluster;
const besidesStatus = ({ changes }) => changes.filter((words) => !/^(update the status|report) /.test(words));

describe('pass by pass', () => {
  it.concurrent('issues a kubeconfig that works in its own namespace and nowhere else', async () => {
    const [own, other] = [await newRequest(), await newRequest()];
    await Promise.all([own.settle(), other.settle()]);
    const path = join(world.sandbox.folder, 'consumer-kubeconfig');
    writeFileSync(path, await own.kubeconfig());
    const kubectl = (line, input) => world.sandbox.kubectl(['--kubeconfig', path, ...line.split(' ')], input);
    const exportRequest = JSON.stringify({
      apiVersion: kind.apiVersion,
      kind: exportRequests.kind,
      ...at('mine'),
    });
    const duties = [
      'get clusterbinding cluster',
      'get secret kubeconfig',
      'patch clusterbinding cluster --subresource=status --type=merge -p {"status":{"konnectorVersion":"v1"}}',
      'create --validate=false -f -',
    ];

    for (const duty of duties) {
      await expect(kubectl(duty, exportRequest)).resolves.toMatch(/cluster|kubeconfig|mine/);
      await expect(kubectl(`${duty} -n ${other.consumer}`, exportRequest)).rejects.toThrow(/forbidden/i);
    }
    await expect(kubectl('get secrets -A')).rejects.toThrow(/forbidden/i);
    expect((await admin.get(clusterBindings, 'cluster', own.consumer)).status).toEqual({
      konnectorVersion: 'v1',
    });
  });

  it.concurrent('provisions the consumer, and gives a second request the same', async () => {
    const first = await newRequest();
    const { namespace, identity, consumer } = first;
    await first.settle();
    const second = await newRequest(
      { kubeconfigSecretRef: { name: 'again', key: '' } },
      { name: 'second', namespace },
    );
    const { changes } = await second.pass();

    expect((await first.read()).status).toMatchObject({
      namespace: consumer,
      kubeconfigSecretRef: { name: RESPONSE, key: 'binding-response' },
      completionTime: expect.stringMatching(/:\d\dZ$/),
      conditions: [{ message: `Binding response secret "${RESPONSE}" is ready`, observedGeneration: 1 }],
    });
    expect((await admin.get(namespaces, consumer)).metadata.annotations).toEqual({
      [IDENTITY]: identity,
      [AUTHOR]: 'ops',
      [CLAIM]: namespace,
    });
    expect(await admin.get(clusterBindings, 'cluster', consumer)).toMatchObject({
      metadata: { annotations: { [IDENTITY]: identity, [AUTHOR]: 'ops', [PRETTY_NAME]: 'join' } },
      spec: { providerPrettyName: 'Backend', kubeconfigSecretRef: { name: 'kubeconfig', key: 'kubeconfig' } },
    });
    expect((await first.response()).metadata.ownerReferences).toEqual([
      { ...controllerReference(first.object), blockOwnerDeletion: undefined },
    ]);
    expect(textOf(await admin.get(secrets, 'kubeconfig', consumer)).kubeconfig).toBe(
      await first.kubeconfig(),
    );
    expect(await admin.list(exportRequests, { namespace: consumer })).toEqual([]);
    expect(besidesStatus({ changes })).toEqual([`create Secret ${namespace}/again`]);
    expect(textOf(await admin.get(secrets, 'again', namespace)).kubeconfig).toBe(
      textOf(await first.response())['binding-response'],
    );
    expect(await first.pass()).toMatchObject({ outcome: { type: 'done' }, changes: [] });
  });

  it.concurrent("follows the cluster's settings", async () => {
    const externalCa = '-----BEGIN CERTIFICATE-----\nAA==\n-----END CERTIFICATE-----\n';
    const given = {
      namespacePrefix: 'kube-bind-',
      prettyName: 'Acme',
      externalAddress: 'https://api.example.com',
      externalServerName: 'api',
      externalCa,
    };
    const request = await newRequest();
    await request.settle({ settings: clusterSettingsSchema.parse({ 'kube-bind': given }) });
    const { clusters, contexts } = parse(await request.kubeconfig());
    const { namespace } = contexts[0].context;

    expect(namespace).toBe(`kube-bind-${identityHash(request.identity)}`);
    expect(clusters[0].cluster).toEqual({
      server: given.externalAddress,
      'tls-server-name': 'api',
      'certificate-authority-data': btoa(externalCa),
    });
    expect((await admin.get(clusterBindings, 'cluster', namespace)).spec.providerPrettyName).toBe('Acme');
  });

  it.concurrent(
    'comes back for the token, and falls back on its CA when the connection checks none',
    async () => {
      const request = await newRequest();
      const withoutCa = {
        call: async (operation, next) =>
          operation.system === 'connection' ? { server: 'https://api.example.com' } : next(operation),
      };

      expect((await request.pass()).outcome).toMatchObject({ type: 'wait', ms: 2000 });
      expect([await request.state(), await request.response()]).toEqual([
        'Pending False/WaitingForToken',
        undefined,
      ]);
      await request.settle({ taps: [withoutCa] });

      const { data } = await admin.get(secrets, 'kube-binder', request.consumer);
      expect(parse(await request.kubeconfig()).clusters[0].cluster['certificate-authority-data']).toBe(
        data['ca.crt'],
      );
    },
  );

  it.concurrent(
    "asks for a template's export once, beside an object of the same name that differs",
    async () => {
      const request = await newRequest({ templateRef: { name: 'queues' } });
      const { namespace, consumer } = request;
      const list = () => admin.list(exportRequests, { namespace: consumer });
      await request.settle();
      expect(await list()).toMatchObject([{ metadata: { name: 'join' }, spec: EXPORTED }]);

      await admin.patch(exportRequests, at('join', consumer), { spec: { permissionClaims: null } });
      await admin.delete(kind, request.object);
      const again = await newRequest({ templateRef: { name: 'queues' } }, { namespace });
      await again.settle();
      const [, unique] = await list();
      expect([unique.metadata.name, unique.spec]).toEqual([expect.stringMatching(/^join-\w{8}$/), EXPORTED]);

      await admin.delete(exportRequests, unique);
      expect((await again.pass()).changes).toEqual([]);
    },
  );

  it.concurrent(
    'makes one export request for an identity and a template, also for requests at once',
    async () => {
      const spec = { templateRef: { name: 'queues' } };
      const first = await newRequest(spec);
      const { namespace, consumer } = first;
      const twin = await newRequest(spec, { name: 'twin', namespace });
      await Promise.all([twin.settle(), first.settle()]);
      await (await newRequest(spec, { name: 'late', namespace })).settle();

      expect(await admin.list(exportRequests, { namespace: consumer })).toMatchObject([
        { metadata: { name: 'join' } },
      ]);
      expect(Object.keys((await admin.get(namespaces, consumer)).metadata.annotations)).not.toContain(
        APPROVED,
      );
    },
  );

  it.concurrent(
    'names no CA for a publicly trusted certificate, and repairs a kubeconfig that does',
    async () => {
      const request = await newRequest();
      const trusting = (ca) => ({
        taps: [
          {
            call: async (operation, next) =>
              operation.system === 'connection' ? { server: 'https://api.example.com', ca } : next(operation),
          },
        ],
      });
      await request.settle(trusting(undefined));
      expect(await clusterIn(request)).toHaveProperty('certificate-authority-data');

      await request.pass(trusting('system'));

      expect(await clusterIn(request)).toEqual({ server: 'https://api.example.com' });
      expect((await request.pass(trusting('system'))).changes).toEqual([]);
    },
  );

  it.concurrent(
    'checks the certificate of an external address before it names a CA',
    async ({ onTestFinished }) => {
      const [cert, key] = ['crt', 'key'].map((ending) =>
        readFileSync(join(world.sandbox.folder, `apiserver.${ending}`)),
      );
      const server = createServer({ cert, key }, (socket) => socket.on('error', () => {}).end());
      onTestFinished(() => void server.close());
      const externalAddress = `https://127.0.0.1:${await listenOnLoopback(server)}`;
      const given = (more) => ({
        settings: clusterSettingsSchema.parse({ 'kube-bind': { externalAddress, ...more } }),
      });
      const request = await newRequest();
      await request.pass(given());
      await tokenIn(request.consumer);
      const refused = await newRequest({}, { name: 'refused', namespace: request.namespace });

      await request.settle(given());
      await refused.pass(given({ externalServerName: 'other.example.com' }));

      expect(atob((await clusterIn(request))['certificate-authority-data'])).toBe(cert.toString());
      expect(await refused.state()).toBe('Pending False/HandleResourcesFailed');
      expect(await refused.message()).toContain("valid under neither the cluster's CA nor a public one");
      await refused.settle(given({ externalCa: 'system' }));
      await request.pass();
      expect(await clusterIn(request)).toEqual({ server: externalAddress });
    },
  );

  it.concurrent('is not Ready once its token Secret is deleted, and follows a new one', async () => {
    const request = await newRequest();
    const { consumer } = request;
    await request.settle();

    await admin.delete(secrets, at('kube-binder', consumer));
    expect(besidesStatus(await request.pass())).toEqual([]);
    expect([await request.state(), await request.message()]).toEqual([
      'Succeeded False/HandleResourcesFailed',
      expect.stringContaining('token Secret kube-binder is gone'),
    ]);

    // A new account has a new UID, and so another token.
    await admin.delete(serviceAccounts, at('kube-binder', consumer));
    await admin.create(serviceAccounts, at('kube-binder', consumer));
    const token = await eventually('a token', async () => {
      await admin.apply(secrets, tokenSecret(consumer));
      return textOf(await admin.get(secrets, 'kube-binder', consumer)).token;
    });
    expect(await request.kubeconfig()).not.toContain(token);
    await request.settle();
    expect(await request.kubeconfig()).toContain(token);
  });

  it.concurrent.for([
    ['InvalidSpec', { clusterIdentity: {} }, 'spec.clusterIdentity.identity is empty'],
    ['InvalidSpec', { ttlAfterFinished: '1d' }, 'spec.ttlAfterFinished is not a duration'],
    ['TemplateNotFound', { templateRef: { name: 'absent' } }, 'APIServiceExportTemplate "absent" not found'],
  ])('fails with %s for %j, makes nothing and stays failed', async ([reason, spec, message]) => {
    const request = await newRequest(spec);

    expect(besidesStatus(await request.pass())).toEqual([]);
    expect([await request.state(), await request.message()]).toEqual([
      `Failed False/${reason}`,
      expect.stringContaining(message),
    ]);
    await request.edit({ clusterIdentity: { identity: 'fixed' }, templateRef: null });
    expect(await request.pass({ now: () => Date.now() + 100 * HOUR })).toMatchObject({
      outcome: { type: 'done' },
      changes: [],
    });
  });

  it.concurrent('sets the timer in the pass that fails, and retries an unreadable template', async () => {
    const request = await newRequest({ templateRef: { name: 'absent' }, ttlAfterFinished: '1h' });
    const fault = injectFaults(operator, ({ name }) => (name.includes(templates.plural) ? '500' : undefined));

    await runWithMiddleware(world.request(operator, request.object), [fault]);
    expect(await request.state()).toBe('Pending False/HandleResourcesFailed');

    const now = Date.parse('2030-01-01T00:00:00Z');
    expect((await request.pass({ now: () => now })).outcome).toMatchObject({
      type: 'stalled',
      withinMs: HOUR,
      message: 'APIServiceExportTemplate "absent" not found',
    });
  });

  it.concurrent("tells a request for another consumer's identity nothing", async () => {
    const owner = await newRequest();
    await owner.settle();
    const other = await newRequest({}, { identity: owner.identity });

    expect(besidesStatus(await other.pass())).toEqual([]);
    expect(await other.state()).toBe('Failed False/IdentityConflict');
    expect(JSON.stringify((await other.read()).status)).not.toMatch(
      new RegExp(`${owner.consumer}|${owner.namespace}`),
    );

    // Nor does a status that was restored from somewhere else bring the credential.
    await admin.patchStatus(kind, other.object, (await owner.read()).status);
    expect(besidesStatus(await other.pass())).toEqual([]);
    expect(await other.response()).toBeUndefined();
  });

  it.concurrent('gives an identity to one of two namespaces that ask at once', async () => {
    const both = [await newRequest({}, { identity: 'raced' }), await newRequest({}, { identity: 'raced' })];

    await Promise.all(both.map((each) => each.pass()));

    expect(
      (await Promise.all(both.map((each) => each.state()))).filter((state) =>
        state.includes('IdentityConflict'),
      ),
    ).toHaveLength(1);
  });

  it.concurrent.for([
    ['has no claim', ({ identity, consumer }) => ({ [consumer]: { [IDENTITY]: identity } })],
    [
      'has another identity',
      ({ namespace, consumer }) => ({ [consumer]: { [IDENTITY]: `not-${namespace}`, [CLAIM]: namespace } }),
    ],
    [
      'exists twice',
      ({ identity, namespace }) =>
        Object.fromEntries(
          ['a', 'b'].map((each) => [each + namespace, { [IDENTITY]: identity, [CLAIM]: namespace }]),
        ),
    ],
  ])('fails when the consumer namespace %s', async ([, existing]) => {
    const request = await newRequest();
    for (const [name, annotations] of Object.entries(existing(request)))
      await admin.create(namespaces, { metadata: { name, annotations } });

    expect(besidesStatus(await request.pass())).toEqual([]);
    expect(await request.state()).toBe('Failed False/IdentityConflict');
  });

  it.concurrent('lets only its owner wait for a consumer namespace that is being deleted', async () => {
    const request = await newRequest();
    const { identity, namespace, consumer } = request;
    await admin.create(namespaces, {
      metadata: { name: consumer, annotations: { [IDENTITY]: identity, [CLAIM]: namespace } },
    });
    await admin.create(configMaps, {
      metadata: { name: 'stuck', namespace: consumer, finalizers: ['example.com/hold'] },
    });
    await admin.delete(namespaces, at(consumer));

    const stranger = await newRequest({}, { identity });

    const result = await request.pass();
    await stranger.pass();

    expect([result.outcome.type, besidesStatus(result), await request.state()]).toEqual([
      'wait',
      [],
      'Pending False/HandleResourcesFailed',
    ]);
    expect(await stranger.state()).toBe('Failed False/IdentityConflict');
  });

  it.concurrent('retries a write that the API server finds invalid', async () => {
    // Longer than the annotations of a namespace may be.
    const request = await newRequest({ author: 'a'.repeat(270_000) });

    expect([(await request.pass()).outcome.type, await request.state()]).toEqual([
      'failed',
      'Pending False/HandleResourcesFailed',
    ]);
  });

  it.concurrent(
    'fixes an old namespace, distrusts a Secret that is no token, and writes where the binding says',
    async () => {
      const request = await newRequest();
      const { identity, namespace, consumer } = request;
      await admin.create(namespaces, {
        metadata: { name: consumer, annotations: { [OLD_IDENTITY]: identity, [CLAIM]: namespace } },
      });
      await admin.create(clusterBindings, {
        ...at('cluster', consumer),
        spec: { kubeconfigSecretRef: { name: 'own', key: 'config' } },
      });
      await admin.create(secrets, { ...at('own', consumer), stringData: { other: 'kept' } });
      await admin.create(secrets, {
        ...at('kube-binder', consumer),
        stringData: { token: 'planted', 'ca.crt': 'ca' },
      });
      const roleRef = { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'kube-binder' };
      await admin.create(roleBindings, {
        ...at('kube-binder', consumer),
        roleRef,
        subjects: [{ kind: 'User', name: 'stray' }],
      });

      await request.pass();
      expect(await request.message()).toMatch(/^Failed to handle resources: Secret .* is not a token/);
      await admin.delete(secrets, at('kube-binder', consumer));
      await request.settle();

      expect((await admin.get(namespaces, consumer)).metadata.annotations).toEqual({
        [IDENTITY]: identity,
        [CLAIM]: namespace,
      });
      expect(textOf(await admin.get(secrets, 'own', consumer))).toEqual({
        other: 'kept',
        config: await request.kubeconfig(),
      });
      expect((await admin.get(roleBindings, 'kube-binder', consumer)).subjects).toEqual([
        { kind: 'ServiceAccount', name: 'kube-binder', namespace: consumer },
      ]);
    },
  );

  it.concurrent.for([
    ['already holds something else', () => ({ stringData: { 'binding-response': 'precious' } })],
    ['is immutable', () => ({ immutable: true })],
    ['is of type example.com/x', () => ({ type: 'example.com/x' })],
    [
      'is controlled by ConfigMap',
      (owner) => ({ metadata: { ownerReferences: [controllerReference(owner)] } }),
    ],
  ])('fails before provisioning if the response Secret %s', async ([obstacle, content]) => {
    const request = await newRequest();
    const { metadata, ...rest } = content(await admin.create(configMaps, at('owner', request.namespace)));
    await admin.create(secrets, {
      metadata: { name: RESPONSE, namespace: request.namespace, ...metadata },
      ...rest,
    });

    expect(besidesStatus(await request.pass())).toEqual([]);
    expect([await request.state(), await request.message()]).toEqual([
      'Failed False/SecretConflict',
      expect.stringContaining(obstacle),
    ]);
  });

  it.concurrent(
    'adopts a response Secret only if it has no other key, also when the data is right',
    async () => {
      const request = await newRequest();
      const secret = await admin.create(secrets, {
        ...at(RESPONSE, request.namespace),
        stringData: { mine: 'kept' },
      });
      await request.settle();
      expect([
        textOf(await request.response()).mine,
        (await request.response()).metadata.ownerReferences,
      ]).toEqual(['kept', undefined]);

      await admin.patch(secrets, secret, { data: { mine: null } });
      await request.pass();

      expect((await request.response()).metadata.ownerReferences).toMatchObject([
        { uid: request.object.metadata.uid },
      ]);
    },
  );

  it.concurrent("waits for a deleted object of the same name's response to be collected", async () => {
    const request = await newRequest();
    const ownerReferences = [{ ...controllerReference(request.object), uid: 'earlier' }];
    await admin.create(secrets, {
      metadata: {
        name: RESPONSE,
        namespace: request.namespace,
        ownerReferences,
        finalizers: ['example.com/hold'],
      },
    });

    expect([(await request.pass()).outcome.type, await request.state()]).toEqual([
      'wait',
      'Pending False/SecretCreationFailed',
    ]);
  });

  it.concurrent('takes over a request of the Go controller without touching its credential', async () => {
    const request = await newRequest();
    const { identity, namespace } = request;
    const consumer = `from-go-${namespace}`;
    const leave = (of, manifest) => admin.create(of, manifest, 'go-manager');
    await leave(namespaces, { metadata: { name: consumer, annotations: { [IDENTITY]: identity } } });
    await leave(serviceAccounts, at('kube-binder', consumer));
    await leave(secrets, tokenSecret(consumer));
    const kubeconfig = `apiVersion: v1\npreferences: {}\nusers: [{user: {token: ${await tokenIn(consumer)}}}]\n`;
    const value = `{"kind":"BindingResourceResponse","apiVersion":"kube-bind.io/v1alpha2","authentication":{},"kubeconfig":"${btoa(kubeconfig)}","requests":null}`;
    await leave(secrets, { ...at('kubeconfig', consumer), stringData: { kubeconfig } });
    const ownerReferences = [controllerReference(request.object)];
    const response = await leave(secrets, {
      metadata: { name: RESPONSE, namespace, ownerReferences },
      stringData: { 'binding-response': value },
    });
    const completionTime = '2026-01-01T00:00:00Z';
    await admin.patchStatus(kind, request.object, {
      phase: 'Succeeded',
      completionTime,
      kubeconfigSecretRef: { name: RESPONSE, key: 'binding-response' },
    });

    expect([besidesStatus(await request.pass()), await request.state()]).toEqual([[], READY]);

    await admin.delete(secrets, response);
    await request.pass();
    expect(await request.message()).toContain(CLAIM);
    await admin.patch(namespaces, at(consumer), { metadata: { annotations: { [CLAIM]: namespace } } });
    await request.pass();
    expect([await request.kubeconfig(), (await request.read()).status.completionTime]).toEqual([
      kubeconfig,
      completionTime,
    ]);
  });

  it('resets the rules of the shared ClusterRole', async () => {
    await admin.apply(clusterRoles, {
      ...at('kube-binder'),
      rules: [{ apiGroups: [''], resources: ['pods'], verbs: ['get'] }],
    });

    await (await newRequest()).pass();

    expect((await admin.get(clusterRoles, 'kube-binder')).rules).toEqual(CONSUMER_RULES);
  });
});

describe('by events, timers and sweeps', () => {
  const causesFor = ({ namespace }) =>
    world.passes.filter(({ key }) => key.namespace === namespace).map(({ cause }) => cause);

  // Or the queue's passes would overlap those that the next test runs itself.
  afterEach(() => world.halt());

  it("is woken by the token Secret's event while it waits for the token", async () => {
    // The real token controller is too quick to wait for, so its work stays hidden until the Secret is labelled.
    const hideToken = {
      async call(operation, next) {
        const reply = await next(operation);
        if (operation.target.endsWith('/secrets/kube-binder') && !reply.body.metadata?.labels?.issued)
          delete reply.body.data;
        return reply;
      },
    };
    const withoutTimers = async (passRequest, next) => {
      const result = await next({ ...passRequest, taps: [hideToken] });
      return { ...result, outcome: { type: 'done' } };
    };
    await world.run({ middleware: [withoutTimers] });
    const request = await newRequest();
    const token = () => admin.get(secrets, 'kube-binder', request.consumer);
    await expect.poll(async () => (await token())?.data?.token).toBeDefined();
    await world.quiet(200);
    expect(await request.state()).toBe('Pending False/WaitingForToken');

    await admin.patch(secrets, await token(), { metadata: { labels: { issued: 'true' } } });

    await expect.poll(request.state).toBe(READY);
    await expect.poll(() => causesFor(request).at(-1)).toBe('Secret kube-binder changed');
  });

  it('restores a response that is deleted or altered, until access is revoked', async () => {
    await world.run();
    const request = await newRequest();
    await expect.poll(request.state).toBe(READY);
    const [response, { status }] = [await request.response(), await request.read()];
    const data = async () => (await request.response())?.data;

    await admin.delete(secrets, response);
    await expect.poll(data).toEqual(response.data);
    await admin.patch(secrets, response, { stringData: { 'binding-response': 'altered' } });
    await expect.poll(data).toEqual(response.data);
    expect((await request.read()).status).toEqual(status);

    await admin.delete(secrets, at('kubeconfig', request.consumer));
    await expect.poll(request.state).toBe('Succeeded False/HandleResourcesFailed');
    expect(await admin.get(secrets, 'kubeconfig', request.consumer)).toBeUndefined();
  });

  it('deletes by timer after a TTL of 2 s, with its response, and revokes nothing', async () => {
    const deletions = [];
    // A pass's clock stands still, so that the deletion has the time that it was decided at.
    const noteTime = async (passRequest, next) => {
      const now = passRequest.now();
      const result = await next({ ...passRequest, now: () => now });
      if (result.changes.some((words) => words.includes('TTL'))) deletions.push(now);
      return result;
    };
    const request = await newRequest({ ttlAfterFinished: '2s' });
    await request.settle({ now: () => Date.now() + 2000 });
    const completedAt = Date.parse((await request.read()).status.completionTime);
    await world.run({ middleware: [noteTime] });

    await expect.poll(() => deletions).toHaveLength(1);

    expect(deletions[0]).toBeGreaterThanOrEqual(completedAt + 2000);
    await expect
      .poll(async () => [await request.read(), await request.response()])
      .toEqual([undefined, undefined]);
    expect(await admin.get(secrets, 'kubeconfig', request.consumer)).toBeDefined();
  });

  it('meets a TTL of 24 h by the sweep alone, and repairs a lost timer', async () => {
    const [due, soon, later] = [
      await newRequest({ ttlAfterFinished: '24h' }),
      await newRequest({ ttlAfterFinished: '24h4m' }),
      await newRequest({ ttlAfterFinished: '48h' }),
    ];
    // These passes have no queue, so their timers are lost.
    await Promise.all([due, soon, later].map((each) => each.settle()));
    const { runtime } = await world.run({ forwarder: false });

    world.clockOffsetMs = 24 * HOUR;
    await runtime.sweep('request-expiry');
    await expect.poll(due.read).toBeUndefined();
    await world.quiet();
    expect([due, soon, later].map(causesFor)).toEqual([
      ['request-expiry sweep'],
      ['request-expiry sweep'],
      [],
    ]);

    // Near enough for the timer that the sweep sets to be waited for.
    const expiry = Date.parse((await soon.read()).status.completionTime) + 24 * HOUR + 240_000;
    let frozen = expiry - 300;
    await world.run({ forwarder: false, now: () => frozen });
    await world.outboard.runtime.sweep('request-expiry');
    await expect.poll(() => causesFor(soon)).toHaveLength(2);
    frozen = expiry;

    await expect.poll(() => causesFor(soon).at(-1)).toBe('timer');
    expect([await soon.read(), await later.state()]).toEqual([undefined, READY]);
    await world.expectSoundStatus(later.namespace);
  });
});

// Last, since it takes a CRD away.
it("says so when kube-bind's CRDs are missing", async () => {
  const crd = companionCrd(clusterBindings);
  await admin.delete(customResourceDefinitions, crd);
  await expect.poll(() => admin.get(customResourceDefinitions, crd.metadata.name)).toBeUndefined();
  const request = await newRequest();

  await expect
    .poll(async () => (await request.pass()) && request.message())
    .toContain("install kube-bind's CRDs");
  expect(await request.response()).toBeUndefined();
});
