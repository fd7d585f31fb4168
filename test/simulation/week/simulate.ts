import { nodeClaims } from '../../../functions/karpenter/apis/kinds.ts';
import {
  advanceCommands,
  closeCommands,
  isClear,
  replacementsIn,
} from '../../../functions/karpenter/autoscaler/commands.ts';
import { disrupt } from '../../../functions/karpenter/autoscaler/disrupt.ts';
import { noteMoves } from '../../../functions/karpenter/autoscaler/moved.ts';
import { provision } from '../../../functions/karpenter/autoscaler/provision.ts';
import { DisruptionCandidates } from '../../../functions/karpenter/disruption/candidates.ts';
import { Cluster } from '../../../functions/karpenter/scheduling/cluster.ts';
import { createContext } from '../../../shared/controller/context.ts';
import { combine } from '../../../shared/operator/outcome.ts';
import { HOUR, MINUTE, SECOND } from '../../../shared/util/duration.ts';
import { CLOUD, NOW, poolOf, snapshotOf, TYPES } from '../../support/operators/planning.ts';
import { lowerBound } from '../../support/operators/workloads.ts';
import { seededRandom } from '../../support/random.ts';
import { SimulatedCluster } from './cluster.ts';
import { WEEK_MS } from './traces.ts';

const TICK_MS = 5 * SECOND;

export const OUR_RULES = { keepPaidHour: true };
export const KARPENTER_RULES = { keepPaidHour: false, karpenterRules: true };

function contextFor(simulated) {
  const random = seededRandom('names');
  return {
    ...createContext({
      settings: {},
      now: () => simulated.nowMs,
      random: () => random.between(0, 2 ** 30) / 2 ** 30,
    }),
    cloud: { ...CLOUD, options: {} },
    cache: { set: async () => {} },
    kube: {
      create: async (kind, manifest) => kind === nodeClaims && (simulated.launch(manifest), manifest),
      delete: async (_, { metadata }) => simulated.drain(metadata.name),
      patch: async () => {},
      send: async () => ({ status: 201 }),
    },
  };
}

/** The autoscaler's steps, in the order of its reconciler, on a snapshot and an intent log that are in memory. */
async function pass(context, intentLog, simulated, parts) {
  const { machines, nowMs } = simulated;
  const snapshot = snapshotOf({
    ...parts,
    nowMs,
    pods: [...simulated.pods],
    claims: machines.map(({ claim }) => claim),
    nodes: machines.flatMap(({ node, up }) => (up ? [structuredClone(node)] : [])),
  });
  await closeCommands(context, intentLog, snapshot);
  const underWay = intentLog.entries.commands;
  const cluster = new Cluster({ ...snapshot, disrupting: underWay.flatMap(({ claims }) => claims) });
  await noteMoves(intentLog, cluster);
  const { nominated, busy, outcome, unschedulable } = await provision(context, intentLog, cluster, {});
  const disruptable = new DisruptionCandidates(
    cluster,
    new Set([...nominated, ...replacementsIn(underWay, cluster)]),
  );
  const disrupted = busy ? [] : [(await disrupt(context, intentLog, disruptable)).outcome];
  simulated.taintOnly(intentLog.entries.commands.flatMap(({ claims }) => claims));
  const advanced = await advanceCommands(context, underWay, snapshot, (each) =>
    isClear(each, cluster, unschedulable),
  );
  return combine(outcome, ...disrupted, advanced);
}

/** Runs a trace on a pool with Karpenter's defaults. `bound` is the bill of servers that could be split at will. */
export async function simulate(trace, rules, { lengthMs = WEEK_MS, watch = () => {} } = {}) {
  const simulated = new SimulatedCluster(NOW);
  const context = contextFor(simulated);
  const intentLog = {
    entries: { version: 1, orders: [], commands: [] },
    async write(changes, words) {
      Object.assign(this.entries, changes);
      watch(simulated, words);
    },
  };
  const parts = { ...rules, pools: [poolOf()] };
  let [next, dueMs, bound] = [0, Infinity, 0];
  for (let atMs = 0; atMs < lengthMs; atMs += TICK_MS) {
    simulated.advanceTo(NOW + atMs);
    while (trace[next]?.atMs <= atMs) simulated.apply(trace[next++]);
    simulated.schedule();
    const isSweep = atMs % MINUTE === 0;
    if (isSweep && simulated.pods.length > 0) bound += (lowerBound(simulated.pods, TYPES) * MINUTE) / HOUR;
    // A sweep is left out where it would find all as it was.
    if (!simulated.woken && atMs < dueMs && !(isSweep && (simulated.changed || atMs % (10 * MINUTE) === 0)))
      continue;
    simulated.woken = simulated.changed = false;
    const outcome = await pass(context, intentLog, simulated, parts);
    if (outcome.type === 'failed') throw new Error(outcome.message);
    dueMs = outcome.type === 'wait' ? atMs + outcome.ms : Infinity;
  }
  return { ...simulated.finish(), bound };
}
