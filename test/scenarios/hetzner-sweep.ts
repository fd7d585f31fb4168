import { nodeClasses } from '../../functions/hetzner/api/node-class.ts';
import { nodeClaimOperator } from '../../functions/hetzner/node-claim/operator.ts';
import { nodeClassOperator } from '../../functions/hetzner/node-class/reconciler.ts';
import { HETZNER } from '../../functions/hetzner/provider/profile.ts';
import { sweepOperator as operator } from '../../functions/hetzner/sweep/operator.ts';
import { nodeClaims } from '../../functions/karpenter/apis/kinds.ts';
import { budgetConfigMap } from '../../functions/karpenter/sweep/declaration.ts';
import {
  claimManifest,
  classManifest,
  launchLabels,
  plantServer,
  supplyHetzner,
} from '../../sandbox/fixtures/hetzner.ts';
import type { Scenario } from '../../sandbox/testkit/scenario.ts';
import { configMaps, nodes } from '../../shared/kube/kinds.ts';
import { isReadyNow, writesAbout } from '../support/operators/hetzner.ts';
import { conditionsIn } from '../support/world.ts';

export const scenario: Scenario = {
  operator,
  supporting: [nodeClassOperator, nodeClaimOperator],
  sandbox: { scheduler: false, controllers: false },
  async start(sandbox) {
    const standIn = await supplyHetzner(sandbox);
    return { ...standIn, serial: true, prepare: (id) => prepare(sandbox.admin, standIn, id) };
  },
};

/** An orphan and an empty group to collect; an edit that drifts a node; and a server that vanishes. */
async function prepare(admin, { hetzner, project, machines }, id) {
  hetzner.refill();
  const named = { metadata: { name: id } };
  const orphan = `${id}-orphan`;
  await admin.delete(configMaps, { metadata: budgetConfigMap(HETZNER) });
  plantServer(project, orphan, launchLabels(orphan));
  const labels = { ...launchLabels(id), 'karpenter.sh/nodepool': id };
  const group = project.createGroup({ name: `${id}-group`, type: 'spread', labels });
  await machines.sync();
  const taints = [{ key: 'example.com/scenario', effect: 'NoSchedule' }];

  const state = async () => ({
    servers: [id, orphan].filter((name) => project.serverNamed(name)),
    nodes: (await admin.list(nodes)).map(({ metadata }) => metadata.name).filter((name) => name.includes(id)),
    group: project.groups.has(group.id),
    claim: conditionsIn(await admin.get(nodeClaims, id)),
  });
  return {
    manifests: [classManifest(id, { placementGroupStrategy: 'none' }), claimManifest(id, id, { taints })],
    change: () => admin.patch(nodeClasses, named, { spec: { labels: { team: 'a' } } }),
    async remove() {
      project.deleteServer(project.serverNamed(id).id);
      await machines.sync();
      await admin.delete(nodeClasses, named);
    },
    async keys() {
      const checked = isReadyNow(await admin.get(nodeClasses, id));
      const supporting = checked ? [nodeClaimOperator] : [nodeClassOperator, nodeClaimOperator];
      return [...supporting.map((each) => ({ operator: each, key: { name: id } })), { operator, key: {} }];
    },
    async settled(step) {
      await machines.sync();
      const now = await state();
      if (step === 'create')
        return now.claim.Ready === 'True/Ready' && now.servers.length === 1 && !now.group;
      return step === 'change' ? !!now.claim.Drifted : !now.claim.Ready;
    },
    // Long enough for a spent allowance to refill.
    roundMs: 400_000,
    state,
    outsideWrites: () => writesAbout(hetzner, id),
    secrets: async () => [hetzner.token],
  };
}
