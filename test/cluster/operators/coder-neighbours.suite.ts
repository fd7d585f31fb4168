import { randomUUID } from 'node:crypto';
import { rootCertificates } from 'node:tls';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { operators } from '../../../functions/coder/operators.ts';
import { StandInImages } from '../../../sandbox/fixtures/coder-images.ts';
import { migrate } from '../../../sandbox/fixtures/coder-tables.ts';
import { OVER_TLS } from '../../../sandbox/stand-ins/coder/tls.ts';
import { deployments, events, roles, secrets, serviceAccounts } from '../../../shared/kube/kinds.ts';
import { controllerOf } from '../../../shared/kube/types.ts';
import { conditionOf } from '../../../shared/operator/status.ts';
import { HOUR } from '../../../shared/util/duration.ts';
import { CERTIFIED_NAME, installation } from '../../support/operators/coder-installation.ts';
import { DATABASE_URL_FROM_SECRET } from '../../support/operators/coder.ts';
import { startWorld } from '../../support/world.ts';

const READY = { Ready: 'True/Ready' };
const ACCESS = { OperatorAccessReady: 'True/OperatorAccessReady' };
const KEY = { ProvisionerKeyReady: 'True/ProvisionerKeyReady' };
const REGISTERED = { Registered: 'True/Registered' };
const CONFLICT = { Ready: 'False/ChildConflict' };
const variables = (all) => Object.entries(all).map(([name, value]) => ({ name, value }));

let world, admin, images;
beforeAll(async () => {
  world = await startWorld({ operators });
  admin = world.admin;
  images = await StandInImages.start(world.sandbox);
});
afterAll(() => world?.stop());

/** An installation whose control plane runs. */
async function running(spec, conditions = READY) {
  const made = await installation(world, images);
  const plane = await made.addPlane('main', spec);
  await plane.until(conditions);
  return { ...made, plane };
}

/** One whose control plane has no pods, on a migrated database. */
async function stopped() {
  const made = await installation(world, images);
  await migrate(images.postgres, made.login);
  return { ...made, plane: await made.addPlane('main', { replicas: 0, licenseSecretRef: undefined }) };
}

describe.concurrent('spec.database', () => {
  it('gives the pods and the operator token their database, also as keywords, and names each fault', async () => {
    const { plane, put, login, sql, get, namespace } = await stopped();
    const resolved = (reason) => ({ DatabaseSecretResolved: `False/${reason}` });
    await put('db', {
      url: `host=db dbname=${login.database} user=${login.user} password='${login.password}'\n`,
    });

    await plane.until({ ...ACCESS, DatabaseSecretResolved: 'True/Resolved' });
    const before = await get(deployments, 'main');
    expect(before.spec.template.spec.containers[0].env).toContainEqual(DATABASE_URL_FROM_SECRET);
    expect(await sql('SELECT FROM api_keys')).toHaveLength(1);

    for (const [entries, reason] of [
      [{ url: `mysql://u:${login.password}@db` }, 'InvalidURL'],
      [{ url: ' \n' }, 'EmptyValue'],
      [{ other: 'x' }, 'KeyNotFound'],
      [undefined, 'SecretNotFound'],
    ]) {
      await admin.delete(secrets, { metadata: { name: 'db', namespace } });
      if (entries) await put('db', entries);
      expect(JSON.stringify(await plane.until(resolved(reason)))).not.toContain(login.password);
    }
    await plane.edit({ extraEnv: variables({ CODER_PG_CONNECTION_URL: 'postgres://other' }) });
    await plane.until({ ...resolved('ConflictingConfiguration'), Ready: 'False/InvalidSpec' });
    expect((await get(deployments, 'main')).spec).toEqual(before.spec);
  });
});

