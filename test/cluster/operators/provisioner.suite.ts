import { afterAll, beforeAll, describe, it } from 'vitest';
import { h32 } from '../../../functions/coder/common/names.ts';
import { provisionerOperator as operator } from '../../../functions/coder/provisioner/reconciler.ts';
import { supplyControlPlane } from '../../../sandbox/fixtures/coder.ts';
import { planeCrd } from '../../../sandbox/stand-ins/coder/plane-crd.ts';
import {
  deployments,
  events,
  namespaces,
  roleBindings,
  roles,
  secrets,
  serviceAccounts,
  services,
} from '../../../shared/kube/kinds.ts';
import { controllerReference } from '../../../shared/kube/types.ts';
import { kind, provisionerCase } from '../../support/operators/provisioner.ts';
import { RoundTrips } from '../../support/round-trips.ts';
import { conditionsIn, startWorld, textOf } from '../../support/world.ts';

let world;
beforeAll(async () => {
  world = await startWorld({ operators: [operator], crds: [planeCrd], scheduler: false, rules: false });
});
afterAll(async () => {
  await world?.stop();
});

const prepare = (spec, name) => provisionerCase(world, spec, name);
/** A provisioner that has had its first pass. */
async function converged(spec, name) {
  const given = await prepare(spec, name);
  await given.pass();
  return given;
}
const refusal = (status, message = 'no', headers = {}) => ({ status, body: { message }, headers });

describe.concurrent('a new provisioner', () => {
  it('gets a key and five children', async ({ expect }) => {
    const extra = {
      extraArgs: ['--verbose'],
      extraEnv: [{ name: 'A', value: 'b' }],
      imagePullSecrets: [{ name: 'pull' }],
    };
    const { coder, namespace, pass, read, get, storedKey } = await prepare({
      tags: { zone: 'eu', arch: 'arm64' },
      ...extra,
    });

    await pass();

    const [object, key] = [await read(), await storedKey()];
    expect(coder.keys.all).toMatchObject([{ name: 'ci', key, tags: { zone: 'eu', arch: 'arm64' } }]);
    expect(object.metadata.finalizers).toEqual(['coder.com/provisioner-key-cleanup']);
    expect(object.status).toMatchObject({
      observedGeneration: 1,
      phase: 'Pending',
      secretRef: { name: 'ci-provisioner-key', key: 'key' },
      organizationID: coder.organizations[0].id,
      organizationName: 'default',
      provisionerKeyID: coder.keys.all[0].id,
      provisionerKeyName: 'ci',
      tagsHash: 'd37aaecf',
      controlPlaneRefName: 'coder',
      controlPlaneURL: `http://coder.${namespace}.svc.cluster.local:80`,
    });
    expect(conditionsIn(object)).toEqual({
      ControlPlaneReady: 'True/ControlPlaneAvailable',
      OperatorAccessReady: 'True/OperatorAccessReady',
      ExternalProvisionersEntitled: 'True/Entitled',
      ProvisionerKeyReady: 'True/ProvisionerKeyReady',
      ProvisionerKeySecretReady: 'True/SecretReady',
      DeploymentReady: 'False/NoReplicasReady',
      Ready: 'False/NoReplicasReady',
    });
    const children = await Promise.all([
      get(secrets, 'ci-provisioner-key'),
      get(serviceAccounts, 'ci-provisioner'),
      get(roles, 'provisioner-ci'),
      get(roleBindings, 'provisioner-ci'),
      get(deployments, 'provisioner-ci'),
    ]);
    for (const { metadata } of children) {
      expect(metadata.ownerReferences).toEqual([controllerReference(object)]);
      expect(metadata.labels).toMatchObject({
        'app.kubernetes.io/instance': 'ci',
        'app.kubernetes.io/managed-by': 'coder-k8s',
      });
    }
    expect(children[3].subjects).toEqual([{ kind: 'ServiceAccount', name: 'ci-provisioner', namespace }]);
    expect(children[4].spec.template).toMatchObject({
      metadata: { annotations: { 'checksum/provisioner-key': h32(key) } },
      spec: {
        imagePullSecrets: [{ name: 'pull' }],
        containers: [{ image: 'ghcr.io/coder/coder:v2.30.0', args: ['provisioner', 'start', '--verbose'] }],
      },
    });
    await world.expectSoundStatus(namespace);
  });

  it('guarantee 9: writes nothing once converged, though the server normalises and defaults', async ({
    expect,
  }) => {
    const extraEnv = [
      { name: 'IP', valueFrom: { fieldRef: { fieldPath: 'status.podIP' } } },
      { name: 'EMPTY', value: '' },
    ];
    const { pass, coderWrites } = await converged({
      resources: { limits: { cpu: '0.5' }, requests: {} },
      extraEnv,
      imagePullSecrets: [],
    });

    expect(await pass()).toMatchObject({ outcome: { type: 'done' }, changes: [] });
    expect(coderWrites()).toHaveLength(1);
  });

  it('lowers and shortens a key name to what Coder takes, and keeps explicit zeros', async ({ expect }) => {
    const { coder, pass, get } = await converged({
      key: { name: 'A'.repeat(100) },
      replicas: 0,
      terminationGracePeriodSeconds: 0,
    });

    expect((await pass()).changes).toEqual([]);
    expect(coder.keys.all.map(({ name }) => name)).toEqual([`${'a'.repeat(55)}-${h32('a'.repeat(100))}`]);
    expect((await get(deployments, 'provisioner-ci')).spec).toMatchObject({
      replicas: 0,
      template: { spec: { terminationGracePeriodSeconds: 0 } },
    });
  });

  it('has legal child names when a long name is cut after a dot', async ({ expect }) => {
    const { pass } = await prepare({}, `${'a'.repeat(41)}.${'b'.repeat(30)}`);

    expect((await pass()).outcome).toEqual({ type: 'done' });
  });

  it('lets extraEnv override a variable of ours', async ({ expect }) => {
    const { get } = await converged({
      extraEnv: [{ name: 'CODER_URL', value: 'https://coder.example.com' }],
    });

    const { env } = (await get(deployments, 'provisioner-ci')).spec.template.spec.containers[0];
    expect(env.filter(({ name }) => name === 'CODER_URL')).toEqual([
      { name: 'CODER_URL', value: 'https://coder.example.com' },
    ]);
  });

  it('calls the plain port when the control plane has TLS', async ({ expect }) => {
    const { pass, read, editPlane, setPlaneStatus } = await prepare();
    await editPlane({ service: { port: 443 }, tls: { secretNames: ['tls'] } });
    await setPlaneStatus({ url: 'https://coder.example:443' });

    expect((await pass()).outcome).toEqual({ type: 'done' });
    expect((await read()).status.controlPlaneURL).toBe('https://coder.example:443');
  });
});

