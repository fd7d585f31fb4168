import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import {
  clusterBindings,
  exportRequests,
  serviceExports,
  serviceNamespaces,
  templates,
} from '../../functions/kube-bind/apis/kinds.ts';
import { operators } from '../../functions/kube-bind/operators.ts';
import { request } from '../../functions/kube-bind/request/declaration.ts';
import { eventually } from '../../sandbox/control-plane/daemon.ts';
import { Sandbox } from '../../sandbox/testkit/sandbox.ts';
import { namespaces, roleBindings, secrets } from '../../shared/kube/kinds.ts';
import { StandInKonnector } from '../support/operators/konnector.ts';
import {
  brokers,
  claimOf,
  grantsOf,
  manifestOf,
  namespaceStands,
  providerCrds,
  queues,
  resourceOf,
} from '../support/operators/kube-bind.ts';
import { hasUpstream, upstream } from '../support/upstream.ts';
import { conditionsIn, startWorld, textOf } from '../support/world.ts';

const templateOf = (kind, scope) =>
  manifestOf(
    templates,
    { name: kind.plural },
    { scope, resources: [resourceOf(kind)], permissionClaims: [claimOf('secrets')] },
  );
const samples = (prefix) =>
  ['cowboys', 'sheriffs'].flatMap((name) => upstream(`kube-bind/samples/${prefix}-${name}.yaml`));

/** The first template of each is for a namespaced resource, and the second for a cluster-scoped one. */
const PROVIDERS = [
  {
    name: 'our own',
    crds: providerCrds,
    offers: [templateOf(queues, 'Namespaced'), templateOf(brokers, 'Cluster')],
  },
  {
    name: "upstream's",
    crds: [...upstream('kube-bind/crds'), ...samples('crd')],
    offers: samples('template'),
    skip: !hasUpstream,
  },
];

let consumerCluster;
beforeAll(async () => {
  consumerCluster = await Sandbox.start({ controllers: false, scheduler: false, node: false });
  await consumerCluster.admin.create(namespaces, { metadata: { name: 'shop' } });
});
afterAll(() => consumerCluster?.stop());

