import { afterAll, afterEach, beforeAll, expect } from 'vitest';
import { nodeClasses } from '../../../functions/hetzner/api/node-class.ts';
import { capacityBuffers } from '../../../functions/karpenter/apis/capacity-buffer.ts';
import { nodeClaims } from '../../../functions/karpenter/apis/kinds.ts';
import { nodeOverlays } from '../../../functions/karpenter/apis/node-overlay.ts';
import { nodePools } from '../../../functions/karpenter/apis/nodepool.ts';
import { INTENT_LOG_CONFIG_MAP } from '../../../functions/karpenter/autoscaler/declaration.ts';
import { configMaps, daemonSets, deployments, events, nodes, pods } from '../../../shared/kube/kinds.ts';
import { isTrue } from '../../../shared/operator/status.ts';
import { upstream } from '../upstream.ts';
import { PATIENCE, POOL, startAutoscaling } from './autoscaling.ts';
import { podSpecOf } from './planning.ts';

export let rig, world, admin;

/** Gives the file one cluster, emptied after each test. Upstream's CRDs are used where at hand: they refuse more. */
export function useAutoscaling() {
  beforeAll(async () => {
    rig = await startAutoscaling({
      crds: [...upstream('hetzner/crds'), ...upstream('hetzner/crds-optional')],
    });
    ({ world } = rig);
    ({ admin } = world);
  });
  afterAll(() => world?.stop());

  afterEach(async () => {
    await world.halt();
    rig.configure();
    rig.machines.joins = () => true;
    rig.machines.alter = (node) => node;
    rig.hetzner.refill();
    const all = async (kind) =>
      (await admin.list(kind)).filter(({ metadata }) => metadata.namespace !== 'kube-system');
    for (const kind of [deployments, daemonSets, capacityBuffers, nodeOverlays, nodePools, nodeClasses])
      for (const each of await all(kind)) await admin.delete(kind, each);
    for (const kind of [pods, nodeClaims, nodes]) {
      for (const each of await all(kind)) {
        await admin.patch(kind, each, { metadata: { finalizers: null } }).catch(() => {});
        await admin.delete(kind, each, { gracePeriodSeconds: 0 });
      }
    }
    rig.project.servers.clear();
    await admin.delete(configMaps, { metadata: INTENT_LOG_CONFIG_MAP });
  });
}

export const named = (name) => ({ metadata: { name } });
export const ALL_AT_ONCE = { disruption: { consolidateAfter: '0s', budgets: [{ nodes: '100%' }] } };
export const typesIn = (pool) =>
  rig
    .servers(pool)
    .map(({ server_type }) => server_type.name)
    .sort();
const isTainted = (node) => node.spec.taints?.some(({ key }) => key === 'karpenter.sh/disrupted');
export const tainted = async () => (await admin.list(nodes)).filter(isTainted);
export const eventsOf = async (reason, namespace = 'default') =>
  (await admin.list(events, { namespace, fieldSelector: `reason=${reason},source=outboard` })).map(
    ({ message }) => message,
  );

export const deploy = (pool, replicas, spec, app = 'app') =>
  admin.apply(deployments, {
    metadata: { name: app, namespace: pool },
    spec: {
      replicas,
      selector: { matchLabels: { app } },
      template: {
        metadata: { labels: { app } },
        spec: podSpecOf({ nodeSelector: { [POOL]: pool }, ...spec }),
      },
    },
  });

export async function running(pool) {
  const all = await admin.list(pods, { namespace: pool });
  return all.filter(({ metadata, status }) => !metadata.deletionTimestamp && status.phase === 'Running')
    .length;
}

/** Runs rounds of passes, `stepMs` apart on their clock, until `read` gives `wanted`. */
export function expectToReach(read, wanted, { stepMs = 0, each } = {}) {
  return expect
    .poll(async () => {
      await rig.autoscale();
      await rig.reconcileClaims();
      await each?.();
      world.clockOffsetMs += stepMs;
      return read();
    }, PATIENCE)
    .toEqual(wanted);
}

/** A pool whose nodes run these pods, and are initialized. */
export async function scaledUp(prefix, replicas, spec, pool = ALL_AT_ONCE) {
  const name = await rig.addPool(prefix, pool);
  await deploy(name, replicas, spec);
  await rig.refused(name, replicas);
  const ready = async () => (await rig.claims(name)).every((claim) => isTrue(claim, 'Initialized'));
  await expectToReach(async () => [await running(name), await ready()], [replicas, true]);
  return name;
}

/** Scales down, and waits until the pods are gone. */
export async function shrink(pool, replicas) {
  await admin.patch(deployments, { metadata: { name: 'app', namespace: pool } }, { spec: { replicas } });
  await expect
    .poll(async () => (await admin.list(pods, { namespace: pool })).length, PATIENCE)
    .toBe(replicas);
}