describe.concurrent('the session token', () => {
  it.for([
    ['OperatorAccessNotReady', { operatorAccessReady: null }],
    ['OperatorTokenSecretRefMissing', { operatorTokenSecretRef: null }],
    ['OperatorTokenSecretRefInvalid', { operatorTokenSecretRef: { name: ' ' } }],
    ['OperatorTokenSecretUnavailable', { operatorTokenSecretRef: { key: 'other' } }],
  ])('waits 15 s with %s', async ([reason, status], { expect }) => {
    const { pass, read, get, coder, setPlaneStatus } = await prepare();
    await setPlaneStatus(status);

    expect((await pass()).outcome).toMatchObject({ type: 'wait', ms: 15_000, reason });
    expect((await read()).status).toMatchObject({ phase: 'Pending', observedGeneration: 1 });
    expect(conditionsIn(await read())).toMatchObject({
      OperatorAccessReady: `False/${reason}`,
      Ready: `False/${reason}`,
    });
    expect([coder.calls, await get(deployments, 'provisioner-ci')]).toEqual([[], undefined]);
  });

  it('comes from spec.bootstrap alone, trailing newline or not, and switching does not rotate', async ({
    expect,
  }) => {
    const { pass, read, edit, coder, namespace, storedKey } = await converged();
    const key = await storedKey();
    await edit({ bootstrap: { credentialsSecretRef: { name: 'mine' } } });

    expect((await pass()).outcome).toMatchObject({ type: 'wait', reason: 'BootstrapSecretUnavailable' });
    expect(conditionsIn(await read())).not.toHaveProperty('OperatorAccessReady');

    coder.tokens.clear();
    coder.tokens.set('an-admin-token', 'admin');
    await world.admin.apply(secrets, {
      metadata: { name: 'mine', namespace },
      stringData: { token: 'an-admin-token\r\n' },
    });
    expect((await pass()).outcome).toEqual({ type: 'done' });
    expect([conditionsIn(await read()).BootstrapSecretReady, await storedKey()]).toEqual([
      'True/BootstrapSecretAvailable',
      key,
    ]);

    // Not an owner, so each call that asks to bypass the rate limit meets 428 first.
    await edit({ tags: { a: 'b' } });
    await pass();
    expect(coder.keys.all).toMatchObject([{ tags: { a: 'b' }, key: await storedKey() }]);
  });
});