describe.concurrent('organizations', () => {
  const JOIN_ALL = `INSERT INTO organization_members SELECT o.id, u.id, now(), now(), '{organization-admin}'
    FROM organizations o, users u WHERE NOT o.deleted ON CONFLICT DO NOTHING`;
  const later = { now: () => Date.now() + 25 * HOUR };

  /** Also returns a way to add an organization whose only member is the person who will delete it. */
  async function withPerson() {
    const made = await stopped();
    const [{ id: person }] = await made.sql(
      `INSERT INTO users VALUES (gen_random_uuid(), 'a@b', 'ada', '', 'pw', now(), now(), '{owner}', 'password', 'active') RETURNING id`,
    );
    async function addOrganization(id = randomUUID()) {
      await made.sql('INSERT INTO organizations (id) VALUES ($1)', [id]);
      await made.sql(`INSERT INTO organization_members VALUES ($1, $2, now(), now(), '{}')`, [id, person]);
      return { id, remove: () => made.sql('UPDATE organizations SET deleted = true WHERE id = $1', [id]) };
    }
    const joined = async () =>
      (
        await made.sql(
          `SELECT CASE WHEN is_default THEN 'default' ELSE o.id::text END AS id FROM organization_members
           JOIN organizations o ON o.id = organization_id WHERE user_id <> $1 ORDER BY is_default DESC`,
          [person],
        )
      ).map(({ id }) => id);
    return { ...made, addOrganization, joined };
  }

  it('can be deleted, because only the default one is joined, and that is left with the last token', async () => {
    const { plane, addPlane, addOrganization, joined } = await withPerson();
    const team = await addOrganization();
    const second = await addPlane('second', { replicas: 0 });
    await Promise.all([plane.until(ACCESS), second.until(ACCESS)]);

    await team.remove();
    await plane.remove();
    await plane.pass();
    expect(await joined()).toEqual(['default']);

    await second.edit({ operatorAccess: { disabled: true } });
    await second.until({ OperatorAccessReady: 'False/Disabled' });
    expect(await joined()).toEqual([]);
  });

  it('that version 0.1 joined are left with no new token, unless the user has workspaces there', async () => {
    const { plane, sql, text, addOrganization, joined } = await withPerson();
    await plane.until(ACCESS);
    const [token, team, busy] = [
      await text('main-operator-token'),
      await addOrganization(),
      await addOrganization(),
    ];
    await sql(JOIN_ALL);
    await sql('INSERT INTO workspaces SELECT $1, id FROM users WHERE is_system', [busy.id]);
    await expect(team.remove()).rejects.toThrow('cannot delete organization');

    await plane.pass(later);

    await team.remove();
    expect([await joined(), await text('main-operator-token')]).toEqual([['default', busy.id], token]);
  });

  it('that version 0.1 stayed in after access was disabled are left too', async () => {
    const { plane, sql, addOrganization, joined } = await withPerson();
    await plane.until(ACCESS);
    await plane.edit({ operatorAccess: { disabled: true } });
    await plane.until({ OperatorAccessReady: 'False/Disabled' });
    await addOrganization();
    await sql(JOIN_ALL);

    await plane.pass();

    expect(await joined()).toEqual([]);
    expect((await plane.pass()).changes).toEqual([]);
  });
});

describe.concurrent('spec.tls.operatorAccess', () => {
  const operatorAccess = { caBundleRef: { name: 'ca', key: 'pem' }, serverName: CERTIFIED_NAME };

  it('sends every call over verified TLS, and none to a Coder that fails the check', async () => {
    const { plane, coder, addProvisioner, putBundle, cert } = await running(
      { tls: { secretNames: ['tls'], operatorAccess } },
      { ...READY, OperatorTLSReady: 'True/Verified' },
    );
    const pool = await addProvisioner('ci');
    await pool.until(KEY);
    expect([coder.licenses.all.length, coder.keys.all.length]).toEqual([1, 1]);
    expect(coder.calls.filter(({ headers }) => !headers[OVER_TLS])).toEqual([]);
    coder.calls.length = 0;

    await putBundle(rootCertificates[0]);
    await plane.until({
      OperatorTLSReady: 'False/CertificateNotVerified',
      Ready: 'False/CertificateNotVerified',
    });
    expect((await pool.pass()).outcome.message).toContain('spec.tls.operatorAccess');
    await putBundle('not PEM');
    await plane.until({ OperatorTLSReady: 'False/CABundleUnavailable' });
    await pool.until({ OperatorAccessReady: 'False/OperatorTLSUnavailable' });
    await putBundle(cert);
    await plane.edit({ tls: { operatorAccess: { serverName: null } } });
    const wrongName = await plane.until({ OperatorTLSReady: 'False/CertificateNotVerified' });
    expect(conditionOf(wrongName, 'OperatorTLSReady').message).toContain('altnames');
    expect(coder.calls).toEqual([]);

    await plane.edit({ tls: { operatorAccess: null } });
    expect(conditionOf(await plane.until(READY), 'OperatorTLSReady')).toBeUndefined();
  });
});

