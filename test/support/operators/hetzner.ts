import pLimit from 'p-limit';
import { nodeClasses } from '../../../functions/hetzner/api/node-class.ts';
import { nodeClaimOperator } from '../../../functions/hetzner/node-claim/operator.ts';
import { nodeClassOperator } from '../../../functions/hetzner/node-class/reconciler.ts';
import { sweepOperator } from '../../../functions/hetzner/sweep/operator.ts';
import { nodeClaims } from '../../../functions/karpenter/apis/kinds.ts';
import { clusterSettingsSchema } from '../../../functions/settings.ts';
import {
  claimManifest,
  classManifest,
  launchLabels,
  plantServer,
  startHetzner,
} from '../../../sandbox/fixtures/hetzner.ts';
import { nodeFor } from '../../../sandbox/stand-ins/hetzner/machines.ts';
import { FIREWALL_ID } from '../../../sandbox/stand-ins/hetzner/project.ts';
import { runPass } from '../../../shared/controller/pass.ts';
import { MemoryTable } from '../../../shared/effects/memory-table.ts';
import { events, nodes } from '../../../shared/kube/kinds.ts';
import { defineClusterOperator } from '../../../shared/operator/operator.ts';
import { conditionOf } from '../../../shared/operator/status.ts';
import { HOUR, MINUTE, timestamp } from '../../../shared/util/duration.ts';
import { noMetrics } from '../../../shared/util/telemetry.ts';

export function isReadyNow(object) {
  const ready = object && conditionOf(object, 'Ready');
  return ready?.status === 'True' && ready.observedGeneration === object.metadata.generation;
}

/** The key of the object `name`, after that of the class of the same name until that is Ready. */
export async function keysAfterClass(admin, name, operator) {
  const first = isReadyNow(await admin.get(nodeClasses, name)) ? [] : [nodeClassOperator];
  return [...first, operator].map((each) => ({ operator: each, key: { name } }));
}

/** How many writing calls the stand-in has had about servers and groups with `id` in their name. */
export function writesAbout(hetzner, id) {
  const writes = hetzner.calls.filter(({ method }) => method !== 'GET');
  const mentioned = JSON.stringify(
    hetzner.calls.flatMap(({ response: { body = {} } = {} }) =>
      [body.server, body.placement_group, ...(body.servers ?? []), ...(body.placement_groups ?? [])]
        .filter((each) => each?.name.includes(id))
        .map((each) => each.id),
    ),
  );
  return writes.filter(
    ({ body, path }) => body?.name.includes(id) ?? mentioned.includes(path.split('/').at(-1)),
  ).length;
}

export const podOn = (nodeName, namespace, name, { spec = {}, ...metadata } = {}) => ({
  metadata: { name, namespace, ...metadata },
  spec: { nodeName, containers: [{ name: 'main', image: 'example.com/app' }], ...spec },
});

export const hetznerOperators = [nodeClassOperator, nodeClaimOperator, sweepOperator];

let fleets = 0;

/** A Hetzner project, a class, a table and a clock of one test's own, driven pass by pass. */
export class Fleet {
  table = new MemoryTable();
  aheadMs = 0;
  /** Laid over the cluster's settings, and over their `hetzner` section. */
  settings = {};
  hetznerSettings = {};
  now = () => Date.now() + this.aheadMs;

  static async start(world, classSpec = {}) {
    const id = `fleet${++fleets}`;
    const { settings, credentials, ...standIn } = await startHetzner(world.sandbox, id);
    const fleet = Object.assign(new Fleet(), { world, admin: world.admin, id, ...standIn });
    Object.assign(fleet, { account: settings.hetzner, token: standIn.hetzner.token });
    fleet.project.now = fleet.now;
    await fleet.admin.create(nodeClasses, classManifest(id, classSpec));
    await fleet.checkClass();
    return fleet;
  }

  request(operator, name, overrides = {}) {
    const hetzner = { ...this.account, ...this.hetznerSettings };
    const settings = clusterSettingsSchema.parse({ ...this.settings, hetzner });
    const world = {
      connection: this.world.connection,
      table: this.table,
      credential: async () => this.token,
    };
    return this.world.request(
      operator,
      { metadata: { name } },
      { settings, world, now: this.now, ...overrides },
    );
  }

  pass = (name, overrides) => runPass(this.request(nodeClaimOperator, name, overrides));
  checkClass = (overrides) => runPass(this.request(nodeClassOperator, this.id, overrides));
  sweep = (overrides) => runPass(this.request(sweepOperator, undefined, overrides));
  claim = (name) => this.admin.get(nodeClaims, name);
  node = (name) => this.admin.get(nodes, name);
  nodeClass = () => this.admin.get(nodeClasses, this.id);
  labelsFor = (name) => launchLabels(name, this.id);
  isDeleting = async (name) => !!(await this.claim(name)).metadata.deletionTimestamp;
  remove = (name) => this.admin.delete(nodeClaims, { metadata: { name } });
  callsLike = (pattern) => this.hetzner.calls.filter(({ method, path }) => pattern.test(`${method} ${path}`));

