import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import {
  boundSchemas,
  exportRequests,
  serviceExports,
  serviceNamespaces,
  templates,
} from '../../../functions/kube-bind/apis/kinds.ts';
import { APPROVED, PROBLEM, SERVES, SPEC_HASH } from '../../../functions/kube-bind/apis/names.ts';
import { exportRequestOperator } from '../../../functions/kube-bind/export-request/reconciler.ts';
import { exportOperator } from '../../../functions/kube-bind/export/reconciler.ts';
import { operators } from '../../../functions/kube-bind/operators.ts';
import { serviceNamespaceOperator } from '../../../functions/kube-bind/service-namespace/reconciler.ts';
import { clusterSettingsSchema } from '../../../functions/settings.ts';
import { companionCrd } from '../../../sandbox/stand-ins/companion-crd.ts';
import {
  clusterRoleBindings,
  clusterRoles,
  customResourceDefinitions,
  namespaces,
  roleBindings,
  roles,
} from '../../../shared/kube/kinds.ts';
import { controllerReference, namespacedKind } from '../../../shared/kube/types.ts';
import { Planner } from '../../../shared/plan/planner.ts';
import { MINUTE } from '../../../shared/util/duration.ts';
import {
  brokers,
  claimOf,
  exportedCrd,
  EXPORTS_ON,
  exportSpec,
  grantsOf,
  namespaceStands,
  providerCrds,
  queues,
  resourceOf,
} from '../../support/operators/kube-bind.ts';
import { conditionsIn, startWorld } from '../../support/world.ts';

const [ledgers, topics] = ['Ledger', 'Topic'].map((kind) => namespacedKind('example.com/v1', kind));
const RBAC = 'rbac.authorization.k8s.io';

let world, admin;
beforeAll(async () => {
  const crds = [...providerCrds, companionCrd(ledgers), exportedCrd(topics)];
  world = await startWorld({ operators, crds, settings: EXPORTS_ON, scheduler: false });
  admin = world.admin;
  const spec = {
    scope: 'Namespaced',
    resources: [resourceOf(queues)],
    permissionClaims: [claimOf('secrets')],
  };
  await admin.apply(templates, { metadata: { name: 'queues-with-secrets' }, spec });
});
afterAll(() => world?.stop());

/** A consumer's namespace, driven pass by pass. */
async function newConsumer(section = {}) {
  const namespace = await world.namespace('consumer');
  const settings = clusterSettingsSchema.parse({ 'kube-bind': { exports: true, ...section } });
  const at = (name, more) => ({ metadata: { name, namespace, ...more } });
  const read = (kind, name = 'queues') => admin.get(kind, name, namespace);
  /** Fails unless the passes come to an end. Returns what they changed. */
  async function settle() {
    const all = [];
    for (let round = 0; round < 6; round++) {
      const changes = [];
      for (const operator of [exportRequestOperator, serviceNamespaceOperator, exportOperator])
        for (const object of await admin.list(operator.declaration.kind, { namespace })) {
          const result = await world.pass(operator, object, { settings });
          changes.push(
            ...result.changes,
            ...(result.outcome.type === 'failed' ? [result.outcome.message] : []),
          );
        }
      if (changes.length === 0) return all;
      all.push(...changes);
    }
    throw new Error(`the passes did not end: ${all.slice(-5).join('; ')}`);
  }
  return {
    namespace,
    at,
    read,
    settle,
    grants: () => grantsOf(admin, namespace),
    approve: (list) =>
      admin.patch(
        namespaces,
        { metadata: { name: namespace } },
        { metadata: { annotations: { [APPROVED]: list } } },
      ),
    async ask(spec = {}, name = 'queues') {
      await admin.create(exportRequests, { ...at(name), spec: { resources: [resourceOf(queues)], ...spec } });
      await settle();
      const { status } = await read(exportRequests, name);
      const ready = status.conditions.find(({ type }) => type === 'Ready');
      return [status.phase, ready.reason, ready.message].filter(Boolean).join(': ');
    },
    addNamespace: (name, more) => admin.create(serviceNamespaces, { ...at(name, more), spec: {} }),
  };
}

