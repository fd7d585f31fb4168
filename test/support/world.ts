import { afterAll, beforeAll, describe, expect } from 'vitest';
import { Embedded } from '../../cli/local/embedded.ts';
import { configSchema } from '../../functions/settings.ts';
import { eventually } from '../../sandbox/control-plane/daemon.ts';
import { crdsOf } from '../../infra/manifests/crds.ts';
import { Sandbox } from '../../sandbox/testkit/sandbox.ts';
import { statusProblems } from '../../sandbox/testkit/status-rules.ts';
import { crdsWith, grantPermissions, TestCluster } from '../../sandbox/testkit/test-cluster.ts';
import { runPass } from '../../shared/controller/pass.ts';
import { namespaces } from '../../shared/kube/kinds.ts';
import { isKindOperator } from '../../shared/operator/operator.ts';
import { PrometheusMetrics } from '../../shared/util/prometheus.ts';
import { readLease } from '../../shared/workqueue/lease.ts';

export const CLUSTER = 'test';
/** Overrides for a pass that follows many failed ones, and so reports an API error at once. */
export const STILL_FAILING = { lease: readLease({ failures: 9 }) };

let shared;
let [worlds, namespacesMade] = [0, 0];

/**
 * Runs these suites one after another on one control plane, which their `startWorld` then uses.
 * Each must use kinds that the others leave alone. `options` must cover what all of them need.
 */
export function shareControlPlane(options, suites) {
  beforeAll(async () => void (shared = await Sandbox.start(options)));
  afterAll(async () => {
    await shared?.stop();
    shared = undefined;
  });
  for (const [name, load] of Object.entries(suites)) {
    describe(`${name}`, async () => {
      await load();
    });
  }
}

/**
 * A sandbox and some operators, under exactly the permissions that we generate for them.
 *
 * `crds` come on top of ours, and replace those of the same name. `settings` is the cluster's section of
 * outboard.yaml, and `credentials` holds the values of its `{ env: NAME }` references. Without `rules`,
 * our CRDs take any object, as upstream's do. The other options are the sandbox's.
 */
export async function startWorld({
  operators,
  crds = [],
  settings = {},
  credentials = {},
  rules = true,
  ...options
}) {
  const declarations = operators.map((operator) => operator.declaration);
  const all = crdsWith(declarations, rules ? crds : [...withoutRules(crdsOf(declarations)), ...crds]);
  const sandbox = shared ?? (await Sandbox.start({ ...options, crds: all }));
  if (shared) await sandbox.admin.installCrds(all);
  const kubeconfig = await grantPermissions(sandbox, declarations, shared && `outboard-${++worlds}`);
  return new World(sandbox, kubeconfig, operators, settings, credentials);
}

/** The test cluster, with a log, metrics and a clock to look at, and a way to run all of Outboard. */
export class World extends TestCluster {
  metrics = new PrometheusMetrics();
  /** Every log line, and every finished pass as `{ function, key, cause, outcome, changes }`. */
  logs = [];
  passes = [];
  /** Added to the clock that passes and the queue see. */
  clockOffsetMs = 0;
  /** Set by `run`. */
  outboard;
  /** By function and key: how the last pass ended, where that is known. */
  #lastOutcomes = new Map();

  constructor(sandbox, kubeconfig, operators, settings, credentials) {
    super(sandbox, kubeconfig, operators, {});
    this.credentials = credentials;
    this.configure(settings);
    sandbox.onStop(() => this.halt());
  }

  /** Takes effect for the next `pass` or `run`. */
  configure(settings) {
    this.config = configSchema.parse({ clusters: { [CLUSTER]: settings } });
  }

  get platform() {
    const write = (level) => (message, fields) => this.logs.push({ level, message, ...fields });
    return {
      config: this.config,
      table: this.table,
      metrics: this.metrics,
      credential: async (reference) => this.credentials[reference.env],
      now: () => Date.now() + this.clockOffsetMs,
      log: { debug: write('debug'), info: write('info'), warn: write('warn'), error: write('error') },
    };
  }

