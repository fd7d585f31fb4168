import type { Outcome, Pass } from '../../../shared/index.ts';
import { compareText } from '../../../shared/util/collections.ts';
import { timestamp } from '../../../shared/util/duration.ts';
import { sameJson } from '../../../shared/util/json.ts';
import type { Condition } from '../apis/fields.ts';

// kube-bind's conditions have a severity and no `observedGeneration`. Its CRDs would drop that field, so
// `status.condition` would find a difference to write in every pass.

type Reporting = Pick<Pass<unknown, { conditions?: Condition[] }>, 'status' | 'now'>;
export type Problem = Pick<Condition, 'reason' | 'message' | 'severity'>;

const MAX_MESSAGE = 2000;
const SEVERITIES = ['Error', 'Warning', 'Info'];

/** Upstream's order, in which the konnector writes them too. */
const inOrder = (a: Condition, b: Condition): number =>
  Number(b.type === 'Ready') - Number(a.type === 'Ready') || compareText(a.type, b.type);

/** True without a problem, and False with one. */
export function setCondition({ status, now }: Reporting, type: string, problem?: Problem): void {
  const all = status.current.conditions ?? [];
  const state = {
    type,
    status: problem ? 'False' : 'True',
    severity: problem && (problem.severity ?? 'Error'),
    reason: problem?.reason,
    message: problem?.message?.slice(0, MAX_MESSAGE) || undefined,
  };
  const before = all.find((each) => each.type === type);
  if (sameJson({ ...before, lastTransitionTime: undefined }, state)) return;
  const lastTransitionTime = before?.status === state.status ? before.lastTransitionTime : timestamp(now());
  const others = all.filter((each) => each.type !== type);
  status.set({ conditions: [...others, { ...state, lastTransitionTime }].sort(inOrder) });
}

/** The False condition that `Ready` repeats. The konnector chooses the same one, so the two do not fight. */
export function worstCondition({ status }: Reporting): Condition | undefined {
  const rank = ({ severity = '' }: Condition): number => SEVERITIES.indexOf(severity);
  return (status.current.conditions ?? [])
    .filter((each) => each.type !== 'Ready' && each.status === 'False' && rank(each) >= 0)
    .sort((a, b) => rank(a) - rank(b) || inOrder(a, b))[0];
}

export const problemOf = (outcome: Outcome): Problem | undefined =>
  outcome.type === 'stalled' || outcome.type === 'failed' ? outcome : undefined;
