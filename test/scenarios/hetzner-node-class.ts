import { nodeClasses } from '../../functions/hetzner/api/node-class.ts';
import { nodeClassOperator as operator } from '../../functions/hetzner/node-class/reconciler.ts';
import { classManifest, supplyHetzner } from '../../sandbox/fixtures/hetzner.ts';
import { FIREWALL_ID, SSH_KEY_ID } from '../../sandbox/stand-ins/hetzner/project.ts';
import type { Scenario } from '../../sandbox/testkit/scenario.ts';
import { secrets } from '../../shared/kube/kinds.ts';
import { isReadyNow, writesAbout } from '../support/operators/hetzner.ts';
import { conditionsIn } from '../support/world.ts';

export const scenario: Scenario = {
  operator,
  sandbox: { scheduler: false, controllers: false },
  async start(sandbox) {
    const { hetzner, settings, credentials } = await supplyHetzner(sandbox);
    return { settings, credentials, prepare: (id) => prepare(sandbox.admin, hetzner, id) };
  },
};

async function prepare(admin, hetzner, id) {
  hetzner.refill();
  const userData = `join-token-${id}-marker`;
  await admin.apply(secrets, { metadata: { name: 'join', namespace: id }, stringData: { userData } });
  const manifest = classManifest(id, {
    firewallIDs: [FIREWALL_ID],
    sshKeyIDs: [SSH_KEY_ID],
    userDataSecretRef: { namespace: id, name: 'join', key: 'userData' },
  });
  const read = () => admin.get(nodeClasses, id);
  return {
    manifests: [manifest],
    change: () => admin.patch(nodeClasses, manifest, { spec: { imageSelector: { version: '22.04' } } }),
    remove: () => admin.delete(nodeClasses, manifest),
    keys: async () => [{ operator, key: { name: id } }],
    settled: async (step) => (step === 'remove' ? !(await read()) : isReadyNow(await read())),
    roundMs: 60_000,
    async state() {
      const object = await read();
      return { conditions: conditionsIn(object), images: object?.status.resolvedImages };
    },
    outsideWrites: () => writesAbout(hetzner, id),
    secrets: async () => [hetzner.token, userData],
  };
}
