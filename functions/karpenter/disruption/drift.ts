import { conditionOf, isTrue } from '../../../shared/index.ts';
import { isStatic } from '../apis/nodepool.ts';
import { podName, type Pod } from '../apis/pods.ts';
import { RemainingLimits } from '../scheduling/limits.ts';
import { plan, type PlanRequest } from '../scheduling/plan.ts';
import type { Purchase } from '../scheduling/purchase.ts';
import { cheapestNodeOf } from '../capacity/static-pools.ts';
import { isAboutPod } from './blocker.ts';
import { isEmpty, type Candidate, type DisruptionCandidates } from './candidates.ts';
import { awaitedIn, type Command, type Refuse } from './command.ts';
import { expiryMsOf } from './expiry.ts';

// An expired node is replaced in the same way as a drifted one, and under the same budget.

export const isOutdated = ({ claim, expired }: Candidate): boolean => expired || isTrue(claim, 'Drifted');

/** Pods cannot keep an outdated node whose drain has a deadline. */
export const mayReplace = (candidate: Candidate): boolean =>
  isOutdated(candidate) &&
  candidate.blockers.every((each) => isAboutPod(each) && candidate.claim.spec.terminationGracePeriod);

const outdatedSinceMs = ({ claim, expired }: Candidate): number =>
  expired ? expiryMsOf(claim) : Date.parse(conditionOf(claim, 'Drifted')?.lastTransitionTime ?? '') || 0;

export const requestToMove = (
  disruptable: DisruptionCandidates,
  { stateNode, pool }: Candidate,
  pods: readonly Pod[],
): PlanRequest => ({
  pods,
  without: [stateNode],
  isFull: (each) => disruptable.isNominated(each),
  ...(isStatic(pool) && { staticPool: pool.metadata.name, atMost: { nodes: 1, price: Infinity } }),
});

/** A static pool keeps its size, so it needs a new node even where the pods do not. */
function withSuccessor({ cluster }: DisruptionCandidates, candidate: Candidate, purchases: Purchase[]) {
  const template = cluster.templates.find(({ state }) => state.pool === candidate.pool);
  if (!template || !isStatic(candidate.pool) || purchases.length > 0) return purchases;
  const successor = cheapestNodeOf(template, new RemainingLimits(cluster, new Set([candidate.stateNode])));
  return successor && [successor];
}

/** Empty nodes go first. Those with a held pod go last, because their drain takes up the budget for long. */
const inTurn = (a: Candidate, b: Candidate): number =>
  Number(isEmpty(b)) - Number(isEmpty(a)) ||
  Number(a.blockers.length > 0) - Number(b.blockers.length > 0) ||
  Number(b.expired) - Number(a.expired) ||
  outdatedSinceMs(a) - outdatedSinceMs(b);

/** Replaces one drifted or expired node, at any price within the limits. */
export function replaceOutdated(disruptable: DisruptionCandidates, refuse: Refuse): Command | undefined {
  const { cluster, budgets, evictions } = disruptable;
  for (const candidate of disruptable.candidates.filter(mayReplace).sort(inTurn)) {
    const spent = budgets.blockerOf(candidate, 'Drifted');
    if (spent) {
      refuse(candidate, spent);
      continue;
    }
    const planFor = (pods: readonly Pod[]) => plan(cluster, requestToMove(disruptable, candidate, pods));
    const planned = planFor(candidate.pods);
    const [stranded] = planned.unplaced;
    const why = stranded
      ? `pod ${podName(stranded[0])} would have no place: ${stranded[1]}`
      : awaitedIn(planned);
    if (why) {
      const message = `it has ${candidate.expired ? 'expired' : 'drifted'}, but ${why}`;
      refuse(candidate, { type: 'NoPlace', message });
      continue;
    }
    // A server for a held pod would stand empty until the deadline. It is bought when the pod can leave.
    const moving = candidate.pods.filter((pod) => !evictions.isStuck(pod));
    const { purchases } = moving.length < candidate.pods.length ? planFor(moving) : planned;
    const replacements = withSuccessor(disruptable, candidate, purchases);
    if (replacements) return { candidates: [candidate], replacements };
    refuse(candidate, {
      type: 'NoPlace',
      message: 'it is out of date, but its pool can buy no node in its place',
    });
  }
  return undefined;
}
