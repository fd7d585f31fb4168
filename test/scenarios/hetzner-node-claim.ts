import { nodeClasses } from '../../functions/hetzner/api/node-class.ts';
import { nodeClaimOperator as operator } from '../../functions/hetzner/node-claim/operator.ts';
import { nodeClassOperator } from '../../functions/hetzner/node-class/reconciler.ts';
import { nodeClaims } from '../../functions/karpenter/apis/kinds.ts';
import { claimManifest, classManifest, supplyHetzner } from '../../sandbox/fixtures/hetzner.ts';
import type { Scenario } from '../../sandbox/testkit/scenario.ts';
import { nodes, pods } from '../../shared/kube/kinds.ts';
import { isReadyNow, keysAfterClass, podOn, writesAbout } from '../support/operators/hetzner.ts';
import { conditionsIn } from '../support/world.ts';

const OWN = { key: 'example.com/scenario', effect: 'NoSchedule' };
const STARTUP = { key: 'example.com/starting', effect: 'NoSchedule' };

export const scenario: Scenario = {
  operator,
  supporting: [nodeClassOperator],
  sandbox: { scheduler: false, controllers: false },
  async start(sandbox) {
    const standIn = await supplyHetzner(sandbox);
    return { ...standIn, prepare: async (id) => prepare(sandbox.admin, standIn, id) };
  },
};

/** A launch up to a startup taint; that taint's removal; and a deletion with a pod to drain. */
function prepare(admin, { hetzner, project, machines }, id) {
  hetzner.refill();
  const userData = `join-token-${id}-marker`;
  const named = { metadata: { name: id } };
  const spec = { taints: [OWN], startupTaints: [STARTUP], terminationGracePeriod: '10h' };
  const groups = () => [...project.groups.values()].filter(({ name }) => name.includes(id));
  const bought = () =>
    hetzner.calls.filter(
      ({ body, response }) => body?.server_type && body.name === id && response?.status === 201,
    );

  return {
    manifests: [
      classManifest(id, { userData }),
      claimManifest(id, id, spec, { labels: { 'karpenter.sh/nodepool': id } }),
    ],
    async change() {
      await admin.patch(nodes, named, { spec: { taints: [OWN] } });
      await admin.create(pods, podOn(id, id, 'work'));
    },
    async remove() {
      await admin.delete(nodeClaims, named);
      await admin.delete(nodeClasses, named);
    },
    keys: () => keysAfterClass(admin, id, operator),
    async settled(step) {
      await machines.sync();
      const claim = await admin.get(nodeClaims, id);
      if (step === 'create') return conditionsIn(claim).Initialized === 'Unknown/StartupTaintsExist';
      if (step === 'change') return isReadyNow(claim);
      // Removing empty groups is the sweep's work.
      if (!claim) for (const group of groups()) project.groups.delete(group.id);
      return !claim;
    },
    roundMs: 6000,
    async state() {
      const [claim, node] = [await admin.get(nodeClaims, id), await admin.get(nodes, id)];
      const server = project.serverNamed(id);
      return {
        bought: bought().length,
        server: server && [server.server_type.name, server.location.name, server.labels],
        groups: groups().map(({ name, servers }) => [name, servers.length]),
        claim: claim && [conditionsIn(claim), claim.metadata.labels, claim.metadata.finalizers],
        recorded: claim?.status.providerID === (server && `hcloud://${server.id}`),
        node: node && [node.metadata.labels, node.metadata.finalizers, node.spec.taints],
        pods: (await admin.list(pods, { namespace: id })).length,
      };
    },
    outsideWrites: () => writesAbout(hetzner, id),
    secrets: async () => [
      hetzner.token,
      userData,
      ...bought().map(({ response }) => response.body.root_password),
    ],
  };
}