describe('an export request', () => {
  it.concurrent('makes the schema, the export and its namespaces, and expires without them', async () => {
    const { namespace, ask, read, grants, settle } = await newConsumer();
    const permissionClaims = [claimOf('secrets')];

    expect(await ask({ permissionClaims, namespaces: [{ name: 'shop' }] })).toBe('Succeeded');

    const [made, schema] = [await read(serviceExports), await read(boundSchemas, 'queues.example.com')];
    const ownerReferences = [controllerReference(made)];
    expect(made.spec).toEqual(exportSpec());
    expect(made.metadata.annotations[SPEC_HASH]).toBe(schema.metadata.annotations[SPEC_HASH]);
    expect(schema).toMatchObject({ metadata: { ownerReferences }, spec: { scope: 'Namespaced' } });
    expect(await read(serviceNamespaces, 'shop')).toMatchObject({
      metadata: { ownerReferences, labels: { 'kube-bind.io/owner': 'provider' } },
      status: { namespace: `${namespace}-shop` },
    });
    const granted = await grants();
    expect(granted).toContain(`RoleBinding ${namespace}-shop/kube-binder-resources-queues`);

    const request = await read(exportRequests);
    const after = (ms) => ({ now: () => Date.parse(request.metadata.creationTimestamp) + ms });
    expect((await world.pass(exportRequestOperator, request, after(9 * MINUTE))).outcome.ms).toBe(MINUTE);
    await world.pass(exportRequestOperator, request, after(10 * MINUTE));
    expect([await read(exportRequests), await settle(), await grants()]).toEqual([undefined, [], granted]);
  });

  const secrets = claimOf('secrets');
  it.concurrent.for([
    [/^Pending: SchemaNotFound: .*ledgers.* is not exported/, { resources: [resourceOf(ledgers)] }],
    [/^Pending: SchemaNotFound: .*no CRD/, { resources: [resourceOf(queues), { resource: 'secrets' }] }],
    [
      /^Pending: SchemaNotFound: .*version "v9"/,
      { resources: [{ ...resourceOf(queues), versions: ['v9'] }] },
    ],
    [/^Failed: DifferentScopes: .*brokers/, { resources: [queues, brokers].map(resourceOf) }],
    [/^Failed: InvalidPermissionClaim: .*roles\.rbac/, { permissionClaims: [claimOf('roles', RBAC)] }],
    [/^Failed: InvalidPermissionClaim: .*secrets\.x/, { permissionClaims: [claimOf('secrets', 'x')] }],
    [/^Failed: DuplicatePermissionClaim/, { permissionClaims: [secrets, secrets] }],
    [/^Failed: NamespaceNameTooLong/, { namespaces: [{ name: 'n'.repeat(60) }] }],
    [/^Failed: InvalidNamespaceName/, { namespaces: [{ name: '../a' }] }],
    [/^Failed: InvalidSpec: .*at most 100/, { namespaces: Array(101).fill({ name: 'a' }) }],
    [/^Pending: NamespaceConflict: .*-taken exists/, { namespaces: [{ name: 'taken' }] }],
    [/^Pending: NotApproved: .*serviceaccounts/, { permissionClaims: [claimOf('serviceaccounts')] }],
    [/^Pending: NotApproved: .*brokers/, { resources: [resourceOf(brokers)] }],
  ])('ends as %s, and makes nothing', async ([result, spec]) => {
    const { namespace, ask, grants } = await newConsumer();
    if (spec.namespaces?.[0].name === 'taken')
      await admin.create(namespaces, { metadata: { name: `${namespace}-taken` } });

    expect(await ask(spec)).toMatch(result);

    const made = [boundSchemas, serviceExports, serviceNamespaces].map((kind) =>
      admin.list(kind, { namespace }),
    );
    expect([...(await Promise.all(made)).flat(), ...(await grants())]).toEqual([]);
  });

  it.concurrent('adds nothing to an export by an edit or a second request, nor brings it back', async () => {
    const { ask, at, read, settle, grants, approve } = await newConsumer();
    await approve('queues.example.com');
    await ask();
    const [{ spec }, granted] = [await read(serviceExports), await grants()];
    const permissionClaims = [claimOf('secrets')];

    await admin.patch(exportRequests, at('queues'), { spec: { permissionClaims } });
    await settle();
    await admin.delete(exportRequests, at('queues'));
    expect(await ask({ permissionClaims })).toMatch(/^Failed: ExportConflict/);
    expect(await ask({ permissionClaims }, 'more')).toMatch(/^Pending: NotApproved: .* approved secrets for/);
    expect([(await read(serviceExports)).spec, await grants()]).toEqual([spec, granted]);

    await admin.delete(serviceExports, at('queues'));
    await settle();
    expect(await ask({}, 'again')).toMatch(/^Pending: NotApproved/);
    expect(await grants()).toEqual([]);
  });
});

