import { DISRUPTED_TAINT } from '../../../functions/karpenter/apis/labels.ts';
import { requestsOf } from '../../../functions/karpenter/apis/pods.ts';
import { choicesFor } from '../../../functions/karpenter/cloud/offerings.ts';
import { largestFirst } from '../../../functions/karpenter/disruption/evictions.ts';
import { fits, subtractResources, sumResources } from '../../../shared/kube/quantity.ts';
import { HOUR, SECOND, timestamp } from '../../../shared/util/duration.ts';
import { HELD } from '../../support/operators/disrupting.ts';
import { CLOUD, holds, machineOf, podOf, TYPES } from '../../support/operators/planning.ts';

const BOOT_MS = 60 * SECOND;
const SHUTDOWN_MS = 20 * SECOND;

/** Stands in for the scheduler, the workloads' controllers, the NodeClaim's lifecycle and Hetzner's bill. */
export class SimulatedCluster {
  nowMs;
  pods = [];
  machines = [];
  /** Whether anything has happened that would wake the autoscaler, or that its next sweep would find. */
  woken = false;
  changed = false;
  totals = { bill: 0, servers: 0, evictions: 0, pods: 0, waitMs: 0 };
  #facts = new WeakMap();

  constructor(nowMs) {
    this.nowMs = nowMs;
  }

  apply({ app, cpu, memory, replicas, runsMs }) {
    if (runsMs) return this.#add({ app, cpu, memory, runsMs });
    const own = this.pods.filter((pod) => this.#facts.get(pod).app === app);
    for (let count = own.length; count < replicas; count++) this.#add({ app, cpu, memory });
    // A ReplicaSet removes its pending pods first, and then its newest.
    const surplus = own
      .toSorted((a, b) => Number(!a.spec.nodeName) - Number(!b.spec.nodeName))
      .slice(replicas);
    for (const pod of surplus) this.#remove(pod);
  }

  launch(manifest) {
    const [{ type, offering }] = choicesFor(manifest, TYPES, CLOUD.labels);
    const { name, annotations } = manifest.metadata;
    const { claim, node } = machineOf(name, type.name, {
      zone: offering.zone,
      annotations,
      spec: manifest.spec,
    });
    claim.metadata.creationTimestamp = timestamp(this.nowMs);
    claim.status.conditions = [holds('Launched', 'Launched', timestamp(this.nowMs))];
    this.machines.push({ claim, node, type, price: offering.price, startedMs: this.nowMs, up: false });
    this.totals.servers++;
    this.changed = true;
  }

  drain(name) {
    const machine = this.machines.find(({ claim }) => claim.metadata.name === name);
    machine.claim.metadata.deletionTimestamp = timestamp(this.nowMs);
    machine.goneAtMs = this.nowMs + SHUTDOWN_MS;
    for (const pod of largestFirst(this.pods.filter(({ spec }) => spec.nodeName === name)).flat()) {
      this.#remove(pod);
      this.#add(this.#facts.get(pod), { isSuccessor: true });
      this.totals.evictions++;
    }
    this.woken = true;
  }

  taintOnly(names) {
    for (const { node } of this.machines)
      node.spec.taints = names.includes(node.metadata.name) ? [DISRUPTED_TAINT] : [];
  }

  advanceTo(nowMs) {
    this.nowMs = nowMs;
    for (const pod of this.pods.filter((each) => this.#facts.get(each).endsAtMs <= nowMs)) this.#remove(pod);
    for (const machine of this.machines.filter(({ goneAtMs }) => goneAtMs <= nowMs)) this.#bill(machine);
    for (const machine of this.machines.filter(({ up, startedMs }) => !up && nowMs >= startedMs + BOOT_MS)) {
      const reached = ['Registered', 'Initialized'].map((type) => holds(type, type, timestamp(nowMs)));
      machine.claim.status.conditions.push(...reached);
      machine.up = this.woken = true;
    }
  }

  /** As kube-scheduler does by default: each pod in turn goes to the emptiest node that it fits on. */
  schedule() {
    const open = this.machines.filter(
      ({ up, goneAtMs, node }) => up && !goneAtMs && !node.spec.taints?.length,
    );
    for (const pod of this.pods.filter(({ spec }) => !spec.nodeName)) {
      const facts = this.#facts.get(pod);
      const [best] = open
        .map((machine) => ({ machine, room: this.#roomOn(machine) }))
        .filter(({ room }) => fits(facts.requests, room))
        .map(({ machine, room }) => ({ machine, free: freeShareOf(machine.type, room, facts.requests) }))
        .sort((a, b) => b.free - a.free);
      if (best) this.#bind(pod, best.machine);
      else if (!facts.refused) facts.refused = this.woken = true;
    }
  }

  finish() {
    for (const machine of this.machines) this.#bill(machine);
    for (const pod of this.pods) this.#remove(pod);
    return this.totals;
  }

  #roomOn({ node, type }) {
    const own = this.pods.filter(({ spec }) => spec.nodeName === node.metadata.name);
    return subtractResources(type.allocatable, sumResources(own.map((pod) => this.#facts.get(pod).requests)));
  }

  #add({ app, cpu, memory, runsMs }, { isSuccessor = false } = {}) {
    const owner = { kind: runsMs ? 'Job' : 'ReplicaSet', name: app, uid: app, controller: true };
    const creationTimestamp = timestamp(this.nowMs);
    const pod = podOf({
      app,
      cpu,
      memory,
      metadata: { creationTimestamp, ownerReferences: [owner], ...(runsMs && HELD) },
    });
    pod.status.conditions[0].lastTransitionTime = creationTimestamp;
    this.#facts.set(pod, { app, cpu, memory, runsMs, requests: requestsOf(pod.spec), sinceMs: this.nowMs });
    this.pods.push(pod);
    this.totals.pods += Number(!isSuccessor);
    this.changed = true;
  }

  #bind(pod, { node }) {
    const facts = this.#facts.get(pod);
    pod.spec.nodeName = node.metadata.name;
    pod.status.conditions = [holds('PodScheduled', '', timestamp(this.nowMs))];
    facts.endsAtMs = this.nowMs + facts.runsMs;
    this.totals.waitMs += this.nowMs - facts.sinceMs;
    this.woken ||= facts.refused;
  }

  #remove(pod) {
    if (!pod.spec.nodeName) this.totals.waitMs += this.nowMs - this.#facts.get(pod).sinceMs;
    this.pods = this.pods.filter((each) => each !== pod);
    this.changed = true;
  }

  /** Every hour that has begun. No server reaches its monthly cap within a week. */
  #bill(machine) {
    this.totals.bill += machine.price * Math.max(1, Math.ceil((this.nowMs - machine.startedMs) / HOUR));
    this.machines = this.machines.filter((each) => each !== machine);
    this.woken = true;
  }
}

const freeShareOf = ({ allocatable }, room, { cpu, memory }) =>
  (room.cpu - cpu) / allocatable.cpu + (room.memory - memory) / allocatable.memory;
