import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { declarations } from '../../../functions/declarations.ts';
import { nodeClaims } from '../../../functions/karpenter/apis/kinds.ts';
import { crdsOf } from '../../../infra/manifests/crds.ts';
import { supplyControlPlane } from '../../../sandbox/fixtures/coder.ts';
import { classManifest, supplyHetzner } from '../../../sandbox/fixtures/hetzner.ts';
import { Sandbox } from '../../../sandbox/testkit/sandbox.ts';
import { grantPermissions } from '../../../sandbox/testkit/test-cluster.ts';
import { deployments, namespaces, pods } from '../../../shared/kube/kinds.ts';
import { conditionsIn } from '../world.ts';
import { PATIENCE, POOL } from './autoscaling.ts';
import { podSpecOf, poolManifest } from './planning.ts';
import { kind as provisioners } from './provisioner.ts';

export const OPERATORS = { coder: 'active', hetzner: 'active' };
const CI = { metadata: { name: 'ci', namespace: 'coder' } };
const WEB = { metadata: { name: 'web', namespace: 'default' } };

/** A cluster with a stand-in Coder and a stand-in Hetzner, and a kubeconfig with only the generated permissions. */
export async function startSite() {
  const own = declarations.filter(({ family }) => family in OPERATORS);
  const sandbox = await Sandbox.start({ crds: crdsOf(own) });
  const { admin } = sandbox;
  await admin.apply(namespaces, { metadata: { name: 'coder' } });
  const [coder, hetzner, kubeconfig] = await Promise.all([
    supplyControlPlane(sandbox, 'coder'),
    supplyHetzner(sandbox),
    grantPermissions(sandbox, own),
  ]);
  return {
    sandbox,
    admin,
    ...coder,
    ...hetzner,
    kubeconfig,
    kubeconfigText: readFileSync(kubeconfig, 'utf8'),
  };
}

export const brokenPlane = (name = 'lonely') => ({
  apiVersion: 'coder.com/v1alpha1',
  kind: 'CoderControlPlane',
  metadata: { name, namespace: 'coder' },
  spec: { database: { connectionSecretRef: { name: 'absent', key: 'url' } } },
});

export const poolManifests = (consolidateAfter) => [
  classManifest('default'),
  poolManifest('workers', 'default', { disruption: { consolidateAfter } }),
];

export const runWeb = (admin, replicas) =>
  admin.apply(deployments, {
    ...WEB,
    spec: {
      replicas,
      selector: { matchLabels: { app: 'web' } },
      template: {
        metadata: { labels: { app: 'web' }, annotations: { 'karpenter.sh/do-not-disrupt': 'true' } },
        spec: podSpecOf({ cpu: '1', nodeSelector: { [POOL]: 'workers' } }),
      },
    },
  });

/**
 * What someone on call asks, in order, of whatever drives the site. `driven` gives the site, `outboard(...args)` for
 * that driver, and `sweep(function, name)` where no schedule runs.
 */
