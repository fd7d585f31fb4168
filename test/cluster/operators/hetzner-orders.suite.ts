import { afterAll, beforeAll, describe, it } from 'vitest';
import { nodeClasses } from '../../../functions/hetzner/api/node-class.ts';
import { RESERVED_WITH } from '../../../functions/karpenter/apis/labels.ts';
import { nodeFor } from '../../../sandbox/stand-ins/hetzner/machines.ts';
import { errorReply } from '../../../sandbox/stand-ins/hetzner/protocol.ts';
import { MemoryTable } from '../../../shared/effects/memory-table.ts';
import { nodes, volumeAttachments } from '../../../shared/kube/kinds.ts';
import { conditionOf } from '../../../shared/operator/status.ts';
import { MINUTE } from '../../../shared/util/duration.ts';
import { Fleet, hetznerOperators, isReadyNow } from '../../support/operators/hetzner.ts';
import { conditionsIn, startWorld } from '../../support/world.ts';

const POST = /POST \/v1\/servers$/;
const ZONES = ['topology.kubernetes.io/zone', 'failure-domain.beta.kubernetes.io/zone'];
const ofType = (...values) => ({
  requirements: [{ key: 'node.kubernetes.io/instance-type', operator: 'In', values }],
});
const ordered = (fleet) => fleet.callsLike(POST).map(({ body }) => `${body.server_type}@${body.location}`);
const untilReady = (fleet, name) => fleet.follow(name, async () => isReadyNow(await fleet.claim(name)));

let world, admin;
beforeAll(async () => {
  world = await startWorld({ operators: hetznerOperators, scheduler: false, node: false });
  admin = world.admin;
});
afterAll(() => world?.stop());

describe.concurrent('an order', () => {
  const growImage = (fleet, gigabytes) =>
    (fleet.project.images.find(({ id }) => id === 2404).disk_size = gigabytes);

  it('is not placed for a type whose disk is smaller than the image', async ({ expect }) => {
    const fleet = await Fleet.start(world);
    growImage(fleet, 80);
    await fleet.checkClass();
    fleet.table = new MemoryTable();

    await fleet.launch('a', ofType('cx23', 'cx33'));

    expect(ordered(fleet)).toEqual(['cx33@nbg1']);
    expect((await fleet.checkClass()).changes).toEqual([]);
    growImage(fleet, 5);
    await fleet.checkClass();
    expect((await admin.get(nodeClasses, fleet.id)).metadata.annotations).toBeUndefined();
  });

  it('moves on to another type after three refusals, also if the table is lost between them', async ({
    expect,
  }) => {
    const fleet = await Fleet.start(world);
    growImage(fleet, 80);
    const name = await fleet.ask('a', ofType('cx23', 'cx33'));

    await fleet.follow(name, async () => {
      fleet.table = new MemoryTable();
      return isReadyNow(await fleet.claim(name));
    });

    expect(ordered(fleet)).toEqual(['cx23@nbg1', 'cx23@nbg1', 'cx23@nbg1', 'cx33@nbg1']);
    expect(await fleet.eventsOf(name)).toEqual([
      expect.stringMatching(/^OrderRefused: .*image disk is bigger/),
    ]);
  });

  it('ends the claim when every offering is refused, and the next claim does not ask again', async ({
    expect,
  }) => {
    const fleet = await Fleet.start(world);
    fleet.hetzner.fail({ when: POST, answer: errorReply(422, 'some_new_code', 'no') });

    await fleet.follow(await fleet.ask('a', ofType('cx23')));
    await fleet.follow(await fleet.ask('b', ofType('cx23')));

    expect(ordered(fleet)).toHaveLength(6);
  });

  it('asks again within five minutes about a type that is flagged unavailable', async ({ expect }) => {
    const fleet = await Fleet.start(world);
    const [{ locations }] = fleet.project.types.filter(({ name }) => name === 'cx23');
    for (const each of locations) each.available = false;
    fleet.table = new MemoryTable();
    await fleet.launch('a');

    for (const each of locations) each.available = true;
    fleet.aheadMs = 4 * MINUTE;
    await fleet.launch('b');

    expect(ordered(fleet)).toEqual(['cax11@nbg1', 'cx23@nbg1']);
  });

  it("of a pool's claim is repeated each minute at a spent quota, and keeps the cheapest type", async ({
    expect,
  }) => {
    const fleet = await Fleet.start(world);
    fleet.project.serverLimit = 0;
    const name = await fleet.ask('a', {}, { labels: { 'karpenter.sh/nodepool': 'web' } });

    await fleet.follow(name, () => fleet.aheadMs > 6.5 * MINUTE);
    fleet.project.serverLimit = 1;
    await untilReady(fleet, name);

    expect(ordered(fleet)).toEqual(Array(9).fill('cx23@nbg1'));
  });

  it('for shared cores goes ahead when only the quota of dedicated cores is spent', async ({ expect }) => {
    const fleet = await Fleet.start(world);
    fleet.project.spentCoreQuotas.add('dedicated');

    const [dedicated, shared] = [await fleet.launch('a', ofType('ccx13', 'ccx23')), await fleet.launch('b')];

    expect(conditionsIn(await fleet.claim(dedicated)).Launched).toBe('Unknown/QuotaExceeded');
    expect(isReadyNow(await fleet.claim(shared))).toBe(true);
    expect(ordered(fleet)).toEqual(['ccx13@nbg1', 'cx23@nbg1']);
  });
});