for (const { name: title, crds, offers, skip } of PROVIDERS) {
  describe.skipIf(skip)(`a provider on ${title} CRDs, with no other backend`, () => {
    const [namespaced, clusterScoped] = offers.map(({ metadata }) => metadata.name);
    let world, admin, first, second;
    const runWith = (section) => {
      world.configure({ 'kube-bind': { exports: true, namespacePrefix: 'kube-bind-', ...section } });
      return world.run();
    };
    beforeAll(async () => {
      world = await startWorld({ operators, crds, scheduler: false, node: false });
      admin = world.admin;
      await admin.applyAll(offers);
      await runWith({});
    });
    afterAll(() => world?.stop());

    /** From a request on the provider to an object and a claimed Secret that have been copied there. */
    async function bind(identity, template) {
      const metadata = { name: `${identity}-${template}`, namespace: 'default' };
      const spec = { author: 'test', clusterIdentity: { identity }, templateRef: { name: template } };
      await admin.create(request.kind, { metadata, spec });
      const status = await eventually('the response', async () => {
        const { status } = await admin.get(request.kind, metadata.name, 'default');
        return status?.phase === 'Succeeded' && status;
      });
      const response = textOf(await admin.get(secrets, status.kubeconfigSecretRef.name, 'default'))[
        'binding-response'
      ];
      const path = join(world.sandbox.folder, metadata.name);
      writeFileSync(path, atob(JSON.parse(response).kubeconfig));

      const konnector = new StandInKonnector(path, status.namespace, consumerCluster.admin);
      world.sandbox.onStop(() => konnector.close());
      await konnector.start();
      const bound = await konnector.bind(metadata.name);
      const place = { name: identity, namespace: bound.kind.namespaced ? 'shop' : undefined };
      const object = await consumerCluster.admin.create(bound.kind, { metadata: place, spec: {} });
      const copies = [
        await konnector.sync(bound, object),
        await konnector.claim(bound, { name: template, namespace: 'shop' }),
      ];
      return { provider: konnector.provider, home: konnector.home, copies, exported: bound.exported };
    }

    const readiness = async (kind, name, { home }) => conditionsIn(await admin.get(kind, name, home)).Ready;
    const refusal = (call) =>
      call.then(
        () => 'allowed',
        ({ status }) => status,
      );
    async function deleteCopies({ provider, copies }) {
      for (const { kind, metadata } of copies) {
        await provider.delete(kind, { metadata });
        expect(await admin.get(kind, metadata.name, metadata.namespace)).toBeUndefined();
      }
    }

    it("lets two consumers make the konnector's calls, and then writes nothing", async () => {
      [first, second] = await Promise.all([bind('first', namespaced), bind('second', namespaced)]);

      for (const consumer of [first, second]) {
        const { home, copies, exported } = consumer;
        expect(copies.map(({ metadata }) => metadata.namespace)).toEqual([`${home}-shop`, `${home}-shop`]);
        await expect.poll(() => readiness(clusterBindings, 'cluster', consumer)).toMatch(/^True/);
        await expect.poll(() => readiness(serviceExports, exported.metadata.name, consumer)).toMatch(/^True/);
        expect(conditionsIn(await admin.get(serviceExports, exported.metadata.name, home))).toHaveProperty(
          'Connected',
        );
      }
      await world.quiet();
      const from = world.passes.length;
      await world.outboard.runtime.sweep('resync');
      await world.quiet();
      expect(new Set(world.passes.slice(from).map((pass) => pass.function)).size).toBe(operators.length);
      expect(world.passes.slice(from).flatMap(({ changes }) => changes)).toEqual([]);
      await world.expectSoundStatus();
    });

    it("shows a consumer nothing of another's, whatever it writes in its own namespace", async () => {
      const { provider, home, exported } = first;
      const [{ kind, metadata: theirs }] = second.copies;
      const granted = await grantsOf(admin, home);
      const at = (name) => ({ metadata: { name, namespace: home } });
      const { resources, permissionClaims } = offers[1].spec;

      await provider.create(exportRequests, { ...at('wider'), spec: { resources, permissionClaims } });
      const claims = { resources: exported.spec.resources, permissionClaims: [claimOf('serviceaccounts')] };
      await provider.create(exportRequests, { ...at('claims'), spec: claims });
      await provider.create(serviceNamespaces, {
        ...at('n'.repeat(60)),
        spec: {},
        status: { namespace: theirs.namespace },
      });
      for (const name of ['wider', 'claims'])
        await expect.poll(() => readiness(exportRequests, name, first)).toBe('False/NotApproved');
      await expect
        .poll(() => readiness(serviceExports, exported.metadata.name, first))
        .toBe('False/NamespaceNameTooLong');
      await world.quiet();

      expect(await grantsOf(admin, home)).toEqual(granted);
      const calls = [
        ...[kind, secrets].flatMap((each) => [
          provider.list(each),
          provider.list(each, { namespace: theirs.namespace }),
        ]),
        ...[secrets, serviceExports, serviceNamespaces].map((each) =>
          provider.list(each, { namespace: second.home }),
        ),
        provider.patch(serviceExports, exported, { metadata: { labels: { a: 'b' } } }),
        provider.patchStatus(serviceNamespaces, at('shop'), { namespace: theirs.namespace }),
        provider.patch(namespaces, { metadata: { name: home } }, { metadata: { labels: { a: 'b' } } }),
      ];
      expect(await Promise.all(calls.map(refusal))).toEqual(calls.map(() => 403));
      await provider.delete(serviceNamespaces, at('n'.repeat(60)));
      for (const name of ['wider', 'claims']) await provider.delete(exportRequests, at(name));
    });

    it('restores a binding that is deleted', async () => {
      const metadata = {
        name: `kube-binder-resources-${first.exported.metadata.name}`,
        namespace: `${first.home}-shop`,
      };
      const before = await admin.get(roleBindings, metadata.name, metadata.namespace);

      await admin.delete(roleBindings, before);

      await expect
        .poll(async () => (await admin.get(roleBindings, metadata.name, metadata.namespace))?.subjects)
        .toEqual(before.subjects);
    });

    it('adds a cluster-scoped export, and revokes it alone when it is removed', async () => {
      const more = await bind('first', clusterScoped);
      const [{ kind, metadata }] = more.copies;
      expect(metadata.name).toBe(`${first.home}-first`);
      await deleteCopies(more);

      await admin.delete(serviceExports, more.exported);

      await expect.poll(() => refusal(first.provider.list(kind))).toBe(403);
      await deleteCopies(first);
    });

    it("deletes a consumer's data with its namespace or its last export, and nobody else's", async () => {
      await first.provider.delete(serviceNamespaces, { metadata: { name: 'shop', namespace: first.home } });
      await expect.poll(() => namespaceStands(admin, `${first.home}-shop`)).toBe(false);
      expect(await namespaceStands(admin, `${second.home}-shop`)).toBe(true);

      await admin.delete(serviceExports, second.exported);
      await expect.poll(() => namespaceStands(admin, `${second.home}-shop`)).toBe(false);
      await admin.delete(namespaces, { metadata: { name: first.home } });

      for (const { home } of [first, second]) await expect.poll(() => grantsOf(admin, home)).toEqual([]);
      await expect.poll(() => admin.get(namespaces, first.home)).toBeUndefined();
    });

    it.for([
      ['wide', { consumerScope: 'Cluster' }, 0],
      ['plain', { isolation: 'None' }, 1],
      ['home', { isolation: 'Namespaced' }, 0],
    ])('serves consumer %s under %j', async ([identity, section, offer]) => {
      await runWith(section);
      if (section.isolation === 'Namespaced') {
        // There the same API is cluster-scoped, and a CRD cannot change its scope.
        const [{ resource, group }] = offers[offer].spec.resources;
        await consumerCluster.kubectl(['delete', 'crd', `${resource}.${group}`]);
      }

      const consumer = await bind(identity, offers[offer].metadata.name);

      const [{ kind, metadata }] = consumer.copies;
      const expected = { wide: `${consumer.home}-shop`, plain: undefined, home: consumer.home };
      expect([metadata.name, metadata.namespace]).toEqual([identity, expected[identity]]);
      const elsewhere = [secrets, kind]
        .filter((each) => each.namespaced)
        .map((each) => consumer.provider.create(each, { metadata: { name: 'a', namespace: 'default' } }));
      expect(await Promise.all(elsewhere.map(refusal))).toEqual(elsewhere.map(() => 403));
      await deleteCopies(consumer);
    });
  });
}
