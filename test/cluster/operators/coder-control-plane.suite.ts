import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { rootCertificates } from 'node:tls';
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { tokenNameOf } from '../../../functions/coder/control-plane/database.ts';
import { httpRoutes } from '../../../functions/coder/control-plane/declaration.ts';
import { labelsOf } from '../../../functions/coder/control-plane/manifests.ts';
import { controlPlaneOperator as operator } from '../../../functions/coder/control-plane/reconciler.ts';
import { listenOnLoopback } from '../../../sandbox/control-plane/daemon.ts';
import { StandInImages } from '../../../sandbox/fixtures/coder-images.ts';
import { standInLicense } from '../../../sandbox/stand-ins/coder/licenses.ts';
import { planeCrd } from '../../../sandbox/stand-ins/coder/plane-crd.ts';
import { migrate, roleOf } from '../../../sandbox/fixtures/coder-tables.ts';
import { ContextScope, newTrace } from '../../../shared/controller/context.ts';
import {
  configMaps,
  deployments,
  events,
  ingresses,
  namespaces,
  pods,
  roleBindings,
  roles,
  secrets,
  serviceAccounts,
  services,
} from '../../../shared/kube/kinds.ts';
import { conditionOf } from '../../../shared/operator/status.ts';
import { HOUR } from '../../../shared/util/duration.ts';
import {
  createAsGo,
  DATABASE_URL_FROM_SECRET,
  passUntil,
  supplyDatabase,
} from '../../support/operators/coder.ts';
import { startWorld, STILL_FAILING, textOf } from '../../support/world.ts';

const { kind } = operator.declaration;
const READY = { Ready: 'True/Ready' };
const ACCESS = { OperatorAccessReady: 'True/OperatorAccessReady' };
const noAccess = (reason) => ({ OperatorAccessReady: `False/${reason}` });
const later = (ms) => ({ now: () => Date.now() + ms });

let world, admin, images;
beforeAll(async () => {
  world = await startWorld({ operators: [operator] });
  admin = world.admin;
  images = await StandInImages.start(world.sandbox);
});
afterAll(() => world?.stop());

/** A control plane with a database. Unless it has replicas, no Coder runs and the database is migrated here. */
async function setUp(spec = {}, { migrated = !spec.replicas } = {}) {
  const namespace = await world.namespace();
  const database = await supplyDatabase(admin, images, namespace);
  if (migrated) await migrate(images.postgres, database.login);
  const metadata = { name: 'main', namespace };
  const plane = await admin.create(kind, {
    metadata,
    spec: { replicas: 0, extraEnv: [DATABASE_URL_FROM_SECRET], ...spec },
  });
  const token = async (name = 'main-operator-token') =>
    textOf(await admin.get(secrets, name, namespace)).token;
  const putSecret = (name, stringData) => admin.apply(secrets, { metadata: { name, namespace }, stringData });
  return {
    ...database,
    namespace,
    plane,
    token,
    putSecret,
    coder: await images.coderOf(namespace, 'main'),
    get: (childKind, name = 'main') => admin.get(childKind, name, namespace),
    edit: (patch) => admin.patch(kind, plane, { spec: patch }),
    setUrl: (url) => putSecret('db', { url }),
    until: (conditions, overrides) => passUntil(world, operator, plane, conditions, overrides),
    pass: (overrides) => world.pass(operator, plane, overrides),
    roleOfToken: async (name) => roleOf(images.postgres, database.login, await token(name)),
    tunnels: () => images.portForward.tunnels.filter(({ pod }) => pod === `${namespace}/db`),
  };
}