describe.concurrent('a Coder that redirects to its access URL', () => {
  const redirectingTo = (url) => variables({ CODER_ACCESS_URL: url, CODER_REDIRECT_TO_ACCESS_URL: 'true' });

  it.each([
    ['http://coder.test:80', undefined],
    ['https://coder.test', { secretNames: ['tls'] }],
    [
      'https://coder.test:8443',
      {
        secretNames: ['tls'],
        operatorAccess: { caBundleRef: { name: 'ca', key: 'pem' }, serverName: CERTIFIED_NAME },
      },
    ],
  ])('%s is called all the same, at its Service', async (url, tls) => {
    const { coder, addProvisioner, addProxy, variablesOf } = await running({
      extraEnv: redirectingTo(url),
      tls,
    });

    await (await addProvisioner('ci')).until(KEY);
    await (await addProxy('eu')).until(REGISTERED);

    expect([coder.licenses, coder.keys, coder.proxies].map(({ all }) => all.length)).toEqual([1, 1, 1]);
    expect((await variablesOf('provisioner-ci')).CODER_URL).toBe(url);
    expect((await variablesOf('wsproxy-eu')).CODER_PRIMARY_ACCESS_URL).toBe(url);
  });

  it('names the setting when the URL is https and Coder serves no TLS', async ({ expect }) => {
    const failing = { Ready: 'False/EntitlementsQueryFailed' };
    const { plane } = await running(
      { extraEnv: redirectingTo('https://coder.test'), licenseSecretRef: undefined },
      failing,
    );

    await expect
      .poll(async () => conditionOf(await plane.until(failing), 'Ready').message)
      .toMatch(/redirects calls to https:\/\/coder.test.*CODER_REDIRECT_TO_ACCESS_URL/);
  });
});

describe.concurrent('provisioners of a Coder that serves TLS', () => {
  const authorityOf = async (get, name = 'provisioner-ci') =>
    (await get(deployments, name)).spec.template.spec.volumes?.[0];

  it('dial a name that works, trust its issuer, and keep both through an outage and a reissue', async () => {
    const { coder, addProvisioner, variablesOf, get, text, put, cert, namespace } = await running({
      tls: { secretNames: ['tls'] },
    });
    const pool = await addProvisioner('ci');
    await pool.until(KEY);
    const key = await text('ci-provisioner-key');
    expect((await variablesOf('provisioner-ci')).CODER_URL).toBe(
      `http://main.${namespace}.svc.cluster.local:80`,
    );

    coder.accessURL = 'https://coder.test';
    const secret = await put('tls', { ...(await text('tls')), 'ca.crt': cert });
    await pool.until(KEY);
    const { template } = (await get(deployments, 'provisioner-ci')).spec;
    expect((await variablesOf('provisioner-ci')).CODER_URL).toBe('https://coder.test');
    expect(await authorityOf(get)).toMatchObject({
      secret: { secretName: 'tls', items: [{ key: 'ca.crt', path: 'ca.crt' }] },
    });

    coder.fail({ when: /./, answer: 'drop' });
    await pool.pass();
    coder.heal();
    await admin.delete(secrets, secret);
    await pool.until(KEY);
    expect([
      (await get(deployments, 'provisioner-ci')).spec.template,
      await text('ci-provisioner-key'),
    ]).toEqual([template, key]);
  });

  it('never dial the plain port under spec.tls.operatorAccess', async () => {
    const operatorAccess = { caBundleRef: { name: 'ca', key: 'pem' }, serverName: CERTIFIED_NAME };
    const { addProvisioner, variablesOf, get } = await running({
      tls: { secretNames: ['tls'], operatorAccess },
    });

    await (await addProvisioner('ci')).until(KEY);

    expect((await variablesOf('provisioner-ci')).CODER_URL).toBe(`https://${CERTIFIED_NAME}`);
    expect((await authorityOf(get)).configMap).toMatchObject({ name: 'ca', items: [{ key: 'pem' }] });
  });
});

