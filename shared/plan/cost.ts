import type { Resource } from '../operator/declaration.ts';
import type { OperatorDescriptor } from '../operator/descriptor.ts';
import { isTrue } from '../operator/status.ts';
import { groupBy, sumOf } from '../util/collections.ts';
import type { JsonObject } from '../util/json.ts';
import type { Plan } from './planner.ts';

/** Adds the change in what the plan's objects cost, where they cost anything. */
export function withCost(plan: Plan, descriptors: readonly OperatorDescriptor[]): Plan {
  const costsOf = (object: JsonObject | undefined, sign: number) =>
    descriptors
      .flatMap(({ reports }) => (object && reports?.hourlyCost?.(object as unknown as Resource)) ?? [])
      .map(({ amount, currency }) => ({ amount: sign * amount, currency }));
  const costs = plan.objects.flatMap(({ action, before, after }) => {
    const [was, is] = [costsOf(before, -1), action === 'delete' ? [] : costsOf(after, 1)];
    // A server that is already running may only now get its price written on it.
    return action === 'update' && was.length === 0 && isRunning(before) ? [] : [...was, ...is];
  });
  const cost = [...groupBy(costs, ({ currency }) => currency)]
    .map(([currency, own]) => ({ hourly: Number(sumOf(own, ({ amount }) => amount).toFixed(6)), currency }))
    .filter(({ hourly }) => hourly !== 0);
  return cost.length > 0 ? { ...plan, cost } : plan;
}

const isRunning = (object: JsonObject | undefined): boolean => isTrue(object ?? {}, 'Ready');