describe.concurrent('the operator token', () => {
  it('is written as Coder stores one, once the database is migrated', async () => {
    const { until, pass, login, sql, token, plane, tunnels } = await setUp({}, { migrated: false });
    await until(noAccess('DatabaseNotMigrated'));
    expect((await pass()).outcome).toMatchObject({ type: 'wait', ms: 500, slowingToMs: 30_000 });

    await migrate(images.postgres, login);
    const { status } = await until(ACCESS);

    const [, id, secret] = /^([0-9A-Za-z]{10})-([0-9A-Za-z]{22})$/.exec(await token());
    expect(status.operatorTokenSecretRef).toEqual({ name: 'main-operator-token', key: 'token' });
    expect(
      await sql('SELECT *, scopes::text[], (expires_at - created_at)::text AS life FROM api_keys'),
    ).toMatchObject([
      {
        id,
        hashed_secret: createHash('sha256').update(secret).digest(),
        token_name: tokenNameOf(plane.metadata),
        login_type: 'token',
        life: '365 days',
        lifetime_seconds: '31536000',
        scopes: ['coder:all'],
        allow_list: ['*:*'],
      },
    ]);
    expect(await sql('SELECT * FROM users JOIN organization_members ON user_id = id')).toMatchObject([
      {
        username: 'coder-k8s-operator',
        email: 'coder-k8s-operator@coder-k8s.invalid',
        hashed_password: Buffer.from('none'),
        login_type: 'none',
        is_system: true,
        rbac_roles: ['owner'],
        roles: ['organization-admin'],
      },
    ]);
    await vi.waitFor(
      () => expect(tunnels().map(({ open }) => open)).toEqual(tunnels().map(() => false)),
      30_000,
    );
    expect(tunnels().length).toBeGreaterThan(2);
  });

  it('has its roles restored within the hour, and is renewed long before it expires', async () => {
    const { until, pass, sql, token, roleOfToken } = await setUp();
    await until(ACCESS);
    const first = await token();
    await sql("UPDATE users SET rbac_roles = '{}'");

    expect((await pass(later(1.1 * HOUR))).changes).toEqual([
      "restore the operator's roles in Coder's database",
    ]);
    expect(await roleOfToken()).toBe('owner');
    expect((await pass(later(270 * 24 * HOUR))).changes.join()).toBe('');
    await pass(later(280 * 24 * HOUR));

    expect(await token()).not.toBe(first);
    expect(await roleOfToken()).toBe('owner');
    expect(await sql('SELECT FROM api_keys')).toHaveLength(1);
  });

  it('is replaced when Coder refuses it, and not when Coder is down', async () => {
    const { until, sql, token, coder, roleOfToken } = await setUp({ replicas: 1 });
    await until(READY);
    const first = await token();

    coder.fail({ when: /./, answer: { status: 502, body: 'down' } });
    const { status } = await until({ ...ACCESS, Ready: 'False/EntitlementsQueryFailed' }, STILL_FAILING);
    expect([await token(), status.licenseTier]).toEqual([first, 'none']);

    coder.heal();
    await sql('DELETE FROM api_keys');
    await until(READY);
    expect(await roleOfToken()).toBe('owner');
  });

  it("never takes over a person's account", async () => {
    const { until, sql, token } = await setUp();
    await sql(
      `INSERT INTO users VALUES (gen_random_uuid(), 'a@b', 'Coder-K8s-Operator', '', 'pw', now(), now(), '{}', 'password', 'active')`,
    );

    await until(noAccess('UsernameTaken'));

    expect(await sql('SELECT rbac_roles, login_type FROM users')).toEqual([
      { rbac_roles: [], login_type: 'password' },
    ]);
    expect(await token()).toBeUndefined();
  });

  it('is revoked when access is disabled, with a marker in the status until then', async () => {
    const { until, edit, sql, token, setUrl, urlWith } = await setUp();
    await until(ACCESS);
    await setUrl(urlWith('db', '', 'wrong'));

    await edit({ operatorAccess: { disabled: true } });
    const pending = await until(noAccess('TokenRevocationFailed'));
    await setUrl(urlWith());
    const revoked = await until(noAccess('Disabled'));

    expect([pending.status.operatorAccessReady, pending.status.operatorTokenSecretRef.name]).toEqual([
      undefined,
      'main-operator-token',
    ]);
    expect([revoked.status.operatorTokenSecretRef, await token()]).toEqual([undefined, undefined]);
    expect(await sql('SELECT FROM api_keys')).toEqual([]);
  });

  it('is given up on, with a warning, when access is disabled and the user says so', async () => {
    const { until, edit, sql, setUrl, urlWith, plane, namespace } = await setUp();
    await until(ACCESS);
    await setUrl(urlWith('db', '', 'wrong'));
    await edit({ operatorAccess: { disabled: true } });
    await until(noAccess('TokenRevocationFailed'));

    await admin.patch(kind, plane, { metadata: { annotations: { 'outboard.dev/abandon': 'true' } } });
    const { metadata, status } = await until(noAccess('Disabled'));

    expect([status.operatorTokenSecretRef, metadata.annotations['outboard.dev/operator-token']]).toEqual([
      undefined,
      undefined,
    ]);
    expect(await sql('SELECT FROM api_keys')).toHaveLength(1);
    expect((await admin.list(events, { namespace })).map(({ reason }) => reason)).toContain(
      'TokenNotRevoked',
    );
  });

  it("does not replace another control plane's in a Secret of the user", async () => {
    const { until, pass, putSecret, token, plane, namespace } = await setUp({
      operatorAccess: { generatedTokenSecretName: 'mine' },
    });
    await putSecret('mine', {});
    await until(ACCESS);
    const first = await token('mine');

    const second = await admin.create(kind, { metadata: { name: 'second', namespace }, spec: plane.spec });
    await passUntil(world, operator, second, noAccess('ChildConflict'));

    expect([await token('mine'), (await pass()).changes]).toEqual([first, []]);
  });

  it('goes into a Secret of the user without taking it over', async () => {
    const { until, putSecret, get, roleOfToken } = await setUp({
      operatorAccess: { generatedTokenSecretName: 'mine' },
    });
    await putSecret('mine', { other: 'kept', token: 'not\0ours' });

    await until(ACCESS);

    const secret = await get(secrets, 'mine');
    expect([textOf(secret).other, secret.metadata.ownerReferences, await roleOfToken('mine')]).toEqual([
      'kept',
      undefined,
      'owner',
    ]);
  });

  it.each([
    [
      'the user gives up',
      ({ plane }) =>
        admin.patch(kind, plane, { metadata: { annotations: { 'outboard.dev/abandon': 'true' } } }),
    ],
    [
      'the database is gone',
      ({ namespace }) => admin.delete(services, { metadata: { name: 'db', namespace } }),
    ],
  ])('holds up deletion until %s', async (_why, release) => {
    const made = await setUp();
    await made.until(ACCESS);
    await made.setUrl(made.urlWith('db', '', 'wrong'));
    await admin.delete(kind, made.plane);
    await made.until({ Ready: 'False/TokenRevocationFailed' });

    await release(made);
    await made.pass();

    expect(await made.get(kind)).toBeUndefined();
    expect((await admin.list(events, { namespace: made.namespace })).map(({ reason }) => reason)).toContain(
      'TokenNotRevoked',
    );
  });
});

