import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import * as z from 'zod';
import { importCrds } from '../../cli/authoring/import-crd.ts';
import { destroyObjects } from '../../cli/cluster/destroy.ts';
import { releaseObjects } from '../../cli/cluster/objects.ts';
import { parseDocuments } from '../../cli/input/documents.ts';
import { dnsRecord } from '../../examples/operators/dns-record.ts';
import { quota } from '../../examples/project/operators/quota.ts';
import { declarations } from '../../functions/declarations.ts';
import { crdOf, crdsOf } from '../../infra/manifests/crds.ts';
import { StandInServer } from '../../sandbox/stand-ins/http.ts';
import { checkOperator } from '../../sandbox/testkit/check-operator.ts';
import { startTestCluster } from '../../sandbox/testkit/test-cluster.ts';
import { Embedded } from '../../cli/local/embedded.ts';
import { declareController, defineController, kinds, stalled } from '../../shared/index.ts';
import { noMetrics, silentLog } from '../../shared/util/telemetry.ts';
import { startProgram } from '../support/cli.ts';
import { hasUpstream, upstream, upstreamPath } from '../support/upstream.ts';
import { withoutRules } from '../support/world.ts';

class StandInDns extends StandInServer {
  records = new Map();
  answer({ method, path, body, headers }) {
    if (headers.authorization !== 'Bearer dns-token-value') return { status: 401 };
    if (method === 'PUT') this.records.set(path, body);
    const found = this.records.get(path);
    if (method === 'DELETE') this.records.delete(path);
    return found ? { status: 200, body: found } : { status: 404 };
  }
}

const picky = defineController(
  declareController({
    name: 'picky',
    family: 'picky',
    description: '',
    kind: kinds.services,
    labelSelector: 'picky',
  }),
  { reconcile: async () => stalled('NoLuck', 'it never works') },
);

let cluster, admin, dns;
beforeAll(async () => {
  dns = await new StandInDns().start();
  cluster = await startTestCluster([quota, dnsRecord, picky], {
    controllers: false,
    scheduler: false,
    settings: { dns: { url: dns.url, token: { env: 'DNS_TOKEN' } } },
    credentials: { DNS_TOKEN: 'dns-token-value' },
  });
  ({ admin } = cluster);
});
afterAll(async () => {
  dns?.stop();
  await cluster?.stop();
});

it('plans, replays and stops the DnsRecord example, with no code of its own', async () => {
  const life = {
    create: { spec: { address: '192.0.2.1' } },
    change: { spec: { address: '192.0.2.2' } },
    outside: ({ metadata }) => [...dns.records].filter(([path]) => path.includes(metadata.name)),
  };
  const impure = {
    ...dnsRecord,
    async reconcile(pass) {
      await pass.kube.get(dnsRecord.declaration.kind, `a${performance.now()}`, 'default');
    },
  };

  expect(await checkOperator(cluster, dnsRecord, life)).toEqual([]);
  expect(await checkOperator(cluster, impure, life)).toContainEqual(
    expect.stringContaining('the replay differs'),
  );
});

describe("a controller for someone else's kind", () => {
  const labelled = (name) =>
    admin.apply(kinds.namespaces, { metadata: { name, labels: { 'example.com/quota': 'small' } } });
  const quotaIn = (name) => admin.get(kinds.resourceQuotas, 'standard', name);
  const local = () => {
    const { settings } = cluster.request(quota, {});
    const config = { sweeps: {}, aws: {}, clusters: { test: settings } };
    return { cluster: 'test', settings, config, connection: admin.connection, operators: [quota] };
  };
  const start = (t) => {
    const embedded = new Embedded({
      ...local(),
      connection: cluster.connection,
      middleware: [],
      now: Date.now,
      log: silentLog,
      metrics: noMetrics,
    }).start();
    t.onTestFinished(() => embedded.stop());
    return embedded;
  };

  it('acts on the selected objects alone, leaves their status, and restores its children', async (t) => {
    const plain = await admin.apply(kinds.namespaces, { metadata: { name: 'plain' } });
    start(t);
    await labelled('chosen');

    await expect.poll(() => quotaIn('chosen')).toBeDefined();
    await admin.patch(kinds.resourceQuotas, await quotaIn('chosen'), { spec: { hard: { pods: '999' } } });

    await expect.poll(async () => (await quotaIn('chosen')).spec.hard.pods).toBe('20');
    expect((await admin.get(kinds.namespaces, 'chosen')).status).toEqual({ phase: 'Active' });
    expect([await admin.get(kinds.namespaces, 'plain'), await quotaIn('plain')]).toEqual([plain, undefined]);
    expect(
      (await cluster.pass(quota, { name: 'chosen' })).recording.calls.map(({ target }) => target[0]),
    ).toEqual(['G', 'G']);
  });

  it('finalizes an object that lost its label while nothing was watching', async (t) => {
    await labelled('lapsed');
    await cluster.pass(quota, { name: 'lapsed' });
    await admin.apply(kinds.namespaces, { metadata: { name: 'lapsed' } });

    start(t);

    await expect
      .poll(async () => (await admin.get(kinds.namespaces, 'lapsed')).metadata.finalizers)
      .toBeUndefined();
    expect(await quotaIn('lapsed')).toBeUndefined();
  });

  it('reports trouble in an Event', async () => {
    const metadata = { name: 'web', namespace: 'default', labels: { picky: 'yes' } };
    const before = await admin.apply(kinds.services, { metadata, spec: { ports: [{ port: 80 }] } });

    await cluster.pass(picky, metadata);

    expect(await admin.get(kinds.services, 'web', 'default')).toEqual(before);
    expect(await admin.list(kinds.events, { fieldSelector: 'involvedObject.name=web' })).toMatchObject([
      { type: 'Warning', reason: 'NoLuck' },
    ]);
  });

  it.each([
    ['--keep', (leaving) => releaseObjects(leaving), true],
    ['--destroy', (leaving) => destroyObjects(leaving, 30_000, () => {}), false],
  ])('lets go of its objects at `cluster remove %s`, and deletes none', async (flag, leave, quotaStays) => {
    const name = flag.slice(2);
    await labelled(name);
    await cluster.pass(quota, { name });

    await leave(local());

    const { metadata } = await admin.get(kinds.namespaces, name);
    expect([metadata.deletionTimestamp, metadata.finalizers, !!(await quotaIn(name))]).toEqual([
      undefined,
      undefined,
      quotaStays,
    ]);
  });
});