describe.concurrent('the entitlement', () => {
  it.for([
    ['NotEntitled', { status: 200, body: { features: {} } }],
    ['NotSupported', refusal(404, 'Route not found.')],
    ['Forbidden', refusal(403)],
    ['EntitlementsQueryFailed', refusal(429)],
    ['EntitlementsQueryFailed', { status: 200, body: {} }],
    ['EntitlementsQueryFailed', { status: 502, body: '<html>Bad gateway</html>' }],
  ])('gives %s and no key', async ([reason, answer], { expect }) => {
    const { pass, read, coder } = await prepare();
    coder.fail({ when: /entitlements/, answer });

    await pass();

    expect([conditionsIn(await read()).ExternalProvisionersEntitled, coder.keys.all]).toEqual([
      `False/${reason}`,
      [],
    ]);
  });

  it("is the control plane's while that is under two minutes old", async ({ expect }) => {
    const { pass, setPlaneStatus, coder } = await prepare();
    const checked = (ageMs) => new Date(Date.now() - ageMs).toISOString();
    await setPlaneStatus({
      externalProvisionerDaemonsEntitlement: 'not_entitled',
      entitlementsLastChecked: checked(-60_000),
    });
    expect([(await pass()).outcome.reason, coder.calls]).toEqual(['NotEntitled', []]);

    await setPlaneStatus({ entitlementsLastChecked: checked(121_000) });
    expect((await pass()).outcome).toEqual({ type: 'done' });
  });

  it("does not take the API server's 404 for Coder's", async ({ expect }) => {
    const { pass, namespace } = await prepare();
    await world.admin.delete(services, { metadata: { name: 'coder', namespace } });

    await expect
      .poll(async () => (await pass()).outcome)
      .toMatchObject({ reason: 'EntitlementsQueryFailed', message: expect.stringContaining('not reached') });
  });
});