describe.concurrent('the way to the database', () => {
  it('names each fault without the password, and keeps the token and the children', async () => {
    const { until, setUrl, urlWith, login, token, get, namespace } = await setUp();
    await until(ACCESS);
    const before = [await token(), (await get(deployments)).metadata.generation];
    const faults = [
      [urlWith('db', '', `${login.password}-wrong`), 'DatabaseLoginRefused'],
      [urlWith('db', '?dbname=absent'), 'DatabaseNotFound'],
      [urlWith('db:5433'), 'DatabaseUnavailable'],
      [urlWith('absent'), 'DatabaseNotFound'],
      [urlWith('db.default.svc'), 'NamespaceNotAllowed'],
      [urlWith(`127.0.0.1:${images.postgres.port}`), 'HostNotAllowed'],
      [urlWith('db', '?sslmode=prefer'), 'DatabaseURLInvalid'],
      [undefined, 'SecretMissing'],
    ];

    for (const [url, reason] of faults) {
      await (url ? setUrl(url) : admin.delete(secrets, { metadata: { name: 'db', namespace } }));
      const { status } = await until(noAccess(reason));
      expect(status.operatorAccessReady, reason).toBe(true);
      expect(JSON.stringify(status)).not.toContain(login.password);
    }

    expect([await token(), (await get(deployments)).metadata.generation]).toEqual(before);
    expect(JSON.stringify([world.logs, await admin.list(events, { namespace })])).not.toContain(
      login.password,
    );
  });

  it('is direct for an allowed host, also behind an ExternalName Service', async () => {
    const { until, setUrl, urlWith, tunnels, namespace, roleOfToken } = await setUp();
    const { port } = images.postgres;
    await admin.apply(services, {
      metadata: { name: 'managed', namespace },
      spec: { type: 'ExternalName', externalName: '127.0.0.1' },
    });
    await setUrl(urlWith(`managed:${port}`));

    await until(noAccess('HostNotAllowed'));
    await until(ACCESS, { settings: { allowedHosts: [`127.0.0.1:${port}`] } });

    expect([await roleOfToken(), tunnels()]).toEqual(['owner', []]);
  });

  it("goes through a headless Service to the URL's own port, and to the pod that it names", async () => {
    const { until, setUrl, urlWith, get, namespace, roleOfToken } = await setUp();
    const {
      nodeName,
      containers: [{ name, image, env }],
    } = (await get(pods, 'db')).spec;
    const labels = { app: 'set' };
    await admin.apply(services, {
      metadata: { name: 'set', namespace },
      spec: { clusterIP: 'None', selector: labels },
    });
    for (const hostname of ['set-0', 'set-1'])
      await admin.create(pods, {
        metadata: { name: hostname, namespace, labels },
        spec: { nodeName, hostname, subdomain: 'set', containers: [{ name, image, env }] },
      });
    const lastDialled = () =>
      images.portForward.tunnels.findLast(({ pod }) => pod.startsWith(`${namespace}/`)).pod;

    for (const hostname of ['set-1', 'set-0']) {
      await setUrl(urlWith(`${hostname}.set.${namespace}.svc`));
      await until(ACCESS);
      expect(lastDialled()).toBe(`${namespace}/${hostname}`);
    }
    await setUrl(urlWith(`set-2.set.${namespace}.svc`));
    await until(noAccess('DatabaseUnavailable'));
    await setUrl(urlWith('set'));
    await until(ACCESS);

    expect(await roleOfToken()).toBe('owner');
  });

  it("takes what the URL leaves out from the pod's PG variables", async () => {
    const { until, edit, login, roleOfToken } = await setUp();
    const variables = {
      CODER_PG_CONNECTION_URL: 'postgres://db',
      PGUSER: login.user,
      PGPASSWORD: login.password,
      PGDATABASE: login.database,
    };

    await edit({ extraEnv: Object.entries(variables).map(([name, value]) => ({ name, value })) });
    await until(ACCESS);

    expect(await roleOfToken()).toBe('owner');
  });

  it('reaches an allowed namespace, where two control planes share a database', async () => {
    const [host, guest] = [await setUp(), await setUp()];
    await guest.setUrl(host.urlWith(`db.${host.namespace}.svc.cluster.local`));

    await Promise.all([
      host.until(ACCESS),
      guest.until(ACCESS, { settings: { coder: { serviceNamespaces: [host.namespace] } } }),
    ]);

    expect(await host.sql('SELECT DISTINCT token_name FROM api_keys')).toHaveLength(2);
    expect(await host.sql('SELECT FROM users')).toHaveLength(1);
  });

  it('reads sslmode as Coder does, with authorities from the mounts of its pod', async () => {
    const secretsOf = ['right', 'wrong'].map((name) => ({ name, secret: { secretName: name } }));
    const volumeMounts = secretsOf.map(({ name }) => ({ name, mountPath: `/${name}` }));
    const { until, edit, setUrl, urlWith, putSecret } = await setUp({ volumes: secretsOf, volumeMounts });
    const onOurDisk = join(world.sandbox.folder, 'apiserver.crt');
    await putSecret('right', { ca: readFileSync(onOurDisk, 'utf8') });
    await putSecret('wrong', { ca: rootCertificates[0] });
    // The certificate covers 127.0.0.1, and not the name of the Service.
    const direct = `127.0.0.1:${images.postgres.port}`;
    async function expectFor(host, query, problem, reason = 'DatabaseUnavailable') {
      await setUrl(urlWith(host, query));
      const plane = await until(problem ? noAccess(reason) : ACCESS, {
        settings: { allowedHosts: [direct] },
      });
      expect(conditionOf(plane, 'OperatorAccessReady').message, query).toMatch(problem ?? /^$/);
    }

    await expectFor('db', '');
    await expectFor('db', '?sslmode=verify-ca', /self.signed/);
    await expectFor('db', '?sslmode=disable');
    await expectFor('db', '?sslrootcert=/wrong/ca', /self.signed/);
    await expectFor('db', '?sslmode=verify-ca&sslrootcert=/right/ca');
    await expectFor('db', '?sslmode=verify-full&sslrootcert=/right/ca', /altnames/);
    await expectFor(direct, '?sslmode=verify-full&sslrootcert=/right/ca');
    await expectFor(
      direct,
      `?sslmode=verify-full&sslrootcert=${onOurDisk}`,
      /sslrootcert/,
      'DatabaseURLInvalid',
    );
    await edit({ certs: { secrets: [{ name: 'right', key: 'ca' }] } });
    await expectFor(direct, '?sslmode=verify-full');
  });

  it("never sends the installer's PGPASSWORD", async () => {
    const { until, setUrl, login } = await setUp();
    await setUrl(`postgres://${login.user}@db/${login.database}`);
    vi.stubEnv('PGPASSWORD', login.password);

    const { status } = await until(noAccess('DatabaseLoginRefused')).finally(() => vi.unstubAllEnvs());

    expect(status.operatorAccessReady).toBeUndefined();
  });

  it('hangs up on a server that never answers', async () => {
    const sockets = [];
    const silent = createServer((socket) => sockets.push(socket.on('error', () => {}).resume()));
    const host = `127.0.0.1:${await listenOnLoopback(silent)}`;
    const { until, setUrl, urlWith } = await setUp();
    await setUrl(urlWith(host));
    const hurried = {
      call: (operation, next) =>
        next(operation.system === 'postgres' ? { ...operation, timeoutMs: 500 } : operation),
    };

    await vi.waitFor(
      async () => {
        const plane = await until(noAccess('DatabaseUnavailable'), {
          settings: { allowedHosts: [host] },
          taps: [hurried],
        });
        expect(conditionOf(plane, 'OperatorAccessReady').message).toContain('no answer within');
        expect(sockets).not.toEqual([]);
      },
      { timeout: 60_000, interval: 1000 },
    );

    await vi.waitFor(() => expect(sockets.filter(({ destroyed }) => !destroyed)).toEqual([]), 30_000);
    silent.close();
  });

  it('takes variables from envFrom and $(NAME), and holds the pods while a source is missing', async () => {
    const envFrom = [{ prefix: 'CODER_', secretRef: { name: 'env' } }, { configMapRef: { name: 'plain' } }];
    const { until, edit, putSecret, urlWith, login, get, namespace } = await setUp({ extraEnv: [], envFrom });
    await putSecret('env', { PG_CONNECTION_URL: urlWith(), PASSWORD: login.password });
    const plain = await admin.apply(configMaps, {
      metadata: { name: 'plain', namespace },
      data: { CODER_ACCESS_URL: 'https://c.test' },
    });
    const variables = async () =>
      (await get(deployments)).spec.template.spec.containers[0].env.map(({ name }) => name);

    await until(ACCESS);
    await edit({ extraEnv: [{ name: 'CODER_PG_CONNECTION_URL', value: urlWith('db', '', '$(UNSET)') }] });
    await until(noAccess('DatabaseLoginRefused'));
    await edit({
      extraEnv: [{ name: 'CODER_PG_CONNECTION_URL', value: urlWith('db', '', '$(CODER_PASSWORD)') }],
    });
    await until(ACCESS);
    await admin.delete(configMaps, plain);
    await until({ DeploymentReady: 'False/ConfigMapMissing' });

    expect(await variables()).not.toContain('CODER_ACCESS_URL');
  });
});

