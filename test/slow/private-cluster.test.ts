import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { once } from 'node:events';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { Admin } from '../../sandbox/control-plane/admin.ts';
import { secrets, serviceAccounts } from '../../shared/kube/kinds.ts';
import { connectFromAws } from '../../shared/platform/aws/credentials/clusters.ts';
import { runCli } from '../support/cli.ts';
import { startPrivateCluster } from '../support/network/private-cluster.ts';

let cluster;
beforeAll(async () => void (cluster = await startPrivateCluster()), 600_000);
afterAll(() => cluster?.stop());

it('reaches an API server that takes no connection, as a function does, also after the tunnel is cut', async () => {
  const { port } = new URL(JSON.parse(readFileSync(cluster.kubeconfig, 'utf8')).clusters[0].cluster.server);
  await expect(once(connect(Number(port), '127.0.0.1'), 'connect')).rejects.toThrow('ECONNREFUSED');
  const admin = new Admin(cluster.connection);
  const metadata = { name: 'outboard-coder', namespace: 'default' };
  await admin.create(serviceAccounts, { metadata });
  const annotations = { 'kubernetes.io/service-account.name': metadata.name };
  await admin.create(secrets, {
    metadata: { ...metadata, annotations },
    type: 'kubernetes.io/service-account-token',
  });
  await expect.poll(async () => (await admin.get(secrets, metadata.name, 'default')).data).toBeDefined();

  const { stdout } = await runCli([
    'cluster',
    'kubeconfig',
    metadata.name,
    '-n',
    'default',
    '--kubeconfig',
    cluster.kubeconfig,
  ]);
  const caller = { family: 'coder', region: 'us-east-1', credentials: { read: async () => stdout } };
  const connection = connectFromAws('private', { kubeconfig: { ssm: '/stored' } }, caller);
  const version = () =>
    connection.send({ method: 'GET', path: '/version' }).then(({ status }) => status, String);

  expect(await version()).toBe(200);
  cluster.cutTunnel();
  await expect.poll(version).toMatch(/cannot reach/);
  expect(String(await version())).not.toContain(cluster.password);
  await expect.poll(version).toBe(200);
  connection.close();
});