describe.concurrent('the key', () => {
  const secretOf = ({ namespace }) => ({ metadata: { name: 'ci-provisioner-key', namespace } });

  it.for([
    ['its tags change', (given) => given.edit({ tags: { a: 'b' } })],
    ['its name changes', (given) => given.edit({ key: { name: 'other' } })],
    ['its entry changes', (given) => given.edit({ key: { secretKey: 'other' } })],
    ['its Secret is renamed', (given) => given.edit({ key: { secretName: 'other' } })],
    ['its organization is spelt another way', (given) => given.edit({ organizationName: 'coder' })],
    [
      'it moves to another organization',
      (given) => (
        given.coder.organizations.push({ id: 'second', name: 'b' }),
        given.edit({ organizationName: 'b' })
      ),
    ],
    ["the control plane's URL changes", (given) => given.setPlaneStatus({ url: 'http://elsewhere:80' })],
    ['its Secret is deleted', (given) => world.admin.delete(secrets, secretOf(given))],
    [
      'its Secret is edited',
      (given) => world.admin.patch(secrets, secretOf(given), { stringData: { key: 'junk\n' } }),
    ],
    ['it is revoked in Coder', (given) => (given.coder.keys.all = [])],
  ])('is replaced once, and the pods rolled, when %s', async ([, change], { expect }) => {
    const given = await converged();
    const before = await given.storedKey();

    await change(given);
    await given.pass();

    const key = await given.storedKey();
    expect(key).not.toBe(before);
    expect(given.coder.keys.all).toMatchObject([{ key, id: (await given.read()).status.provisionerKeyID }]);
    expect(
      (await given.get(deployments, 'provisioner-ci')).spec.template.metadata.annotations[
        'checksum/provisioner-key'
      ],
    ).toBe(h32(key));
    expect(
      await world.admin.list(secrets, {
        namespace: given.namespace,
        labelSelector: 'app.kubernetes.io/instance=ci',
      }),
    ).toHaveLength(1);
    expect((await given.pass()).changes).toEqual([]);
  });

  it('stays when only the pods change, or the status is lost', async ({ expect }) => {
    const { pass, edit, read, coderWrites, get } = await converged();

    await edit({ image: 'other', replicas: 3, extraArgs: ['-v'] });
    await world.admin.patch(kind, await read(), { status: null }, 'status');
    await pass();

    expect(coderWrites()).toHaveLength(1);
    expect((await read()).status.provisionerKeyName).toBe('ci');
    expect((await get(deployments, 'provisioner-ci')).spec.replicas).toBe(3);
  });

  it('survives an outage, during which the pool still follows its spec', async ({ expect }) => {
    const { pass, edit, coder, coderWrites, get } = await converged();
    coder.fail({ when: /provisionerkeys/, answer: refusal(500) });

    await edit({ replicas: 4 });

    expect((await pass()).outcome).toMatchObject({ type: 'failed', reason: 'ProvisionerKeyFailed' });
    expect([coderWrites().length, (await get(deployments, 'provisioner-ci')).spec.replicas]).toEqual([1, 4]);
  });

  it('does not roll the pods onto an edited Secret during an outage', async ({ expect }) => {
    const given = await converged();
    const before = await given.get(deployments, 'provisioner-ci');
    given.coder.fail({ when: /./, answer: refusal(500) });

    await world.admin.patch(secrets, secretOf(given), { stringData: { key: 'junk' } });
    await given.pass();

    expect((await given.get(deployments, 'provisioner-ci')).spec).toEqual(before.spec);
  });

  it('is not issued, and the status says why, while the finalizer is refused', async ({ expect }) => {
    const { pass, read, coder } = await prepare();
    const refuse = ({ input }) => input?.verb === 'merge' && !input.subresource;
    const reply = {
      status: 422,
      body: { kind: 'Status', message: "ValidatingAdmissionPolicy 'freeze' denied request" },
    };

    const { outcome } = await pass({
      taps: [{ call: async (operation, next) => (refuse(operation) ? reply : next(operation)) }],
    });

    expect([outcome.type, conditionsIn(await read()).Ready, coder.keys.all]).toEqual([
      'failed',
      'False/FinalizerNotAdded',
      [],
    ]);
  });

  it('waits out a rate limit, at least as long as Retry-After, with one status write', async ({ expect }) => {
    const { pass, coder } = await prepare();
    coder.fail({ when: /^GET .*organizations/, answer: refusal(429, 'slow down', { 'retry-after': '60' }) });

    const [first, second] = [await pass(), await pass()];

    expect(first).toMatchObject({
      outcome: { type: 'wait', reason: 'RateLimited', ms: 2000, slowingToMs: 120_000 },
      retryAfterMs: 60_000,
    });
    expect(first.changes.filter((words) => words.includes('status'))).toHaveLength(1);
    expect(second.changes).toEqual([]);
  });

  it('replaces an unclaimed key of its name, and a pre-seeded entry, in a Secret that stays the user’s', async ({
    expect,
  }) => {
    const { pass, coder, namespace, get } = await prepare();
    coder.keys.add(coder.organizations[0].id, 'ci');
    await world.admin.apply(secrets, {
      metadata: { name: 'ci-provisioner-key', namespace },
      stringData: { key: 'x'.repeat(43), note: 'mine' },
    });

    await pass();

    const secret = await get(secrets, 'ci-provisioner-key');
    expect([textOf(secret), secret.metadata.ownerReferences]).toEqual([
      { key: coder.keys.all[0].key, note: 'mine' },
      undefined,
    ]);
    expect(coder.keys.all).toHaveLength(1);
  });

  it("is never taken from another provisioner, nor revoked by that one's deletion", async ({ expect }) => {
    const { coder, another, storedKey } = await converged();
    const rival = await another('rival', { key: { name: 'CI' }, organizationName: 'coder' });

    expect((await rival.pass()).outcome).toMatchObject({
      reason: 'KeyNameConflict',
      message: expect.stringContaining('CoderProvisioner ci'),
    });
    expect((await rival.pass()).changes).toEqual([]);
    await rival.remove();
    await rival.pass();

    expect([await rival.read(), coder.keys.all.map(({ key }) => key)]).toEqual([
      undefined,
      [await storedKey()],
    ]);
  });

  it('is issued by only one of two overlapping passes', async ({ expect }) => {
    const { pass, coderWrites } = await prepare();
    let overtaken;
    const overtake = {
      async call(operation, next) {
        if (operation.writes) overtaken ??= pass();
        await overtaken;
        return next(operation);
      },
    };

    const { outcome } = await pass({ taps: [overtake] });

    expect([outcome.type, coderWrites().length]).toEqual(['failed', 1]);
    expect((await pass()).outcome).toEqual({ type: 'done' });
  });

  it("is revoked in the old control plane with that plane's token, however long it takes", async ({
    expect,
  }) => {
    const { pass, edit, coder, namespace } = await converged();
    const next = await supplyControlPlane(world.sandbox, namespace, 'next');
    coder.fail({ when: /^DELETE/, answer: refusal(500) });

    await edit({ controlPlaneRef: { name: 'next' } });
    expect((await pass()).outcome).toMatchObject({ type: 'failed', reason: 'KeyRevocationFailed' });
    expect([coder.keys.all.length, next.coder.keys.all.length]).toEqual([1, 1]);

    coder.heal();
    await pass();
    expect([coder.keys.all.length, next.coder.keys.all.length]).toEqual([0, 1]);
    expect(JSON.stringify(coder.calls)).not.toContain(next.token);
  });
});

