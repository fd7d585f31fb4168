import { randomBytes, randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { secrets } from '../../../shared/kube/kinds.ts';
import { ApiProxy } from '../../support/api-proxy.ts';
import { startWorldForForwarder } from '../../support/forwarding.ts';
import { Service } from '../../support/service.ts';
import { StandInBus } from '../../support/stand-in-bus.ts';
import { forComparison, percentile } from '../figure.ts';
import { startPeer } from '../peer.ts';

const LIMIT_MIB = 80;
const BUS_LATENCY_MS = 20;
const [RATE, SECONDS] = [1000, 10];

/**
 * The built `outboard forward`, as a process of its own, with every operator's watches and a stand-in EventBridge
 * that answers in 20 ms. Memory is its resident set. One process runs throughout and forwards the creation of each
 * Secret: 5,000 of 8 KB, then small ones up to 50,000. An API server on a small machine cannot take 1,000 writes a
 * second, so for that figure a proxy writes the frames into the Secret watch.
 */
export default async function ({ peers: [peer], profileFolder }) {
  const world = await startWorldForForwarder();
  try {
    const { sandbox, admin } = world;
    const bus = Object.assign(await new StandInBus().start(), { latencyMs: BUS_LATENCY_MS });
    sandbox.onStop(() => bus.stop());
    const start = (kubeconfig) => startForwarder(sandbox, bus, kubeconfig, profileFolder);

    const forwarder = await start(world.kubeconfig);
    const go = peer && (await startPeer(sandbox, peer));
    const memory = async (count) => {
      await forwarder.until(`${count} Secrets are forwarded`, () => secretEvents(bus).length >= count);
      await sleep(2000);
      return forwarder.memoryMib();
    };
    const [empty, goEmpty] = [await memory(0), go && go.memoryMib()];
    await createSecrets(admin, 0, 5000, 8192);
    const [some, goSome] = [await memory(5000), go && go.memoryMib()];
    if (go) await go.stop();
    await createSecrets(admin, 5000, 50_000, 32);
    const many = await memory(50_000);
    await forwarder.stop();

    const proxy = await ApiProxy.start(sandbox);
    const restarted = await start(proxy.kubeconfig(world.kubeconfig));
    await sleep(2000);
    const fresh = restarted.memoryMib();
    const delays = await flood(proxy, bus, restarted);

    const mib = (...values) => `${values.map((each) => each.toFixed(0)).join(' / ')} MiB`;
    const small = (name, ...values) => ({
      name,
      value: mib(...values),
      target: `under ${LIMIT_MIB} MiB`,
      met: Math.max(...values) < LIMIT_MIB,
    });
    const flat = (name, value, base, of) => ({
      name,
      value: mib(value),
      target: `flat: within 10% of ${of}`,
      met: value <= base * 1.1,
    });
    const [typical, slowest] = [percentile(delays, 50), percentile(delays, 99)];
    return [
      small('memory beside 0 / 5,000 Secrets of 8 KB', empty, some),
      ...(go ? [forComparison('  the Go operator', mib(goEmpty, goSome))] : []),
      flat('memory after forwarding 50,000 Secrets', many, some, 'that after 5,000'),
      flat('memory when started beside 50,000 Secrets', fresh, empty, 'that beside none'),
      {
        name: '1,000 changes a second: delay, median / 99th',
        value: `${typical.toFixed(0)} / ${slowest.toFixed(0)} ms`,
        target: 'it keeps up: none lost, 99% within 1 s',
        met: slowest < 1000,
      },
      forComparison('  memory then', mib(restarted.memoryMib())),
    ];
  } finally {
    await world.stop();
  }
}

const secretEvents = (bus) => bus.events.filter(({ detail }) => detail.kind === 'Secret');

async function startForwarder(sandbox, bus, kubeconfig, profileFolder) {
  bus.events = [];
  const args = ['forward', '--cluster', 'bench', '--bus', bus.name, '--kubeconfig', kubeconfig];
  const forwarder = Service.outboard(args, { env: { AWS_ENDPOINT_URL: bus.url }, profileFolder });
  sandbox.onStop(() => forwarder.stop());
  await forwarder.until('its watches are live', () => bus.detailsOf('Heartbeat').some(({ ready }) => ready));
  return forwarder;
}

async function createSecrets(admin, from, to, bytes) {
  const data = { value: randomBytes(bytes).toString('base64') };
  let next = from;
  const create = async () => {
    while (next < to)
      await admin.create(secrets, { metadata: { name: `unrelated-${next++}`, namespace: 'default' }, data });
  };
  await Promise.all(Array.from({ length: 32 }, create));
}

/** Each change's time from the watch to the bus's answer. It throws if one never arrives. */
async function flood(proxy, bus, forwarder) {
  const [watch] = proxy.takeWatches('secrets');
  const sentAt = [];
  for (const startedAt = performance.now(); sentAt.length < RATE * SECONDS; await sleep(5)) {
    const due = Math.min(((performance.now() - startedAt) * RATE) / 1000, RATE * SECONDS);
    while (sentAt.length < due) {
      const metadata = {
        name: 'busy',
        namespace: 'default',
        uid: randomUUID(),
        resourceVersion: String(sentAt.length),
      };
      watch.write(`${JSON.stringify({ type: 'MODIFIED', object: { metadata } })}\n`);
      sentAt.push(performance.now());
    }
  }
  const distinct = () => new Set(secretEvents(bus).map(({ detail }) => detail.resourceVersion)).size;
  await forwarder.until('every change has arrived', () => distinct() === sentAt.length);
  return secretEvents(bus).map(({ detail, at }) => at - sentAt[detail.resourceVersion]);
}
