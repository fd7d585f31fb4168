import { Cron } from 'croner';
import { parseDuration } from '../../../shared/util/duration.ts';
import type { Budget, DisruptionReason } from '../apis/nodepool.ts';

const NODES = /^((100|\d{1,2})%|\d+)$/;
const MACRO = /^@(annually|yearly|monthly|weekly|daily|midnight|hourly)$/;

function cronOf(schedule: string): Cron | undefined {
  const pattern = schedule.trim().replace('@midnight', '@daily').replaceAll('?', '*');
  if (!MACRO.test(pattern) && (pattern.split(/\s+/).length !== 5 || pattern.includes(':'))) return undefined;
  try {
    return new Cron(pattern, { utcOffset: 0 });
  } catch {
    return undefined;
  }
}

function problemOf({ nodes, schedule, duration }: Budget): string | undefined {
  if (!NODES.test(nodes)) return `nodes: "${nodes}" is neither a number nor a percentage up to 100%`;
  if ((schedule === undefined) !== (duration === undefined))
    return 'schedule: give it together with duration';
  if (schedule === undefined || duration === undefined) return undefined;
  if (!cronOf(schedule)) return `schedule: "${schedule}" is not five cron fields or a macro such as @daily`;
  return (parseDuration(duration) ?? -1) < 0
    ? `duration: "${duration}" is not a time such as 8h or 30m`
    : undefined;
}

/** What is wrong with the first malformed budget, if there is one. */
export function budgetProblem(budgets: readonly Budget[]): string | undefined {
  const problems = budgets.map(problemOf);
  const index = problems.findIndex(Boolean);
  return index < 0 ? undefined : `spec.disruption.budgets[${index}].${problems[index]}`;
}

function isActive({ schedule, duration = '' }: Budget, nowMs: number): boolean {
  if (schedule === undefined) return true;
  const fired = cronOf(schedule)?.nextRun(new Date(nowMs - (parseDuration(duration) ?? 0)));
  return !!fired && fired.getTime() <= nowMs;
}

/** How many more of a pool's `nodes` may go for this reason, when `disrupted` of them are down or going already. */
export function allowedBy(
  budgets: readonly Budget[],
  reason: DisruptionReason,
  { nodes, disrupted }: { nodes: number; disrupted: number },
  nowMs: number,
): number {
  if (budgetProblem(budgets)) return 0;
  const sizes = budgets
    .filter(
      (budget) => (!budget.reasons?.length || budget.reasons.includes(reason)) && isActive(budget, nowMs),
    )
    .map((budget) =>
      budget.nodes.endsWith('%') ? Math.ceil((parseInt(budget.nodes) * nodes) / 100) : Number(budget.nodes),
    );
  return Math.max(0, Math.min(...sizes) - disrupted);
}