describe('an export', () => {
  it.concurrent(
    'follows its CRD only under Always, also after the request is gone, and undoes a hand edit',
    async () => {
      const [always, never] = [await newConsumer(), await newConsumer()];
      const resources = [resourceOf(topics)];
      await always.ask({ resources, schemaUpdatePolicy: 'Always' });
      await never.ask({ resources });
      await admin.delete(exportRequests, always.at('queues'));
      const schemaOf = ({ read }) => read(boundSchemas, 'topics.example.com');
      const hashOf = async ({ read }) => (await read(serviceExports)).metadata.annotations[SPEC_HASH];
      const [given, hash] = [await schemaOf(never), await hashOf(never)];

      await admin.patch(boundSchemas, given, {
        spec: { scope: 'Cluster', names: { shortNames: ['edited'] } },
      });
      await never.settle();
      await admin.patch(customResourceDefinitions, exportedCrd(topics), {
        spec: { names: { shortNames: ['tp'] } },
      });
      await Promise.all([always.settle(), never.settle()]);

      expect([(await schemaOf(never)).spec, await hashOf(never)]).toEqual([given.spec, hash]);
      expect((await schemaOf(always)).spec.names.shortNames).toEqual(['tp']);
      expect(await hashOf(always)).not.toBe(hash);
    },
  );

  it.concurrent.for([
    ['BoundSchemaMissing', { resources: [resourceOf(ledgers)] }],
    ['BoundSchemaMissing', { resources: [{ group: RBAC, resource: 'clusterroles' }] }],
    ['DifferentScopes', { resources: [queues, brokers].map(resourceOf) }],
  ])('made by hand is %s for %j, and grants nothing', async ([reason, spec]) => {
    const { at, read, settle, grants } = await newConsumer();
    await admin.create(serviceExports, { ...at('queues'), spec: exportSpec(spec) });

    await settle();

    const refused = `False/${reason}`;
    expect(conditionsIn(await read(serviceExports))).toMatchObject({
      Ready: refused,
      ProviderInSync: refused,
    });
    expect(await grants()).toEqual([]);
  });

  it.concurrent('repairs its roles and bindings, and leaves what others added', async () => {
    const { namespace, at, ask, settle } = await newConsumer();
    await ask();
    const role = await admin.get(clusterRoles, `kube-binder-resources-${namespace}-queues`);
    const binding = await admin.get(roleBindings, 'kube-binder-owner-queues', namespace);
    const labels = { 'example.com/team': 'a' };

    await admin.patch(clusterRoles, role, { metadata: { labels, ownerReferences: null }, rules: [] });
    await admin.delete(roleBindings, binding);
    await admin.create(roleBindings, {
      ...at(binding.metadata.name, { labels: binding.metadata.labels }),
      roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: 'view' },
    });
    await settle();

    expect(await admin.get(clusterRoles, role.metadata.name)).toMatchObject({
      metadata: {
        labels: { ...role.metadata.labels, ...labels },
        ownerReferences: role.metadata.ownerReferences,
      },
      rules: role.rules,
    });
    const { roleRef, subjects } = binding;
    expect(await admin.get(roleBindings, binding.metadata.name, namespace)).toMatchObject({
      roleRef,
      subjects,
    });
  });

  it.concurrent("does not take the role of another consumer's export whose names join alike", async () => {
    const { namespace, at, read, settle } = await newConsumer();
    const other = await admin.create(namespaces, { metadata: { name: `${namespace}-b` } });
    const theirs = await admin.create(clusterRoles, {
      metadata: {
        name: `kube-binder-resources-${namespace}-b-queues`,
        ownerReferences: [
          { apiVersion: 'v1', kind: 'Namespace', name: other.metadata.name, uid: other.metadata.uid },
        ],
      },
    });
    await admin.create(serviceExports, { ...at('b-queues'), spec: exportSpec() });

    await settle();

    expect(conditionsIn(await read(serviceExports, 'b-queues')).Ready).toBe('False/PermissionConflict');
    expect(await admin.get(clusterRoles, theirs.metadata.name)).toEqual(theirs);
  });

  it.concurrent(
    'keeps the data while another export needs it, and plans its deletion with the last',
    async () => {
      const { namespace, at, ask, read, settle, grants, addNamespace } = await newConsumer();
      await ask();
      await ask({}, 'second');
      await addNamespace('shop', { ownerReferences: [controllerReference(await read(serviceExports))] });
      await settle();

      await admin.delete(serviceExports, at('queues'));
      await settle();
      expect((await grants()).filter((each) => each.endsWith('-queues'))).toEqual([]);
      expect(await grants()).toContain(`RoleBinding ${namespace}-shop/kube-binder-resources-second`);

      const { key, settings, world: real } = world.request(exportOperator);
      const planner = new Planner({
        cluster: key.cluster,
        settings,
        world: { ...real, connection: admin.connection },
        operators,
      });
      await planner.delete(serviceExports, at('second').metadata);
      const planned = (await planner.run()).steps.flatMap(({ actions }) => actions.map(({ words }) => words));
      const deletion = `delete Namespace ${namespace}-shop, with all the consumer's objects in it`;
      expect([planned, await namespaceStands(admin, `${namespace}-shop`)]).toEqual([
        expect.arrayContaining([deletion]),
        true,
      ]);

      await admin.delete(serviceExports, at('second'));
      expect(await settle()).toContain(deletion);
      expect(await grants()).toEqual([]);
    },
  );

  it("takes over upstream's objects unchanged, and ends its binding to every consumer's objects", async () => {
    const { namespace, at, read, settle, addNamespace } = await newConsumer();
    const leave = (kind, manifest) => admin.create(kind, manifest, 'backend');
    const provider = `${namespace}-shop`;
    const subjects = [{ kind: 'ServiceAccount', name: 'kube-binder', namespace }];
    const auditor = { apiGroup: RBAC, kind: 'User', name: 'auditor' };
    const claims = { metadata: { name: 'kube-binder-claims-queues', namespace: provider } };
    await leave(serviceExports, { ...at('queues'), spec: exportSpec() });
    await leave(namespaces, { metadata: { name: provider, annotations: { [SERVES]: `${namespace}/shop` } } });
    await admin.patchStatus(serviceNamespaces, await addNamespace('shop'), { namespace: provider });
    await leave(roles, claims);
    await leave(roleBindings, {
      ...claims,
      roleRef: { apiGroup: RBAC, kind: 'Role', name: claims.metadata.name },
      subjects,
    });
    await leave(clusterRoles, { metadata: { name: `kube-binder-resources-${namespace}-queues` } });
    await leave(clusterRoleBindings, {
      metadata: { name: 'kube-binder-exports' },
      roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: 'kube-binder-exports' },
      subjects: [...subjects, auditor],
    });

    const changes = await settle();

    expect(changes.filter((words) => words.startsWith('delete'))).toEqual([]);
    // The konnector restarts its work on an export whose generation changes.
    expect((await read(serviceExports)).metadata.generation).toBe(1);
    expect((await admin.get(roles, claims.metadata.name, provider)).rules).toMatchObject([
      { resources: ['secrets'] },
    ]);
    expect((await admin.get(clusterRoleBindings, 'kube-binder-exports')).subjects).toEqual([auditor]);
    expect((await admin.get(clusterRoles, 'kube-binder-exports')).aggregationRule).toEqual({
      clusterRoleSelectors: [{ matchLabels: { 'rbac.kube-bind.io/aggregate-to-parent': 'true' } }],
    });
  });
});