describe.concurrent('an upgrade', () => {
  /** Gives a Deployment the variables that version 0.1 gave it, and no revision. */
  async function asReleased(made, name, change) {
    const { metadata, spec } = await made.get(deployments, name);
    const [container] = spec.template.spec.containers;
    container.env = change(container.env);
    const { labels, ownerReferences, namespace } = metadata;
    await admin.delete(deployments, { metadata });
    const old = {
      metadata: { name, namespace, labels, ownerReferences, annotations: { 'outboard.dev/applied': 'old' } },
      spec,
    };
    return (await admin.create(deployments, old, 'outboard')).spec.template;
  }
  const HELD = { TemplateHeld: 'True/NewerTemplateWaiting' };

  it('restarts no pod for a relay URL, another URL or the database, until there is an edit or a new key', async () => {
    const made = await running({ tls: { secretNames: ['tls'] } });
    const [pool, proxy] = [await made.addProvisioner('ci'), await made.addProxy('eu')];
    await Promise.all([pool.until(KEY), proxy.until(REGISTERED)]);
    const { url } = (await made.plane.read()).status;
    const templateOf = async (name) => (await made.get(deployments, name)).spec.template;
    const oldPool = await asReleased(made, 'provisioner-ci', ([first, key]) => [
      { ...first, value: url },
      key,
    ]);
    const oldProxy = await asReleased(made, 'wsproxy-eu', (env) => env.slice(2));

    await Promise.all([pool.until({ ...KEY, ...HELD }), proxy.until({ ...REGISTERED, ...HELD })]);
    expect([await templateOf('provisioner-ci'), await templateOf('wsproxy-eu')]).toEqual([oldPool, oldProxy]);

    made.coder.keys.all = [];
    await proxy.edit({ derpOnly: true });
    await Promise.all([pool.until(KEY), proxy.until(REGISTERED)]);
    expect((await made.variablesOf('provisioner-ci')).CODER_URL).toMatch(/^http:/);
    expect((await made.variablesOf('wsproxy-eu')).CODER_DERP_SERVER_RELAY_URL).toBe(
      'http://$(KUBE_POD_IP):3001',
    );

    const oldPlane = await asReleased(made, 'main', (env) => env.slice(0, -1));
    await made.plane.until(HELD);
    expect(await templateOf('main')).toEqual(oldPlane);
  });
});