describe.concurrent('the licence', () => {
  const uploads = (coder) => coder.calls.filter(({ method }) => method === 'POST').length;

  it('is uploaded once, and again if it is deleted while another remains', async () => {
    const { until, pass, coder, license } = await setUp({
      replicas: 1,
      licenseSecretRef: { name: 'licence' },
    });
    const { status } = await until(READY);
    await pass();
    expect([status.licenseLastAppliedHash, uploads(coder)]).toEqual([
      createHash('sha256').update(license).digest('hex'),
      1,
    ]);

    coder.licenses.all = [];
    coder.licenses.answer({ method: 'POST', body: { license: standInLicense() } });
    await pass();

    expect(coder.licenses.all.map(({ jwt }) => jwt)).toContain(license);
  });

  it('says why it is not applied, never quotes it, and sends an invalid one only once', async () => {
    const { until, pass, coder, putSecret, license } = await setUp({
      replicas: 1,
      licenseSecretRef: { name: 'other', key: 'jwt' },
    });
    await until({ LicenseApplied: 'False/SecretMissing', EntitlementsKnown: 'True/Checked' });

    await putSecret('other', { jwt: 'not-a-licence' });
    const invalid = await until({ LicenseApplied: 'False/Error' });
    expect((await pass()).outcome.type).toBe('stalled');
    expect(conditionOf(invalid, 'LicenseApplied').message).toMatch(
      /Invalid license: \[secret\] is not signed/,
    );
    expect(uploads(coder)).toBe(1);

    await putSecret('other', { jwt: license });
    for (const [status, reason] of [
      [403, 'Forbidden'],
      [404, 'NotSupported'],
    ]) {
      coder.fail({ when: /licenses/, answer: { status, body: { message: 'No.' } }, times: 1 });
      await until({ LicenseApplied: `False/${reason}` });
    }
    await until(READY);
    // A list that hides it leads to a second upload, which Coder calls a duplicate.
    coder.fail({ when: /GET .*licenses/, answer: { status: 200, body: [] }, times: 1 });
    expect(await pass()).toMatchObject({ outcome: { type: 'done' }, changes: [] });
    expect(uploads(coder)).toBe(3);
  });
});

