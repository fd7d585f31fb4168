import { groupBy } from '../../../shared/util/collections.ts';
import { isPending } from '../apis/pods.ts';
import { plan, type PlanRequest } from '../scheduling/plan.ts';
import type { Candidate, DisruptionCandidates } from './candidates.ts';
import { mayReplace, requestToMove } from './drift.ts';

/** Tells whether a node's share of its pool's limits, or of the price ceiling, keeps other pods from a place. */
export class Shortage {
  readonly #disruptable: DisruptionCandidates;
  #unmet: { request: PlanRequest; unplaced: number }[] | undefined;

  constructor(disruptable: DisruptionCandidates) {
    this.#disruptable = disruptable;
  }

  /** Whether more pods would have a place if these nodes were gone, and their own pods placed anew. */
  isEasedWithout(candidates: readonly Candidate[]): boolean {
    return (this.#unmet ??= this.#findUnmet()).some(({ request, unplaced }) => {
      const others = candidates.filter(({ stateNode }) => !request.without?.includes(stateNode));
      const planned = plan(this.#disruptable.cluster, {
        ...request,
        pods: [...request.pods, ...others.flatMap(({ pods }) => pods)],
        without: [...(request.without ?? []), ...others.map(({ stateNode }) => stateNode)],
      });
      return planned.unplaced.size < unplaced;
    });
  }

  /** The fewest of these, from the front and from one pool if that is enough, whose removal places another pod. */
  neededAmong(candidates: readonly Candidate[]): Candidate[] {
    if (candidates.length === 0 || !this.isEasedWithout(candidates)) return [];
    const byPool = [...groupBy(candidates, ({ pool }) => pool).values()];
    const group = byPool.find((own) => this.isEasedWithout(own)) ?? candidates;
    let [low, high] = [1, group.length];
    while (low < high) {
      const length = Math.floor((low + high) / 2);
      if (this.isEasedWithout(group.slice(0, length))) high = length;
      else low = length + 1;
    }
    return group.slice(0, high);
  }

  /** The pending pods, and those of an outdated node of each pool, where some of them have no place. */
  #findUnmet() {
    const disruptable = this.#disruptable;
    const { cluster, candidates } = disruptable;
    const { pods, pools, maxHourlyPrice } = cluster.snapshot;
    if (maxHourlyPrice === undefined && !pools.some(({ pool }) => pool.spec.limits)) return [];
    const outdated = new Map(candidates.filter(mayReplace).map((each) => [each.pool, each]));
    const requests = [
      { pods: pods.filter(isPending) },
      ...[...outdated.values()].map((each) => requestToMove(disruptable, each, each.pods)),
    ];
    return requests
      .map((request) => ({ request, unplaced: request.pods.length && plan(cluster, request).unplaced.size }))
      .filter(({ unplaced }) => unplaced > 0);
  }
}
