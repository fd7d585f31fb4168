import { optimumOf, smallWorkload } from '../../support/operators/optimum.ts';
import { planFor, priceOf, TYPES } from '../../support/operators/planning.ts';
import { deploymentsFor, lowerBound, podsIn } from '../../support/operators/workloads.ts';
import { runScript } from '../child.ts';
import { forComparison, median, type Section } from '../figure.ts';

// Speed: Karpenter's own benchmark (`fifths`, 400 types), from snapshot to plan, in a fresh process each time.
// Price: 40 seeded workloads of 10 to 40 Deployments, a third of them with a scheduling rule,
// on the stand-in's catalogue, against `lowerBound`.

const WORKLOADS = 40;

function ratios() {
  return Array.from({ length: WORKLOADS }, (_, seed) => {
    const pods = podsIn(
      deploymentsFor(`price ${seed}`, { count: 10 + (seed % 31), mostReplicas: 20, ruled: 1 / 3 }),
    );
    const plan = planFor({ pods });
    if (plan.unplaced.size > 0) throw new Error(`workload ${seed}: ${[...plan.unplaced.values()][0]}`);
    return [true, false].map((counted) => priceOf(plan) / lowerBound(pods, TYPES, { ruled: counted }));
  });
}

const mean = (values) => values.reduce((a, b) => a + b) / values.length;

const section: Section = async ({ profileFolder }) => {
  const planOnce = async (pods) => {
    const result = await runScript('plan-once.ts', [String(pods)], profileFolder);
    if (result.unplaced > 0) throw new Error(`${result.unplaced} of ${pods} pods were not placed`);
    return result;
  };
  const rate =
    5000 / (median([(await planOnce(5000)).ms, (await planOnce(5000)).ms, (await planOnce(5000)).ms]) / 1000);
  const large = await planOnce(20_000);
  const both = ratios();
  const [ruled, plain] = [both.map(([each]) => each), both.map(([, each]) => each)];
  const exact = Array.from({ length: 200 }, (_, seed) => {
    const pods = smallWorkload(seed);
    return priceOf(planFor({ pods })) / optimumOf(pods, TYPES);
  });
  return [
    {
      name: 'planning 5,000 pods on 400 types',
      value: `${Math.round(rate)} pods/s`,
      target: 'at least 4,000',
      met: rate >= 4000,
    },
    forComparison('planning 20,000 pods', `${Math.round(20_000 / (large.ms / 1000))} pods/s`),
    {
      name: 'peak memory of that process',
      value: `${Math.round(large.mib)} MiB`,
      target: 'at most 512',
      met: large.mib <= 512,
    },
    {
      name: 'price over the lower bound, mean',
      value: mean(ruled).toFixed(3),
      target: 'at most 1.15',
      met: mean(ruled) <= 1.15,
    },
    forComparison('the same, worst workload', Math.max(...ruled).toFixed(3)),
    forComparison('mean over a bound that ignores every rule', mean(plain).toFixed(3)),
    {
      name: 'up to 12 pods: price over the exact optimum, mean',
      value: mean(exact).toFixed(4),
      target: 'at most 1.02',
      met: mean(exact) <= 1.02,
    },
    forComparison('the same, worst of 200 workloads', Math.max(...exact).toFixed(4)),
  ];
};
export default section;