describe.concurrent('workspace permissions', () => {
  const GRANTED = { WorkspaceRBACReady: 'True/Applied' };
  const rightsIn = async (namespace) => [
    ...(await admin.list(roles, { namespace })),
    ...(await admin.list(roleBindings, { namespace })),
  ];
  const allowed = { settings: { coder: { workspaceNamespaces: ['{namespace}-*'] } } };

  it('reach allowed namespaces only, and are pruned when no longer asked for', async () => {
    const { until, edit, namespace } = await setUp();
    const [work, late, refused] = [
      `${namespace}-work`,
      `${namespace}-late`,
      await world.namespace('refused'),
    ];
    await admin.apply(namespaces, { metadata: { name: work } });

    await edit({ rbac: { workspaceNamespaces: [refused, work] } });
    await until({ WorkspaceRBACReady: 'False/NamespaceNotAllowed', ...ACCESS }, allowed);
    const [role, binding] = await rightsIn(work);
    expect(await rightsIn(refused)).toEqual([]);
    expect([role.metadata.ownerReferences, binding.subjects]).toEqual([
      undefined,
      [{ kind: 'ServiceAccount', name: 'main', namespace }],
    ]);

    // Refusing a namespace takes nothing away from workspaces that run there.
    await until({ WorkspaceRBACReady: 'False/NamespaceNotAllowed' });
    expect(await rightsIn(work)).toHaveLength(2);

    await admin.create(roles, {
      metadata: { name: 'lookalike', namespace: work, labels: role.metadata.labels },
    });
    await edit({ rbac: { workspaceNamespaces: [late] } });
    await until({ WorkspaceRBACReady: 'False/NamespaceMissing' }, allowed);
    await admin.apply(namespaces, { metadata: { name: late } });
    await until(GRANTED, allowed);
    expect((await rightsIn(work)).map(({ metadata }) => metadata.name)).toEqual(['lookalike']);

    await edit({ rbac: { workspacePerms: false } });
    await until({ WorkspaceRBACReady: 'True/Disabled' });
    expect([await rightsIn(late), await rightsIn(namespace)]).toEqual([[], []]);
  });

  it("take extraRules up to Outboard's own permissions", async () => {
    const rule = (resource) => ({ apiGroups: [''], resources: [resource], verbs: ['get'] });
    const { until, edit, namespace } = await setUp({
      rbac: { enableDeployments: false, extraRules: [rule('services')] },
    });
    await until(GRANTED);

    await edit({ rbac: { extraRules: [rule('pods/exec')] } });
    const plane = await until({ WorkspaceRBACReady: 'False/EscalationRefused' });

    expect(conditionOf(plane, 'WorkspaceRBACReady').message).toContain('pods/exec');
    expect((await rightsIn(namespace))[0].rules.flatMap(({ resources }) => resources)).toEqual([
      'pods',
      'persistentvolumeclaims',
      'services',
    ]);
  });

  it('follow a renamed ServiceAccount, which disableCreate then hands to the user', async () => {
    const { until, edit, get, namespace } = await setUp();
    await until(GRANTED);

    await edit({ serviceAccount: { name: 'runner', annotations: { role: 'arn' } } });
    await until(GRANTED);
    expect(await get(serviceAccounts)).toBeUndefined();
    expect((await rightsIn(namespace)).map(({ metadata }) => metadata.name.split('-')[0])).toEqual([
      'runner',
      'runner',
    ]);

    await edit({ serviceAccount: { disableCreate: true } });
    await until(GRANTED);
    const { ownerReferences, annotations } = (await get(serviceAccounts, 'runner')).metadata;
    expect([ownerReferences, annotations.role]).toEqual([undefined, 'arn']);
  });
});