export function askAsOnCall(driven) {
  const said = async (...args) => (await driven().outboard(...args)).stdout;
  const json = async (...args) => JSON.parse(await said(...args, '-o', 'json'));
  const slowly = { timeout: 60_000, interval: 1000 };
  const hears = (pattern, ...args) => expect.poll(() => said(...args), slowly).toMatch(pattern);
  let node;

  it('guarantee 15, trouble is visible: names a waiting and a failing object, each with its cause', async () => {
    const { admin, outboard } = driven();
    await expect.poll(async () => (await outboard('status', '--check')).code, slowly).toBe(0);
    const orphan = {
      metadata: { name: 'orphan', namespace: 'coder' },
      spec: { controlPlaneRef: { name: 'no' } },
    };
    const [plane] = await admin.applyAll([brokenPlane()]);
    await admin.apply(provisioners, orphan);

    await hears(/2 objects have not been Ready for a short time/, 'status');
    const [early, late] = await Promise.all([
      outboard('status', '--check'),
      outboard('status', '--check', '--not-ready-after', '0s'),
    ]);

    expect([early.code, late.code]).toEqual([0, 1]);
    expect(late.stdout).toMatch(/CoderControlPlane coder\/lonely +\d+\w+ +SecretMissing: .*Secret absent/);
    expect(late.stdout).toMatch(
      /CoderProvisioner coder\/orphan +\d+\w+ +ControlPlaneUnavailable: .* no is not/,
    );
    await admin.delete(provisioners, orphan);
    await admin.delete(await admin.kindOf(plane), plane);
    await hears(/No trouble/, 'status', '--not-ready-after', '0s');
  });

  it('says why a pod is pending, and what would help', async () => {
    const { admin } = driven();
    await admin.applyAll(poolManifests('0s'));
    const huge = await admin.create(pods, {
      metadata: { name: 'huge', namespace: 'default' },
      spec: podSpecOf({ cpu: '900', nodeSelector: { [POOL]: 'workers' } }),
    });

    await hears(/has been pending[^]*What would help\n.*Lower the pod's requests/, 'why', 'pod/huge');
    await admin.delete(pods, huge);
    const { code, stderr } = await driven().outboard('why', 'pod/nobody');
    expect([code, stderr]).toEqual([1, expect.stringContaining('there is no pod default/nobody')]);
  });

  it('says why a node was bought, what it costs and what keeps it', async () => {
    const { admin, project, sandbox } = driven();
    await runWeb(admin, 1);
    await expect
      .poll(async () => (await admin.list(nodeClaims)).map(conditionsIn), PATIENCE)
      .toMatchObject([{ Ready: 'True/Ready' }]);
    const [{ name, server_type: type, location }] = project.servers.values();
    const hourly = Number(type.prices.find((each) => each.location === location.name).price_hourly.net);
    node = { name, hourly, price: `€${hourly.toFixed(4)}` };

    await hears(/Stays because .*do-not-disrupt/, 'why', `node/${name}`);
    const text = await said('why', `node/${name}`);
    expect(text).toMatch(/Bought +for .*default\/web-/);
    expect(text).toContain(`${node.price} an hour, ${node.price} so far, paid until`);
    expect(await sandbox.kubectl(['get', 'nodeclaims'])).toContain(node.price);
  });

  it('shows spend by pool, and the versions', async () => {
    await driven().sweep?.('hetzner-sweep');

    const pools = async () => (await json('status')).clusters[0].usage[0]?.pools;
    await expect
      .poll(pools, slowly)
      .toEqual([{ name: 'workers', nodes: 1, hourly: node.hourly, month: node.hourly }]);
    expect(await said('status')).toMatch(/Kubernetes v1\.[^]*Spend: 1 node, €.*\nVersions: /);
  });

  it('says when a loop runs next, by its own sweep', async () => {
    expect(await said('why', 'hetzner-autoscaler')).not.toMatch(/Next.*\b1h\b/);
    expect((await json('why', 'hetzner-sweep')).next.words).toMatch(/\b[12]m\b|\d+s\b/);
  });

  it('remembers the purchase and the removal, with reason and price, and what the node has cost', async () => {
    const { admin, project, sweep } = driven();
    await runWeb(admin, 0);
    const left = async () => {
      await sweep?.('hetzner-autoscaler');
      return (await admin.list(nodeClaims)).length + project.servers.size;
    };
    await expect.poll(left, { ...PATIENCE, interval: 2000 }).toBe(0);

    await hears(
      new RegExp(`create a .*${node.price} an hour for 1 pod[^]*Empty[^]*stop paying ${node.price}`),
      'history',
      '--since',
      '1h',
    );
    expect(await said('why', `node/${node.name}`)).toMatch(/no longer exists[^]*Empty/);
    expect(await said('why', `nodeclaim/${node.name}`)).toMatch(/no longer exists[^]*Empty/);
    await sweep?.('hetzner-sweep');
    const pools = async () => (await json('status')).clusters[0].usage[0].pools;
    await expect.poll(pools, slowly).toEqual([{ name: 'workers', nodes: 0, hourly: 0, month: node.hourly }]);
  });

  it('remembers a key rotation and the restart that it caused, and no secret', async () => {
    const { admin, coder, token, hetzner } = driven();
    await admin.apply(provisioners, { ...CI, spec: { controlPlaneRef: { name: 'coder' } } });
    await expect
      .poll(async () => conditionsIn(await admin.get(provisioners, 'ci', 'coder')).Ready)
      .toBe('True/Ready');
    const [{ key: first }] = coder.keys.all;
    await admin.patch(provisioners, CI, { spec: { tags: { a: 'b' } } });

    const rotation = /revoke key ci[^]*issue key ci[^]*restart the pods of Deployment coder\/provisioner-ci/;
    await hears(rotation, 'history', 'coderprovisioner/ci', '-n', 'coder');
    expect(await said('history', 'coderprovisioner/ci')).not.toContain(node.name);
    const all = await said('history', '-o', 'json');
    for (const secret of [first, coder.keys.all[0].key, token, hetzner.token])
      expect(all).not.toContain(secret);
  });

  it('remembers a pause and its reason, and no pass that changed nothing', async () => {
    const { admin, outboard, pauseFlags = [] } = driven();
    const passes = async () => (await json('why', 'coderprovisioner/ci', '-n', 'coder')).passes[0].at;
    await expect
      .poll(async () => conditionsIn(await admin.get(provisioners, 'ci', 'coder')).Ready)
      .toBe('True/Ready');
    const [before, lastPass] = [(await json('history')).entries, await passes()];
    await admin.patch(provisioners, CI, { metadata: { labels: { touched: 'yes' } } });
    await expect.poll(passes, slowly).toBeGreaterThan(lastPass);

    await outboard('pause', ...pauseFlags, '--reason', 'a drill');
    await outboard('resume', ...pauseFlags);

    const { entries } = await json('history');
    expect(entries.slice(0, -2)).toEqual(before);
    expect(entries.slice(-2).map(({ actions }) => actions[0].words)).toEqual([
      expect.stringMatching(/^pause.*a drill/),
      expect.stringMatching(/^resume/),
    ]);
  });
}
