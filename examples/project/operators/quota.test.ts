import { kinds } from 'outboard';
import { checkOperator, startTestCluster, type TestCluster } from 'outboard/testing';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { quota } from './quota.ts';

let cluster: TestCluster;
// The first run installs the control plane.
beforeAll(async () => {
  cluster = await startTestCluster([quota], {
    controllers: false,
    scheduler: false,
    settings: { quota: { pods: 4 } },
  });
}, 600_000);
afterAll(() => cluster.stop());

it('gives a labelled Namespace a quota, until the label is taken off', async () => {
  const metadata = { name: 'team' };
  const pods = async () =>
    (await cluster.admin.get(kinds.resourceQuotas, 'standard', 'team'))?.spec?.hard?.pods;

  await cluster.admin.apply(kinds.namespaces, {
    metadata: { ...metadata, labels: { 'example.com/quota': 'large' } },
  });
  await cluster.pass(quota, metadata);
  expect(await pods()).toBe('20');

  await cluster.admin.apply(kinds.namespaces, { metadata });
  await cluster.pass(quota, metadata);
  expect(await pods()).toBeUndefined();
});

it('can be planned, replayed and stopped at any call', { timeout: 300_000 }, async () => {
  const problems = await checkOperator(cluster, quota, {
    create: { metadata: { labels: { 'example.com/quota': 'small' } } },
    change: { metadata: { labels: { 'example.com/quota': 'large' } } },
  });

  expect(problems).toEqual([]);
});