describe('a service namespace', () => {
  it.concurrent.for([
    ['NamespaceConflict', 'None', 'default'],
    ['NamespaceConflict', 'None', 'kube-system'],
    ['NamespaceNameTooLong', 'Prefixed', 'n'.repeat(60)],
    ['InvalidNamespaceName', 'Prefixed', 'a.b'],
  ])(
    'is %s under isolation %s as %s, gets no permissions and deletes nothing',
    async ([reason, isolation, name]) => {
      const { at, ask, read, settle, grants, addNamespace } = await newConsumer({ isolation });
      await ask({ permissionClaims: [claimOf('secrets')] });
      const granted = await grants();

      await addNamespace(name);
      const changes = await settle();

      const object = await read(serviceNamespaces, name);
      expect([object.status, object.metadata.annotations[PROBLEM].split(':')[0]]).toEqual([
        undefined,
        reason,
      ]);
      expect(conditionsIn(await read(serviceExports)).NamespacesReady).toBe(`False/${reason}`);
      expect([changes.filter((words) => words.includes('Role')), await grants()]).toEqual([[], granted]);

      await admin.delete(serviceNamespaces, at(name));
      expect((await settle()).filter((words) => words.startsWith('delete'))).toEqual([]);
      expect(conditionsIn(await read(serviceExports)).Ready).toMatch(/^True/);
    },
  );

  it.concurrent(
    "without isolation is one consumer's, and outlives its object without the permissions",
    async () => {
      const [first, second] = [
        await newConsumer({ isolation: 'none' }),
        await newConsumer({ isolation: 'none' }),
      ];
      const name = `shop-of-${first.namespace}`;
      const bound = async () =>
        (await admin.list(roleBindings, { namespace: name })).flatMap(({ subjects }) => subjects);
      for (const consumer of [first, second]) {
        await consumer.addNamespace(name);
        await consumer.ask();
      }
      expect(await bound()).toMatchObject([{ namespace: first.namespace }]);

      // A status that names the namespace does not make it the consumer's either.
      await admin.patchStatus(serviceNamespaces, second.at(name), { namespace: name });
      await admin.delete(serviceNamespaces, first.at(name));
      await first.settle();
      await second.settle();

      expect([await namespaceStands(admin, name), await bound()]).toEqual([true, []]);
    },
  );
});
