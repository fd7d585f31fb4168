import { HEARTBEAT_MS } from '../../../forwarder/forwarder.ts';
import { operators } from '../../../functions/operators.ts';
import { done } from '../../../shared/operator/outcome.ts';
import { CredentialCache } from '../../../shared/platform/aws/credentials/cache.ts';
import { findSilent, saveHeartbeat } from '../../../shared/platform/aws/stage/heartbeats.ts';
import { withoutPass } from '../../../shared/safety/gate.ts';
import { MINUTE } from '../../../shared/util/duration.ts';
import { CLUSTER_LATENCY_MS } from './cluster.ts';
import { Fleet } from './fleet.ts';

const READS_PER_PASS = 10;
const requirements = [];
const nodeClassRef = { group: 'karpenter.hetzner.cloud', kind: 'HCloudNodeClass', name: 'default' };

/** What each cluster holds, by plural: how many, and their spec and status beside being Ready. */
const CONTENTS = {
  codercontrolplanes: [1, {}, { phase: 'Ready', operatorAccessReady: true }],
  coderprovisioners: [20, { controlPlaneRef: { name: 'coder' } }],
  coderworkspaceproxies: [1, {}],
  hcloudnodeclasses: [1, {}],
  nodepools: [2, { template: { spec: { nodeClassRef, requirements } } }],
  nodeclaims: [10, { nodeClassRef, requirements }],
  instancehas: [1, {}],
  bindableresourcesrequests: [1, {}],
  apiserviceexports: [2, {}],
  apiservicenamespaces: [2, {}],
  clusterbindings: [2, {}],
};

/**
 * A converged fleet with every operator. Sweeps, fan-out, leases, shares, safety checks and the credential cache are
 * the real ones. A pass is a model: it reads one cached item and makes ten calls to its cluster.
 */
export class IdleFleet extends Fleet {
  /** When each key had a pass, by `FUNCTION/CLUSTER/NAME`. */
  passes = new Map();

  constructor({ size, concurrency }) {
    const clusters = Array.from({ length: size }, (_, index) => `c${index}`);
    const settings = { 'kube-bind': { exports: true } };
    super({ operators, clusters, concurrency, settings, instance: (operator) => this.#instance(operator) });
    this.forwarding = false;
    for (const cluster of this.clusters.values()) fill(cluster);
    for (const name of clusters) {
      const beat = () => {
        this.meter.add('events');
        void saveHeartbeat(this.table, name, { at: this.clock.now, ready: true });
      };
      this.clock.after(Math.random() * HEARTBEAT_MS, () => (beat(), this.clock.every(HEARTBEAT_MS, beat)));
    }
    this.clock.after(HEARTBEAT_MS, () =>
      this.clock.every(MINUTE, () => findSilent(this.table, clusters, this.clock.now)),
    );
  }

  #instance({ declaration: { name, family } }) {
    const read = async () => (this.meter.add('credential reads'), '');
    const credentials = new CredentialCache(() => this.clusters.size, read);
    const use = (cluster, what) => credentials.read({ ssm: `${cluster}/${what}` });
    return {
      connect: (cluster) => use(cluster, 'kubeconfig'),
      pass: async ({ key }) => {
        if (family === 'hetzner') await use(key.cluster, 'hcloud-token');
        await this.table.get({ partition: `cache/${key.cluster}`, id: name });
        await this.clock.sleep(READS_PER_PASS * CLUSTER_LATENCY_MS);
        const id = [name, key.cluster, key.name].filter(Boolean).join('/');
        this.passes.set(id, [...(this.passes.get(id) ?? []), this.clock.now]);
        return withoutPass(done);
      },
    };
  }
}

function fill(cluster) {
  const conditions = [{ type: 'Ready', status: 'True', observedGeneration: 1 }];
  for (const [plural, [count, spec, status]] of Object.entries(CONTENTS)) {
    const { namespaced } = operators.find(({ declaration }) => declaration.kind.plural === plural).declaration
      .kind;
    for (let index = 0; index < count; index++) {
      const metadata = { name: `o${index}`, ...(namespaced && { namespace: 'default' }) };
      cluster.put(plural, { metadata, spec, status: { ...status, conditions } });
    }
  }
}