describe.concurrent('the other children', () => {
  it('move from an Ingress to an HTTPRoute once the Gateway API is installed', async () => {
    const { until, edit, get } = await setUp({ expose: { ingress: { host: 'c.test' } } });
    await until({ ExposureReady: 'True/Applied' });

    await edit({ expose: { ingress: null, gateway: { host: 'c.test', parentRefs: [{ name: 'edge' }] } } });
    await until({ ExposureReady: 'False/GatewayAPIMissing' });
    expect(await get(ingresses)).toBeDefined();

    const group = 'gateway.networking.k8s.io';
    const metadata = {
      name: `httproutes.${group}`,
      annotations: { 'api-approved.kubernetes.io': 'unapproved, for a test' },
    };
    const versions = [{ ...planeCrd.spec.versions[0], name: 'v1' }];
    await admin.installCrds([
      {
        ...planeCrd,
        metadata,
        spec: { ...planeCrd.spec, group, versions, names: { kind: 'HTTPRoute', plural: 'httproutes' } },
      },
    ]);
    await until({ ExposureReady: 'True/Applied' });
    expect([await get(ingresses), (await get(httpRoutes)).spec.hostnames]).toEqual([undefined, ['c.test']]);

    await edit({ expose: null });
    expect(conditionOf(await until(ACCESS), 'ExposureReady')).toBeUndefined();
    expect(await get(httpRoutes)).toBeUndefined();
  });

  it('follow TLS being turned on at port 443, and are then left alone', async () => {
    const { until, pass, edit, get } = await setUp({ service: { port: 443 } });
    await until(ACCESS);

    await edit({
      tls: { secretNames: ['wild.example.org'] },
      certs: { secrets: [{ name: 'corp', key: 'ca' }] },
      livenessProbe: { enabled: true },
    });
    const { status } = await until({ DeploymentReady: 'False/NoReplicasReady' });

    expect(status.url).toMatch(/^https:.*:443$/);
    expect((await get(services)).spec.ports.map(({ name, port }) => `${name} ${port}`)).toEqual([
      'https 443',
      'http 80',
    ]);
    expect((await pass()).changes).toEqual([]);
  });

  it("keep the pod's address before the relay URL that refers to it, when the user overrides it", async () => {
    const address = { name: 'KUBE_POD_IP', value: '127.0.0.1' };
    const { until, get } = await setUp({ extraEnv: [DATABASE_URL_FROM_SECRET, address] });

    await until({ DeploymentReady: 'False/NoReplicasReady' });

    expect((await get(deployments)).spec.template.spec.containers[0].env.slice(0, 2)).toEqual([
      address,
      { name: 'CODER_DERP_SERVER_RELAY_URL', value: 'http://$(KUBE_POD_IP):8080' },
    ]);
  });

  it('are not made for a name that no Service can have, and such an object can be deleted', async () => {
    const namespace = await world.namespace();
    const plane = await admin.create(kind, {
      metadata: { name: `a.${'b'.repeat(70)}`, namespace },
      spec: {},
    });

    await passUntil(world, operator, plane, { Ready: 'False/InvalidName' });
    await admin.delete(kind, plane);
    await world.pass(operator, plane);

    expect([await admin.list(deployments, { namespace }), await admin.list(kind, { namespace })]).toEqual([
      [],
      [],
    ]);
  });
});

