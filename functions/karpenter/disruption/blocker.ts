import type { DisruptionReason } from '../apis/nodepool.ts';

/** One thing that keeps a node. Pods, claims and PodDisruptionBudgets are given as `namespace/name`. */
export type Blocker = {
  /** For people. It follows "the node stays because". */
  message: string;
  /** When it ends by itself, if that is known. */
  untilMs?: number;
} & (
  | { type: 'NodeAnnotation'; annotation: string }
  | { type: 'LocalVolume'; volume: string; claim: string }
  | { type: 'PodAnnotation'; pod: string; annotation: string }
  | { type: 'PodDisruptionBudget'; pod: string; budgets: string[] }
  /** `usedBy` are the nodes that are down or leaving. It is empty if the budget allows none at all. */
  | { type: 'DisruptionBudget'; pool: string; reason: DisruptionReason; usedBy: string[] }
  /** Its pods have nowhere to go, or nowhere cheaper. */
  | { type: 'NoPlace' | 'NoSaving' }
  /** It is paid for until `untilMs`, so removing it earlier saves nothing. */
  | { type: 'PaidTime' }
  | { type: 'NotManaged' | 'NotInitialized' | 'Paused' | 'Nominated' | 'ConsolidateAfter' | 'Policy' }
);

/** Whether a drain's deadline overrides it. */
export const isAboutPod = ({ type }: Blocker): boolean =>
  type === 'PodAnnotation' || type === 'PodDisruptionBudget';