describe('the rules of our own CRDs', () => {
  const kindOf = (name) => crdsOf(declarations).find(({ spec }) => spec.names.kind === name);
  const manifest = (name, kind, spec) => {
    const { group, versions } = kindOf(kind).spec;
    return { apiVersion: `${group}/${versions[0].name}`, kind, metadata: { name }, spec };
  };
  const pool = (spec, requirements = []) => ({
    template: { spec: { nodeClassRef: { group: 'g', kind: 'K', name: 'n' }, requirements } },
    ...spec,
  });
  /** A kind, a spec that breaks a rule, the refusal, and an edit that has nothing to do with it. */
  const BAD = [
    ['InstanceHa', { metricsTLS: { cipherSuites: 'HIGH:+aNull' } }, 'weak ciphers', { disabled: 'True' }],
    ['InstanceHa', { instanceHaKdumpPort: 7411 }, 'must differ', { disabled: 'True' }],
    [
      'CoderControlPlane',
      { expose: { ingress: { host: 'a' }, gateway: { host: 'a', parentRefs: [{ name: 'g' }] } } },
      'not both',
      { replicas: 3 },
    ],
    ['CoderProvisioner', { controlPlaneRef: {}, key: { name: 'PSK' } }, 'Coder reserves', { replicas: 3 }],
    ['CoderWorkspaceProxy', { primaryAccessURL: 'https://a' }, 'set bootstrap', { replicas: 3 }],
    ['NodePool', pool({ replicas: 1, weight: 5 }), 'takes no weight', { replicas: 3 }],
    ['NodePool', pool({}, [{ key: 'a', operator: 'In' }]), 'In needs', { weight: 3 }],
    ['NodePool', pool({ disruption: { budgets: [{ schedule: '@daily' }] } }), 'go together', { weight: 3 }],
    ['NodeOverlay', { requirements: [], price: '1', priceAdjustment: '+1' }, 'not both', { weight: 3 }],
    ['CapacityBuffer', { podTemplateRef: { name: 'a' } }, 'needs replicas', { percentage: 3 }],
    ['BindableResourcesRequest', { author: 'a', clusterIdentity: {} }, 'identity is empty', { author: 'b' }],
  ];
  const stored = [];
  const create = async (given) => (await admin.applyAll([given]))[0];
  const patch = async (object, body, subresource) =>
    admin.patch(await admin.kindOf(object), object, body, subresource);

  beforeAll(async () => {
    await admin.installCrds(withoutRules(crdsOf(declarations)));
    for (const [index, [kind, spec]] of BAD.entries())
      stored.push(await create(manifest(`old-${index}`, kind, spec)));
    await admin.installCrds(crdsOf(declarations));
  });

  it.for(BAD.map((row, index) => [...row, index]))(
    'refuse a new %s, and let a stored one be edited (%#)',
    async ([kind, spec, problem, edit, index]) => {
      let tries = 0;
      await expect
        .poll(() => create(manifest(`new-${index}-${tries++}`, kind, spec)).catch(({ message }) => message))
        .toContain(problem);

      expect(
        (await patch(stored[index], { spec: edit, metadata: { finalizers: ['example.com/a'] } })).spec,
      ).toMatchObject(edit);
    },
  );

  it("keep an InstanceHa's cloud, unless the pass has refused that cloud", async () => {
    const object = await create(
      manifest('cloud', 'InstanceHa', { openStackCloud: '', metricsTLS: { cipherSuites: 'HIGH:!NULL' } }),
    );
    await patch(object, { spec: { openStackCloud: 'default' } });

    await expect(patch(object, { spec: { openStackCloud: 'other' } })).rejects.toThrow('cannot be changed');
    const message =
      'Input data error occurred spec.openStackCloud: cannot be changed; set it back to "other"';
    const ready = { type: 'Ready', status: 'False', message, lastTransitionTime: '2026-01-01T00:00:00Z' };
    await patch(object, { status: { conditions: [ready] } }, 'status');
    expect((await patch(object, { spec: { openStackCloud: 'other' } })).spec.openStackCloud).toBe('other');
  });

  it("cover zod's own formats", async () => {
    const spec = z.object({
      a: z.email(),
      b: z.uuid(),
      c: z.url(),
      d: z.iso.datetime(),
      e: z.hostname(),
      f: z.cidrv4(),
      g: z.int().positive(),
      h: z.string().startsWith('a').endsWith('b'),
    });
    const crd = crdOf({
      ...dnsRecord.declaration,
      kind: { ...dnsRecord.declaration.kind, kind: 'Format', plural: 'formats' },
      spec,
    });

    await expect(admin.installCrds([crd])).resolves.toBeUndefined();
  });
});