describe.concurrent('taking over from the Go operator', () => {
  const RELAY = 'CODER_DERP_SERVER_RELAY_URL';

  it.each([
    ['a plain spec', { name: 'EXTRA', value: '1' }],
    ['a spec that overrides one of our variables', { name: RELAY, value: 'http://relay' }],
  ])('restarts and rotates nothing for %s, and a later edit removes its fields', async (_what, extra) => {
    const extraEnv = [DATABASE_URL_FROM_SECRET, extra];
    const { plane, namespace, sql, until, edit, get, token } = await setUp({
      extraEnv,
      nodeSelector: { pool: 'a' },
    });
    const labels = labelsOf('main');
    const metadata = { name: 'main', labels };
    const container = {
      name: 'coder',
      image: 'ghcr.io/coder/coder:latest',
      args: ['--http-address=0.0.0.0:8080'],
      env: [
        { name: 'KUBE_POD_IP', valueFrom: { fieldRef: { fieldPath: 'status.podIP' } } },
        { name: RELAY, value: 'http://$(KUBE_POD_IP):8080' },
        { name: 'CODER_ACCESS_URL', value: `http://main.${namespace}.svc.cluster.local` },
        ...extraEnv,
      ],
      ports: [{ name: 'http', containerPort: 8080 }],
      resources: {},
      readinessProbe: { httpGet: { path: '/healthz', port: 'http' } },
    };
    const template = {
      metadata: { labels },
      spec: { serviceAccountName: 'main', nodeSelector: { pool: 'a' }, containers: [container] },
    };
    const inherited = await createAsGo(admin, deployments, plane, {
      metadata,
      spec: { replicas: 0, selector: { matchLabels: labels }, template },
    });
    await createAsGo(admin, services, plane, {
      metadata,
      spec: { selector: labels, ports: [{ name: 'http', port: 80, targetPort: 8080 }] },
    });
    await createAsGo(admin, serviceAccounts, plane, { metadata });
    const goToken = 'AAAAAAAAAA-BBBBBBBBBBBBBBBBBBBBBB';
    await createAsGo(admin, secrets, plane, {
      metadata: { name: 'main-operator-token', labels },
      stringData: { token: goToken },
    });
    await sql(`
      INSERT INTO users VALUES (gen_random_uuid(), '', 'coder-k8s-operator', '', 'none', now(), now(), '{owner}', 'none', 'active', true);
      INSERT INTO organization_members SELECT o.id, u.id, now(), now(), '{organization-admin}' FROM organizations o, users u;
      INSERT INTO api_keys SELECT 'AAAAAAAAAA', '${tokenNameOf(plane.metadata)}', sha256('${goToken.slice(11)}'), id, now(),
        now() + interval '200 days', now(), now(), 'token', 31536000, '0.0.0.0', '{coder:all}', '{*:*}' FROM users`);
    await admin.patchStatus(kind, plane, {
      observedGeneration: 1,
      operatorAccessReady: true,
      operatorTokenSecretRef: { name: 'main-operator-token' },
    });

    await until(ACCESS);
    await until({ DeploymentReady: 'False/NoReplicasReady' });
    expect([(await get(deployments)).spec.template, await token()]).toEqual([
      inherited.spec.template,
      goToken,
    ]);

    await edit({ nodeSelector: null, service: { port: 8000 } });
    await until({ DeploymentReady: 'False/NoReplicasReady' });
    const pod = (await get(deployments)).spec.template.spec;
    expect(pod.nodeSelector).toBeUndefined();
    expect(pod.containers[0].env.filter(({ name }) => name === extra.name)).toEqual([extra]);
    expect((await get(services)).spec.ports.map(({ port }) => port)).toEqual([8000]);
  });
});

