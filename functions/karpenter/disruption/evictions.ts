import { matcherOf } from '../../../shared/index.ts';
import { groupBy } from '../../../shared/util/collections.ts';
import { DISRUPTED_TAINT } from '../apis/labels.ts';
import {
  DO_NOT_DISRUPT,
  isProtected,
  isStaticPod,
  isTerminating,
  podCondition,
  podName,
  tolerates,
  type Pod,
} from '../apis/pods.ts';
import type { PodDisruptionBudget, Snapshot } from '../scheduling/snapshot.ts';

const neverAllows = ({ spec }: PodDisruptionBudget): boolean =>
  /^0%?$/.test(String(spec?.maxUnavailable)) || spec?.minAvailable === '100%';

/** What would hold up the eviction of a pod. */
export class Evictions {
  readonly #nowMs: number;
  readonly #budgets;

  constructor({ nowMs, disruptionBudgets = [] }: Snapshot) {
    const budgets = disruptionBudgets.map((budget) => ({
      budget,
      matches: matcherOf(budget.spec?.selector),
    }));
    this.#nowMs = nowMs;
    this.#budgets = groupBy(budgets, ({ budget }) => budget.metadata.namespace);
  }

  /** Why it cannot be evicted now, if it cannot. */
  obstacleTo(pod: Pod): string | undefined {
    return this.#obstacle(pod, ({ status }) => !status?.disruptionsAllowed);
  }

  /** Whether waiting will not help, so that a node bought for it would stand empty. */
  isStuck(pod: Pod): boolean {
    return this.#obstacle(pod, neverAllows) !== undefined;
  }

  #obstacle(pod: Pod, refuses: (budget: PodDisruptionBudget) => boolean): string | undefined {
    if (isTerminating(pod)) return undefined;
    if (isProtected(pod, this.#nowMs)) return `pod ${podName(pod)} has the annotation ${DO_NOT_DISRUPT}`;
    if (isStaticPod(pod) || tolerates(pod.spec?.tolerations, DISRUPTED_TAINT)) return undefined;
    const { namespace, labels } = pod.metadata;
    const [first, second] = this.#budgets.get(namespace)?.filter(({ matches }) => matches(labels)) ?? [];
    if (second) return `pod ${podName(pod)} is under several PodDisruptionBudgets`;
    if (!first || !refuses(first.budget)) return undefined;
    const { metadata, spec } = first.budget;
    if (spec?.unhealthyPodEvictionPolicy === 'AlwaysAllow' && podCondition(pod, 'Ready')?.status !== 'True')
      return undefined;
    return `PodDisruptionBudget ${namespace}/${metadata.name} allows no eviction`;
  }
}
