import { kinds } from 'outboard';
import { expectReplay, startTestCluster, stopAtEveryCall, type TestCluster } from 'outboard/testing';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { website, websiteOperator } from './website.ts';

let cluster: TestCluster;
beforeAll(async () => {
  cluster = await startTestCluster([websiteOperator], { controllers: false, scheduler: false });
}, 240_000);
afterAll(() => cluster.stop());

it('publishes the page, and does the same again offline', async () => {
  const metadata = { name: 'hello', namespace: 'default' };
  await cluster.admin.apply(website.kind, { metadata, spec: { html: 'Hello' } });

  const { recording } = await cluster.pass(websiteOperator, metadata);

  const page = await cluster.admin.get(kinds.configMaps, 'hello', 'default');
  expect(page?.data).toEqual({ 'index.html': 'Hello' });
  expect((await cluster.plan(websiteOperator, metadata)).objects).toEqual([]);
  await expectReplay(websiteOperator, recording);
});

it('ends the same wherever it is stopped', { timeout: 180_000 }, async () => {
  const { admin } = cluster;
  const { apiVersion, kind } = website.kind;
  const rig = cluster.rig(websiteOperator, {
    async prepare(namespace) {
      const metadata = { name: 'hello', namespace };
      return {
        manifests: [{ apiVersion, kind, metadata, spec: { html: 'One' } }],
        async change() {
          await admin.patch(website.kind, { metadata }, { spec: { html: 'Two' } });
        },
        remove: () => admin.delete(website.kind, { metadata }),
        keys: async () => [{ operator: websiteOperator, key: metadata }],
        // Nothing takes time here, so a round of passes that changes nothing is the end.
        settled: async () => true,
        state: async () => (await admin.get(kinds.configMaps, 'hello', namespace))?.data,
        outsideWrites: () => 0,
        secrets: async () => [],
      };
    },
  });

  expect((await stopAtEveryCall(rig)).problems).toEqual([]);
});
