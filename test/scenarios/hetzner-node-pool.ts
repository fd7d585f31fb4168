import { nodeClasses } from '../../functions/hetzner/api/node-class.ts';
import { nodeClassOperator } from '../../functions/hetzner/node-class/reconciler.ts';
import { nodePoolOperator as operator } from '../../functions/hetzner/node-pool/operator.ts';
import { nodeClaims } from '../../functions/karpenter/apis/kinds.ts';
import { POOL_HASH, POOL_HASH_VERSION } from '../../functions/karpenter/apis/nodepool-hash.ts';
import { nodePools } from '../../functions/karpenter/apis/nodepool.ts';
import { claimManifest, classManifest, supplyHetzner } from '../../sandbox/fixtures/hetzner.ts';
import type { Scenario } from '../../sandbox/testkit/scenario.ts';
import { isReadyNow, keysAfterClass, writesAbout } from '../support/operators/hetzner.ts';
import { poolManifest } from '../support/operators/planning.ts';
import { conditionsIn } from '../support/world.ts';

export const scenario: Scenario = {
  operator,
  supporting: [nodeClassOperator],
  sandbox: { scheduler: false, controllers: false },
  async start(sandbox) {
    const standIn = await supplyHetzner(sandbox);
    return { ...standIn, prepare: (id) => prepare(sandbox.admin, standIn, id) };
  },
};

/** A pool with a claim that the Go operator stamped; an edit to its template; and its deletion. */
async function prepare(admin, { hetzner }, id) {
  hetzner.refill();
  const named = { metadata: { name: id } };
  const userData = `join-token-${id}-marker`;
  const inherited = {
    labels: { 'karpenter.sh/nodepool': id },
    // Paused, so that it is not launched where the claim function runs too.
    annotations: { [POOL_HASH]: '123', [POOL_HASH_VERSION]: 'v3', 'outboard.dev/paused': 'true' },
  };
  await admin.create(nodeClaims, claimManifest(id, id, {}, inherited));
  const template = { taints: [{ key: 'example.com/scenario', value: id, effect: 'NoSchedule' }] };
  const read = () => Promise.all([admin.get(nodePools, id), admin.get(nodeClaims, id)]);

  return {
    manifests: [classManifest(id, { userData }), poolManifest(id, id, { template })],
    change: () =>
      admin.patch(nodePools, named, { spec: { template: { metadata: { labels: { tier: 'web' } } } } }),
    async remove() {
      for (const kind of [nodeClaims, nodePools, nodeClasses]) await admin.delete(kind, named);
    },
    keys: () => keysAfterClass(admin, id, operator),
    async settled(step) {
      const [pool] = await read();
      return step === 'remove' ? !pool : isReadyNow(pool);
    },
    async state() {
      const [pool, claim] = await read();
      const [ours, theirs] = [pool?.metadata.annotations, claim?.metadata.annotations];
      return {
        conditions: conditionsIn(pool),
        versions: [ours?.[POOL_HASH_VERSION], theirs?.[POOL_HASH_VERSION]],
        drifted: ours?.[POOL_HASH] !== theirs?.[POOL_HASH],
      };
    },
    outsideWrites: () => writesAbout(hetzner, id),
    secrets: async () => [hetzner.token, userData],
  };
}
