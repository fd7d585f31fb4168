import { matcherOf } from '../../../shared/index.ts';
import { groupBy } from '../../../shared/util/collections.ts';
import { DISRUPTED_TAINT } from '../apis/labels.ts';
import {
  isPlaceholder,
  isStaticPod,
  isTerminating,
  podCondition,
  podName,
  protectedUntilMs,
  protectionOf,
  requestsOf,
  tolerates,
  type Pod,
} from '../apis/pods.ts';
import type { PodDisruptionBudget, Snapshot } from '../scheduling/snapshot.ts';
import type { Blocker } from './blocker.ts';

const allowsNoneNow = ({ status }: PodDisruptionBudget): boolean => !status?.disruptionsAllowed;

/** It needs every one of its pods, as `minAvailable: 1` does with one replica. */
const neverAllows = ({ spec, status }: PodDisruptionBudget): boolean =>
  /^0%?$/.test(String(spec?.maxUnavailable)) ||
  spec?.minAvailable === '100%' ||
  (!!status?.expectedPods && !status.disruptionsAllowed && status.desiredHealthy >= status.expectedPods);

/**
 * Pods in the order of their eviction, with those of about one size together. The scheduler places successors as they
 * appear, and a small one must not take the only gap that a large one fits in.
 */
export function largestFirst(pods: readonly Pod[]): Pod[][] {
  const bySize = groupBy(pods, ({ spec }) => {
    const { cpu = 0, memory = 0 } = requestsOf(spec);
    return Math.floor(Math.log2(1 + cpu / 100 + memory / 2 ** 28));
  });
  return [...bySize].sort(([a], [b]) => b - a).map(([, same]) => same);
}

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
  blockerOf(pod: Pod): Blocker | undefined {
    return this.#blocker(pod, allowsNoneNow);
  }

  /** Whether waiting will not help, so that a node bought for it would stand empty. */
  isStuck(pod: Pod): boolean {
    return this.#blocker(pod, neverAllows) !== undefined;
  }

  #blocker(pod: Pod, refuses: (budget: PodDisruptionBudget) => boolean): Blocker | undefined {
    if (isTerminating(pod) || isPlaceholder(pod)) return undefined;
    const [name, untilMs] = [podName(pod), protectedUntilMs(pod)];
    if (untilMs > this.#nowMs) {
      const annotation = protectionOf(pod);
      const message = `pod ${name} has the annotation ${annotation}`;
      return {
        type: 'PodAnnotation',
        pod: name,
        annotation,
        message,
        ...(untilMs < Infinity && { untilMs }),
      };
    }
    if (isStaticPod(pod) || tolerates(pod.spec?.tolerations, DISRUPTED_TAINT)) return undefined;
    const { namespace, labels } = pod.metadata;
    const matching = this.#budgets.get(namespace)?.filter(({ matches }) => matches(labels)) ?? [];
    const budgets = matching.map(({ budget }) => `${namespace}/${budget.metadata.name}`);
    const found = { type: 'PodDisruptionBudget', pod: name, budgets } as const;
    const [first, second] = matching;
    if (second) return { ...found, message: `pod ${name} is under several PodDisruptionBudgets` };
    if (!first || !refuses(first.budget)) return undefined;
    const lenient = first.budget.spec?.unhealthyPodEvictionPolicy === 'AlwaysAllow';
    if (lenient && podCondition(pod, 'Ready')?.status !== 'True') return undefined;
    return { ...found, message: `PodDisruptionBudget ${budgets[0]} allows no eviction` };
  }
}
