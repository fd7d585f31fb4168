import { matches } from '../../../events/pattern.ts';
import { changeOf } from '../../../forwarder/forwarder.ts';
import { configSchema } from '../../../functions/settings.ts';
import { createHandler } from '../../../shared/dispatch/handler.ts';
import { wasHeldBack } from '../../../shared/effects/endpoint.ts';
import { guards } from '../../../shared/safety/guards.ts';
import { patternOf } from '../../../shared/dispatch/watches.ts';
import { memoryPins } from '../../../shared/safety/pin.ts';
import { noMetrics, silentLog } from '../../../shared/util/telemetry.ts';
import { Meter, SimulatedFunction, SimulatedTable } from './aws.ts';
import { VirtualClock } from './clock.ts';
import { SimulatedCluster } from './cluster.ts';

/** From a write in a cluster, through the forwarder and EventBridge, to the queue. */
const EVENT_LATENCY_MS = 150;

/**
 * A deployment on a virtual clock: the real handlers, safety checks and queue protocol, between stand-ins for AWS and
 * the clusters. Call `stop` to give the process its clock back.
 */
export class Fleet {
  clusters = new Map();
  functions = new Map();
  /** False stops the forwarders. */
  forwarding = true;
  /** Told of each pass that the safety checks let through, with its request and result. */
  onPass = () => {};
  #routes;

  /** `instance` gives each new instance of a function its own `connect`, and a `pass` in place of the reconciler. */
  constructor({ operators, clusters, settings = {}, concurrency = 10, seed, instance }) {
    this.clock = new VirtualClock(seed);
    const { clock } = this;
    const meter = (this.meter = new Meter(clock));
    const table = (this.table = new SimulatedTable(clock, meter));
    const config = configSchema.parse({
      aws: { concurrency },
      clusters: Object.fromEntries(clusters.map((name) => [name, settings])),
    });
    for (const name of clusters) {
      const cluster = new SimulatedCluster(clock);
      cluster.onWrite = (object, deleted) => this.#forward(name, object, deleted);
      this.clusters.set(name, cluster);
    }

    const record = async (request, next) => {
      const result = await next(request);
      meter.add('passes');
      if (result.outcome.type === 'failed' && !wasHeldBack(result.outcome.message)) meter.add('recordings');
      this.onPass(request, result);
      return result;
    };
    const start = (operator, queue) => {
      const own = instance?.(operator);
      const identity = { type: 'stage', stage: 'simulated', account: '1', region: 'here' };
      const gate = {
        driver: (cluster) => ({ name: 'simulated', identity: { ...identity, cluster }, cluster }),
        pins: memoryPins(),
        pauses: { flags: '', list: async () => (meter.add('pause reads'), []) },
        send: (_, message) => queue.send([message]),
      };
      return createHandler(operator, {
        config,
        queue,
        table,
        connect: (name) => (own?.connect(name), this.clusters.get(name)),
        middleware: [...guards(gate), record, ...(own ? [own.pass] : [])],
        now: () => clock.now,
        log: silentLog,
        metrics: noMetrics,
      });
    };
    const onInvoke = () =>
      meter.notePeak(
        'concurrency',
        [...this.functions.values()].reduce((sum, each) => sum + each.running, 0),
      );
    for (const operator of operators) {
      const { declaration } = operator;
      const options = { clock, meter, concurrency, declaration, onInvoke };
      this.functions.set(
        declaration.name,
        new SimulatedFunction({ ...options, start: (queue) => start(operator, queue) }),
      );
    }
    this.#routes = operators.map(({ declaration }) => ({ declaration, pattern: patternOf(declaration) }));
  }

  /** Fires each scheduled rule at its interval, all in the same instant, and first now. */
  startSchedules() {
    for (const { declaration } of this.#routes) {
      for (const { name, everyMs } of declaration.sweeps) {
        const body = JSON.stringify({ schemaVersion: 1, sweep: name, overMs: everyMs });
        const fire = () => this.functions.get(declaration.name).deliver(body);
        fire();
        this.clock.every(everyMs, fire);
      }
    }
  }

  put(cluster, type, detail = {}) {
    const event = {
      source: `outboard.cluster.${cluster}`,
      'detail-type': type,
      detail: { schemaVersion: 1, ...detail },
    };
    const reached = this.#routes.filter(({ pattern }) => matches(pattern, event));
    if (reached.length > 0) this.meter.add('events');
    for (const { declaration } of reached)
      this.clock.after(EVENT_LATENCY_MS, () =>
        this.functions.get(declaration.name).deliver(JSON.stringify(event)),
      );
  }

  stop() {
    this.clock.restore();
  }

  #forward(cluster, object, deleted) {
    if (!this.forwarding || !object.kind || object.kind === 'ConfigMap') return;
    this.put(cluster, 'ObjectChanged', changeOf(object, { type: deleted ? 'DELETED' : 'MODIFIED', object }));
  }
}