describe.concurrent('a Node that joins', () => {
  async function joinedWith(spec) {
    const fleet = await Fleet.start(world);
    fleet.machines.joins = () => false;
    const name = await fleet.launch('a');
    const node = nodeFor(fleet.project.serverNamed(name), fleet.now());
    await admin.create(nodes, { ...node, spec: { ...node.spec, ...spec } });
    await fleet.pass(name);
    return { fleet, name };
  }

  it.for([
    [undefined, 'ProviderIDMissing', /has joined but has no provider ID.*cloud controller manager/],
    ['k3s://a', 'ProviderIDMismatch', /has the provider ID k3s:..a, not hcloud:/],
  ])('with the provider ID %s is named on its claim', async ([providerID, reason, words], { expect }) => {
    const { fleet, name } = await joinedWith({ providerID });

    expect(conditionOf(await fleet.claim(name), 'Ready')).toMatchObject({
      reason,
      message: expect.stringMatching(words),
    });
  });

  it('keeps its zone when the cloud controller manager labels it after registration', async ({ expect }) => {
    const taint = {
      key: 'node.cloudprovider.kubernetes.io/uninitialized',
      value: 'true',
      effect: 'NoSchedule',
    };
    const { fleet, name } = await joinedWith({ taints: [taint] });
    const labels = Object.fromEntries(ZONES.map((key) => [key, 'nbg1-dc3']));

    for (const moment of ['before initialization', 'after it']) {
      await admin.patch(nodes, { metadata: { name } }, { metadata: { labels }, spec: { taints: null } });
      await fleet.pass(name);

      const { metadata } = await fleet.node(name);
      expect(
        ZONES.map((key) => metadata.labels[key]),
        moment,
      ).toEqual(['nbg1', 'nbg1']);
    }
  });

  it('reserved is opened by its claim after two minutes, with no autoscaler', async ({ expect }) => {
    const fleet = await Fleet.start(world);
    const name = await fleet.launch('a', {}, { annotations: { [RESERVED_WITH]: 'a' } });
    expect((await fleet.node(name)).spec.taints).toHaveLength(1);

    await untilReady(fleet, name);

    expect((await fleet.node(name)).spec.taints).toBeUndefined();
    expect(fleet.aheadMs).toBeLessThanOrEqual(2 * MINUTE);
  });
});

it('a volume that never detaches holds the server for ten minutes', async ({ expect }) => {
  const fleet = await Fleet.start(world);
  const name = await fleet.launch('a');
  const spec = { attacher: 'csi.hetzner.cloud', nodeName: name, source: { persistentVolumeName: 'data' } };
  await admin.create(volumeAttachments, { metadata: { name }, spec });
  await fleet.remove(name);
  await fleet.follow(name, async () => conditionsIn(await fleet.claim(name)).VolumesDetached);

  fleet.aheadMs += 9 * MINUTE;
  await fleet.pass(name);
  expect(fleet.project.servers.size).toBe(1);
  fleet.aheadMs += MINUTE;
  await fleet.pass(name);

  expect(fleet.project.servers.size).toBe(0);
  expect(await fleet.eventsOf(name)).toEqual([expect.stringMatching(/^VolumeDetachmentTimeout: .*data/)]);
});
