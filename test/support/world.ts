import { expect } from 'vitest';
import { Embedded } from '../../cli/embedded.ts';
import { connectTo } from '../../cli/command.ts';
import { crdsOf } from '../../infra/crds.ts';
import { clusterRolesOf } from '../../infra/rbac.ts';
import { eventually } from '../../sandbox/daemon.ts';
import { Sandbox } from '../../sandbox/sandbox.ts';
import { statusProblems } from '../../sandbox/status-rules.ts';
import { configSchema } from '../../shared/config/schema.ts';
import { clusterRoleBindings, namespaces, serviceAccounts } from '../../shared/kube/kinds.ts';
import { MemoryTable } from '../../shared/local/table.ts';
import { PrometheusMetrics } from '../../shared/prometheus.ts';
import { runPass } from '../../shared/runtime/pass.ts';

export const CLUSTER = 'test';

/**
 * A sandbox and some operators, under exactly the rights that we generate for them.
 *
 * `crds` come on top of ours, and replace those of the same name. `settings` is the cluster's section of
 * outboard.yaml, and `credentials` holds the values of its `{ env: NAME }` references. The other options
 * are the sandbox's.
 */
export async function startWorld({ operators, crds = [], settings = {}, credentials = {}, ...options }) {
  const declarations = operators.map((operator) => operator.declaration);
  const byName = new Map([...crdsOf(declarations), ...crds].map((crd) => [crd.metadata.name, crd]));
  const sandbox = await Sandbox.start({ ...options, crds: [...byName.values()] });
  const kubeconfig = await grantRights(sandbox, declarations);
  return new World(sandbox, kubeconfig, operators, settings, credentials);
}

export async function grantRights(sandbox, declarations) {
  const account = { name: 'outboard', namespace: 'kube-system' };
  await sandbox.admin.apply(serviceAccounts, { metadata: account });
  for (const { metadata } of await sandbox.admin.applyAll(clusterRolesOf(declarations))) {
    await sandbox.admin.apply(clusterRoleBindings, {
      metadata: { name: metadata.name },
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: metadata.name },
      subjects: [{ kind: 'ServiceAccount', ...account }],
    });
  }
  return sandbox.kubeconfigFor(account.name, account.namespace);
}

export class World {
  table = new MemoryTable();
  metrics = new PrometheusMetrics();
  /** Every log line, and every finished pass as `{ function, key, cause, outcome, changes }`. */
  logs = [];
  passes = [];
  /** Added to the clock that passes and the queue see. */
  clockOffsetMs = 0;
  /** Set by `run`. */
  outboard;
  #namespaces = 0;

  constructor(sandbox, kubeconfig, operators, settings, credentials) {
    Object.assign(this, { sandbox, admin: sandbox.admin, kubeconfig, operators, credentials });
    this.connection = connectTo({ kubeconfig });
    this.configure(settings);
    sandbox.onStop(async () => {
      await this.halt();
      this.connection.close();
    });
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
    const name = `${prefix}-${++this.#namespaces}`;
    await this.admin.apply(namespaces, { metadata: { name } });
    return name;
  }

  /** What `runPass` takes, for an object or (without one) for the cluster's key. */
  request(operator, object, overrides = {}) {
    const { table, credential, config, ...around } = this.platform;
    return {
      ...around,
      operator,
      key: { cluster: CLUSTER, namespace: object?.metadata.namespace, name: object?.metadata.name },
      cause: 'test',
      settings: config.clusters[CLUSTER],
      world: { connection: this.connection, table, credential },
      taps: [],
      timeLimitMs: 58_000,
      random: Math.random,
      ...overrides,
    };
  }

  /** One pass, with no queue and no forwarder. Returns `{ outcome, changes }`. */
  pass(operator, object, overrides) {
    return runPass(this.request(operator, object, overrides));
  }

  /** Starts the forwarder, the queues and the handlers, as `outboard run` does. */
  async run({ forwarder = true, middleware = [], ...overrides } = {}) {
    await this.halt();
    const note = async (request, next) => {
      const result = await next(request);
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
    const kinds = this.operators
      .map(({ declaration }) => declaration)
      .filter((each) => each.keyedBy === 'object');
    const problems = async () => {
      const objects = (
        await Promise.all(kinds.map(({ kind }) => this.admin.list(kind, { namespace })))
      ).flat();
      return objects.filter(({ metadata }) => !metadata.deletionTimestamp).flatMap(statusProblems);
    };
    await expect.poll(problems).toEqual([]);
  }

  stop() {
    return this.sandbox.stop();
  }
}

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