// Alone, because the variables would also reach the connections of other tests.
it("gives a session the URL's options, and none of the installer's PG variables", async () => {
  const { until, setUrl, urlWith } = await setUp();
  const installer = {
    PGOPTIONS: '-c search_path=absent',
    PGREPLICATION: 'database',
    PGSSLNEGOTIATION: 'direct',
    PGCLIENT_ENCODING: 'utf16le',
    PGDATABASE: 'absent',
  };
  await setUrl(urlWith('db', '?options=-csearch_path%3Dabsent'));
  await until(noAccess('DatabaseNotMigrated'));
  await setUrl(urlWith('db', '?sslmode=disable'));
  for (const [name, value] of Object.entries(installer)) vi.stubEnv(name, value);

  const { status } = await until(ACCESS).finally(() => vi.unstubAllEnvs());

  expect(status.operatorAccessReady).toBe(true);
});

it('tells the doctor which Coders and databases it can reach, and writes nothing', async () => {
  const [sound, broken] = [await setUp({ replicas: 1 }), await setUp({ replicas: 1 })];
  await Promise.all([sound.until(READY), broken.until(READY)]);
  await broken.setUrl(broken.urlWith('db', '', 'wrong'));
  broken.coder.fail({ when: /./, answer: 'drop' });

  const trace = newTrace();
  const checks = await operator.probe(
    new ContextScope({ ...world.request(operator), cluster: 'test' }, trace).context(),
  );

  const problemsOf = ({ namespace }) =>
    checks.filter(({ name }) => name.endsWith(` ${namespace}/main`)).map(({ problem }) => problem);
  expect(problemsOf(sound)).toEqual([undefined, undefined]);
  expect(problemsOf(broken)).toEqual([
    expect.stringContaining('was not reached'),
    expect.stringContaining('user or password'),
  ]);
  expect(trace.changes).toEqual([]);
});

describe('after all that', () => {
  it('every status is sound', () => world.expectSoundStatus());
});
