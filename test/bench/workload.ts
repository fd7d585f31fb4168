import { EventEmitter, once } from 'node:events';
import { createReadStream, existsSync, readFileSync, statSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { planes } from '../../functions/coder/common/plane.ts';
import { provisioner } from '../../functions/coder/provisioner/declaration.ts';
import { eventually } from '../../sandbox/control-plane/daemon.ts';
import { supplyControlPlane } from '../../sandbox/fixtures/coder.ts';
import { deployments, endpointSlices, namespaces, pods } from '../../shared/kube/kinds.ts';
import { namespacedKind } from '../../shared/kube/types.ts';
import { currentVersion, openWatch } from '../../shared/kube/watch.ts';
import { parseJson } from '../../shared/util/json.ts';

const GIVE_UP_MS_EACH = 400;
/** Some versions of the Go operator need the token to be named. */
const SPEC = {
  controlPlaneRef: { name: 'coder' },
  bootstrap: { credentialsSecretRef: { name: 'coder-operator-token', key: 'token' } },
};

/** Creates provisioners, times them until their Deployments exist, and counts the calls that it took. */
export class Workload {
  /** The operator's process, for its CPU time. */
  contender;
  /** How long the Coder of each new site takes to answer. */
  coderLatencyMs = 0;
  #sandbox;
  #progress = new EventEmitter();
  #sites = 0;
  #created = 0;
  #deployed = 0;

  static async start(sandbox) {
    const workload = new Workload();
    workload.#sandbox = sandbox;
    await workload.#watchDeployments();
    return workload;
  }

  /** A new namespace with a control plane of its own. */
  async addSite() {
    const { admin } = this.#sandbox;
    const namespace = `site-${++this.#sites}`;
    await admin.apply(namespaces, { metadata: { name: namespace } });
    const [{ coder, plane }] = await Promise.all([
      supplyControlPlane(this.#sandbox, namespace),
      supplyEndpoints(admin, namespace),
    ]);
    Object.assign(coder, { rateLimit: Infinity, latencyMs: this.coderLatencyMs });
    // For the Go operator, which dials this address itself.
    await admin.patchStatus(planes, plane, { url: coder.url });
    return { namespace, coder };
  }

  async #watchDeployments() {
    const { connection } = this.#sandbox.admin;
    const stop = new AbortController();
    this.#sandbox.onStop(() => stop.abort());
    const selection = { kind: deployments, metadataOnly: true };
    const from = {
      resourceVersion: await currentVersion(connection, selection, stop.signal),
      timeoutSeconds: 7200,
    };
    const events = await openWatch(connection, selection, from, stop.signal);
    const count = async () => {
      for await (const { type } of events)
        if (type === 'ADDED' && ++this.#deployed === this.#created) this.#progress.emit('deployed');
    };
    count().catch((error) => stop.signal.aborted || this.#progress.emit('error', error));
  }

  /** Milliseconds from the first create until each of this many has its Deployment. */
  async time(count, sites) {
    const names = Array.from({ length: count }, () => `pool-${++this.#created}`);
    const limit = pLimit(16);
    const create = async (name, index) => {
      const { namespace } = sites[index % sites.length];
      const manifest = { metadata: { name, namespace }, spec: SPEC };
      await limit(() => this.#sandbox.admin.create(provisioner.kind, manifest));
    };
    const startedAt = performance.now();
    const deployed = once(this.#progress, 'deployed', {
      signal: AbortSignal.timeout(30_000 + count * GIVE_UP_MS_EACH),
    });
    const [ms] = await Promise.all([
      deployed.then(() => performance.now() - startedAt),
      ...names.map(create),
    ]);
    return ms;
  }

  /** As `time`, on new sites, with the calls per provisioner until they stop. Events, Leases and watches aside. */
  async burst(count, siteCount = 1) {
    const sites = await Promise.all(Array.from({ length: siteCount }, () => this.addSite()));
    const start = await this.#quiet();
    const before = this.#cpuSeconds();
    const ms = await this.time(count, sites);
    await this.#quiet();
    const cpu = this.#cpuSeconds().map((seconds, index) => seconds - before[index]);
    const calls = await this.#callsSince(start);
    const reads = calls.filter(({ verb }) => verb === 'get' || verb === 'list').length;
    return {
      ms,
      cpu,
      writes: (calls.length - reads) / count,
      reads: reads / count,
      coder: sites.flatMap(({ coder }) => coder.calls).length / count,
    };
  }

  /** Of the contender, the API server and etcd. It needs Linux's /proc. */
  #cpuSeconds() {
    const read = (pid, file) =>
      existsSync(`/proc/${pid}`) ? readFileSync(`/proc/${pid}/${file}`, 'utf8') : '';
    const below = (pid) =>
      read(pid, `task/${pid}/children`)
        .split(' ')
        .filter(Boolean)
        .flatMap((each) => [each, ...below(each)]);
    const stats = below(process.pid).map((pid) => read(pid, 'stat').split(' '));
    const named = (program) => stats.find(([, name]) => name === `(${program})`);
    const processes = [
      stats.find(([pid]) => Number(pid) === this.contender?.pid),
      named('kube-apiserver'),
      named('etcd'),
    ];
    return processes.map((fields = []) => (Number(fields[13]) + Number(fields[14])) / 100);
  }

  /** Returns where the audit log ends, once it has shown no call for a while. */
  async #quiet() {
    for (;;) {
      const { size } = statSync(this.#sandbox.controlPlane.auditLog);
      await sleep(700);
      if ((await this.#callsSince(size)).length === 0) return size;
    }
  }

  async #callsSince(start) {
    const calls = [];
    for await (const line of createInterface(
      createReadStream(this.#sandbox.controlPlane.auditLog, { start }),
    )) {
      const { verb, objectRef, responseStatus } = parseJson(line) ?? {};
      const aside =
        verb === 'watch' ||
        ['events', 'leases'].includes(objectRef?.resource) ||
        objectRef?.subresource === 'proxy';
      // Nor the Go operator's tries at our control plane, nor looks for CRDs that are not installed.
      const idle = responseStatus?.code === 403 || (verb === 'list' && responseStatus?.code === 404);
      if (objectRef && !aside && !idle) calls.push({ verb });
    }
    return calls;
  }
}

/** What the controller manager would do. It is left out, since it would take most of the machine. */
async function supplyEndpoints(admin, namespace) {
  const ip = await eventually(
    'the pod',
    async () => (await admin.get(pods, 'coder', namespace))?.status.podIP,
  );
  const metadata = { name: 'coder', namespace, labels: { 'kubernetes.io/service-name': 'coder' } };
  const [targetRef, ports] = [{ kind: 'Pod', name: 'coder', namespace }, [{ name: 'http', port: 8080 }]];
  await admin.apply(namespacedKind('v1', 'Endpoints', 'endpoints'), {
    metadata,
    subsets: [{ addresses: [{ ip, targetRef }], ports }],
  });
  await admin.apply(endpointSlices, {
    metadata,
    addressType: 'IPv4',
    endpoints: [{ addresses: [ip], targetRef }],
    ports,
  });
}