describe.concurrent('children', () => {
  it("get our fields back, and keep other people's", async ({ expect }) => {
    const { pass, get, namespace } = await converged();
    const restart = {
      template: { metadata: { annotations: { 'kubectl.kubernetes.io/restartedAt': 'now' } } },
    };
    await world.admin.patch(deployments, await get(deployments, 'provisioner-ci'), {
      metadata: { labels: { team: 'a' } },
      spec: restart,
    });
    expect((await pass()).changes).toEqual([]);

    await world.admin.patch(deployments, await get(deployments, 'provisioner-ci'), { spec: { replicas: 9 } });
    await world.admin.patch(roles, await get(roles, 'provisioner-ci'), { rules: [] });
    await world.admin.delete(serviceAccounts, { metadata: { name: 'ci-provisioner', namespace } });
    await pass();

    expect(await get(deployments, 'provisioner-ci')).toMatchObject({
      metadata: { labels: { team: 'a' } },
      spec: { replicas: 1, ...restart },
    });
    expect((await get(roles, 'provisioner-ci')).rules).toHaveLength(1);
    expect(await get(serviceAccounts, 'ci-provisioner')).toBeDefined();
  });

  it("never adopt a user's ServiceAccount, nor overwrite a user's Role", async ({ expect }) => {
    const { pass, get, namespace } = await prepare();
    await world.admin.apply(serviceAccounts, { metadata: { name: 'ci-provisioner', namespace } });
    const role = await world.admin.apply(roles, {
      metadata: { name: 'provisioner-ci', namespace },
      rules: [],
    });

    expect((await pass()).outcome).toMatchObject({
      type: 'stalled',
      reason: 'ChildConflict',
      lookAgainMs: 10_000,
    });
    expect((await get(serviceAccounts, 'ci-provisioner')).metadata.ownerReferences).toBeUndefined();
    expect(await get(roles, 'provisioner-ci')).toEqual(role);
  });

  it('issue no key for a Secret that another object controls', async ({ expect }) => {
    const { another, coder } = await converged();
    const second = await another('second', { key: { secretName: 'ci-provisioner-key' } });

    expect((await second.pass()).outcome).toMatchObject({
      type: 'stalled',
      reason: 'ChildConflict',
      lookAgainMs: 10_000,
    });
    expect(coder.keys.all).toHaveLength(1);
  });

  it('guarantee 12, drop-in: are taken over from the Go operator with no rotation or restart, and a later edit removes its fields', async ({
    expect,
  }) => {
    const { coder, namespace, pass, read, get, edit, coderWrites } = await prepare({
      extraEnv: [{ name: 'OLD', value: '1' }],
    });
    const { id, key, organization } = coder.keys.add(coder.organizations[0].id, 'ci');
    const url = `http://coder.${namespace}.svc.cluster.local:80`;
    const object = await world.admin.patch(kind, await read(), {
      metadata: { finalizers: ['coder.com/provisioner-key-cleanup'] },
    });
    const baseline = {
      organizationName: 'default',
      provisionerKeyName: 'ci',
      tagsHash: '811c9dc5',
      controlPlaneRefName: 'coder',
      controlPlaneURL: url,
    };
    await world.admin.patchStatus(kind, object, {
      ...baseline,
      organizationID: organization,
      provisionerKeyID: id,
    });
    const labels = {
      'app.kubernetes.io/name': 'coder-provisioner',
      'app.kubernetes.io/instance': 'ci',
      'app.kubernetes.io/managed-by': 'coder-k8s',
    };
    const leave = (childKind, name, content) =>
      world.admin.create(
        childKind,
        { metadata: { name, namespace, labels, ownerReferences: [controllerReference(object)] }, ...content },
        'coder-k8s',
      );
    await leave(secrets, 'ci-provisioner-key', { stringData: { key } });
    const env = [
      { name: 'CODER_URL', value: url },
      {
        name: 'CODER_PROVISIONER_DAEMON_KEY',
        valueFrom: { secretKeyRef: { name: 'ci-provisioner-key', key: 'key' } },
      },
      { name: 'OLD', value: '1' },
    ];
    const container = {
      name: 'provisioner',
      image: 'ghcr.io/coder/coder:v2.30.0',
      command: ['coder'],
      args: ['provisioner', 'start'],
      env,
    };
    const template = {
      metadata: { labels, annotations: { 'checksum/provisioner-key': h32(key) } },
      spec: {
        serviceAccountName: 'ci-provisioner',
        terminationGracePeriodSeconds: 600,
        containers: [container],
      },
    };
    const before = await leave(deployments, 'provisioner-ci', {
      spec: { replicas: 1, selector: { matchLabels: labels }, template },
    });

    await pass();
    expect([(await get(deployments, 'provisioner-ci')).spec, coderWrites()]).toEqual([before.spec, []]);
    expect((await pass()).changes).toEqual([]);

    await edit({ extraEnv: null, key: { name: 'renamed' } });
    await pass();
    expect((await get(deployments, 'provisioner-ci')).spec.template.spec.containers[0].env).toEqual(
      env.slice(0, 2),
    );
    expect(coder.keys.all.map(({ name }) => name)).toEqual(['renamed']);
  });
});