  /** Runs `use` with the context that a function would have, and returns its result. */
  async within(use, change = (request) => request) {
    let value;
    const user = defineClusterOperator(
      sweepOperator.declaration,
      async (context) => void (value = await use(context)),
    );
    const { outcome } = await runPass(change(this.request(user)));
    if (outcome.type !== 'done') throw new Error(outcome.message);
    return value;
  }

  /** Creates a claim, runs no pass, and returns its name. */
  async ask(suffix, spec, metadata) {
    const name = `${this.id}-${suffix}`;
    await this.admin.create(nodeClaims, claimManifest(name, this.id, spec, metadata));
    return name;
  }

  /** A claim taken as far as it will go. */
  async launch(suffix, spec, metadata) {
    const name = await this.ask(suffix, spec, metadata);
    await this.pass(name);
    await this.machines.sync();
    await this.pass(name);
    return name;
  }

  /** Follows a claim's own timers until `isDone`. */
  async follow(name, isDone = async () => !(await this.claim(name))) {
    for (let passes = 0; passes < 40; passes++) {
      await this.machines.sync();
      const { outcome } = await this.pass(name);
      if (await isDone()) return;
      this.aheadMs += outcome.ms ?? 1000;
    }
    throw new Error(`${name} did not get there: ${JSON.stringify((await this.claim(name))?.status)}`);
  }

  async eventsOf(name) {
    const found = await this.admin.list(events, { fieldSelector: `involvedObject.name=${name}` });
    return found.map(({ reason, message }) => `${reason}: ${message}`);
  }

  /** A Ready claim, Node and server, as the Go provider leaves them. */
  async inherit(suffix, { labels: extra, annotations } = {}) {
    const name = `${this.id}-${suffix}`;
    const { joins } = this.machines;
    this.machines.joins = (server) => server.name !== name && joins(server);
    const server = plantServer(this.project, name, this.labelsFor(name));
    server.public_net.firewalls = [{ id: FIREWALL_ID, status: 'applied' }];
    const labels = {
      'node.kubernetes.io/instance-type': 'cx23',
      'kubernetes.io/arch': 'amd64',
      'karpenter.sh/capacity-type': 'on-demand',
      'topology.kubernetes.io/zone': 'nbg1',
      ...extra,
    };
    const finalizers = ['karpenter.sh/termination'];
    const manifest = claimManifest(name, this.id, {}, { labels, annotations, finalizers });
    const { apiVersion, kind, metadata } = await this.admin.create(nodeClaims, manifest, 'karpenter');
    const node = nodeFor(server, this.now());
    Object.assign(node.metadata.labels, labels, {
      'karpenter.sh/registered': 'true',
      'karpenter.sh/initialized': 'true',
    });
    Object.assign(node.metadata, {
      finalizers,
      ownerReferences: [{ apiVersion, kind, name, uid: metadata.uid }],
    });
    await this.admin.create(nodes, { ...node, spec: { providerID: node.spec.providerID } }, 'kubelet');
    const conditions = ['Launched', 'Registered', 'Initialized', 'ConsistentStateFound', 'Ready'].map(
      (type) => ({
        type,
        status: 'True',
        reason: type,
        message: '',
        observedGeneration: 1,
        lastTransitionTime: timestamp(this.now()),
      }),
    );
    const status = { conditions, providerID: node.spec.providerID, imageID: '2404', nodeName: name };
    await this.admin.patchStatus(nodeClaims, manifest, status);
    return name;
  }

  /**
   * The Hetzner calls of one hour with this many idle nodes, with every schedule run as declared.
   * A shorter `sampleMs` is scaled up, which overstates.
   */
  async callsInAnIdleHour(size, sampleMs = HOUR) {
    const limit = pLimit(8);
    const names = await Promise.all(
      Array.from({ length: size }, (_, index) => limit(() => this.inherit(`n${index}`))),
    );
    // The first sweep notes each claim's price.
    await this.sweep();
    const runs = new Map([
      [nodeClassOperator, this.checkClass],
      [sweepOperator, this.sweep],
    ]);
    const results = [];
    const before = this.hetzner.calls.length;
    for (let elapsedMs = 0; elapsedMs < sampleMs; elapsedMs += MINUTE, this.aheadMs += MINUTE) {
      for (const [{ declaration }, run] of runs)
        for (const { everyMs } of declaration.sweeps)
          if (elapsedMs % everyMs === 0) results.push(await run());
    }
    // The hourly resync wakes every claim.
    results.push(...(await Promise.all(names.map((name) => limit(() => this.pass(name))))));
    const troubled = results.find(({ outcome, changes }) => outcome.type !== 'done' || changes.length > 0);
    if (troubled)
      throw new Error(`the cluster was not idle: ${troubled.changes[0] ?? troubled.outcome.message}`);
    return (this.hetzner.calls.length - before) * (HOUR / sampleMs);
  }
}

/** Metrics for a pass. `seen` holds each count and observation as its name and its label values. */
export function notedMetrics() {
  const seen = [];
  const note = (name, labels = {}) => void seen.push(`${name} ${Object.values(labels)}`.trim());
  const metrics = { ...noMetrics, count: note, observe: (name, _value, labels) => note(name, labels) };
  return { metrics, seen, like: (pattern) => seen.filter((line) => pattern.test(line)) };
}
