import { DisruptionCandidates } from '../../../functions/karpenter/disruption/candidates.ts';
import { decide, describeDecision } from '../../../functions/karpenter/disruption/decide.ts';
import { Cluster } from '../../../functions/karpenter/scheduling/cluster.ts';
import { HOUR, timestamp } from '../../../shared/util/duration.ts';
import { CURRENCY, holds, NOW, podOf, poolOf, snapshotOf } from './planning.ts';

// Shorthand for tests of disruption. `parts` are those of `snapshotOf`.

export const poolWith = (disruption, rest) => [
  poolOf('main', { disruption: { budgets: [{ nodes: '100%' }], ...disruption }, ...rest }),
];

export const candidatesOf = (parts) =>
  new DisruptionCandidates(new Cluster(snapshotOf({ pools: poolWith(), ...parts })), new Set());

export function decided(parts) {
  const { decision } = decide(candidatesOf(parts));
  return decision && describeDecision(decision, CURRENCY);
}

export const refusals = (parts) => decide(candidatesOf(parts)).refusals.map(({ message }) => message);

export const on = (nodeName, cpu = 1, rest = {}) => podOf({ nodeName, cpu, ...rest });

export const HELD = { annotations: { 'karpenter.sh/do-not-disrupt': 'true' } };

export const drifted = (agoMs = HOUR) => ({
  conditions: [holds('Drifted', 'ImageDrift', timestamp(NOW - agoMs))],
});