describe.concurrent('deletion', () => {
  const reasons = async (namespace) =>
    (await world.admin.list(events, { namespace })).map(({ reason }) => reason);

  it('revokes the key and leaves the children to the garbage collector', async ({ expect }) => {
    const { pass, remove, read, get, coder } = await converged();

    await remove();
    await pass();

    expect([await read(), coder.keys.all]).toEqual([undefined, []]);
    await expect.poll(() => get(deployments, 'provisioner-ci')).toBeUndefined();
  });

  it('revokes a key whose creation was never confirmed', async ({ expect }) => {
    const { pass, remove, coder } = await prepare();
    coder.fail({ when: /^POST/, answer: 'drop', afterEffect: true, times: 1 });
    await pass();
    expect(coder.keys.all).toHaveLength(1);

    await remove();
    await pass();

    expect(coder.keys.all).toEqual([]);
  });

  it.for([
    [
      'the user says so',
      async ({ read }) =>
        world.admin.patch(kind, await read(), {
          metadata: { annotations: { 'outboard.dev/abandon': 'true' } },
        }),
    ],
    ['the control plane is gone', ({ removePlane }) => removePlane()],
  ])('keeps the finalizer while Coder refuses, until %s', async ([, release], { expect }) => {
    const given = await converged();
    given.coder.features = {};
    await given.remove();
    expect((await given.pass()).outcome).toMatchObject({
      type: 'failed',
      message: expect.stringContaining('outboard.dev/abandon=true'),
    });
    expect(conditionsIn(await given.read()).Ready).toBe('False/KeyRevocationFailed');

    await release(given);
    await given.pass();

    expect(await given.read()).toBeUndefined();
    expect(await reasons(given.namespace)).toContain('KeyNotRevoked');
  });

  it('does not hold up a namespace that is being deleted', async ({ expect }) => {
    const { pass, namespace, coder, remove, read } = await converged();
    coder.fail({ when: /^DELETE/, answer: refusal(500) });
    await remove();

    await world.admin.delete(namespaces, { metadata: { name: namespace } });
    await pass();

    expect(await read()).toBeUndefined();
  });

  it('waits while the object is paused', async ({ expect }) => {
    const { pass, remove, read, coder } = await converged();
    await world.admin.patch(kind, await read(), {
      metadata: { annotations: { 'outboard.dev/paused': 'true' } },
    });
    await remove();

    expect(await pass()).toMatchObject({ outcome: { type: 'stalled', reason: 'Paused' }, changes: [] });
    expect(coder.keys.all).toHaveLength(1);
  });
});