describe('outboard import crd', () => {
  const importText = (text, version) => importCrds(parseDocuments(text, 'crd.yaml'), 'crd.yaml', version);
  const crd = (schema) =>
    `apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: { name: a }\nspec:\n  group: g.io\n  scope: Cluster\n  names: { kind: A, plural: as }\n  versions:\n    - name: v1\n      storage: true\n      schema:\n        openAPIV3Schema:\n          properties:\n            spec: ${schema}`;

  it.each([
    ['{ apiVersion: v1, kind: Pod, metadata: { name: a } }', 'holds no CustomResourceDefinition, but Pod'],
    [
      crd('{}').replace('k8s.io/v1', 'k8s.io/v1beta1'),
      'crd.yaml:1: apiVersion: must be apiextensions.k8s.io/v1',
    ],
    [
      crd('{ type: object, properties: { a: { $ref: x } } }'),
      'crd.yaml:14: spec.a: $ref: a CRD may not have references',
    ],
    [crd('{ type: array }'), 'spec is an array with no items'],
    [crd("{ type: integer, minimum: 'process.exit()' }"), 'spec: minimum: Invalid input'],
  ])('names the cause (%#)', async (text, problem) => {
    await expect(importText(text)).rejects.toThrow(problem);
  });

  it('names the versions', async () => {
    await expect(importText(crd('{}'), 'v2')).rejects.toThrow(
      'A has no v2; pass --api-version with one of v1',
    );
  });

  it.skipIf(!hasUpstream)(
    "gives schemas that compile, accept the samples and make a valid CRD, for each of upstream's",
    async (t) => {
      mkdirSync('.outboard', { recursive: true });
      const folder = resolve(mkdtempSync('.outboard/imported-'));
      t.onTestFinished(() => rmSync(folder, { recursive: true }));
      const all = readdirSync(upstreamPath(''), { recursive: true }).filter((path) => path.endsWith('.yaml'));
      const samples = all.flatMap(upstream);
      const files = all.filter((path) =>
        upstream(path).some(({ kind }) => kind === 'CustomResourceDefinition'),
      );
      let parsed = 0;

      for (const [index, path] of files.entries()) {
        writeFileSync(
          join(folder, `${index}.ts`),
          await importText(readFileSync(upstreamPath(path), 'utf8')),
        );
        const exported = Object.entries(await import(join(folder, `${index}.ts`)));
        const [kind, spec, status = z.object({})] = ['Kind', 'Spec', 'Status'].map(
          (end) => exported.find(([name]) => name.endsWith(end))?.[1],
        );
        for (const sample of samples.filter(
          (each) => each.apiVersion === kind.apiVersion && each.kind === kind.kind && !/seed/.test(path),
        )) {
          expect(spec.safeParse(sample.spec ?? {}).error, path).toBeUndefined();
          parsed++;
        }
        await admin.applyAll([
          crdOf({ kind: { ...kind, apiVersion: `copy${index}.example.com/v1` }, spec, status, columns: [] }),
        ]);
      }

      writeFileSync(
        join(folder, 'tsconfig.json'),
        JSON.stringify({ extends: resolve('tsconfig.json'), include: ['*.ts'] }),
      );
      expect(await startProgram('node_modules/.bin/tsc', ['-p', folder]).exited).toMatchObject({
        code: 0,
        stdout: '',
      });
      expect([files.length > 20, parsed > 10]).toEqual([true, true]);
    },
  );
});
