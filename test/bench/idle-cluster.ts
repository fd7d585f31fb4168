import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { matches } from '../../events/pattern.ts';
import { Forwarder } from '../../forwarder/forwarder.ts';
import { provisioner } from '../../functions/coder/provisioner/declaration.ts';
import { nodeClaims } from '../../functions/karpenter/apis/kinds.ts';
import { operators as all } from '../../functions/operators.ts';
import { eventually } from '../../sandbox/control-plane/daemon.ts';
import { supplyHetzner } from '../../sandbox/fixtures/hetzner.ts';
import { coderScene } from '../../sandbox/scenes/coder.ts';
import { hetznerScene } from '../../sandbox/scenes/hetzner.ts';
import { instanceHaScene } from '../../sandbox/scenes/instanceha.ts';
import { kubeBindScene } from '../../sandbox/scenes/kube-bind.ts';
import { functionMode } from '../../shared/config/lookup.ts';
import { createHandler } from '../../shared/dispatch/handler.ts';
import { fanOut } from '../../shared/dispatch/inbox.ts';
import { patternOf, watchesOf } from '../../shared/dispatch/watches.ts';
import { connectTo } from '../../shared/kube/connect.ts';
import { isTrue } from '../../shared/operator/status.ts';
import { Poller } from '../../shared/platform/local/poller.ts';
import { runDriver } from '../../cli/local/run-guards.ts';
import { guards } from '../../shared/safety/guards.ts';
import { memoryPins } from '../../shared/safety/pin.ts';
import { Meter, SimulatedTable } from '../simulation/fleet/aws.ts';
import { DistantLink } from '../support/network/distant-link.ts';
import { poolManifest } from '../support/operators/planning.ts';
import { CLUSTER, startWorld } from '../support/world.ts';

const SCENES = [coderScene, hetznerScene, instanceHaScene, kubeBindScene];
const SIZE = 20;
/** A request to Hetzner, with its headers. */
const OUTSIDE_CALL_BYTES = 500;

/**
 * A real cluster, 40 ms away, with the demo's objects, 20 provisioners and 20 nodes. The real handlers and guards
 * drive it, and all that AWS would bill is counted.
 */
export class IdleCluster {
  meter = new Meter({ now: 0 });
  functions;
  #world;
  #link;
  #hetzner;

  async start() {
    const world = (this.#world = await startWorld({
      operators: all,
      crds: SCENES.flatMap(({ crds = [] }) => crds),
    }));
    const scenes = [];
    for (const scene of SCENES) scenes.push(await scene.start(world.sandbox, () => {}));
    world.configure(Object.assign({}, ...scenes.map(({ settings }) => settings)));
    world.credentials = Object.assign({}, ...scenes.map(({ credentials }) => credentials));
    this.#hetzner = (await supplyHetzner(world.sandbox)).hetzner;
    this.#link = await DistantLink.start(world.sandbox, 40);
    const table = new SimulatedTable({ sleep }, this.meter);
    this.functions = all
      .filter(({ declaration }) => functionMode(world.config.clusters[CLUSTER], declaration) !== 'off')
      .map((operator) => this.#deploy(operator, table));
    this.#forward();
    await this.#populate();
    return this;
  }

  #deploy(operator, table) {
    const { declaration } = operator;
    const { meter } = this;
    const connection = connectTo({ kubeconfig: this.#link.kubeconfig(this.#world.kubeconfig) });
    const credentials = new Set(['kubeconfig']);
    const poller = new Poller(declaration, (queue) => {
      const { platform } = this.#world;
      const send = (_, message) => queue.send([message]);
      const handler = createHandler(operator, {
        ...platform,
        table,
        queue,
        connect: () => connection,
        credential: (reference) => (credentials.add(reference.env), platform.credential(reference)),
        // Idle sweeps are too far apart for the guards to remember their last answer.
        middleware: guards({ driver: () => runDriver(CLUSTER), pins: memoryPins(), freshMs: 400, send }),
      });
      return async (event, context) => {
        const startedAt = performance.now();
        const response = await handler(event, context);
        meter.add('invocations');
        meter.add('messages', event.Records.length);
        meter.add('GB-seconds', (((performance.now() - startedAt) / 1000) * declaration.memoryMb) / 1024);
        return response;
      };
    });
    this.#world.sandbox.onStop(() => poller.stop().then(() => connection.close()));
    return { declaration, poller, credentials };
  }

  #forward() {
    const put = async (events) => {
      for (const event of events.filter((each) => each['detail-type'] !== 'Heartbeat')) {
        this.meter.add('events');
        for (const { declaration, poller } of this.functions)
          if (matches(patternOf(declaration), event))
            await poller.queue.send([{ body: JSON.stringify(event) }]);
      }
      return [];
    };
    const watches = watchesOf(this.functions.map(({ declaration }) => declaration));
    const { platform, connection, sandbox } = this.#world;
    const forwarder = new Forwarder({
      ...platform,
      cluster: CLUSTER,
      connection,
      watches,
      bus: { put },
    }).start();
    sandbox.onStop(() => forwarder.stop());
  }

  async #populate() {
    const { admin } = this.#world;
    for (const file of SCENES.flatMap(({ examples }) => examples))
      await admin.applyAll(readFileSync(`examples/${file}`, 'utf8'));
    await admin.applyAll([poolManifest('fixed', 'default', { replicas: SIZE - 1 })]);
    for (let index = 1; index < SIZE; index++) {
      const metadata = { name: `ci-${index}`, namespace: 'coder' };
      await admin.apply(provisioner.kind, { metadata, spec: { controlPlaneRef: { name: 'coder' } } });
    }
    const areReady = async (kind) =>
      (await admin.list(kind)).filter((each) => isTrue(each, 'Ready')).length === SIZE;
    await eventually(
      'all is Ready',
      async () => (await areReady(provisioner.kind)) && areReady(nodeClaims),
      180_000,
    );
    await this.#quiet(6000);
  }

  /** What one firing of a sweep costs this cluster, with all that follows from it. */
  async count({ poller }, sweep) {
    this.meter.reset();
    this.#link.take();
    const outside = this.#hetzner.calls.length;
    await poller.queue.send([{ body: JSON.stringify(fanOut(CLUSTER, { sweep })) }]);
    await this.#quiet(1500);
    this.meter.add(
      'bytes out',
      this.#link.take().sent + (this.#hetzner.calls.length - outside) * OUTSIDE_CALL_BYTES,
    );
    return new Map(this.meter.totals);
  }

  /** Moves the clock that passes see. */
  advance(ms) {
    this.#world.clockOffsetMs += ms;
  }

  async #quiet(withinMs) {
    for (let calm = 0; calm < 5; await sleep(100))
      calm = this.functions.every(({ poller }) => poller.isIdle(withinMs)) ? calm + 1 : 0;
  }

  stop() {
    return this.#world?.stop();
  }
}
