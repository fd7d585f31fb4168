import { nodeClaims } from '../../../functions/karpenter/apis/kinds.ts';
import { FIREWALL_ID, SSH_KEY_ID } from '../../../sandbox/stand-ins/hetzner/project.ts';
import { MINUTE, SECOND } from '../../../shared/util/duration.ts';
import { Fleet, hetznerOperators, isReadyNow } from '../../support/operators/hetzner.ts';
import { startWorld } from '../../support/world.ts';

/**
 * Requests that reach the stand-in Hetzner, from real passes against a real API server, with a moved clock.
 * The class has a firewall and a key. A launch is a pool's first and takes a minute; a deletion takes 15 s.
 * Both follow the claim's own timers, with a second pass at each for the events in between.
 */
export default async function () {
  const options = { scheduler: false, controllers: false, node: false };
  const world = await startWorld({ operators: hetznerOperators, ...options });
  try {
    const fleet = await Fleet.start(world, { firewallIDs: [FIREWALL_ID], sshKeyIDs: [SSH_KEY_ID] });
    const { calls } = fleet.hetzner;
    Object.assign(fleet.project, { bootMs: MINUTE, deleteMs: 15 * SECOND });
    const name = await fleet.ask('a', {}, { labels: { 'karpenter.sh/nodepool': 'web' } });
    const callsUntil = async (isDone) => {
      const before = calls.length;
      await fleet.follow(
        name,
        async () => (await fleet.pass(name), isDone(await world.admin.get(nodeClaims, name))),
      );
      return calls.length - before;
    };

    const launch = await callsUntil(isReadyNow);
    await fleet.remove(name);
    const deletion = await callsUntil((claim) => !claim);
    await fleet.sweep();
    fleet.project.bootMs = 0;
    const idle = await fleet.callsInAnIdleHour(100);

    return [
      figure('Hetzner calls an hour, 100 idle nodes', idle, 360),
      figure('Hetzner calls for a launch', launch, 10),
      figure('Hetzner calls for a deletion', deletion, 5),
    ];
  } finally {
    await world.stop();
  }
}

const figure = (name, calls, most) => ({
  name,
  value: String(calls),
  target: `at most ${most}`,
  met: calls <= most,
});
