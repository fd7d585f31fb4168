import { expect } from 'vitest';
import { nodeClasses } from '../../../functions/hetzner/api/node-class.ts';
import { autoscalerOperator } from '../../../functions/hetzner/autoscaler/operator.ts';
import { nodeClaimOperator } from '../../../functions/hetzner/node-claim/operator.ts';
import { nodeClassOperator } from '../../../functions/hetzner/node-class/reconciler.ts';
import { nodePoolOperator } from '../../../functions/hetzner/node-pool/operator.ts';
import { operators } from '../../../functions/hetzner/operators.ts';
import { nodeClaims } from '../../../functions/karpenter/apis/kinds.ts';
import { nodePools } from '../../../functions/karpenter/apis/nodepool.ts';
import { isPending } from '../../../functions/karpenter/apis/pods.ts';
import { classManifest, supplyHetzner } from '../../../sandbox/fixtures/hetzner.ts';
import { pods } from '../../../shared/kube/kinds.ts';
import { startWorld } from '../world.ts';
import { isReadyNow } from './hetzner.ts';
import { poolManifest, ZONES } from './planning.ts';

export const POOL = 'karpenter.sh/nodepool';
export const PATIENCE = { timeout: 120_000, interval: 100 };

/** A cluster with no node at all, the real scheduler, and the stand-in Hetzner, driven pass by pass. */
export async function startAutoscaling(options) {
  const world = await startWorld({ operators, node: false, ...options });
  const standIn = await supplyHetzner(world.sandbox);
  const { admin } = world;
  world.credentials = standIn.credentials;
  // Past every batch window.
  world.clockOffsetMs = 11_000;
  const named = (name) => ({ metadata: { name } });

  const rig = {
    world,
    ...standIn,
    configure: ({ hetzner, ...rest } = {}) =>
      world.configure({ hetzner: { ...standIn.settings.hetzner, ...hetzner }, ...rest }),
    claims: (pool) => admin.list(nodeClaims, { labelSelector: `${POOL}=${pool}` }),
    servers: (pool) => [...standIn.project.servers.values()].filter(({ labels }) => labels[POOL] === pool),

    /** A Ready pool, with a class and a namespace of the same name. */
    async addPool(prefix, pool, nodeClass) {
      const name = await world.namespace(prefix);
      const classSpec = { locations: ZONES, placementGroupStrategy: 'none', ...nodeClass };
      await admin.applyAll([classManifest(name, classSpec), poolManifest(name, name, pool)]);
      await rig.check(name);
      expect(isReadyNow(await admin.get(nodePools, name))).toBe(true);
      return name;
    },

    async check(name) {
      await world.pass(nodeClassOperator, named(name));
      await world.pass(nodePoolOperator, named(name));
    },

    async autoscale(overrides) {
      const result = await world.pass(autoscalerOperator, undefined, overrides);
      expect(result.outcome.type, result.outcome.message).not.toBe('failed');
      return result;
    },

    /** One pass over each claim that is starting or going. */
    async reconcileClaims() {
      await standIn.machines.sync();
      const busy = (await admin.list(nodeClaims)).filter(
        (claim) => claim.metadata.deletionTimestamp || !isReadyNow(claim),
      );
      await Promise.all(busy.map((claim) => world.pass(nodeClaimOperator, claim)));
    },

    /** Waits until the scheduler has refused this many pods. */
    refused: (namespace, count) =>
      expect
        .poll(async () => (await admin.list(pods, { namespace })).filter(isPending).length, PATIENCE)
        .toBe(count),

    async removePool(name) {
      for (const kind of [nodePools, nodeClasses]) await admin.delete(kind, named(name));
    },
  };
  rig.configure();
  return rig;
}