describe('objects that want the same thing', () => {
  let made;
  beforeAll(async () => {
    made = await running();
  });
  const keyIn = (secretName, secretKey, name) => ({ key: { secretName, secretKey, name } });
  const inCoder = () => JSON.stringify([made.coder.keys.all, made.coder.proxies.all]);

  it.each([
    ['a key of its own', 'own', undefined],
    ['the same key', 'same', 'z-same'],
  ])(
    "the second provisioner in an entry of a user's Secret, with %s, gets ChildConflict",
    async (_what, id, name) => {
      const { put, addProvisioner, text, get } = made;
      await put(id, { note: 'mine' });
      const first = await addProvisioner(`z-${id}`, keyIn(id));
      const second = await addProvisioner(`a-${id}`, keyIn(id, undefined, name));
      await first.until(KEY);
      const before = [inCoder(), await text(id)];

      const refused = await second.until({ ...CONFLICT, ProvisionerKeyReady: 'False/ChildConflict' });
      expect(conditionOf(refused, 'Ready').message).toContain(`CoderProvisioner z-${id}`);
      expect([(await first.pass()).changes, (await second.pass()).changes]).toEqual([[], []]);
      expect([inCoder(), await text(id), await get(deployments, `provisioner-a-${id}`)]).toEqual([
        ...before,
        undefined,
      ]);

      await first.remove();
      await first.pass();
      await second.until(KEY);
    },
  );

  it('two provisioners that version 0.1 left in one entry stop replacing their keys', async () => {
    const { put, addProvisioner, get } = made;
    const secret = await put('fought', {});
    const pools = [
      await addProvisioner('older', keyIn('fought')),
      await addProvisioner('younger', keyIn('other')),
    ];
    for (const pool of pools) await pool.until(KEY);
    await pools[1].edit(keyIn('fought'));
    await pools[1].setStatus({ secretRef: { name: 'fought', key: 'key' } });
    await admin.patch(secrets, secret, { metadata: { annotations: { 'outboard.dev/entry-writers': null } } });
    const before = [inCoder(), (await get(deployments, 'provisioner-younger')).spec];

    await pools[1].until(CONFLICT);
    await pools[0].until(KEY);

    expect([inCoder(), (await get(deployments, 'provisioner-younger')).spec]).toEqual(before);
  });

  it('a proxy and provisioners share a Secret, but never an entry', async () => {
    const { put, addProvisioner, addProxy, text, coder } = made;
    await put('both', {});
    const [onToken, onKey] = [
      await addProvisioner('on-token', keyIn('both', 'token')),
      await addProvisioner('on-key', keyIn('both')),
    ];
    await onToken.until(KEY);
    await onKey.until(KEY);
    const proxy = await addProxy('shares', { generatedTokenSecretName: 'both' });
    // With a registration in Coder, the key could pass for a token that the user put there.
    coder.proxies.add('shares');
    await proxy.until(CONFLICT);

    await onToken.edit(keyIn('both', 'third'));
    await onToken.until(KEY);
    await proxy.until(REGISTERED);

    const keyOf = (name) => coder.keys.all.find((each) => each.name === name).key;
    expect(await text('both')).toEqual({
      key: keyOf('on-key'),
      third: keyOf('on-token'),
      token: coder.proxies.all.find(({ name }) => name === 'shares').token,
    });
  });

  it.each([
    ['licence', 'license'],
    ['db', 'url'],
    ['main-operator-token', 'token'],
  ])("a key never overwrites the control plane's %s", async (name, key) => {
    const before = [await made.text(name), inCoder()];

    await (await made.addProvisioner(`over-${name}`, keyIn(name, key))).until(CONFLICT);

    expect([await made.text(name), inCoder()]).toEqual(before);
  });

  it("a second control plane on the same database does not offer the first one's token", async () => {
    const second = await made.addPlane('second', {
      replicas: 0,
      operatorAccess: { generatedTokenSecretName: 'main-operator-token' },
    });

    const { status } = await second.until({ OperatorAccessReady: 'False/ChildConflict' });

    expect(status.operatorAccessReady).toBeUndefined();
  });

  it("two control planes run as one user's ServiceAccount without rewriting it", async () => {
    const { addPlane, get, namespace } = made;
    await admin.apply(serviceAccounts, { metadata: { name: 'users', namespace } });
    const spec = {
      replicas: 0,
      operatorAccess: { disabled: true },
      serviceAccount: { name: 'users', annotations: { role: 'a' } },
    };
    const planes = [await addPlane('shares-1', spec), await addPlane('shares-2', spec)];
    for (const plane of planes) await plane.pass();
    const account = await get(serviceAccounts, 'users');

    for (const plane of planes) expect((await plane.pass()).changes).toEqual([]);
    await planes[1].edit({ image: 'next', serviceAccount: { annotations: { role: 'b' } } });
    await planes[1].until(CONFLICT);

    expect(await get(serviceAccounts, 'users')).toEqual(account);
    expect((await get(deployments, 'shares-2')).spec.template.spec.containers[0].image).toBe('next');
  });

  it("a Role that is not the provisioner's does not hold up its Deployment", async () => {
    await admin.apply(roles, {
      metadata: { name: 'provisioner-stuck', namespace: made.namespace },
      rules: [],
    });

    await (await made.addProvisioner('stuck')).until(CONFLICT);

    expect(await made.get(deployments, 'provisioner-stuck')).toBeDefined();
  });

  it('a key name is refused in another namespace whose Coder has the same database', async () => {
    const elsewhere = await running();
    Object.assign(elsewhere.coder, { keys: made.coder.keys, organizations: made.coder.organizations });
    await (await made.addProvisioner('twin')).until(KEY);
    const before = inCoder();

    const twin = await elsewhere.addProvisioner('twin');
    const refused = await twin.until({ ProvisionerKeyReady: 'False/KeyNameConflict' });
    await twin.remove();
    await twin.pass();

    expect(conditionOf(refused, 'Ready').message).toContain(`in namespace ${made.namespace}`);
    expect(inCoder()).toBe(before);
  });

  it('a proxy name is refused at another address of the same Coder', async () => {
    const { addProxy, coder } = made;
    await (await addProxy('inside', { proxyName: 'us' })).until(REGISTERED);
    const before = inCoder();

    const outside = await addProxy('outside', { proxyName: 'US', coderURL: coder.url });
    await outside.until(
      { Registered: 'False/ProxyNameConflict' },
      { settings: { allowedHosts: [`127.0.0.1:${coder.port}`] } },
    );

    expect(inCoder()).toBe(before);
  });
});