  /** A fresh namespace, so that tests in one file do not meet. */
  async namespace(prefix = 'case') {
    const name = `${prefix}-${++namespacesMade}`;
    await this.admin.apply(namespaces, { metadata: { name } });
    return name;
  }

  /** What `runPass` takes, for an object or (without one) for the cluster's key. */
  request(operator, object, overrides = {}) {
    const { table, credential, config, ...around } = this.platform;
    const request = super.request(operator, object?.metadata ?? {});
    this.#lastOutcomes.delete(idOf(operator, request.key));
    const world = { connection: this.connection, table, credential };
    return {
      ...request,
      ...around,
      settings: config.clusters[CLUSTER],
      world,
      timeLimitMs: 58_000,
      ...overrides,
    };
  }

  /** One pass, with no queue and no forwarder. Returns `{ outcome, changes }`. */
  async pass(operator, object, overrides) {
    const request = this.request(operator, object, overrides);
    const result = await runPass(request);
    // An interceptor may have kept the status from being saved.
    if (request.taps.length === 0) this.#lastOutcomes.set(idOf(operator, request.key), result.outcome);
    return result;
  }

  /** Starts the forwarder, the queues and the handlers, as `outboard run` does. */
  async run({ forwarder = true, middleware = [], ...overrides } = {}) {
    await this.halt();
    const note = async (request, next) => {
      const result = await next(request);
      if (!result.observed) this.#lastOutcomes.set(idOf(request.operator, request.key), result.outcome);
      this.passes.push({
        function: request.operator.declaration.name,
        key: request.key,
        cause: request.cause,
        ...result,
      });
      return result;
    };
    const { connection, operators } = this;
    const options = {
      ...this.platform,
      cluster: CLUSTER,
      connection,
      operators,
      middleware: [note, ...middleware],
    };
    this.outboard = new Embedded({ ...options, ...overrides });
    if (forwarder)
      await eventually(
        'the watches',
        (
          (outboard) => () =>
            outboard.ready
        )(this.outboard.start()),
      );
    return this.outboard;
  }

  async halt() {
    await this.outboard?.stop();
    this.outboard = undefined;
  }

  /** Waits until no pass has run, or been due, for this long. */
  async quiet(forMs = 500) {
    for (let seen = -1; seen !== this.passes.length;) {
      await this.outboard.runtime.idle(forMs);
      seen = this.passes.length;
      await new Promise((resolve) => setTimeout(resolve, forMs));
      await this.outboard.runtime.idle(0);
    }
  }

  /** The rules that every settled status obeys, for all our objects in a namespace or the cluster. */
  async expectSoundStatus(namespace) {
    const problemsOf = async (operator) =>
      (await this.admin.list(operator.declaration.kind, { namespace }))
        .filter(({ metadata }) => !metadata.deletionTimestamp)
        .flatMap((object) => statusProblems(object, this.#lastOutcomes.get(idOf(operator, object.metadata))));
    const problems = async () =>
      (await Promise.all(this.operators.filter(isKindOperator).map(problemsOf))).flat();
    await expect.poll(problems).toEqual([]);
  }

  stop() {
    return this.sandbox === shared ? this.halt() : super.stop();
  }
}

const idOf = ({ declaration }, { namespace, name }) => [declaration.name, namespace, name].join('/');

/** `{ Ready: 'False/NoReplicasReady', ... }` */
export const conditionsIn = (object) =>
  Object.fromEntries(
    (object?.status?.conditions ?? []).map((each) => [each.type, `${each.status}/${each.reason}`]),
  );

/** The entries of a Secret that `admin` has read, as text. */
export const textOf = (secret) =>
  Object.fromEntries(
    Object.entries(secret?.data ?? {}).map(([key, value]) => [key, Buffer.from(value, 'base64').toString()]),
  );

/** The CRDs as they were before they had CEL rules, to store an object that only a pass can find fault with. */
export const withoutRules = (crds) =>
  JSON.parse(JSON.stringify(crds, (key, value) => (key === 'x-kubernetes-validations' ? undefined : value)));