describe.concurrent('a new provisioner beside one that has its key', () => {
  const claimsOn = ({ metadata }) => JSON.parse(metadata.annotations?.['outboard.dev/keys'] ?? '{}').claims;
  async function second() {
    const given = await prepare();
    await given.pass();
    return { ...given, ...(await given.another('second')) };
  }

  it('has its Deployment after six round trips, and then takes three', async ({ expect }) => {
    const { pass } = await second();
    const [creating, converged] = [new RoundTrips(), new RoundTrips()];

    await pass({ taps: [creating] });
    await pass({ taps: [converged] });

    expect(creating.calls.find(({ words }) => words.startsWith('create Deployment')).round).toBe(6);
    expect(converged.calls.filter(({ writes }) => !writes).at(-1).round).toBe(3);
  });

  it('withdraws its early claim if Coder gives it no key', async ({ expect }) => {
    const { pass, read, coder, get } = await second();
    coder.fail({ when: /entitlements/, answer: { status: 500, body: { message: 'down' } } });

    expect((await pass()).changes).toContain('withdraw the claim to key second');
    expect([claimsOn(await read()), await get(serviceAccounts, 'second-provisioner')]).toEqual([
      undefined,
      undefined,
    ]);
  });

  it('claims the key again if the organization that it remembered has been replaced', async ({ expect }) => {
    const { pass, read } = await second();
    const recall = (operation, next) =>
      operation.words.startsWith('recall coder-organization')
        ? Promise.resolve({ json: '"an-old-id"', expiresAt: Infinity })
        : next(operation);

    await pass({ taps: [{ call: recall }] });

    const object = await read();
    expect(claimsOn(object).map(({ organizationID }) => organizationID)).toEqual([
      object.status.organizationID,
    ]);
  });
});

describe.concurrent('a spec that cannot work', () => {
  it.for([
    ['spec.key.name', { key: { name: 'PSK' } }],
    ['spec.key.name', { key: { name: '../../users' } }],
    ['spec.key.secretName', { key: { secretName: 'Not_A_Name' } }],
    ['spec.key.secretKey', { key: { secretKey: 'a/b' } }],
    ['spec.controlPlaneRef.name', { controlPlaneRef: { name: '' } }],
    ['resources', { resources: { requests: { cpu: '2' }, limits: { cpu: '1' } } }],
    ['resources', { resources: { limit: { cpu: '1' } } }],
    ['resources', { resources: { limits: { cpu: 'plenty' } } }],
  ])('stalls, naming %s', async ([field, spec], { expect }) => {
    const { pass, read } = await prepare(spec);

    expect((await pass()).outcome.type).toBe('stalled');
    expect((await read()).status.conditions).toContainEqual(
      expect.objectContaining({ type: 'Ready', status: 'False', message: expect.stringContaining(field) }),
    );
  });
});
