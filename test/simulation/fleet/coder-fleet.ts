import { provisionerOperator } from '../../../functions/coder/provisioner/reconciler.ts';
import { StandInCoder } from '../../../sandbox/stand-ins/coder/server.ts';
import { MINUTE, SECOND } from '../../../shared/util/duration.ts';
import { Fleet } from './fleet.ts';

const API_VERSION = 'coder.com/v1alpha1';
const TOKEN = 'standin000-0000000000000000000000';
const CODER_LATENCY_MS = 20;

/** A namespace with a stand-in Coder behind the service proxy, and provisioners. */
class Site {
  /** `hung` answers nothing, and `unavailable` is the proxy's answer for a Service with no pods. */
  state = 'up';
  latencyMs = CODER_LATENCY_MS;
  /** When a call was last answered. */
  answeredAt = 0;
  size = 0;
  worstWaitMs = 0;
  /** The names of the provisioners that have a Deployment. */
  deployed = new Set();
  /** The edits that have not reached their Deployment, by name: `{ replicas, at }`. */
  pending = new Map();
  #replicas = 1;
  #reason;

  constructor(fleet, clusterName, namespace) {
    const cluster = fleet.clusters.get(clusterName);
    Object.assign(this, { cluster, namespace, clock: fleet.clock });
    const coder = Object.assign(new StandInCoder(), { rateLimit: Infinity });
    coder.tokens.set(TOKEN, 'owner');
    cluster.services.set(namespace, async (request, signal) => {
      await fleet.clock.sleep(this.state === 'hung' ? Infinity : this.latencyMs, signal);
      if (this.state === 'unavailable')
        return { status: 503, body: { kind: 'Status', message: 'no endpoints' } };
      this.answeredAt = fleet.clock.now;
      return coder.answer(request);
    });
    cluster.put('secrets', { metadata: { namespace, name: 'token' }, data: { token: btoa(TOKEN) } });
    cluster.put('codercontrolplanes', {
      metadata: { namespace, name: 'coder' },
      spec: {},
      status: {
        url: `http://coder.${namespace}.svc.cluster.local:80`,
        operatorAccessReady: true,
        operatorTokenSecretRef: { name: 'token', key: 'token' },
      },
    });
  }

  /** All in the same instant. */
  create(count) {
    for (const end = this.size + count; this.size < end; this.size++) this.#write(`p${this.size}`, 1);
    return this;
  }

  edit(index) {
    const name = `p${index % this.size}`;
    this.pending.set(name, { at: this.clock.now, ...this.pending.get(name), replicas: ++this.#replicas });
    this.#write(name, this.#replicas);
  }

  hang() {
    this.#reason = this.ready(0).reason;
    this.state = 'hung';
  }

  /** Whether every provisioner is Ready, or not, for the reason that it had before the hang. */
  isAsBefore() {
    return Array.from({ length: this.size }).every((_, index) => this.ready(index).reason === this.#reason);
  }

  ready(index) {
    const { status } = this.cluster.get('coderprovisioners', this.namespace, `p${index}`);
    return status?.conditions.find(({ type }) => type === 'Ready');
  }

  #write(name, replicas) {
    this.cluster.put('coderprovisioners', {
      apiVersion: API_VERSION,
      kind: 'CoderProvisioner',
      metadata: { namespace: this.namespace, name },
      spec: { controlPlaneRef: { name: 'coder' }, replicas },
    });
  }
}

/** A simulated fleet that runs the real CoderProvisioner function. */
export class CoderFleet extends Fleet {
  #sites = [];

  constructor(options) {
    super({ operators: [provisionerOperator], ...options });
  }

  site(clusterName, namespace) {
    const site = new Site(this, clusterName, namespace);
    const { cluster } = site;
    const forward = cluster.onWrite;
    cluster.onWrite = (object, deleted) => {
      forward(object, deleted);
      if (object.kind !== 'Deployment' || object.metadata.namespace !== namespace) return;
      const { name } = object.metadata.ownerReferences[0];
      const edit = site.pending.get(name);
      site.deployed.add(name);
      if (edit?.replicas !== object.spec.replicas) return;
      site.pending.delete(name);
      site.worstWaitMs = Math.max(site.worstWaitMs, this.clock.now - edit.at);
    };
    this.#sites.push(site);
    return site;
  }

  /** Until every provisioner of these sites has its Deployment. Returns the time that it took. */
  converge(sites = this.#sites, withinMs = 30 * MINUTE) {
    return this.clock.advance(withinMs, () => sites.every(({ deployed, size }) => deployed.size === size));
  }

  /**
   * Edits a provisioner of each of these sites every second. Returns the longest time from an edit until the
   * Deployment had it. An edit that is still waiting at the end counts with its age.
   */
  async worstWaitMs(sites, forMs) {
    for (const site of sites) site.worstWaitMs = 0;
    for (let second = 0; second < forMs / SECOND; second++) {
      for (const site of sites) site.edit(second);
      await this.clock.advance(SECOND);
    }
    await this.clock.advance(30 * MINUTE, () => sites.every(({ pending }) => pending.size === 0));
    const ages = sites.flatMap(({ pending }) => [...pending.values()].map(({ at }) => this.clock.now - at));
    return Math.max(...sites.map(({ worstWaitMs }) => worstWaitMs), ...ages);
  }
}