describe.concurrent('the newer Go operator', () => {
  it('gets back Secrets that are labelled and owned, also after a restore, with nothing rotated', async () => {
    const { plane, addProvisioner, addProxy, get, coder, namespace } = await running();
    const all = [plane, await addProvisioner('ci'), await addProxy('eu')];
    const names = ['main-operator-token', 'ci-provisioner-key', 'eu-proxy-token'];
    const settle = async () => {
      for (const [index, conditions] of [READY, KEY, REGISTERED].entries())
        await all[index].until(conditions);
      return Promise.all(names.map((name) => get(secrets, name)));
    };
    const marksOf = ({ metadata }) => [
      metadata.labels['coder.com/credential'],
      metadata.annotations['coder.com/credential-destinations'],
      controllerOf({ metadata })?.uid,
    ];
    const service = `http://main.${namespace}.svc.cluster.local`;
    const expected = [service, service, 'http://main'].map((url, index) => [
      'true',
      url,
      all[index].object.metadata.uid,
    ]);
    const written = await settle();
    expect(written.map(marksOf)).toEqual(expected);
    coder.calls.length = 0;

    const metadata = {
      ownerReferences: null,
      labels: { 'coder.com/credential': null },
      annotations: { 'coder.com/credential-destinations': null },
    };
    for (const secret of written) await admin.patch(secrets, secret, { metadata });
    for (const { object } of all)
      await admin.patch(await admin.kindOf(object), object, { status: null }, 'status');
    const restored = await settle();

    expect(restored.map(marksOf)).toEqual(expected);
    expect(restored.map(({ data }) => data)).toEqual(written.map(({ data }) => data));
    expect(coder.calls.filter(({ method }) => method !== 'GET')).toEqual([]);
  });

  it('leaves pending keys, which are revoked by their ID alone', async () => {
    const { plane, addProvisioner, coder, namespace } = await running();
    const pool = await addProvisioner('ci');
    await pool.until(KEY);
    const [organizationID, base] = [
      coder.organizations[0].id,
      { controlPlaneRefName: 'main', coderURL: 'http://main', organizationName: 'default' },
    ];
    const [old] = ['old', 'reused', 'unconfirmed'].map((name) => coder.keys.add(organizationID, name));
    await pool.setStatus({
      controlPlaneUID: 'of-a-deleted-plane',
      pendingKeys: [
        { ...base, organizationID, keyName: 'old', keyID: old.id },
        { ...base, organizationID, keyName: 'reused', keyID: randomUUID() },
        { ...base, organizationID, keyName: 'ci', keyID: randomUUID() },
        { ...base, keyName: 'unconfirmed' },
      ],
    });

    const { status } = await pool.until(KEY);

    expect(coder.keys.all.map(({ name }) => name)).toEqual(['ci', 'reused', 'unconfirmed']);
    expect([status.pendingKeys, status.controlPlaneUID]).toEqual([undefined, plane.object.metadata.uid]);
    expect((await admin.list(events, { namespace })).map(({ message }) => message).join()).toContain(
      'key unconfirmed',
    );
  });
});
